//! Clients' connections: which listener, which rule and which pipeline they get.
//!
//! A TCP connection begins in `connection`. From there an HTTP one goes to a server of `portico_http`, which hands each
//! request to `exchange`, and any other goes to `stream`. Datagrams begin in `udp`, and
//! those of QUIC in `http3`.

mod alt_svc;
mod client;
mod client_limit;
mod connection;
mod connection_limit;
mod destination;
mod drain;
mod exchange;
mod forwarded;
mod http3;
mod http3_counts;
pub mod intermediary;
mod listener_filters;
mod peer;
mod stream;
mod udp;
mod worker;

pub use connection::{Accepted, serve};
pub use connection_limit::{ConnectionLimit, Permit, Stats};
pub use drain::Dismissal;
pub use http3::{Http3Share, serve as serve_http3};
pub use http3_counts::Http3Stats;
pub use udp::Datagrams;
pub use worker::Worker;
