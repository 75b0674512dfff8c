//! The thread that compiles changes and opens and closes ports, so that no worker ever waits for either.

use std::{collections::BTreeMap, io, thread, time::Duration};

use portico_config::{
    BackendId, Delta,
    stream::{AppReport, Report, Unbound},
};
use tokio::{
    sync::{mpsc, oneshot, watch},
    time::{Instant, timeout_at},
};

use super::{
    options::Options,
    ports::{Ports, Wanted},
    workers::Workers,
};
use crate::{
    downstream::Dismissal,
    snapshot::{Compiler, Snapshot},
};

const REBIND_INTERVAL: Duration = Duration::from_millis(500);

/// What the control thread is told. Each is acknowledged by dropping its sender.
pub enum Command {
    Apply(Box<Delta>, oneshot::Sender<()>),
    Dismiss(Dismissal, oneshot::Sender<()>),
    /// Tries the ports that are not bound yet.
    Bind(oneshot::Sender<()>),
    /// Closes the ports, and dismisses all clients.
    Drain(oneshot::Sender<()>),
    Stop(oneshot::Sender<()>),
}

struct Control {
    compiler: Compiler,
    workers: Workers,
    ports: Ports,
    reports: watch::Sender<Report>,
    snapshots: watch::Sender<Snapshot>,
    app_reports: Option<watch::Receiver<BTreeMap<BackendId, AppReport>>>,
    next_bind: Option<Instant>,
    draining: bool,
}

pub fn spawn(
    options: Options,
    workers: Workers,
    snapshots: watch::Sender<Snapshot>,
) -> io::Result<(mpsc::UnboundedSender<Command>, watch::Receiver<Report>)> {
    let (commands, inbox) = mpsc::unbounded_channel();
    let (reports, watched) = watch::channel(Report::default());
    let control = Control {
        app_reports: options.apps.as_ref().map(|host| host.reports()),
        compiler: Compiler::new(options.placement, options.apps),
        workers,
        ports: Ports::new(options.bind, options.shared_ports),
        reports,
        snapshots,
        next_bind: None,
        draining: false,
    };
    let span = tracing::Span::current();
    thread::Builder::new()
        .name("portico-control".to_owned())
        .spawn(|| {
            let _entered = span.entered();
            match tokio::runtime::Builder::new_current_thread()
                .enable_time()
                .build()
            {
                Ok(runtime) => runtime.block_on(control.run(inbox)),
                Err(error) => tracing::error!(%error, "cannot start the control thread"),
            }
        })?;
    Ok((commands, watched))
}

impl Control {
    async fn run(mut self, mut inbox: mpsc::UnboundedReceiver<Command>) {
        loop {
            let next = async {
                match self.next_bind {
                    Some(next_bind) => timeout_at(next_bind, inbox.recv()).await,
                    None => Ok(inbox.recv().await),
                }
            };
            let command = tokio::select! {
                command = next => command,
                Some(()) = async { self.app_reports.as_mut()?.changed().await.ok() } => {
                    self.report_apps();
                    continue;
                }
            };
            match command {
                Err(_) => self.reconcile_ports().await,
                Ok(Some(Command::Apply(delta, _done))) => self.apply(*delta).await,
                Ok(Some(Command::Dismiss(dismissal, _done))) => self.workers.dismiss(dismissal),
                Ok(Some(Command::Bind(_done))) => self.reconcile_ports().await,
                Ok(Some(Command::Drain(_done))) => {
                    self.draining = true;
                    self.reconcile_ports().await;
                    self.workers.dismiss(Dismissal::All);
                }
                Ok(Some(Command::Stop(_done))) => {
                    self.ports.close().await;
                    return self.workers.stop().await;
                }
                Ok(None) => return,
            }
        }
    }

    async fn apply(&mut self, delta: Delta) {
        let (is_snapshot, touches_ports) =
            (delta.reset, delta.reset || !delta.listeners.is_empty());
        self.workers.swap(self.compiler.apply(delta)).await;
        self.snapshots
            .send_replace(self.compiler.snapshot().clone());
        for task in self.compiler.take_tasks() {
            self.workers.spawn_task(task, self.reports.clone());
        }
        if let Some(apps) = &self.app_reports
            && apps.has_changed().unwrap_or(false)
        {
            self.report_apps();
        }
        let purges = self.compiler.purges().cloned().collect();
        self.reports.send_if_modified(|report| {
            std::mem::replace(&mut report.purges, purges) != report.purges
        });
        if touches_ports {
            self.reconcile_ports().await;
        }
        if is_snapshot {
            // This thread may now sleep for days, and the allocator would keep what it has freed for as long.
            mimalloc::collect(true);
        }
    }

    fn report_apps(&mut self) {
        let Some(apps) = &mut self.app_reports else {
            return;
        };
        let apps = apps.borrow_and_update().clone();
        self.reports
            .send_if_modified(|report| std::mem::replace(&mut report.apps, apps) != report.apps);
    }

    fn report_unbound(&self, unbound: Vec<Unbound>) {
        self.reports.send_if_modified(|report| {
            let new = unbound
                .iter()
                .filter(|entry| !report.unbound.contains(entry));
            for Unbound {
                port,
                message: error,
            } in new
            {
                tracing::warn!(%port, error, "cannot listen; trying again until the port is free");
            }
            std::mem::replace(&mut report.unbound, unbound) != report.unbound
        });
    }

    async fn reconcile_ports(&mut self) {
        let snapshot = self.compiler.snapshot();
        let wanted = if self.draining {
            Wanted::default()
        } else {
            Wanted {
                of_listeners: snapshot.ports().collect(),
                of_http3: snapshot.http3_ports().collect(),
            }
        };
        let outcome = self.ports.reconcile(&wanted, &self.workers).await;
        let is_unfinished = !outcome.unbound.is_empty() || outcome.is_lingering;
        self.next_bind = is_unfinished.then(|| Instant::now() + REBIND_INTERVAL);
        self.report_unbound(outcome.unbound);
        // Only now, so that whoever waits for the first of these lines finds every port open.
        for (address, protocol) in outcome.bound {
            tracing::info!("the proxy is listening on {address} ({protocol})");
        }
    }
}
