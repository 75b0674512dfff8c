//! The handle through which a program starts, configures and drains a proxy.

use std::{
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use portico_config::{
    Delta,
    query::{Answer, Query},
    stream::Report,
};
use portico_http::MemoryPressure;
use portico_net::Descriptor;
use tokio::sync::{mpsc, oneshot, watch};

use super::{
    control::{self, Command},
    event_loop::FLUSH_TIME,
    heartbeat::Pulse,
    options::Options,
    workers::Workers,
};
use crate::{
    base::memory::Memory,
    cache::CacheMetrics,
    downstream::{ConnectionLimit, Dismissal, Http3Stats, Stats},
    snapshot::Snapshot,
    telemetry::{Metrics, Telemetry},
};

/// A running proxy. Dropping it ends its threads and every connection.
pub struct Proxy {
    commands: mpsc::UnboundedSender<Command>,
    reports: watch::Receiver<Report>,
    snapshots: watch::Receiver<Snapshot>,
    connections: Arc<ConnectionLimit>,
    telemetry: Arc<Telemetry>,
    memory: Arc<Memory>,
    pulses: Vec<Pulse>,
}

impl Proxy {
    /// Spawns the threads. Nothing listens until a config says so. What it logs of its config is in the caller's span.
    pub fn start(options: Options) -> io::Result<Self> {
        let clients = Descriptor::max_clients();
        tracing::debug!(clients, "the limit on open files is shared out");
        let memory = Memory::start(options.memory.clone())?;
        let connections = Arc::new(ConnectionLimit::new(options.threads));
        let telemetry = Arc::default();
        let (workers, pulses) = Workers::spawn(&connections, &telemetry, &memory)?;
        let (publisher, snapshots) = watch::channel(Snapshot::default());
        let (commands, reports) = control::spawn(options, workers, publisher)?;
        Ok(Self {
            commands,
            reports,
            snapshots,
            connections,
            telemetry,
            memory,
            pulses,
        })
    }

    /// Returns once every thread serves the new config, and its ports are bound or closed.
    pub async fn apply(&self, delta: Delta) {
        self.ask(|done| Command::Apply(Box::new(delta), done)).await;
    }

    /// What only the proxy can know, current when [`Self::apply`] returns. A port that cannot be bound is tried again until it can.
    pub fn reports(&self) -> watch::Receiver<Report> {
        self.reports.clone()
    }

    pub fn stats(&self) -> Stats {
        self.connections.stats()
    }

    /// `None` while no listener speaks HTTP/3.
    pub fn http3_stats(&self) -> Option<Http3Stats> {
        self.snapshots.borrow().http3_ports().next()?;
        Some(self.connections.http3.stats())
    }

    pub fn metrics(&self) -> Metrics {
        let snapshot = self.snapshots.borrow().clone();
        let backends = snapshot.backends.metrics().collect();
        self.telemetry
            .metrics(snapshot.traffic(), backends, snapshot.certificates())
    }

    /// `None` while no policy has a cache.
    pub fn cache_metrics(&self) -> Option<CacheMetrics> {
        let store = self.snapshots.borrow().cache.get()?;
        Some(store.metrics())
    }

    pub fn answer(&self, query: Query) -> Answer {
        match query.tail {
            Some(tail) => self.telemetry.tails.take(query.routes, tail),
            None => self
                .snapshots
                .borrow()
                .clone()
                .failing_endpoints(&query.routes),
        }
    }

    /// Tries at once the ports that are not bound yet.
    pub async fn bind(&self) {
        self.ask(Command::Bind).await;
    }

    pub fn memory_pressure(&self) -> MemoryPressure {
        self.memory.pressure()
    }

    /// Why the proxy no longer serves as it should, if it does not. Only a restart of the program helps then.
    pub fn fault(&self) -> Option<&'static str> {
        if self.commands.is_closed() {
            return Some("the proxy has stopped");
        }
        self.pulses
            .iter()
            .find_map(|pulse| pulse.fault(Instant::now()))
    }

    /// Asks the HTTP clients that are connected now to leave once their requests are answered. New ones are served as ever.
    pub async fn dismiss_clients(&self) {
        self.dismiss(Dismissal::Present).await;
    }

    /// Does the same for HTTP/3 clients alone, and returns when they have left.
    pub async fn dismiss_http3_clients(&self) {
        let (waiter, mut ended) = mpsc::channel(1);
        self.dismiss(Dismissal::PresentHttp3(waiter)).await;
        ended.recv().await;
    }

    /// Asks the HTTP/3 clients to leave, and answers no new one, which then waits for another proxy or turns to TCP.
    pub async fn leave_http3(&self) {
        self.dismiss(Dismissal::AllHttp3).await;
    }

    /// Asks every client to leave, but goes on accepting and answering new ones. Returns at a moment when none is left.
    pub async fn drain_while_accepting(&self) {
        self.dismiss(Dismissal::All).await;
        self.connections.emptied().await;
    }

    /// Stops accepting, asks clients to leave, and returns when the last has, or after `limit`. It is final.
    pub async fn drain(&self, limit: Duration) {
        self.ask(Command::Drain).await;
        if tokio::time::timeout(limit, self.connections.emptied())
            .await
            .is_err()
        {
            tracing::warn!(
                connections = self.stats().open_connections,
                "closing connections that outlasted the drain"
            );
        }
        self.ask(Command::Stop).await;
        let _ = tokio::time::timeout(FLUSH_TIME, self.telemetry.access_log.flush()).await;
    }

    async fn dismiss(&self, dismissal: Dismissal) {
        self.ask(|done| Command::Dismiss(dismissal, done)).await;
    }

    async fn ask(&self, command: impl FnOnce(oneshot::Sender<()>) -> Command) {
        let (done, wait) = oneshot::channel();
        // A proxy that has stopped has nothing left to do, and drops the sender.
        let _ = self.commands.send(command(done));
        let _ = wait.await;
    }
}
