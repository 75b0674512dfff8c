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
    message::{Body, Headers, InterimSink},
    multiplex::{
        BodySender, Connection, MAX_CANCELLATIONS, Request, ResponseStream,
        limits::{MAX_STREAMS, MAX_UNSENT_BYTES, STREAM_WINDOW_BYTES, connection_window_bytes},
    },
    service::{DRAIN_GRACE, Service},
};

struct Responder(RefCell<SendResponse<Bytes>>);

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
    poll_fn(|cx| {
        shared.wake_when_idle(cx.waker());
        loop {
            if shared.check_cancellations().is_err() {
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
                Poll::Ready(_) => return Poll::Ready(()),
                Poll::Pending => {}
            }
            let is_sent = match batching.poll_send(cx) {
                Poll::Ready(Err(_)) => return Poll::Ready(()),
                sent => sent.is_ready(),
            };
            let Some(idle_since) = shared.idle_since() else {
                return Poll::Pending;
            };

            let (usual, pressure) = (shared.idle_timeout(), shared.service.memory_pressure());
            let deadline = match going_away_since {
                Some(going_away) if is_sent && !connection.has_streams() => {
                    idle_since.max(going_away) + DRAIN_GRACE
                }
                None if is_sent => idle_since + pressure.between_requests(usual),
                _ => idle_since + pressure.within_request(usual),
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
                return Poll::Ready(());
            }
            shared.service.close_soon();
        }
    })
    .await;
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
