//! HTTP messages, and their framing in HTTP/1, HTTP/2 and HTTP/3. Nothing here knows a route or a proxy's config.
//!
//! From the bottom up:
//!
//! - `message`: heads and bodies, the same whichever version carries them.
//! - `error`, `pressure` and `service`: why an exchange failed, how short memory is, and what a server asks of whoever answers its requests.
//! - `linger`: how a server closes a TCP connection.
//! - `multiplex`: what HTTP/2 and HTTP/3 do alike with a request.
//! - [`http1`], [`http2`] and [`http3`]: a server for each version, and a client for the first two.

mod error;
pub mod http1;
pub mod http2;
pub mod http3;
mod linger;
mod message;
mod multiplex;
mod pressure;
mod service;

pub use error::{Cut, Failure, RequestError};
pub use message::*;
pub use pressure::MemoryPressure;
pub use service::{DRAIN_GRACE, Exchange, Limits, Service};
