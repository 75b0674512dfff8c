//! Asks an authorization server over Envoy's `ext_authz` gRPC protocol.

use std::collections::BTreeMap;

use bytes::{BufMut, Bytes};
use http::{Method, StatusCode};
use portico_config::ExternalAuth;
use prost::Message;

use super::{MAX_RESPONSE_BYTES, is_listed, messages::*, passes_for, passes_for_listed, unavailable};
use crate::{
    connection::Client,
    filter::Halt,
    message::{Body, Headers, Refusal, RequestHead, Response, is_valid_field},
    upstream::Call,
};

const CHECK: &str = "/envoy.service.auth.v3.Authorization/Check";

pub async fn ask(
    settings: &ExternalAuth,
    call: Call<'_>,
    client: &Client,
    head: &mut RequestHead,
    content: Bytes,
    length: Option<u64>,
) -> Result<Headers, Halt> {
    let question = describe(settings, client, head, content, length);
    let answer = invoke(Call { http2: true, ..call }, &question).await.map_err(unavailable)?;
    // A message with nothing in it says neither yes nor no.
    let is_allowed = answer.denied_response.is_none()
        && answer.status.as_ref().map_or(answer.ok_response.is_some(), |status| status.code == 0);
    if !is_allowed {
        return Err(deny(answer.denied_response.unwrap_or_default())?.into());
    }
    let allowed = answer.ok_response.unwrap_or_default();
    edit(&mut head.headers, &allowed.headers)?;
    head.headers
        .remove_if(|name| !name.eq_ignore_ascii_case(b"host") && passes_for_listed(&allowed.headers_to_remove, name));
    let mut for_client = Headers::default();
    for option in &allowed.response_headers_to_add {
        let (name, value) = field(option)?;
        for_client.append(name, value);
    }
    Ok(for_client)
}

fn describe(
    settings: &ExternalAuth,
    client: &Client,
    head: &RequestHead,
    content: Bytes,
    length: Option<u64>,
) -> CheckRequest {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let mut headers = BTreeMap::<String, String>::new();
    for (name, value) in head.headers.end_to_end() {
        if settings.allowed_headers.is_empty() || is_listed(&settings.allowed_headers, name) {
            let entry = headers.entry(text(name).to_ascii_lowercase());
            entry.and_modify(|all| *all += &format!(",{}", text(value))).or_insert_with(|| text(value));
        }
    }
    let (body, raw_body) = match str::from_utf8(&content) {
        Ok(body) => (body.to_owned(), Bytes::new()),
        Err(_) => (String::new(), content),
    };
    let http = HttpRequest {
        method: head.method.to_string(),
        headers,
        path: head.target.clone(),
        host: text(head.authority()),
        scheme: client.scheme().to_owned(),
        size: length.and_then(|length| length.try_into().ok()).unwrap_or(-1),
        protocol: format!("{:?}", head.version).replace("2.0", "2"),
        body,
        raw_body,
    };
    let socket_address = Some(SocketAddress { address: client.address.clone(), port_value: client.peer.port().into() });
    let source = Some(Peer { address: Some(Address { socket_address }) });
    CheckRequest { attributes: Some(AttributeContext { source, request: Some(Request { http: Some(http) }) }) }
}

async fn invoke(call: Call<'_>, question: &CheckRequest) -> Result<CheckResponse, Refusal> {
    let mut headers = Headers::default();
    headers.append("host", "ext-authz");
    headers.append("content-type", "application/grpc");
    headers.append("te", "trailers");
    // gRPC's framing: not compressed, and the length.
    let mut message = vec![0];
    message.put_u32(question.encoded_len() as u32);
    message.extend(question.encode_to_vec());
    let head = RequestHead::new(Method::POST, CHECK.to_owned(), headers);
    let (response, _) = call.send(&head, Body::Full(message.into())).await?;

    let (content, trailers) = response.body.collect(MAX_RESPONSE_BYTES).await?;
    let succeeded =
        response.status == StatusCode::OK && trailers.is_some_and(|all| all.get("grpc-status") == Some(b"0"));
    match content.split_first_chunk::<5>() {
        Some(([0, length @ ..], message)) if succeeded && u32::from_be_bytes(*length) as usize == message.len() => {
            CheckResponse::decode(message).map_err(|_| Refusal::BadResponse)
        }
        _ => Err(Refusal::BadResponse),
    }
}

fn deny(denied: DeniedHttpResponse) -> Result<Response, Refusal> {
    let status = denied.status.and_then(|status| StatusCode::from_u16(status.code.try_into().ok()?).ok());
    let status = status.filter(|status| !status.is_informational()).unwrap_or(StatusCode::FORBIDDEN);
    let mut response = Response::new(status, Headers::default(), Body::Full(denied.body));
    for (name, value) in denied.headers.iter().map(field).collect::<Result<Vec<_>, _>>()? {
        response.headers.append(name, value);
    }
    Ok(response)
}

/// A header replaces those of its name unless the server says otherwise, so that no client's copy survives.
fn edit(headers: &mut Headers, options: &[HeaderValueOption]) -> Result<(), Refusal> {
    for option in options {
        let (name, value) = field(option)?;
        headers.remove_if(|other| passes_for(name.as_bytes(), other) && !other.eq_ignore_ascii_case(name.as_bytes()));
        match (&option.append, option.append_action, headers.get(name).is_some()) {
            (Some(BoolValue { value: true }), ..) => headers.append(name, value),
            (None, ADD_IF_ABSENT, true) | (None, OVERWRITE_IF_EXISTS, false) => {}
            _ => headers.set(name, value),
        }
    }
    Ok(())
}

fn field(option: &HeaderValueOption) -> Result<(&str, &[u8]), Refusal> {
    let HeaderValue { key, value, raw_value } = option.header.as_ref().ok_or(Refusal::AuthUnavailable)?;
    let value = if value.is_empty() { raw_value } else { value };
    if is_valid_field(key.as_bytes(), value) { Ok((key, value)) } else { Err(Refusal::AuthUnavailable) }
}
