//! Asks the connections of one port, on one thread, to finish.

use std::{
    cell::Cell,
    task::{Context, Waker},
    time::Duration,
};

use tokio::sync::Notify;

/// How long a connection with no request stays open once it is to close. A request may be on its way already, and
/// an HTTP/1 client cannot tell whether one that met a closing connection was carried out.
pub const GRACE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Drain {
    begun: Cell<bool>,
    wakers: Notify,
}

impl Drain {
    pub fn begin(&self) {
        self.begun.set(true);
        self.wakers.notify_waiters();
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
