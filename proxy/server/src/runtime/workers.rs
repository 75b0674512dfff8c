//! The control thread's hold on the workers: it starts them, tells them of each change, and stops them.

use std::{io, rc::Rc, sync::Arc, thread};

use portico_config::{Port, stream::Report};
use socket2::Socket;
use tokio::{
    runtime::{Builder, LocalOptions},
    sync::{mpsc, oneshot, watch},
};

use super::{
    command::{Command, Inboxes, Listening, Purpose},
    dispatch::Dispatcher,
    event_loop,
    heartbeat::{Pulse, heartbeat},
};
use crate::{
    base::memory::Memory,
    downstream::{ConnectionLimit, Dismissal, Worker},
    pipeline::Task,
    snapshot::Snapshot,
    telemetry::Telemetry,
};

/// The worker threads. Dropping it stops them.
pub struct Workers(Inboxes);

impl Workers {
    pub fn spawn(
        connections: &Arc<ConnectionLimit>,
        telemetry: &Arc<Telemetry>,
        memory: &Arc<Memory>,
    ) -> io::Result<(Self, Vec<Pulse>)> {
        let (senders, inboxes): (Vec<_>, Vec<_>) = (0..connections.workers())
            .map(|_| mpsc::unbounded_channel())
            .unzip();
        let workers = Self(senders.into());
        let mut pulses = Vec::new();
        for (index, inbox) in inboxes.into_iter().enumerate() {
            let (connections, telemetry, peers) =
                (connections.clone(), telemetry.clone(), workers.0.clone());
            let (memory, (heartbeat, pulse)) = (memory.clone(), heartbeat());
            pulses.push(pulse);
            spawn_thread(index, move || {
                let worker = Rc::new(Worker::new(telemetry, memory));
                event_loop::run(
                    Dispatcher {
                        worker,
                        index,
                        connections,
                        peers,
                    },
                    inbox,
                    heartbeat,
                )
            })?;
        }
        Ok((workers, pulses))
    }

    pub async fn swap(&self, snapshot: &Snapshot) {
        let swap = |worker: &mpsc::UnboundedSender<_>| {
            let (done, wait) = oneshot::channel();
            let _ = worker.send(Command::Swap(Box::new(snapshot.clone()), done));
            wait
        };
        futures_util::future::join_all(self.0.iter().map(swap)).await;
    }

    pub async fn listen(
        &self,
        port: Port,
        purpose: Purpose,
        socket: Socket,
    ) -> io::Result<Listening> {
        let (done, wait) = oneshot::channel();
        if let Some(worker) = self.0.get(usize::from(port.number) % self.0.len()) {
            let _ = worker.send(Command::Listen(port, purpose, socket, done));
        }
        wait.await.map_err(io::Error::other)?
    }

    pub fn spawn_task(&self, task: Task, reports: watch::Sender<Report>) {
        if let Some(worker) = self.0.first() {
            let _ = worker.send(Command::Spawn(task, reports));
        }
    }

    pub fn dismiss(&self, dismissal: Dismissal) {
        self.tell_all(|| Command::Dismiss(dismissal.clone()));
    }

    pub async fn stop(self) {
        self.tell_all(|| Command::Stop);
        futures_util::future::join_all(self.0.iter().map(mpsc::UnboundedSender::closed)).await;
    }

    fn tell_all(&self, command: impl Fn() -> Command) {
        for worker in self.0.iter() {
            let _ = worker.send(command());
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.tell_all(|| Command::Stop);
    }
}

/// Runs a future on a new thread with a runtime of its own, and returns once that runtime has started.
fn spawn_thread<F: Future<Output = ()>>(
    index: usize,
    start: impl FnOnce() -> F + Send + 'static,
) -> io::Result<()> {
    let (failed, failure) = std::sync::mpsc::channel();
    let run = move || {
        let mut builder = Builder::new_current_thread();
        match builder.enable_all().build_local(LocalOptions::default()) {
            Ok(runtime) => {
                drop(failed);
                runtime.block_on(start());
                runtime.shutdown_background();
            }
            Err(error) => drop(failed.send(error)),
        }
    };
    thread::Builder::new()
        .name(format!("portico-{index}"))
        .spawn(run)?;
    failure.recv().map_or(Ok(()), Err)
}

#[cfg(test)]
mod tests {
    use std::{
        num::NonZeroUsize,
        time::{Duration, Instant},
    };

    use super::*;
    use crate::runtime::heartbeat::MAX_SILENCE;

    /// Waits until the worker is healthy as seen at `time`.
    fn await_health(pulse: &Pulse, time: Instant) {
        for _ in 0..6000 {
            if pulse.fault(time).is_none() {
                return;
            }
            thread::sleep(Duration::from_millis(10));
        }
        panic!("the worker never beat");
    }

    #[test]
    fn a_blocked_worker_is_at_fault_until_it_runs_again() {
        let connections = Arc::new(ConnectionLimit::new(NonZeroUsize::new(2).unwrap()));
        let memory = Memory::start(Arc::new(|| None)).unwrap();
        let (workers, pulses) = Workers::spawn(&connections, &Arc::default(), &memory).unwrap();
        let barrier = Arc::new(std::sync::Barrier::new(2));
        let blocker = barrier.clone();
        let block: Task = Box::new(move |_| {
            Box::pin(async move {
                blocker.wait();
                blocker.wait();
            })
        });
        workers.spawn_task(block, watch::Sender::default());
        barrier.wait();

        // By then only a worker that has beaten since now is healthy.
        let later = Instant::now() + MAX_SILENCE + Duration::from_millis(1);
        await_health(&pulses[1], later);
        assert_eq!(
            pulses[0].fault(later),
            Some("a thread that carries traffic is stuck")
        );
        barrier.wait();
        await_health(&pulses[0], later);
    }
}
