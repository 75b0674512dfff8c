//! The backend of a TCP, TLS or UDP route.

use std::sync::Arc;

use portico_config::{Protocol, Target};

use super::{Backend, Failure, Lease, MAX_ENDPOINTS_TRIED, Wishes};
use crate::{
    snapshot::{Listener, Snapshot, Turn},
    tls::Alpn,
    wire::Wire,
    worker::Worker,
};

/// By weight. `None` with no route, or for the share of an invalid backend.
pub fn stream_backend<'a>(snapshot: &'a Snapshot, listener: &Listener, server_name: &str) -> Option<&'a Arc<Backend>> {
    let found = snapshot.routes.find_stream(&listener.id, server_name)?;
    match &Turn::of(&found)?.choose(&found.rule.backends)?.target {
        Target::Service { backend } => snapshot.backend(backend),
        _ => None,
    }
}

/// Connects to an endpoint, or to another if that fails: nothing has been sent yet.
pub async fn open_stream(worker: &Worker, listener: &Listener, server_name: &str) -> Option<(Wire, Lease)> {
    let backend = stream_backend(&worker.snapshot(), listener, server_name)?.clone();
    let tls = if listener.protocol == Protocol::TlsTerminate { backend.tls.clone().ok()? } else { None };
    let mut wishes = Wishes::default();
    while wishes.tried.len() < MAX_ENDPOINTS_TRIED && backend.has_untried(&wishes) {
        let endpoint = backend.pick(&worker.pools, &wishes)?;
        let lease = worker.pools.lease(endpoint);
        match endpoint.clone().dial(tls.clone(), Alpn::None, worker.limits().connect).await {
            Ok(wire) => {
                endpoint.note_success();
                return Some((wire, lease));
            }
            Err(Failure::Exhausted) if worker.pools.close_idle() => {}
            Err(_) => wishes.tried.push(endpoint.key),
        }
    }
    None
}
