//! What a worker thread is told, by the control thread or by another worker.

use std::{io, sync::Arc};

use portico_config::{Port, stream::Report};
use socket2::Socket;
use tokio::{
    sync::{mpsc, oneshot, watch},
    task::JoinHandle,
};

use crate::{
    downstream::{Accepted, Dismissal, Http3Share},
    pipeline::Task,
    snapshot::Snapshot,
};

pub enum Command {
    /// It is acknowledged by dropping the sender.
    Swap(Box<Snapshot>, oneshot::Sender<()>),
    Listen(
        Port,
        Purpose,
        Socket,
        oneshot::Sender<io::Result<Listening>>,
    ),
    Serve(std::net::TcpStream, Accepted),
    /// The sender is dropped once the thread has let go of the socket.
    ServeHttp3(Box<Http3Share>, mpsc::Sender<()>),
    Spawn(Task, watch::Sender<Report>),
    Dismiss(Dismissal),
    Stop,
}

/// What a port is opened for.
pub enum Purpose {
    Listeners,
    Http3 {
        /// Names the processes that may read the same socket.
        group: Option<String>,
        /// Each connection is to hold a receiver of it.
        users: watch::Sender<()>,
    },
}

/// One for each worker, by its index.
pub type Inboxes = Arc<[mpsc::UnboundedSender<Command>]>;

/// A port that a worker serves.
pub struct Listening {
    pub stop: oneshot::Sender<()>,
    pub task: JoinHandle<()>,
}

impl Listening {
    /// Returns once the port is free.
    pub async fn close(self) {
        drop(self.stop);
        let _ = self.task.await;
    }
}
