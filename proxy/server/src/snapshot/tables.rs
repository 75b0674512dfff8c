//! The tables of a snapshot, and the questions that workers ask of them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use portico_config::{
    Port, Settings,
    matcher::{HostMap, RouteIndex, SharedMap, shared_map},
    query::{Answer, MAX_ANSWER_BYTES, RouteSelection},
};
use portico_http::Limits;
use portico_net::timer::millis;

use super::{
    listener::{Listener, Listeners, PortKind, metrics_of},
    pipelines::Pipelines,
};
use crate::{
    base::keyring::Keyring,
    cache,
    pipeline::RouteState,
    telemetry::{CertificateMetrics, Collector, Traffic},
    upstream::Backends,
};

#[derive(Clone)]
pub struct Snapshot {
    pub settings: Arc<Settings>,
    /// Those of `settings`.
    pub limits: Limits,
    /// That of `settings`.
    pub keyring: Option<Arc<Keyring>>,
    pub routes: RouteIndex<RouteState>,
    pub pipelines: Pipelines,
    pub backends: Backends,
    /// For its metrics. The stages hold it themselves.
    pub cache: cache::Handle,
    /// Where spans go.
    pub collector: Option<Arc<Collector>>,

    pub(super) ports: SharedMap<Port, Listeners>,
}

impl Snapshot {
    pub fn ports(&self) -> impl Iterator<Item = Port> {
        self.ports.keys().copied()
    }

    /// What clients say first on a TCP port.
    pub fn kind_of(&self, number: u16) -> Option<PortKind> {
        Some(self.ports.get(&Port::tcp(number))?.kind)
    }

    /// The UDP ports on which listeners speak HTTP/3.
    pub fn http3_ports(&self) -> impl Iterator<Item = Port> {
        let ports = self.ports.iter().filter(|(_, it)| it.with_http3 > 0);
        ports.map(|(port, _)| Port::udp(port.number))
    }

    pub fn serves_http3(&self, number: u16) -> bool {
        let port = self.ports.get(&Port::tcp(number));
        port.is_some_and(|it| it.with_http3 > 0)
    }

    pub fn tcp_listeners(&self, number: u16) -> Option<&HostMap<Arc<Listener>>> {
        Some(&self.ports.get(&Port::tcp(number))?.by_host)
    }

    /// The listener whose hostname is the most specific for `host`.
    pub fn listener(&self, port: Port, host: &str) -> Option<&Arc<Listener>> {
        self.ports.get(&port)?.by_host.most_specific(host)
    }

    pub fn tcp_listener(&self, number: u16, host: &str) -> Option<&Arc<Listener>> {
        self.listener(Port::tcp(number), host)
    }

    /// Each certificate in use, by the name of its Secret.
    pub fn certificates(&self) -> BTreeMap<String, CertificateMetrics> {
        let listeners = self
            .ports
            .values()
            .flat_map(|listeners| listeners.by_host.values());
        let of_listeners = listeners.flat_map(|listener| listener.certificates.iter().cloned());
        let for_backends = self
            .settings
            .backend_certificate
            .iter()
            .filter_map(metrics_of);
        of_listeners.chain(for_backends).collect()
    }

    /// The counts of every route.
    pub fn traffic(&self) -> impl Iterator<Item = Traffic> {
        self.routes
            .entries()
            .flat_map(|entry| entry.state.counts.read(&entry.id))
    }

    /// The endpoints behind some routes that are not healthy.
    pub fn failing_endpoints(&self, routes: &RouteSelection) -> Answer {
        let selected = self
            .routes
            .entries()
            .filter(|entry| routes.has(Some(&entry.id)));
        let ids: BTreeSet<_> = selected
            .flat_map(|entry| entry.route.backends().chain(entry.route.auth_servers()))
            .collect();
        let backends = ids.into_iter().filter_map(|id| self.backends.get(id));
        let (mut answer, mut bytes) = (Answer::default(), 0);
        for endpoint in backends.flat_map(|backend| backend.failing_endpoints()) {
            bytes +=
                endpoint.backend.as_str().len() + endpoint.address.len() + endpoint.cause.len();
            if bytes <= MAX_ANSWER_BYTES {
                answer.endpoints.push(endpoint);
            } else {
                answer.omitted += 1;
            }
        }
        answer
    }

    pub(super) fn set_settings(&mut self, settings: Arc<Settings>) {
        self.limits = limits(&settings);
        self.keyring = settings
            .session_keys
            .as_ref()
            .and_then(Keyring::new)
            .map(Arc::new);
        self.settings = settings;
    }
}

impl Default for Snapshot {
    fn default() -> Self {
        Self {
            settings: Arc::default(),
            limits: limits(&Settings::default()),
            keyring: None,
            routes: RouteIndex::default(),
            pipelines: Pipelines::default(),
            backends: Backends::default(),
            cache: cache::Handle::default(),
            collector: None,

            ports: shared_map(),
        }
    }
}

fn limits(settings: &Settings) -> Limits {
    Limits {
        max_head_bytes: settings.max_head_bytes(),
        head_timeout: millis(settings.request_headers_timeout_ms),
        idle_timeout: millis(settings.idle_timeout_ms),
    }
}
