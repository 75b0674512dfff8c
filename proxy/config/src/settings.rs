//! What holds for a whole Gateway, and changes live.

use serde::{Deserialize, Serialize};

use crate::{Certificate, Egress};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// Presented to TLS backends that ask for one.
    pub backend_certificate: Option<Certificate>,
    /// A request's or response's head, in bytes.
    pub max_header_bytes: u32,
    /// Client connections of the whole proxy.
    pub max_connections: u32,
    /// For a client to finish its TLS handshake, or a request's head.
    pub request_headers_timeout_ms: u64,
    /// For a connection or a body on which nothing moves.
    pub idle_timeout_ms: u64,
    pub connect_timeout_ms: u64,
    /// For all running guests together.
    pub wasm_memory_budget_bytes: u64,
    /// What guests may reach. `None`, outside a cluster, permits every address.
    pub egress: Option<Egress>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            backend_certificate: None,
            max_header_bytes: 64 << 10,
            max_connections: 50_000,
            request_headers_timeout_ms: 30_000,
            idle_timeout_ms: 300_000,
            connect_timeout_ms: 5_000,
            wasm_memory_budget_bytes: 512 << 20,
            egress: None,
        }
    }
}
