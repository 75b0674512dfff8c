//! Asks the connections of one port, on one thread, to finish.

use std::{
    cell::{Cell, OnceCell},
    task::{Context, Waker},
};

use tokio::sync::{Notify, mpsc};

use crate::snapshot::PortKind;

/// Which clients are asked to leave, once their requests are answered.
#[derive(Clone)]
pub enum Dismissal {
    /// Those that are connected now.
    Present,
    /// Those that are still to come too.
    All,
    /// Those of HTTP/3 that are connected now. The sender is dropped once they have left.
    PresentHttp3(mpsc::Sender<()>),
    /// Those of HTTP/3, and no new one is answered.
    AllHttp3,
}

/// The connections that share a drain, by their port.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum DrainScope {
    Tcp(u16, PortKind),
    Http3(u16),
}

#[derive(Default)]
pub struct Drain {
    begun: Cell<bool>,
    wakers: Notify,
    /// Dropped with the last of its connections.
    waiter: OnceCell<mpsc::Sender<()>>,
}

impl Drain {
    pub fn begin(&self) {
        self.begun.set(true);
        self.wakers.notify_waiters();
    }

    /// Keeps `waiter` until its last connection has ended.
    pub fn hold(&self, waiter: mpsc::Sender<()>) {
        let _ = self.waiter.set(waiter);
    }

    pub fn has_begun(&self) -> bool {
        self.begun.get()
    }

    /// Wakes this task when the drain begins, for as long as the result is kept.
    pub fn watch(&self, task: &Waker) -> impl Sized + use<'_> {
        let mut notified = Box::pin(self.wakers.notified());
        let _ = notified.as_mut().poll(&mut Context::from_waker(task));
        notified
    }
}
