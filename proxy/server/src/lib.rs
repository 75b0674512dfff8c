//! Listeners, TLS, filters and upstreams of the Portico proxy.
//!
//! A control thread compiles each change into a `snapshot` and hands it to the workers, one thread each. A worker
//! owns its connections and its pools, and shares only endpoint health with the others. A request goes from `accept`
//! through `connection` and `http1` or `http2` to `handle`, which asks `policy`, runs the `filter`s and calls `upstream`.

mod accept;
mod apps;
mod bind;
mod census;
mod connection;
mod control;
mod date;
mod drain;
mod filter;
mod forwarded;
#[cfg(feature = "fuzzing")]
pub mod fuzz;
mod handle;
mod http1;
mod http2;
mod ingress;
mod input;
mod lock;
mod message;
mod policy;
mod proxy;
mod proxy_protocol;
mod random;
mod relay;
mod snapshot;
mod telemetry;
mod timer;
mod tls;
mod udp;
mod upstream;
mod wire;
mod worker;
mod workers;

pub use apps::{AppBody, AppFailure, AppHost, BrokenBody, HostedApp};
pub use bind::bind;
pub use lock::lock;
pub use proxy::{Options, Proxy, Stats, default_threads};
pub use telemetry::{LATENCY_BOUNDS_MS, Metrics, OUTCOMES, Traffic};
