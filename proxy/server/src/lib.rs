//! Listeners, TLS, filters and upstreams of the Portico proxy. So far only the interface: it carries no traffic yet.

use std::{io, net::IpAddr, num::NonZeroUsize, time::Duration};

use portico_config::{Delta, stream::Report};
use tokio::sync::watch;

pub struct Options {
    pub bind: Option<IpAddr>,
    pub threads: NonZeroUsize,
    pub pod_name: Option<String>,
}

pub struct Proxy(watch::Sender<Report>);

impl Proxy {
    pub fn start(_options: Options) -> io::Result<Proxy> {
        Ok(Self(watch::Sender::default()))
    }

    pub async fn apply(&self, _delta: Delta) {}

    pub fn reports(&self) -> watch::Receiver<Report> {
        self.0.subscribe()
    }

    pub async fn drain(&self, _limit: Duration) {}
}

pub fn default_threads() -> NonZeroUsize {
    NonZeroUsize::MIN
}
