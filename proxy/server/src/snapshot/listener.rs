//! Listeners, with their keys loaded.

use std::sync::Arc;

use portico_config::{Certificate, Hostname, ListenerId, Port, Protocol, matcher::HostMap};

use crate::{telemetry::CertificateMetrics, tls::Frontend};

pub struct Listener {
    /// That of the listener whose routes and policies it has, which is nearly always itself.
    pub id: ListenerId,
    pub port: Port,
    pub protocol: Protocol,
    pub hostname: Option<Hostname>,
    /// `None` also if its keys or its CA bundle do not load. It then keeps its hostname and serves nobody.
    pub tls: Option<Frontend>,
    pub http3: bool,
    pub trusts_forwarded: bool,
    pub(super) certificates: Box<[(String, CertificateMetrics)]>,
}

/// The listeners of one port.
#[derive(Clone)]
pub(super) struct Listeners {
    pub(super) kind: PortKind,
    pub(super) by_host: HostMap<Arc<Listener>>,
    /// How many of them speak HTTP/3.
    pub(super) with_http3: usize,
}

/// What a client says first.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum PortKind {
    Http,
    Tls,
    Tcp,
    Udp,
}

impl PortKind {
    pub(super) fn of(protocol: Protocol) -> Option<Self> {
        match protocol {
            Protocol::Http => Some(Self::Http),
            Protocol::Https | Protocol::TlsPassthrough | Protocol::TlsTerminate => Some(Self::Tls),
            Protocol::Tcp => Some(Self::Tcp),
            Protocol::Udp => Some(Self::Udp),
            Protocol::Unknown => None,
        }
    }
}

impl Listener {
    pub(super) fn new(id: ListenerId, config: &portico_config::Listener) -> Self {
        let frontend = config
            .protocol
            .terminates_tls()
            .then(|| Frontend::new(config));
        let tls = frontend.transpose().unwrap_or_else(|error| {
            let listener = id.as_str();
            tracing::warn!(listener, %error, "the listener refuses every connection");
            None
        });
        // With no name to go by, TCP and UDP listeners take everything on their port.
        let hostname = config
            .hostname
            .clone()
            .filter(|_| !matches!(config.protocol, Protocol::Tcp | Protocol::Udp));
        Self {
            id: config.routes_of.clone().unwrap_or(id),
            port: config.socket(),
            protocol: config.protocol,
            hostname,
            tls,
            http3: config.http3,
            trusts_forwarded: config.trusts_forwarded,
            certificates: config.certificates.iter().filter_map(metrics_of).collect(),
        }
    }
}

/// The name of a certificate's Secret, and what the metrics say of it.
pub(super) fn metrics_of(certificate: &Certificate) -> Option<(String, CertificateMetrics)> {
    let metrics = CertificateMetrics {
        expiry: certificate.not_after?,
        is_stale: certificate.is_stale,
    };
    Some((certificate.name.clone(), metrics))
}
