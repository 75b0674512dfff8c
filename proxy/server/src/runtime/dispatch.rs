//! Hands each accepted connection to the worker that has the fewest.

use std::{net::TcpStream, rc::Rc, sync::Arc};

use tokio::task::spawn_local;

use super::command::{Command, Inboxes};
use crate::downstream::{self, Accepted, ConnectionLimit, Worker};

#[derive(Clone)]
pub struct Dispatcher {
    /// This thread's worker, and its index.
    pub worker: Rc<Worker>,
    pub index: usize,
    pub connections: Arc<ConnectionLimit>,
    pub peers: Inboxes,
}

impl Dispatcher {
    /// Starts serving a connection on the worker that its permit names.
    pub fn dispatch(&self, stream: TcpStream, accepted: Accepted) {
        let owner = accepted.permit.worker;
        if let Some(peer) = self.peers.get(owner).filter(|_| owner != self.index) {
            // A worker that has stopped takes no connection.
            let _ = peer.send(Command::Serve(stream, accepted));
            return;
        }
        match stream.try_into() {
            Ok(stream) => drop(spawn_local(downstream::serve(
                self.worker.clone(),
                stream,
                accepted,
            ))),
            Err(error) => {
                tracing::debug!(port = accepted.port, %error, "cannot watch a connection")
            }
        }
    }
}
