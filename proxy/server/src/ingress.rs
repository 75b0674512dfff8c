//! What an intermediary does to a request before it routes it (RFC 9110, section 7).

use std::borrow::Cow;

use http::{Method, StatusCode, Version};
use portico_config::matcher::path;

use crate::{
    connection::Client,
    message::{Kind, Refusal, RequestHead, Response},
};

/// Returns a response if the request is meant for the proxy itself.
pub fn prepare(head: &mut RequestHead) -> Result<Option<Response>, Refusal> {
    if head.method == Method::CONNECT {
        return Err(Refusal::UnsupportedMethod);
    }
    if head.method == Method::OPTIONS && head.target == "*" {
        return Ok(Some(Response::empty(StatusCode::OK)));
    }
    let (path, query) = head.path_and_query();
    if query.contains('#') {
        return Err(Refusal::BadPath);
    }
    if let Cow::Owned(normal) = path::normalize(path).ok_or(Refusal::BadPath)? {
        head.target = normal + query;
    }
    Ok(count_hop(head))
}

/// Replaces what the client claims about the request's way with what the proxy has seen.
pub fn record_hop(client: &Client, head: &mut RequestHead) {
    let headers = &mut head.headers;
    headers.remove_kind(Kind::Forwarded);
    headers.append("x-forwarded-for", &client.address);
    headers.append("x-forwarded-proto", client.scheme());
    headers.append_copy("x-forwarded-host", Kind::Host);
    let via = match head.version {
        Version::HTTP_2 => "2 portico",
        Version::HTTP_10 => "1.0 portico",
        _ => "1.1 portico",
    };
    headers.append("via", via);
}

/// `Max-Forwards`. The proxy does not echo a `TRACE`, which would show a script the client's credentials.
fn count_hop(head: &mut RequestHead) -> Option<Response> {
    let status = match head.method {
        Method::OPTIONS => StatusCode::OK,
        Method::TRACE => StatusCode::NOT_IMPLEMENTED,
        _ => return None,
    };
    let left: u64 = str::from_utf8(head.headers.get("max-forwards")?).ok()?.parse().ok()?;
    let Some(left) = left.checked_sub(1) else { return Some(Response::empty(status)) };
    head.headers.set("max-forwards", left.to_string());
    None
}
