//! Follows the controller's config stream, and reconnects whenever it breaks.

use std::{
    convert::Infallible,
    pin::pin,
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::{bail, ensure};
use backon::{BackoffBuilder, ExponentialBuilder};
use portico_config::{
    Delta,
    stream::{ToController, ToProxy},
};
use portico_server::lock;
use tokio::time::{sleep, timeout};

use crate::{
    connection::{Channel, Connector},
    journal::Journal,
    state::State,
};

/// How long a controller has to send the first config, before the one from before a restart is
/// served. That comes second, since it may be what ended the process.
const RESTORE_DELAY: Duration = Duration::from_secs(1);
const MAX_RECONNECT_DELAY: Duration = Duration::from_secs(1);
/// The delays between attempts. Jitter lengthens each by up to as much again, so they run from
/// 25-50 ms to 1-2 s.
const RECONNECT_BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(25))
    .with_max_delay(MAX_RECONNECT_DELAY)
    .with_jitter()
    .without_max_times();

/// Applies the controller's updates to the proxy, for ever.
pub async fn follow(connector: Arc<Connector>, state: Arc<State>, journal: Option<Journal>) {
    let journal = journal.map(Mutex::new);
    let mut following = pin!(reconnect_forever(&connector, &state, journal.as_ref()));
    if let Some(journal) = &journal {
        let _ = timeout(RESTORE_DELAY, following.as_mut()).await;
        restore(&state, journal).await;
    }
    following.await;
}

/// Serves the config from before a restart, unless a controller has sent one since.
async fn restore(state: &Arc<State>, journal: &Mutex<Journal>) {
    if lock(journal).has_recorded() {
        return;
    }
    let read = lock(journal).read();
    match read {
        Ok(Some(snapshot)) => {
            apply(state, snapshot).await;
            state.restore_config(lock(journal).age());
            state.turn_ready_once_apps_load();
            tracing::warn!("no controller answers; serving the config from before the restart");
        }
        Ok(None) => {}
        Err(error) => tracing::warn!(%error, "cannot read the config from before the restart"),
    }
}

async fn apply(state: &State, delta: Delta) {
    if let Some(settings) = &delta.settings {
        portico_admin::log::set_level(settings.log_level);
    }
    let is_snapshot = delta.reset;
    state.proxy.apply(delta).await;
    if is_snapshot {
        // What was decoded here has been freed by another thread, and only this one can give those pages back.
        mimalloc::collect(true);
    }
}

/// An error that repeats is logged once.
async fn reconnect_forever(
    connector: &Connector,
    state: &Arc<State>,
    journal: Option<&Mutex<Journal>>,
) {
    let mut backoff = RECONNECT_BACKOFF.build();
    let mut last_error = String::new();
    loop {
        let Err(error) = follow_one_connection(connector, state, journal).await;
        if state.is_connected() {
            state.mark_disconnected();
            backoff = RECONNECT_BACKOFF.build();
            last_error.clear();
        }
        let error = format!("{error:#}");
        if error != last_error {
            tracing::warn!(
                controller = connector.address,
                error,
                "no config stream; trying again until there is one"
            );
            last_error = error;
        }
        sleep(backoff.next().unwrap_or(MAX_RECONNECT_DELAY)).await;
    }
}

/// Applies and acknowledges updates, and sends the proxy's reports, until the connection fails.
async fn follow_one_connection(
    connector: &Connector,
    state: &Arc<State>,
    journal: Option<&Mutex<Journal>>,
) -> anyhow::Result<Infallible> {
    let mut connection = connector.connect(Channel::Config).await?;
    let mut reports = state.proxy.reports();
    let mut applied_sequence = None;
    loop {
        let message = tokio::select! {
            message = connection.receive::<ToProxy>() => message?,
            Ok(()) = reports.changed(), if applied_sequence.is_some() => {
                let report = reports.borrow_and_update().clone();
                connection.send(&ToController::Report { report }).await?;
                continue;
            }
        };
        if let Some(reason) = message.refused {
            bail!("the controller refused this proxy: {reason}");
        }

        if let Some(update) = message.update {
            let is_first = applied_sequence.is_none();
            ensure!(
                update.delta.reset || !is_first,
                "the stream did not begin with a snapshot"
            );
            if let Some(journal) = journal {
                lock(journal).record(&update.delta);
            }
            apply(state, update.delta).await;
            applied_sequence = Some(update.sequence);
            if is_first {
                tracing::info!(controller = connector.address, "the config is in force");
                state.mark_connected();
                // A replica that is new to this proxy has none of its reports.
                reports.mark_changed();
                state.turn_ready_once_apps_load();
            }
        }

        if let Some(query) = message.query {
            let answer = state.proxy.answer(query);
            connection.send(&ToController::Answer { answer }).await?;
        }

        if applied_sequence.is_some() {
            state.confirm_config();
        }
        let sequence = applied_sequence.unwrap_or(0);
        connection.send(&ToController::Ack { sequence }).await?;
    }
}
