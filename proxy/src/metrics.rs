//! The process's Prometheus metrics, read when they are scraped.

use std::{
    fmt,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric},
    metrics::{counter::ConstCounter, gauge::ConstGauge},
    registry::Registry,
};

use crate::state::State;

struct Process(Arc<State>);

pub fn registry(state: Arc<State>) -> Registry {
    let mut registry = Registry::default();
    registry.sub_registry_with_prefix("portico_proxy").register_collector(Box::new(Process(state)));
    registry
}

impl Collector for Process {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let mut put =
            |name: &str, help: &str, metric: &dyn EncodeMetric| portico_admin::put(&mut encoder, name, help, metric);
        let stats = self.0.proxy.stats();
        let unbound = self.0.proxy.reports().borrow().unbound.len();
        let is_connected = self.0.is_connected.load(Relaxed);
        put("open_connections", "Client connections that are open.", &ConstGauge::new(stats.open_connections as i64))?;
        put("accepted_connections", "Client connections accepted.", &ConstCounter::new(stats.accepted_connections))?;
        put("refused_connections", "Client connections with no room.", &ConstCounter::new(stats.refused_connections))?;
        put("unbound_ports", "Listener ports that cannot be bound.", &ConstGauge::new(unbound as i64))?;
        put("controller_connected", "Whether the config stream is up.", &ConstGauge::new(i64::from(is_connected)))?;
        match self.0.config_age().map(|age| ConstGauge::new(age.as_secs_f64())) {
            Some(age) => put("config_age_seconds", "Time since the controller last confirmed the config.", &age),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Process")
    }
}
