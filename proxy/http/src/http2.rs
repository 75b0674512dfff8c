//! HTTP/2 (RFC 9113) on the `h2` crate, towards clients and towards backends.

mod batch;
pub mod client;
pub mod convert;
mod escaping;
mod hpack;
mod ping;
mod queue;
pub mod server;
mod stream;
