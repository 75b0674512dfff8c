//! A thread that carries traffic. It has its own event loop, snapshot and pools, and waits for no other.

use std::{io, rc::Rc, time::Duration};

use portico_config::{Port, Transport};
use socket2::Socket;
use tokio::{
    sync::{mpsc, oneshot},
    task::spawn_local,
    time::{sleep, timeout},
};

use super::{
    accept::Acceptor,
    command::{Command, Listening, Purpose},
    dispatch::Dispatcher,
    heartbeat::Heartbeat,
    steering::Steering,
};
use crate::{
    base::supervise::supervise,
    downstream::{Datagrams, Worker, serve_http3},
    pipeline::TaskContext,
};

const SWEEP_INTERVAL: Duration = Duration::from_secs(1);
const EXPORT_INTERVAL: Duration = Duration::from_millis(500);
/// For the last spans and lines of the access log.
pub const FLUSH_TIME: Duration = Duration::from_secs(1);

/// Carries out commands until it is told to stop.
pub async fn run(
    dispatcher: Dispatcher,
    mut inbox: mpsc::UnboundedReceiver<Command>,
    heartbeat: Heartbeat,
) {
    let worker = &dispatcher.worker;
    spawn_local(sweep(worker.clone(), heartbeat));
    spawn_local(export_spans(worker.clone()));
    while let Some(command) = inbox.recv().await {
        match command {
            Command::Swap(snapshot, _done) => worker.swap(snapshot.into()),
            Command::Listen(port, purpose, socket, done) => {
                let _ = done.send(listen(&dispatcher, port, purpose, socket));
            }
            Command::Serve(stream, accepted) => dispatcher.dispatch(stream, accepted),
            Command::ServeHttp3(share, ended) => {
                let serving = serve_http3(worker.clone(), dispatcher.connections.clone(), *share);
                spawn_local(async move {
                    if let Err(error) = serving.await {
                        tracing::error!(%error, "a thread cannot serve HTTP/3");
                    }
                    drop(ended);
                });
            }
            Command::Spawn(task, reports) => {
                let upstreams = worker.upstreams.clone();
                spawn_local(task(TaskContext { upstreams, reports }));
            }
            Command::Dismiss(dismissal) => worker.dismiss(dismissal),
            Command::Stop => {
                worker.recorder.skip_export_backoff();
                let _ = timeout(FLUSH_TIME, worker.export_spans()).await;
                return;
            }
        }
    }
}

fn listen(
    dispatcher: &Dispatcher,
    port: Port,
    purpose: Purpose,
    socket: Socket,
) -> io::Result<Listening> {
    let (stop, stopped) = oneshot::channel();
    let task = match (purpose, port.transport) {
        (Purpose::Http3 { group, users }, _) => {
            spawn_local(Steering::new(dispatcher, port.number, socket, group, &users)?.run(stopped))
        }
        (Purpose::Listeners, Transport::Tcp) => {
            spawn_local(Acceptor::new(dispatcher.clone(), port.number, socket)?.run(stopped))
        }
        (Purpose::Listeners, Transport::Udp) => {
            spawn_local(Datagrams::new(dispatcher.worker.clone(), port, socket)?.run(stopped))
        }
    };
    Ok(Listening { stop, task })
}

async fn export_spans(worker: Rc<Worker>) {
    let export = async || loop {
        sleep(EXPORT_INTERVAL).await;
        worker.export_spans().await;
    };
    supervise("span export", export).await;
}

async fn sweep(worker: Rc<Worker>, heartbeat: Heartbeat) {
    let sweep = async || loop {
        sleep(SWEEP_INTERVAL).await;
        heartbeat.beat();
        worker.upstreams.sweep();
        worker.memory.release_unused();
    };
    supervise("sweep", sweep).await;
}
