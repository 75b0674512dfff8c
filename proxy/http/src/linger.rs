//! Closes a client's connection without losing the end of its last response.
//!
//! A closed socket answers input with a reset, which destroys all that the kernel has yet to send. So does the end
//! of a pod's network, which follows the proxy's exit.

use std::{cell::RefCell, future::poll_fn, io, pin::Pin};

use portico_net::Wire;
use tokio::{io::AsyncWrite, time::timeout};

use crate::service::DRAIN_GRACE;

/// Ends the proxy's side of the connection.
pub async fn shut_down(wire: &RefCell<Wire>) -> io::Result<()> {
    poll_fn(|cx| Pin::new(&mut *wire.borrow_mut()).poll_shutdown(cx)).await
}

/// Drops input until the client hangs up, or is quiet and has all that was written. The caller limits the time.
pub async fn linger(wire: &RefCell<Wire>) {
    loop {
        wire.borrow_mut().input.consume(usize::MAX);
        match timeout(DRAIN_GRACE, poll_fn(|cx| wire.borrow_mut().poll_fill(cx))).await {
            Ok(Ok(1..)) => {}
            Err(_) if wire.borrow().is_sending() => {}
            _ => return,
        }
    }
}
