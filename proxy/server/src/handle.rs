//! One HTTP request, from its head to its response's: the listener, the rule, the filters and the target.

use std::{borrow::Cow, cell::Cell, time::Duration};

use portico_config::{
    BackendRef, Protocol, RouteKind, Target,
    matcher::{self, Found, host_of},
};

use crate::{
    connection::Client,
    filter::{Chain, Halt, session},
    ingress,
    message::{Body, Interim, Refusal, RequestHead, Response},
    snapshot::{Listener, RouteState, Snapshot, Turn},
    timer,
    upstream::Call,
};

/// The client's side of one request.
pub struct Downstream<'a> {
    pub client: &'a Client,
    pub interim: &'a dyn Interim,
    patience: Cell<Duration>,
}

impl<'a> Downstream<'a> {
    pub fn new(client: &'a Client, interim: &'a dyn Interim) -> Self {
        Self { client, interim, patience: Cell::new(client.worker.limits().idle) }
    }

    /// How long nothing may move: the idle timeout, or the rule's own timeout if that is longer.
    pub fn patience(&self) -> Duration {
        self.patience.get()
    }
}

/// The snapshot is let go with the response's head, so a long download keeps no old config alive.
pub async fn handle(downstream: &Downstream<'_>, head: &mut RequestHead, body: Body) -> Response {
    let is_grpc = head.is_grpc();
    let snapshot = downstream.client.worker.snapshot();
    let found = match route(&snapshot, downstream.client, head) {
        Ok(found) => found,
        Err(halt) => return halt.into_response(is_grpc),
    };
    let timeouts = found.rule.timeouts;
    if let Some(longest) = timeouts.request_ms.max(timeouts.backend_request_ms) {
        downstream.patience.update(|patience| patience.max(timer::millis(longest)));
    }
    let body = body.paced(snapshot.limits.request_head, downstream.patience());
    let mut chain = Chain::new(downstream, &snapshot, found.prefix_len, timer::after(timeouts.request_ms));
    let mut response = serve(&mut chain, &found, head, body).await.unwrap_or_else(|halt| halt.into_response(is_grpc));
    chain.finish(&mut response.headers);
    response
}

fn route<'a>(snapshot: &'a Snapshot, client: &Client, head: &mut RequestHead) -> Result<Found<'a, RouteState>, Halt> {
    if let Some(response) = ingress::prepare(head)? {
        return Err(response.into());
    }
    let listener = listener(snapshot, client, &host(head)?)?;
    if !listener.trusts_forwarded {
        ingress::record_hop(client, head);
    }
    let host = host(head)?;
    let (path, query) = head.path_and_query();
    let query = query.get(1..).unwrap_or_default();
    let request = matcher::Request { host: &host, path, query, method: head.method.as_str(), headers: &head.headers };
    Ok(snapshot.routes.find(&listener.id, &request).ok_or(Refusal::NoRoute)?)
}

fn host(head: &RequestHead) -> Result<Cow<'_, str>, Refusal> {
    str::from_utf8(head.authority()).ok().and_then(host_of).ok_or(Refusal::BadHost)
}

/// Only the listener with the most specific hostname is asked, whether or not it has a route for the request.
fn listener<'a>(snapshot: &'a Snapshot, client: &Client, host: &str) -> Result<&'a Listener, Refusal> {
    let listener = snapshot.tcp_listener(client.port, host).ok_or(Refusal::NoRoute)?;
    let is_admitted = match &client.tls {
        None => listener.protocol == Protocol::Http,
        Some(session) => {
            let by_name = snapshot.tcp_listener(client.port, &session.server_name);
            if !by_name.is_some_and(|by_name| std::sync::Arc::ptr_eq(by_name, listener)) {
                return Err(Refusal::Misdirected);
            }
            listener.protocol == Protocol::Https && listener.tls.as_ref().is_some_and(|tls| session.satisfies(tls))
        }
    };
    if !is_admitted {
        // The listener has changed under this connection.
        client.close_soon();
        return Err(Refusal::Misdirected);
    }
    Ok(listener)
}

async fn serve<'a>(
    chain: &mut Chain<'a>,
    found: &Found<'a, RouteState>,
    head: &mut RequestHead,
    mut body: Body,
) -> Result<Response, Halt> {
    let rule = found.rule;
    let turn = Turn::of(found).ok_or(Refusal::InvalidFilter)?;
    let pinned = rule.session.as_ref().and_then(|settings| session::resume(settings, rule, chain.snapshot, head));
    chain.run(&rule.filters, &turn, head, &mut body).await?;
    let chosen = pinned.as_ref().map(|pinned| pinned.backend).or_else(|| turn.choose(&rule.backends));
    let BackendRef { target, filters, .. } = chosen.ok_or(Refusal::InvalidBackend)?;
    chain.run(filters, &turn, head, &mut body).await?;

    let downstream = chain.downstream;
    match target {
        Target::Service { backend } => {
            let call = Call {
                http2: found.entry.route.kind == RouteKind::Grpc,
                deadline: chain.deadline,
                attempt_timeout_ms: rule.timeouts.backend_request_ms,
                retry: rule.retry.as_ref(),
                preferred: pinned.as_ref().map(|pinned| pinned.endpoint),
                interim: downstream.interim,
                ..Call::new(&downstream.client.worker, chain.snapshot, backend)?
            };
            let (mut response, endpoint) = call.send(head, body).await?;
            if let Some(settings) = &rule.session {
                session::keep(settings, pinned, endpoint, downstream.client, &mut response.headers);
            }
            Ok(response)
        }
        _ => Err(Refusal::InvalidBackend.into()),
    }
}
