//! A listening TCP socket. Its connections are in no event loop yet, so any thread can take one on.

use std::{
    future::poll_fn,
    io,
    net::{SocketAddr, TcpStream},
    os::fd::AsFd,
    task::{Poll, ready},
};

use nix::{
    libc::{SOCK_CLOEXEC, SOCK_NONBLOCK},
    poll::{PollFd, PollFlags, PollTimeout, poll},
};
use socket2::Socket;
use tokio::io::{Interest, unix::AsyncFd};

pub struct Listener(AsyncFd<Socket>);

impl Listener {
    /// Watches a socket that listens, and does not block.
    #[expect(
        unsafe_code,
        reason = "tokio's own listener cannot be told that it is drained"
    )]
    pub fn new(socket: Socket) -> io::Result<Self> {
        // SAFETY: the socket owns its descriptor, and the `AsyncFd` owns the socket. Nobody replaces it.
        let watched = unsafe { AsyncFd::register_with_interest(socket, Interest::READABLE) }?;
        Ok(Self(watched))
    }

    /// Waits for a connection, and returns it with its peer's address.
    pub async fn accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        poll_fn(|cx| {
            loop {
                let mut readiness = ready!(self.0.poll_read_ready(cx))?;
                if let Ok(accepted) = readiness.try_io(|_| self.try_accept()) {
                    if self.is_backlog_empty() {
                        readiness.clear_ready();
                    }
                    return Poll::Ready(accepted);
                }
            }
        })
        .await
    }

    /// Returns a connection that is waiting already.
    pub fn try_accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        let (socket, peer) = self.0.get_ref().accept4(SOCK_NONBLOCK | SOCK_CLOEXEC)?;
        let peer = peer.as_socket().ok_or(io::ErrorKind::InvalidData)?;
        Ok((socket.into(), peer))
    }

    /// This costs less than an `accept` that fails, for which Linux makes a socket and destroys it again.
    fn is_backlog_empty(&self) -> bool {
        let mut watched = [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)];
        poll(&mut watched, PollTimeout::ZERO) == Ok(0)
    }
}

#[cfg(test)]
mod tests {
    use std::{net::Ipv4Addr, time::Duration};

    use tokio::time::timeout;

    use super::*;
    use crate::bind_tcp;

    #[tokio::test]
    async fn every_connection_of_each_burst_is_accepted() {
        let socket = bind_tcp(Some(Ipv4Addr::LOCALHOST.into()), 0).unwrap();
        let address = socket.local_addr().unwrap().as_socket().unwrap();
        let listener = Listener::new(socket).unwrap();
        for burst in [3, 1, 5] {
            let clients = Vec::from_iter((0..burst).map(|_| TcpStream::connect(address).unwrap()));
            for client in &clients {
                let accepted = timeout(Duration::from_secs(5), listener.accept()).await;
                assert_eq!(accepted.unwrap().unwrap().1, client.local_addr().unwrap());
            }
            assert_eq!(
                listener.try_accept().unwrap_err().kind(),
                io::ErrorKind::WouldBlock
            );
        }
    }
}
