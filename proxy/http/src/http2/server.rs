//! Serves a client's HTTP/2 connection, with a task for each request.

use std::{
    cell::RefCell,
    future::poll_fn,
    pin::pin,
    rc::Rc,
    task::{Context, Poll},
};

use bytes::Bytes;
use h2::{Reason, server::SendResponse};
use http::StatusCode;
use tokio::time::{Instant, sleep, timeout};

use portico_net::{Wire, timer::next_check};

use super::{
    batch::Batching,
    convert,
    escaping::Escaping,
    hpack::{CLIENT_TABLE_BYTES, GROWTH},
    stream::Sender,
};
use crate::{
    linger::{linger, shut_down},
    message::{Body, Headers, InterimSink},
    multiplex::{
        BodySender, Connection, MAX_CANCELLATIONS, Request, ResponseStream,
        limits::{MAX_STREAMS, MAX_UNSENT_BYTES, STREAM_WINDOW_BYTES, connection_window_bytes},
    },
    service::{DRAIN_GRACE, LINGER, Service},
};

struct Responder(RefCell<SendResponse<Bytes>>);

/// How a connection has ended.
#[derive(PartialEq)]
enum End {
    /// The client has answered the proxy's `GOAWAY`, and the last response is written.
    Agreed,
    /// The client has not answered it. It may be reading a response still, which the `GOAWAY` comes after.
    Unanswered,
    /// The client has left, stalled or misbehaved.
    Dropped,
}

/// Returns when the connection has ended. The time for its first request's head runs from `since`.
pub async fn serve(service: impl Service + 'static, wire: Wire, since: Instant) {
    let limits = service.limits();
    let pressure = service.memory_pressure();
    let batching = Batching::new(Escaping::new(wire));
    let handshake = h2::server::Builder::new()
        .max_concurrent_streams(MAX_STREAMS)
        .initial_window_size(STREAM_WINDOW_BYTES)
        .initial_connection_window_size(connection_window_bytes(pressure))
        .max_send_buffer_size(MAX_UNSENT_BYTES)
        .max_header_list_size(limits.max_head_bytes as u32)
        .max_pending_accept_reset_streams(MAX_CANCELLATIONS as usize)
        .header_table_size(CLIENT_TABLE_BYTES * GROWTH)
        .enable_connect_protocol()
        .handshake::<_, Bytes>(batching.clone());
    let patience = pressure.between_requests(limits.head_timeout);
    let Ok(Ok(Ok(mut connection))) = timeout(patience, batching.drive(handshake)).await else {
        return;
    };
    let shared = Rc::new(Connection::new(service, since));

    let mut timer = pin!(sleep(limits.head_timeout));
    let mut going_away_since = None;
    let end = poll_fn(|cx| {
        shared.wake_when_idle(cx.waker());
        loop {
            let is_abusive = shared.check_cancellations().is_err();
            if is_abusive {
                connection.abrupt_shutdown(Reason::ENHANCE_YOUR_CALM);
            }
            if shared.service.is_closing() && going_away_since.is_none() {
                connection.graceful_shutdown();
                going_away_since = Some(Instant::now());
            }
            match connection.poll_accept(cx) {
                Poll::Ready(Some(Ok((received, respond)))) => {
                    let request = Request::new(shared.clone(), Responder(RefCell::new(respond)));
                    let (parts, stream) = received.into_parts();
                    let (method, head) = (parts.method.clone(), convert::from_request(parts));
                    // Boxed, or the whole future would be copied several times on its way into the task.
                    tokio::task::spawn_local(Box::pin(async move {
                        request.serve(method, head, stream).await;
                    }));
                    continue;
                }
                Poll::Ready(None) if going_away_since.is_some() && !is_abusive => {
                    return Poll::Ready(End::Agreed);
                }
                Poll::Ready(_) => return Poll::Ready(End::Dropped),
                Poll::Pending => {}
            }
            let is_sent = match batching.poll_send(cx) {
                Poll::Ready(Err(_)) => return Poll::Ready(End::Dropped),
                sent => sent.is_ready(),
            };
            let Some(idle_since) = shared.idle_since() else {
                return Poll::Pending;
            };

            let (usual, pressure) = (shared.idle_timeout(), shared.service.memory_pressure());
            let (deadline, end) = match going_away_since {
                Some(going_away) if is_sent && !connection.has_streams() => {
                    (idle_since.max(going_away) + DRAIN_GRACE, End::Unanswered)
                }
                None if is_sent => (idle_since + pressure.between_requests(usual), End::Dropped),
                _ => (idle_since + pressure.within_request(usual), End::Dropped),
            };
            let now = Instant::now();
            if now < deadline {
                timer
                    .as_mut()
                    .reset(deadline.min(next_check(idle_since, now)));
                std::task::ready!(timer.as_mut().poll(cx));
                continue;
            }
            if going_away_since.is_some() {
                return Poll::Ready(end);
            }
            shared.service.close_soon();
        }
    })
    .await;

    drop(connection);
    if end != End::Dropped
        && let Some(escaping) = batching.into_inner()
    {
        let limit = shared.service.memory_pressure().between_requests(LINGER);
        let _ = Box::pin(timeout(limit, close(escaping.into_wire(), end))).await;
    }
}

/// A client goes on writing while it reads, if only to open its windows.
async fn close(wire: Wire, end: End) {
    let wire = RefCell::new(wire);
    // After an agreed end, `h2` has shut the wire down.
    if end == End::Agreed || (wire.borrow().is_sending() && shut_down(&wire).await.is_ok()) {
        linger(&wire).await;
    }
}

impl ResponseStream for Responder {
    fn poll_cancelled(&self, cx: &mut Context<'_>) -> Poll<()> {
        self.0.borrow_mut().poll_reset(cx).map(drop)
    }

    fn begin(
        &self,
        status: StatusCode,
        headers: &Headers,
        length: Option<u64>,
        body: Option<Body>,
    ) -> Option<impl BodySender> {
        let head = convert::to_response(status, headers, length);
        let stream = self.0.borrow_mut().send_response(head, body.is_none());
        Some(Sender::new(stream.ok()?, body?))
    }
}

impl InterimSink for Responder {
    fn send(&self, status: StatusCode, headers: &Headers) {
        // If the client has left, the request's task finds out.
        let _ = self
            .0
            .borrow_mut()
            .send_informational(convert::to_response(status, headers, None));
    }
}
