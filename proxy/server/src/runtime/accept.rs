//! Accepts a TCP port's connections, and refuses at once those for which there is no room.

use std::{
    fs::File,
    io,
    net::{SocketAddr, TcpStream},
    time::Duration,
};

use socket2::Socket;
use tokio::sync::oneshot;

use portico_http::MemoryPressure;
use portico_net::{Descriptor, Listener, abort, is_exhaustion};

use super::dispatch::Dispatcher;
use crate::{
    base::supervise::supervise,
    downstream::{Accepted, Permit},
};

/// After an error that trying again at once would only repeat.
const PAUSE: Duration = Duration::from_millis(20);
/// Bounds the last round of accepting, in which new connections may keep coming.
const MAX_BACKLOG: usize = 65_535;

pub struct Acceptor {
    dispatcher: Dispatcher,
    port: u16,
    listener: Listener,
    /// A descriptor to give up when there is no other, so that a connection can be accepted in order to refuse it.
    spare: Option<File>,
}

impl Acceptor {
    pub fn new(dispatcher: Dispatcher, port: u16, socket: Socket) -> io::Result<Self> {
        Ok(Self {
            dispatcher,
            port,
            listener: Listener::new(socket)?,
            spare: open_spare(),
        })
    }

    pub async fn run(mut self, stop: oneshot::Receiver<()>) {
        tokio::select! {
            _ = stop => {}
            () = supervise("acceptor", async || self.accept_forever().await) => {}
        }
        // Closing the socket would reset the connections that the kernel has already completed.
        for _ in 0..MAX_BACKLOG {
            let Ok((stream, peer)) = self.listener.try_accept() else {
                return;
            };
            self.admit(stream, peer);
        }
    }

    async fn accept_forever(&mut self) {
        loop {
            // Another thread may have taken the spare's place.
            self.spare = self.spare.take().or_else(open_spare);
            match self.listener.accept().await {
                Ok((stream, peer)) => self.admit(stream, peer),
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) if is_exhaustion(&error) && self.make_progress() => {}
                Err(error) => {
                    tracing::debug!(port = self.port, %error, "cannot accept a connection");
                    tokio::time::sleep(PAUSE).await;
                }
            }
        }
    }

    fn admit(&self, stream: TcpStream, peer: SocketAddr) {
        match self.permit() {
            Ok(permit) => self.dispatcher.dispatch(
                stream,
                Accepted {
                    peer,
                    port: self.port,
                    permit,
                },
            ),
            Err(reason) => self.refuse(&stream, reason),
        }
    }

    /// Returns the room for one more connection, or why there is none.
    fn permit(&self) -> Result<Permit, &'static str> {
        let Dispatcher {
            worker,
            connections,
            index,
            ..
        } = &self.dispatcher;
        if worker.memory.pressure() == MemoryPressure::Exhausted {
            return Err("no memory is left");
        }
        let descriptor = Descriptor::for_client().or_else(|| {
            let has_freed = Descriptor::are_held_by_backends() && worker.upstreams.close_idle();
            has_freed.then(Descriptor::for_client)?
        });
        let limit = worker.snapshot().settings.max_connections as usize;
        let permit = connections.admit(
            limit,
            *index,
            descriptor.ok_or("no file descriptor is left")?,
        );
        permit.ok_or("the limit on connections is reached")
    }

    /// With no descriptor left, frees some or else refuses a connection. False if it could do neither.
    fn make_progress(&mut self) -> bool {
        self.dispatcher.worker.upstreams.close_idle() || self.shed()
    }

    /// Refuses a waiting connection although no descriptor is left, and says whether there was one.
    fn shed(&mut self) -> bool {
        self.spare = None;
        let accepted = self.listener.try_accept();
        let refused =
            accepted.map(|(stream, _)| self.refuse(&stream, "no file descriptor is left"));
        self.spare = open_spare();
        refused.is_ok()
    }

    fn refuse(&self, stream: &TcpStream, reason: &str) {
        abort(stream);
        self.dispatcher.connections.count_refusal();
        tracing::warn!(port = self.port, "refused a connection: {reason}");
    }
}

fn open_spare() -> Option<File> {
    File::open("/dev/null").ok()
}
