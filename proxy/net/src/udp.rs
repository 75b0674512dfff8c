//! Waits for datagrams. Tokio's own UDP socket would also wake the event loop after every send.

use std::{io, net::UdpSocket, sync::Arc};

use tokio::io::{Interest, unix::AsyncFd};

/// A socket that can be awaited for reading alone. A send that finds no room fails.
pub type UdpReader = AsyncFd<Arc<UdpSocket>>;

#[expect(unsafe_code, reason = "tokio has no safe way to name the interest")]
pub fn watch_udp(socket: Arc<UdpSocket>) -> io::Result<UdpReader> {
    socket.set_nonblocking(true)?;
    // SAFETY: the socket owns its descriptor, and the `AsyncFd` keeps it alive. Nobody replaces it.
    Ok(unsafe { AsyncFd::register_with_interest(socket, Interest::READABLE) }?)
}
