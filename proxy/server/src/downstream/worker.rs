//! What the tasks of one thread share: its snapshot, its pools and its telemetry.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    sync::Arc,
};

use foldhash::{HashMap, HashSet};
use portico_http::Limits;

use super::drain::{Dismissal, Drain, DrainScope};
use crate::{
    base::memory::Memory,
    snapshot::Snapshot,
    telemetry::{Recorder, Telemetry},
    upstream::Upstreams,
};

pub struct Worker {
    pub upstreams: Rc<Upstreams>,
    pub recorder: Rc<Recorder>,
    pub memory: Arc<Memory>,
    snapshot: RefCell<Rc<Snapshot>>,
    drains: RefCell<HashMap<DrainScope, Rc<Drain>>>,
    is_draining: Cell<bool>,
    /// Those that are bound.
    http3_ports: RefCell<HashSet<u16>>,
    has_left_http3: Cell<bool>,
}

impl Worker {
    pub fn new(telemetry: Arc<Telemetry>, memory: Arc<Memory>) -> Self {
        Self {
            upstreams: Rc::default(),
            recorder: Rc::new(Recorder::new(telemetry)),
            memory,
            snapshot: RefCell::default(),
            drains: RefCell::default(),
            is_draining: Cell::new(false),
            http3_ports: RefCell::default(),
            has_left_http3: Cell::new(false),
        }
    }

    pub fn snapshot(&self) -> Rc<Snapshot> {
        self.snapshot.borrow().clone()
    }

    pub fn limits(&self) -> Limits {
        self.snapshot.borrow().limits
    }

    /// Serves `snapshot` from now on, and drains the ports that it closes or gives to another protocol.
    pub fn swap(&self, snapshot: Rc<Snapshot>) {
        self.begin_drains(|scope| match scope {
            DrainScope::Tcp(port, kind) => snapshot.kind_of(port) != Some(kind),
            DrainScope::Http3(port) => !snapshot.serves_http3(port),
        });
        self.upstreams
            .configure(snapshot.backends.clone(), snapshot.settings.clone());
        self.recorder.configure(snapshot.settings.clone());
        self.snapshot.replace(snapshot);
    }

    pub fn dismiss(&self, dismissal: Dismissal) {
        let is_http3 = |scope| matches!(scope, DrainScope::Http3(_));
        match dismissal {
            Dismissal::Present => self.begin_drains(|_| true),
            Dismissal::All => {
                self.is_draining.set(true);
                self.begin_drains(|_| true);
            }
            Dismissal::PresentHttp3(waiter) => {
                for (&scope, drain) in self.drains.borrow().iter() {
                    if is_http3(scope) {
                        drain.hold(waiter.clone());
                    }
                }
                self.begin_drains(is_http3);
            }
            Dismissal::AllHttp3 => {
                self.has_left_http3.set(true);
                self.begin_drains(is_http3);
            }
        }
    }

    pub fn takes_http3_connections(&self) -> bool {
        !self.has_left_http3.get() && !self.is_draining.get()
    }

    pub(super) fn open_http3(&self, port: u16) {
        self.http3_ports.borrow_mut().insert(port);
    }

    pub(super) fn close_http3(&self, port: u16) {
        self.http3_ports.borrow_mut().remove(&port);
    }

    pub(super) fn has_http3(&self, port: u16) -> bool {
        self.http3_ports.borrow().contains(&port)
    }

    /// Sends the spans that have ended to the collector.
    pub async fn export_spans(&self) {
        let collector = self.snapshot().collector.clone();
        self.recorder
            .export_spans(&self.upstreams, collector.as_deref())
            .await;
    }

    pub(super) fn drain_of(&self, scope: DrainScope) -> Rc<Drain> {
        let drain = self.drains.borrow_mut().entry(scope).or_default().clone();
        if self.is_draining.get() && !drain.has_begun() {
            drain.begin();
        }
        drain
    }

    fn begin_drains(&self, is_over: impl Fn(DrainScope) -> bool) {
        let mut drains = self.drains.borrow_mut();
        for (_, drain) in drains.extract_if(|&scope, _| is_over(scope)) {
            drain.begin();
        }
    }
}
