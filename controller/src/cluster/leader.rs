//! Leader election, on a Lease.

use std::time::Duration;

use kube_lease_manager::LeaseManagerBuilder;
use tokio::{sync::oneshot, task::JoinHandle};

use super::{Event, Events};

/// How long the others wait for a leader that was killed.
const LEASE_SECONDS: u64 = 10;
/// How long before its end the leader renews it.
const RENEWAL_SECONDS: u64 = 5;
const RETRY: Duration = Duration::from_secs(1);
const RESIGNATION_TIME: Duration = Duration::from_secs(3);

pub struct Lease {
    pub namespace: String,
    pub name: String,
    pub holder: String,
}

pub struct Election {
    stop: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

impl Lease {
    pub fn contend(self, client: kube::Client, events: Events) -> Election {
        let (stop, mut stopped) = oneshot::channel();
        let task = tokio::spawn(async move {
            let manager = loop {
                let builder = LeaseManagerBuilder::new(client.clone(), &self.name).with_namespace(&self.namespace);
                match builder
                    .with_identity(&self.holder)
                    .with_duration(LEASE_SECONDS)
                    .with_grace(RENEWAL_SECONDS)
                    .build()
                    .await
                {
                    Ok(manager) => break manager,
                    Err(error) => tracing::warn!(%error, "cannot reach the Lease {}; trying again", self.name),
                }
                tokio::time::sleep(RETRY).await;
            };
            let (mut leading, releaser) = manager.watch().await;
            loop {
                tokio::select! {
                    Ok(()) = leading.changed() => {
                        let is_leader = *leading.borrow_and_update();
                        let _ = events.send(Event::Leading(is_leader)).await;
                    }
                    _ = &mut stopped => break,
                }
            }
            // The manager releases the Lease once nobody listens.
            drop(leading);
            let _ = releaser.await;
        });
        Election { stop, task }
    }
}

impl Election {
    /// Lets another replica lead at once.
    pub async fn resign(self) {
        let _ = self.stop.send(());
        let _ = tokio::time::timeout(RESIGNATION_TIME, self.task).await;
    }
}
