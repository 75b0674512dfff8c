//! HTTP/2 (RFC 9113) on the `h2` crate, towards clients and towards backends.

pub mod client;
pub mod convert;
pub mod server;
mod stream;

/// How much of one body may wait in the proxy for a slower receiver.
const STREAM_WINDOW_BYTES: u32 = 256 << 10;
const MAX_UNSENT_BYTES: usize = 128 << 10;
/// Requests in flight on one connection.
const MAX_STREAMS: u32 = 128;
