//! Each Gateway's config, and the proxies that follow it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
};

use portico_config::{Config, Delta};
use portico_translate::{Changes, ObjectKey, Plan, provision::Account};
use tokio::sync::Notify;

#[derive(Default)]
pub struct Hub(Mutex<HashMap<ObjectKey, Feed>>);

#[derive(Default)]
struct Feed {
    config: Config,
    accounts: Vec<Account>,
    followers: Vec<Weak<Follower>>,
}

/// What one proxy has yet to be sent. Changes merge here, so a slow proxy costs one config at most, and holds up none.
pub struct Follower {
    pub gateway: ObjectKey,
    account_uid: String,
    /// `None` once it may no longer follow.
    pending: Mutex<Option<Delta>>,
    wake: Notify,
}

impl Hub {
    pub fn publish(&self, changes: Changes, plan: &Plan) {
        let mut feeds = lock(&self.0);
        for (gateway, delta) in changes.configs {
            let Some(delta) = delta else {
                feeds.remove(&gateway).into_iter().for_each(|mut feed| feed.admit(Vec::new()));
                continue;
            };
            let feed = feeds.entry(gateway).or_default();
            for follower in feed.followers.iter().filter_map(Weak::upgrade) {
                lock(&follower.pending).iter_mut().for_each(|pending| pending.merge(delta.clone()));
                follower.wake.notify_one();
            }
            feed.config.apply(delta);
        }
        for gateway in &changes.provisions {
            if let Some(feed) = feeds.get_mut(gateway) {
                feed.admit(
                    plan.provisions.get(gateway).map(|provision| provision.accounts.clone()).unwrap_or_default(),
                );
            }
        }
    }

    /// `None` unless that very ServiceAccount is a Gateway's. The first delta is a snapshot.
    pub fn follow(&self, account: &ObjectKey, uid: &str) -> Option<Arc<Follower>> {
        let mut feeds = lock(&self.0);
        let (gateway, feed) =
            feeds.iter_mut().find(|(_, feed)| feed.accounts.iter().any(|own| own.key == *account && own.uid == uid))?;
        let pending = Mutex::new(Some(feed.config.snapshot()));
        let follower =
            Arc::new(Follower { gateway: gateway.clone(), account_uid: uid.to_owned(), pending, wake: Notify::new() });
        feed.followers.retain(|follower| follower.strong_count() > 0);
        feed.followers.push(Arc::downgrade(&follower));
        Some(follower)
    }
}

impl Feed {
    fn admit(&mut self, accounts: Vec<Account>) {
        for follower in self.followers.iter().filter_map(Weak::upgrade) {
            if accounts.iter().all(|account| account.uid != follower.account_uid) {
                *lock(&follower.pending) = None;
                follower.wake.notify_one();
            }
        }
        self.accounts = accounts;
    }
}

impl Follower {
    /// `None` once its account or its Gateway is gone. Safe to cancel.
    pub async fn next(&self) -> Option<Delta> {
        loop {
            let delta = std::mem::take(lock(&self.pending).as_mut()?);
            if !delta.is_empty() {
                return Some(delta);
            }
            self.wake.notified().await;
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
