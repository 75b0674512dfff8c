//! The origins that an app may call.

use std::{net::IpAddr, ops::RangeInclusive};

use ipnet::IpNet;

use crate::{Hostname, split_port, usual_port};

/// Where an app may send requests: `scheme://host[:port]`. The host may be `*`, or begin with `*.`.
#[derive(Clone, Debug, PartialEq)]
pub struct OutboundHost {
    is_https: bool,
    host: HostPattern,
    ports: RangeInclusive<u16>,
}

#[derive(Clone, Debug, PartialEq)]
enum HostPattern {
    Any,
    Name(Hostname),
    Addresses(IpNet),
}

impl OutboundHost {
    pub fn parse(text: &str) -> Result<Self, String> {
        let invalid = |why| {
            format!(
                "{text:?} {why}: write it as https://api.example.com or http://*.example.com:8080"
            )
        };
        let (is_https, rest) = match text.split_once("://") {
            Some(("https", rest)) => (true, rest),
            Some(("http", rest)) => (false, rest),
            _ => return Err(invalid("does not begin with http:// or https://")),
        };
        let rest = rest.strip_suffix('/').unwrap_or(rest);
        if rest.contains(['/', '?', '#', '@']) {
            return Err(invalid("has more than a scheme, a host and a port"));
        }
        let (host, port) = split_port(rest);
        let port = match port.map(str::parse) {
            None => usual_port(is_https),
            Some(Ok(port @ 1..)) => port,
            Some(_) => return Err(invalid("has an invalid port")),
        };
        Ok(Self {
            is_https,
            host: HostPattern::parse(host).ok_or_else(|| invalid("has an invalid host"))?,
            ports: port..=port,
        })
    }

    /// Reads an entry of a Spin component's `allowed_outbound_hosts`. There the scheme and the port
    /// may be `*`, the port a range, and the host a network. An entry that is not for HTTP gives none.
    pub fn parse_spin(text: &str) -> Result<Vec<Self>, String> {
        let invalid = || format!("{text:?} is not scheme://host[:port]");
        let (scheme, rest) = text.trim().split_once("://").ok_or_else(invalid)?;
        let schemes: &[bool] = match scheme {
            "http" => &[false],
            "https" => &[true],
            "*" => &[false, true],
            _ => return Ok(Vec::new()),
        };
        let rest = rest.strip_suffix('/').unwrap_or(rest);
        let (host, ports) = split_port(rest);
        let ports = ports
            .map(|it| spin_ports(it).ok_or_else(invalid))
            .transpose()?;
        let network = host.parse().ok().map(HostPattern::Addresses);
        let host = network.or(HostPattern::parse(host)).ok_or_else(invalid)?;
        let for_scheme = |&is_https: &bool| {
            let usual = usual_port(is_https);
            Self {
                is_https,
                host: host.clone(),
                ports: ports.clone().unwrap_or(usual..=usual),
            }
        };
        Ok(schemes.iter().map(for_scheme).collect())
    }

    /// `host` is as a URL has it, so an IPv6 address is in brackets.
    pub fn allows(&self, is_https: bool, host: &str, port: u16) -> bool {
        self.is_https == is_https
            && self.ports.contains(&port)
            && match (&self.host, Self::address_of(host)) {
                (HostPattern::Any, _) => true,
                (HostPattern::Addresses(allowed), Some(address)) => allowed.contains(&address),
                (HostPattern::Name(allowed), None) => {
                    Hostname::parse(host.strip_suffix('.').unwrap_or(host)).is_ok_and(|name| {
                        name.wildcard_suffix().is_none() && allowed.covers(name.as_str())
                    })
                }
                _ => false,
            }
    }

    /// The address that a URL's host spells, if it is not a name.
    pub fn address_of(host: &str) -> Option<IpAddr> {
        match host
            .strip_prefix('[')
            .and_then(|host| host.strip_suffix(']'))
        {
            Some(inner) => inner.parse().ok().map(IpAddr::V6),
            None => host.parse().ok().map(IpAddr::V4),
        }
    }
}

impl HostPattern {
    fn parse(host: &str) -> Option<Self> {
        match OutboundHost::address_of(host) {
            Some(address) => Some(Self::Addresses(address.into())),
            None if host == "*" => Some(Self::Any),
            None => Hostname::parse(host).ok().map(Self::Name),
        }
    }
}

/// Reads `*`, a port, or `first..end`, whose end is not included.
fn spin_ports(text: &str) -> Option<RangeInclusive<u16>> {
    match text.split_once("..") {
        Some((first, end)) => Some(first.parse().ok()?..=end.parse::<u16>().ok()?.checked_sub(1)?),
        None if text == "*" => Some(1..=u16::MAX),
        None => text.parse().ok().map(|port| port..=port),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spins_patterns_allow_what_they_do_in_spin() {
        for (pattern, is_https, host, port, expected) in [
            ("https://*:*", true, "any.test", 8443, true),
            ("https://*:*", false, "any.test", 80, false),
            ("*://a.test:*", false, "a.test", 81, true),
            ("https://a.test/", true, "a.test", 443, true),
            ("https://a.test", true, "a.test", 444, false),
            ("http://a.test:8000..8002", false, "a.test", 8001, true),
            ("http://a.test:8000..8002", false, "a.test", 8002, false),
            ("http://192.0.2.0/24:80", false, "192.0.2.7", 80, true),
            ("http://192.0.2.0/24:80", false, "192.0.3.7", 80, false),
            ("redis://*:*", false, "a.test", 6379, false),
        ] {
            let hosts = OutboundHost::parse_spin(pattern).unwrap();
            let allowed = hosts.iter().any(|it| it.allows(is_https, host, port));
            assert_eq!(allowed, expected, "{pattern} and {host}:{port}");
        }
        for bad in ["a.test", "https://a.test/path", "https://a.test:x"] {
            assert!(OutboundHost::parse_spin(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn an_outbound_host_needs_its_scheme_host_and_port() {
        for (pattern, is_https, host, port, expected) in [
            (
                "https://api.example.com",
                true,
                "API.example.com.",
                443,
                true,
            ),
            (
                "https://api.example.com",
                false,
                "api.example.com",
                443,
                false,
            ),
            (
                "https://api.example.com",
                true,
                "api.example.com",
                8443,
                false,
            ),
            (
                "https://api.example.com",
                true,
                "api.example.com.other.test",
                443,
                false,
            ),
            (
                "http://*.shop.test:8080",
                false,
                "a.b.shop.test",
                8080,
                true,
            ),
            ("http://*.shop.test:8080", false, "shop.test", 8080, false),
            ("http://*.shop.test:8080", false, "myshop.test", 8080, false),
            ("http://*.2.1", false, "192.0.2.1", 80, false),
            ("http://[2001:db8::1]", false, "[2001:db8:0::1]", 80, true),
            ("https://*", true, "any.test", 443, true),
        ] {
            let allowed = OutboundHost::parse(pattern)
                .unwrap()
                .allows(is_https, host, port);
            assert_eq!(allowed, expected, "{pattern} and {host}:{port}");
        }
        for bad in [
            "a.test",
            "ftp://a.test",
            "http://",
            "http://a.test/x",
            "http://u@a.test",
            "http://a.test:0",
        ] {
            assert!(OutboundHost::parse(bad).is_err(), "{bad}");
        }
    }
}
