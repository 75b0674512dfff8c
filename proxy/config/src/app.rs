//! A wasm app: which code, what it is given, and what it may use.

use std::{fmt, net::IpAddr, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{Hostname, Sensitive, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct App {
    pub namespace: String,
    pub name: String,
    /// With none yet, requests get 503.
    pub code: Option<Digest>,
    /// With no `code`: a version that is running goes on, since its successor is still being pulled.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub awaits_code: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub env: Vec<(String, Sensitive)>,
    /// Each is an [`OutboundHost`]. One that a proxy cannot parse allows nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub allowed_outbound_hosts: Vec<String>,
    /// For one request.
    pub memory_bytes: u64,
    /// For one request, to the end of its response.
    pub timeout_ms: u64,
    /// Requests at once, in one proxy.
    pub concurrency: u32,
}

impl Default for App {
    fn default() -> Self {
        Self {
            namespace: String::new(),
            name: String::new(),
            code: None,
            env: Vec::new(),
            allowed_outbound_hosts: Vec::new(),
            awaits_code: false,
            memory_bytes: 128 << 20,
            timeout_ms: 30_000,
            concurrency: 100,
        }
    }
}

/// `sha256:` and 64 lower-case hex digits, of a component's bytes. Nothing else can be made, since it names files.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Digest(Arc<str>);

impl Digest {
    const PREFIX: &str = "sha256:";

    pub fn parse(text: &str) -> Option<Self> {
        let hex = text.strip_prefix(Self::PREFIX)?;
        let is_valid = hex.len() == 64 && hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        is_valid.then(|| Self(text.into()))
    }

    pub fn from_sha256(hash: &[u8; 32]) -> Self {
        let hex: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
        Self(format!("{}{hex}", Self::PREFIX).into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn hex(&self) -> &str {
        self.0.strip_prefix(Self::PREFIX).unwrap_or_default()
    }

    /// The first 12 hex digits.
    pub fn short(&self) -> &str {
        self.hex().get(..12).unwrap_or_default()
    }
}

impl TryFrom<String> for Digest {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("a digest is sha256: and 64 lower-case hex digits")
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Where an app may send requests: `scheme://host[:port]`. The host may be `*`, or begin with `*.`.
#[derive(Clone, Debug, PartialEq)]
pub struct OutboundHost {
    is_https: bool,
    host: HostPattern,
    port: u16,
}

#[derive(Clone, Debug, PartialEq)]
enum HostPattern {
    Any,
    Name(Hostname),
    Address(IpAddr),
}

impl OutboundHost {
    pub fn parse(text: &str) -> Result<Self, String> {
        let invalid = |why| format!("{text:?} {why}: write it as https://api.example.com or http://*.example.com:8080");
        let (is_https, rest) = match text.split_once("://") {
            Some(("https", rest)) => (true, rest),
            Some(("http", rest)) => (false, rest),
            _ => return Err(invalid("does not begin with http:// or https://")),
        };
        let rest = rest.strip_suffix('/').unwrap_or(rest);
        if rest.contains(['/', '?', '#', '@']) {
            return Err(invalid("has more than a scheme, a host and a port"));
        }
        let (host, port) = match rest.rsplit_once(':').filter(|_| !rest.ends_with(']')) {
            Some((host, port)) => {
                (host, port.parse().ok().filter(|&port| port != 0).ok_or_else(|| invalid("has an invalid port"))?)
            }
            None => (rest, if is_https { 443 } else { 80 }),
        };
        let host = match Self::address_of(host) {
            Some(address) => HostPattern::Address(address),
            None if host == "*" => HostPattern::Any,
            None => HostPattern::Name(Hostname::parse(host).map_err(|_| invalid("has an invalid host"))?),
        };
        Ok(Self { is_https, host, port })
    }

    /// `host` is as a URL has it, so an IPv6 address is in brackets.
    pub fn allows(&self, is_https: bool, host: &str, port: u16) -> bool {
        (self.is_https, self.port) == (is_https, port)
            && match (&self.host, Self::address_of(host)) {
                (HostPattern::Any, _) => true,
                (HostPattern::Address(allowed), Some(address)) => *allowed == address,
                (HostPattern::Name(allowed), None) => Hostname::parse(host.strip_suffix('.').unwrap_or(host))
                    .is_ok_and(|name| name.wildcard_suffix().is_none() && allowed.covers(name.as_str())),
                _ => false,
            }
    }

    /// The address that a URL's host spells, if it is not a name.
    pub fn address_of(host: &str) -> Option<IpAddr> {
        match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(inner) => inner.parse().ok().map(IpAddr::V6),
            None => host.parse().ok().map(IpAddr::V4),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_cannot_name_another_file() {
        let digest = Digest::from_sha256(&[0xab; 32]);
        assert_eq!(digest.short(), "abababababab");
        assert_eq!(Digest::try_from(digest.to_string()), Ok(digest));
        for hex in ["../".repeat(21) + "a", "A".repeat(64), "a".repeat(63)] {
            assert!(Digest::try_from(format!("sha256:{hex}")).is_err(), "{hex}");
        }
    }

    #[test]
    fn an_outbound_host_needs_its_scheme_host_and_port() {
        for (pattern, is_https, host, port, expected) in [
            ("https://api.example.com", true, "API.example.com.", 443, true),
            ("https://api.example.com", false, "api.example.com", 443, false),
            ("https://api.example.com", true, "api.example.com", 8443, false),
            ("https://api.example.com", true, "api.example.com.other.test", 443, false),
            ("http://*.shop.test:8080", false, "a.b.shop.test", 8080, true),
            ("http://*.shop.test:8080", false, "shop.test", 8080, false),
            ("http://*.shop.test:8080", false, "myshop.test", 8080, false),
            ("http://*.2.1", false, "192.0.2.1", 80, false),
            ("http://[2001:db8::1]", false, "[2001:db8:0::1]", 80, true),
            ("https://*", true, "any.test", 443, true),
        ] {
            let allowed = OutboundHost::parse(pattern).unwrap().allows(is_https, host, port);
            assert_eq!(allowed, expected, "{pattern} and {host}:{port}");
        }
        for bad in ["a.test", "ftp://a.test", "http://", "http://a.test/x", "http://u@a.test", "http://a.test:0"] {
            assert!(OutboundHost::parse(bad).is_err(), "{bad}");
        }
    }
}
