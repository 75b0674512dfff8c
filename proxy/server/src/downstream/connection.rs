//! Finds out what an accepted connection speaks and which listener it is for, and hands it on.

use std::{
    future::poll_fn,
    net::SocketAddr,
    pin::pin,
    rc::Rc,
    sync::Arc,
    task::{Poll, ready},
};

use portico_config::Protocol;
use portico_http::{DRAIN_GRACE, http1, http2};
use portico_net::{
    Wire,
    timer::{IdleTimer, Wait},
};
use tokio::{net::TcpStream, time::Instant};

use super::{
    client::Client,
    connection_limit::Permit,
    drain::{Drain, DrainScope},
    peer::{self, canonical},
    stream::{self, Origin},
    worker::Worker,
};
use crate::{
    base::proxy_protocol::{self, FirstSpeaker},
    snapshot::{Listener, PortKind},
    tls::{Hello, Session},
};

/// No HTTP/1 request starts as HTTP/2's preface does.
const HTTP2_PREFACE: &[u8] = b"PRI * HTTP/2";

/// A connection that has been let in.
pub struct Accepted {
    pub peer: SocketAddr,
    pub port: u16,
    pub permit: Permit,
}

/// What a connection is for, once its first bytes are known.
enum Purpose {
    Http1(Option<Session>),
    Http2(Option<Session>),
    /// A TCP or TLS route of this listener, with the server name.
    Stream(Arc<Listener>, String),
}

/// Serves a connection to its end.
///
/// All but HTTP/1 is boxed, so that the task of an idle keep-alive connection stays small.
pub async fn serve(worker: Rc<Worker>, stream: TcpStream, accepted: Accepted) {
    let Accepted { peer, port, permit } = accepted;
    let Some(kind) = worker.snapshot().kind_of(port) else {
        return;
    };
    let drain = worker.drain_of(DrainScope::Tcp(port, kind));
    let _watch = poll_fn(|cx| Poll::Ready(drain.watch(cx.waker()))).await;

    let mut wire = Wire::plain(stream);
    let mut origin = Origin {
        peer: canonical(peer),
        destination: None,
    };
    if expects_proxy_header(&worker, port)
        && let Err(reason) =
            Box::pin(read_proxy_header(&worker, kind, &mut wire, &mut origin)).await
    {
        tracing::debug!(port, %peer, reason, "refused a connection");
        worker.recorder.telemetry.count_local_reply(reason);
        return wire.abort();
    }
    let Ok(_client_permit) = peer::admit(&worker, &permit.connections, origin.peer) else {
        return wire.abort();
    };

    let mut since = Instant::now();
    let established = match kind {
        PortKind::Http => sniff(&worker, &drain, &mut wire)
            .await
            .map(|purpose| (wire, purpose)),
        PortKind::Tls => {
            let established = Box::pin(in_time(&worker, handshake(&worker, port, wire))).await;
            since = Instant::now();
            established.flatten()
        }
        PortKind::Tcp | PortKind::Udp => {
            let listener = worker.snapshot().tcp_listener(port, "").cloned();
            listener.map(|listener| (wire, Purpose::Stream(listener, String::new())))
        }
    };
    let Some((wire, purpose)) = established else {
        return;
    };
    match purpose {
        Purpose::Http1(tls) => {
            let client = Box::new(Client::new(worker, port, origin.peer, tls, drain.clone()));
            http1::server::serve(&*client, wire, since).await;
        }
        Purpose::Http2(tls) => {
            let client = Client::new(worker, port, origin.peer, tls, drain.clone());
            Box::pin(http2::server::serve(client, wire, since)).await;
        }
        Purpose::Stream(listener, server_name) => {
            Box::pin(stream::serve(
                &worker,
                wire,
                origin,
                &listener,
                &server_name,
            ))
            .await;
        }
    }
}

/// The time for what a client must send before it has a request.
fn time_for_head(worker: &Worker) -> Wait {
    Wait::total(
        worker
            .memory
            .pressure()
            .between_requests(worker.limits().head_timeout),
    )
}

