//! Notices that this replica has lost the API server.
//!
//! A connection that is cut with no reset says nothing for minutes. Meanwhile the replica would go on telling its
//! proxies that their config is current, and believing that it leads, while another replica knows better.

use std::time::Duration;

use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

const INTERVAL: Duration = Duration::from_secs(1);
const ANSWER_TIME: Duration = Duration::from_secs(4);
/// Any shorter break heals by itself.
const LIMIT: Duration = Duration::from_secs(12);

/// Whether the API server can be reached. It is true at first.
pub fn follow(client: kube::Client) -> watch::Receiver<bool> {
    let (sender, receiver) = watch::channel(true);
    tokio::spawn(async move {
        let mut failing_since = None;
        loop {
            let asked = Instant::now();
            let answer = timeout(ANSWER_TIME, client.apiserver_version()).await;
            let has_answered = matches!(answer, Ok(Ok(_) | Err(kube::Error::Api(_))));
            failing_since = failing_since.or(Some(asked)).filter(|_| !has_answered);
            let has_contact = failing_since.is_none_or(|since| since.elapsed() < LIMIT);
            if sender.send_if_modified(|had| std::mem::replace(had, has_contact) != has_contact) {
                if has_contact {
                    tracing::info!("the API server is back; listing everything again");
                } else {
                    tracing::warn!(
                        "the API server cannot be reached; proxies keep their config, or find another replica"
                    );
                }
            }
            sleep(INTERVAL).await;
        }
    });
    receiver
}
