//! Tells clients that they can use HTTP/3 (RFC 7838).
//!
//! A node port or a load balancer may stand between, so the listener's own port says little. The one in the request's
//! authority is what the client has used for TCP, and the Gateway's Service has the same for UDP.

use std::num::NonZeroU16;

use portico_config::split_port;
use portico_http::{Headers, RequestHead};

const HTTPS_PORT: &str = "443";

pub fn port_of(head: &RequestHead) -> Option<NonZeroU16> {
    let authority = str::from_utf8(head.authority()).ok()?;
    let port = split_port(authority).1.filter(|port| !port.is_empty());
    port.unwrap_or(HTTPS_PORT).parse().ok()
}

/// Adds the header, unless a backend or a filter has given one. A client remembers it for a day.
pub fn advertise(port: NonZeroU16, headers: &mut Headers) {
    if headers.get("alt-svc").is_none() {
        let mut digits = itoa::Buffer::new();
        let pieces = ["h3=\":", digits.format(port.get()), "\"; ma=86400"];
        headers.append_joined("alt-svc", &pieces);
    }
}