async fn in_time<T>(worker: &Worker, work: impl Future<Output = T>) -> Option<T> {
    let mut work = pin!(work);
    IdleTimer::default()
        .wait(|| time_for_head(worker), |cx| work.as_mut().poll(cx))
        .await
}

fn expects_proxy_header(worker: &Worker, port: u16) -> bool {
    let settings = &worker.snapshot().settings.proxy_protocol;
    settings
        .as_ref()
        .is_some_and(|settings| settings.ports.contains(&port))
}

/// Replaces `origin` with what a PROXY header says. An error is the reason to refuse the connection.
async fn read_proxy_header(
    worker: &Worker,
    kind: PortKind,
    wire: &mut Wire,
    origin: &mut Origin,
) -> Result<(), &'static str> {
    let settings = worker.snapshot().settings.clone();
    let Some(settings) = &settings.proxy_protocol else {
        return Ok(());
    };
    let first_speaker = match kind {
        PortKind::Tcp => FirstSpeaker::Either,
        _ => FirstSpeaker::Client,
    };
    let receiving = proxy_protocol::receive(settings, origin.peer.ip(), first_speaker, wire);
    let received = in_time(worker, receiving).await;
    if let Some(addresses) = received.unwrap_or(Err("proxy_protocol_missing"))? {
        origin.peer = canonical(addresses.source);
        origin.destination = Some(addresses.destination);
    }
    Ok(())
}

/// Tells which version of HTTP a client speaks in the clear. `None` if it says nothing.
async fn sniff(worker: &Worker, drain: &Drain, wire: &mut Wire) -> Option<Purpose> {
    let limit = || {
        let mut wait = time_for_head(worker);
        if drain.has_begun() {
            wait.idle = DRAIN_GRACE;
        }
        wait
    };
    let mut timer = IdleTimer::default();
    let sniffed = timer.wait(limit, |cx| {
        while wire.input.len() < HTTP2_PREFACE.len() && HTTP2_PREFACE.starts_with(&wire.input) {
            if let Ok(0) | Err(_) = ready!(wire.poll_fill(cx)) {
                return Poll::Ready(None);
            }
        }
        Poll::Ready(Some(if wire.input.starts_with(HTTP2_PREFACE) {
            Purpose::Http2(None)
        } else {
            Purpose::Http1(None)
        }))
    });
    sniffed.await?
}

/// Reads a TLS hello, and completes the handshake unless its listener passes TLS through.
async fn handshake(worker: &Worker, port: u16, wire: Wire) -> Option<(Wire, Purpose)> {
    let hello = Hello::read(wire).await;
    let hello = hello
        .inspect_err(|error| tracing::debug!(port, %error, "no TLS hello"))
        .ok()?;
    let server_name = hello.server_name.clone();
    let Some(listener) = tls_listener(worker, port, &server_name) else {
        hello.wire.abort();
        return None;
    };
    if listener.protocol == Protocol::TlsPassthrough {
        return Some((hello.wire, Purpose::Stream(listener, server_name)));
    }
    let Some(frontend) = &listener.tls else {
        hello.wire.abort();
        return None;
    };
    let stream = hello.accept(frontend).await;
    let stream = stream
        .inspect_err(|error| tracing::debug!(port, %error, "a TLS handshake failed"))
        .ok()?;
    if listener.protocol != Protocol::Https {
        return Some((Wire::tls(stream), Purpose::Stream(listener, server_name)));
    }
    let (_, connection) = stream.get_ref();
    let session = Some(Session::new(server_name, frontend, connection));
    let purpose = match connection.alpn_protocol() {
        Some(b"h2") => Purpose::Http2(session),
        _ => Purpose::Http1(session),
    };
    Some((Wire::tls(stream), purpose))
}

/// The listener for a server name. A TLS listener counts only if it has a route for that name.
fn tls_listener(worker: &Worker, port: u16, server_name: &str) -> Option<Arc<Listener>> {
    let snapshot = worker.snapshot();
    let listener = snapshot.tcp_listener(port, server_name)?;
    let has_route = || {
        snapshot
            .routes
            .find_stream(&listener.id, server_name)
            .is_some()
    };
    (listener.protocol == Protocol::Https || has_route()).then(|| listener.clone())
}
