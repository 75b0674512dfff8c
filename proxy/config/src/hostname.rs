//! Hostnames as the Gateway API has them: a DNS name, or `*.` before one.

use std::{borrow::Cow, fmt, net::Ipv6Addr, sync::Arc};

use serde::{Deserialize, Serialize};

const MAX_HOST_BYTES: usize = 255;

/// A hostname in lower case. A wildcard stands for one or more labels.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Hostname(Arc<str>);

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a hostname: use a DNS name such as shop.example.com or *.example.com")]
pub struct InvalidHostname(String);

impl Hostname {
    pub fn parse(text: &str) -> Result<Self, InvalidHostname> {
        let is_label = |label: &str| {
            !label.is_empty()
                && !label.starts_with('-')
                && !label.ends_with('-')
                && label
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        };
        let name = text.strip_prefix("*.").unwrap_or(text);
        if text.len() <= 253 && name.split('.').all(is_label) {
            Ok(Self(text.to_ascii_lowercase().into()))
        } else {
            Err(InvalidHostname(text.to_owned()))
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `.example.com` for `*.example.com`.
    pub fn wildcard_suffix(&self) -> Option<&str> {
        self.0.strip_prefix('*')
    }

    /// Whether every name that the lower-case `name` stands for is one of ours.
    pub fn covers(&self, name: &str) -> bool {
        match self.wildcard_suffix() {
            Some(suffix) => name.len() > suffix.len() && name.ends_with(suffix),
            None => name == self.as_str(),
        }
    }

    /// A key by which the more specific of two names that intersect is the greater.
    pub fn specificity(&self) -> usize {
        self.wildcard_suffix().map_or(usize::MAX, str::len)
    }

    /// Every name that covers this one, the most specific first: itself, and then each wider wildcard.
    pub fn covering(&self) -> impl Iterator<Item = Self> {
        let name = self.0.strip_prefix("*.").unwrap_or(&self.0);
        let wider = name
            .match_indices('.')
            .map(|(at, _)| Self(format!("*{}", &name[at..]).into()));
        [self.clone()].into_iter().chain(wider)
    }

    pub fn intersects(&self, other: &Self) -> bool {
        self.covers(other.as_str()) || other.covers(self.as_str())
    }
}

impl fmt::Display for Hostname {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Splits an authority into its host and what stands for a port, if anything does. It checks neither.
pub fn split_port(authority: &str) -> (&str, Option<&str>) {
    match authority.rsplit_once(':') {
        Some((host, port)) if !port.ends_with(']') => (host, Some(port)),
        _ => (authority, None),
    }
}

/// The name in a `Host` header: lower case, with no port and no final dot. `None` if it is malformed.
pub fn host_of(authority: &str) -> Option<Cow<'_, str>> {
    let (host, port) = match authority.strip_prefix('[') {
        Some(rest) => {
            let (address, _) = rest.split_once(']')?;
            address.parse::<Ipv6Addr>().ok()?;
            authority.split_at_checked(address.len() + 2)?
        }
        None => {
            let is_name = |byte: u8| {
                // All of RFC 3986's but `%` and `,`, with which a backend could read another name.
                byte.is_ascii_alphanumeric() || b"-._~!$&'()*+;=".contains(&byte)
            };
            let end = authority.bytes().position(|byte| !is_name(byte));
            authority.split_at_checked(end.unwrap_or(authority.len()))?
        }
    };
    let port = if port.is_empty() {
        port
    } else {
        port.strip_prefix(':')?
    };
    if host.len() > MAX_HOST_BYTES || !port.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let host = host.strip_suffix('.').unwrap_or(host);
    Some(if host.bytes().any(|byte| byte.is_ascii_uppercase()) {
        host.to_ascii_lowercase().into()
    } else {
        host.into()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_loses_its_case_port_and_final_dot() {
        for (authority, host) in [
            ("SHOP.test:80", "shop.test"),
            ("shop.test.", "shop.test"),
            ("[::1]:8080", "[::1]"),
            ("a:", "a"),
            ("", ""),
        ] {
            assert_eq!(host_of(authority).as_deref(), Some(host));
        }
    }

    #[test]
    fn a_malformed_host_is_refused() {
        for authority in [
            "user@shop.test",
            "a b",
            "a/b",
            "a:80:80",
            "a:x",
            "[::1",
            "[x]",
            "[::1]x",
            "a,b",
            "é",
        ] {
            assert_eq!(host_of(authority), None, "{authority}");
        }
        assert_eq!(host_of(&"a".repeat(256)), None);
    }
}
