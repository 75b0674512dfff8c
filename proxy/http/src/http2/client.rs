//! A connection to a backend over HTTP/2, and the exchanges that share it.

use std::{
    cell::Cell,
    future::poll_fn,
    pin::{Pin, pin},
    rc::Rc,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use futures_util::future::{FutureExt, LocalBoxFuture, Shared, select};
use h2::{Reason, RecvStream, client::SendRequest};
use http::uri::Scheme;
use tokio::time::Instant;

use portico_net::Wire;

use super::{batch::Batching, convert, ping::Liveness, stream::Sender};
use crate::{
    error::Failure,
    message::{
        Body, BodyError, BodySource, Frame, InterimLimit, InterimSink, MAX_FIELDS, RequestHead,
        Response, is_bodiless,
    },
    multiplex::{
        BodySender,
        limits::{MAX_STREAMS, MAX_UNSENT_BYTES, STREAM_WINDOW_BYTES},
    },
    pressure::MemoryPressure,
};

pub struct Connection {
    /// Requests that arrive while it is being made wait for it, and do not each make their own.
    handle: Shared<LocalBoxFuture<'static, Result<SendRequest<Bytes>, Failure>>>,
    liveness: Rc<Liveness>,
    last_used: Cell<Instant>,
}

/// One request's place on a connection.
pub struct Stream(Rc<Connection>);

/// The response's body.
struct Download<G> {
    body: RecvStream,
    /// Taken from `body` while the client had no room. The stream's window bounds it.
    backlog: Vec<u8>,
    upload: Option<Sender>,
    stream: Stream,
    _guard: G,
}

impl Connection {
    pub fn open(
        dial: impl Future<Output = Result<Wire, Failure>> + 'static,
        max_head_bytes: usize,
    ) -> Rc<Self> {
        let liveness = Rc::<Liveness>::default();
        let (ready, handle) = tokio::sync::oneshot::channel();
        let watched = liveness.clone();
        // A task of its own, since the request that caused it may be cancelled.
        tokio::task::spawn_local(async move {
            let opened = async {
                let batching = Batching::new(dial.await?);
                Ok((handshake(batching.clone(), max_head_bytes).await?, batching))
            };
            match opened.await {
                Ok(((handle, mut connection), batching)) => {
                    drop(ready.send(Ok(handle)));
                    if let Some(pings) = connection.ping_pong() {
                        select(pin!(batching.drive(connection)), pin!(watched.watch(pings))).await;
                    }
                }
                Err(failure) => drop(ready.send(Err(failure))),
            }
            watched.is_retired.set(true);
        });
        let handle = handle
            .map(|result| result.unwrap_or(Err(Failure::Unreachable)))
            .boxed_local()
            .shared();
        Rc::new(Self {
            handle,
            liveness,
            last_used: Cell::new(Instant::now()),
        })
    }

    pub fn is_retired(&self) -> bool {
        self.liveness.is_retired.get()
    }

    pub fn is_established(&self) -> bool {
        self.handle.peek().is_some()
    }

    pub fn has_room(&self) -> bool {
        let allowed = self.handle.peek().and_then(|handle| handle.as_ref().ok());
        let allowed = allowed.map_or(usize::MAX, SendRequest::current_max_send_streams);
        !self.is_retired() && self.liveness.streams.get() < allowed.min(MAX_STREAMS as usize)
    }

    pub fn idle_since(&self) -> Option<Instant> {
        (self.liveness.streams.get() == 0).then(|| self.last_used.get())
    }

    pub fn stream(self: &Rc<Self>) -> Stream {
        self.liveness.streams.update(|streams| streams + 1);
        Stream(self.clone())
    }
}

async fn handshake(
    wire: Batching<Wire>,
    max_head_bytes: usize,
) -> Result<(SendRequest<Bytes>, h2::client::Connection<Batching<Wire>>), Failure> {
    h2::client::Builder::new()
        .enable_push(false)
        .initial_max_send_streams(100)
        .initial_window_size(STREAM_WINDOW_BYTES)
        // Room for every stream's window, so that one slow client stalls no other.
        .initial_connection_window_size(STREAM_WINDOW_BYTES * MAX_STREAMS * 2)
        .max_send_buffer_size(MAX_UNSENT_BYTES)
        // A backend's late answers to cancelled requests must not add up to the end of everyone's connection.
        .max_local_error_reset_streams(None)
        .max_header_list_size(max_head_bytes as u32)
        .handshake(wire)
        .await
        .map_err(|_| Failure::Unreachable)
}

impl Stream {
    /// Sends a request and returns its response. `guard` is dropped when the exchange is over.
    pub async fn exchange(
        self,
        guard: impl Sized + 'static,
        scheme: Scheme,
        head: &RequestHead,
        body: Body,
        interim: &dyn InterimSink,
    ) -> Result<Response, Failure> {
        let request = convert::to_request(head, &body, scheme).ok_or(Failure::Inexpressible)?;
        let unsent = |_| {
            self.0.liveness.is_retired.set(true);
            Failure::Unprocessed
        };
        let mut handle = self.0.handle.clone().await?.ready().await.map_err(unsent)?;
        let has_body = !body.is_empty();
        let (mut pending, stream) = handle.send_request(request, !has_body).map_err(unsent)?;
        drop(handle);
        self.0.liveness.note_request();
        let mut upload = has_body.then(|| Sender::new(stream, body));

        let mut interims = InterimLimit::default();
        let response = poll_fn(|cx| {
            poll_upload(&mut upload, cx).map_err(Failure::RequestBody)?;
            while let Some(response) = ready!(pending.poll_informational(cx)) {
                let response = response.map_err(|error| self.failure(&error, head))?;
                let headers = convert::from_map(response.headers());
                if !interims.admits(&headers)
                    || response.status() == http::StatusCode::SWITCHING_PROTOCOLS
                {
                    return Poll::Ready(Err(Failure::Malformed));
                }
                interim.send(response.status(), &headers);
            }
            Pin::new(&mut pending)
                .poll(cx)
                .map_err(|error| self.failure(&error, head))
        });
        let (parts, body) = response.await?.into_parts();
        self.0.liveness.note_answer();

        let headers = convert::from_map(&parts.headers);
        let length = headers.content_length().map_err(|_| Failure::Malformed)?;
        if headers.count() > MAX_FIELDS || parts.status.is_informational() {
            return Err(Failure::Malformed);
        }
        let body = if body.is_end_stream() || is_bodiless(parts.status, &head.method) {
            Body::Empty
        } else {
            Body::stream(
                Download {
                    body,
                    backlog: Vec::new(),
                    upload,
                    stream: self,
                    _guard: guard,
                },
                length,
            )
        };
        Ok(Response::new(parts.status, headers, body))
    }

    /// h2 reports a peer's GOAWAY only on the streams that the peer says it never processed.
    fn failure(&self, error: &h2::Error, head: &RequestHead) -> Failure {
        if !error.is_reset() {
            self.0.liveness.is_retired.set(true);
        }
        if error.is_remote()
            && (error.is_go_away() || error.reason() == Some(Reason::REFUSED_STREAM))
        {
            Failure::Unprocessed
        } else if error.is_remote()
            && error.reason() == Some(Reason::CANCEL)
            && head.headers.get("grpc-timeout").is_some()
        {
            Failure::Expired
        } else if error.is_io() {
            Failure::HungUp
        } else {
            Failure::Malformed
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.0.liveness.streams.update(|streams| streams - 1);
        self.0.last_used.set(Instant::now());
    }
}

fn poll_upload(upload: &mut Option<Sender>, cx: &mut Context<'_>) -> Result<(), BodyError> {
    if let Some(sender) = upload
        && sender.poll_send(cx, MemoryPressure::None)?.is_ready()
    {
        *upload = None;
    }
    Ok(())
}

impl<G> BodySource for Download<G> {
    fn poll_frame(&mut self, cx: &mut Context<'_>) -> Poll<Result<Frame, BodyError>> {
        poll_upload(&mut self.upload, cx)?;
        if self.backlog.is_empty() {
            let frame = ready!(self.body.poll_frame(cx));
            self.stream.0.liveness.note_answer();
            return Poll::Ready(frame);
        }
        let data = std::mem::take(&mut self.backlog);
        // If the stream has failed, the next poll says so.
        let _ = self.body.flow_control().release_capacity(data.len());
        Poll::Ready(Ok(Frame::Data(data.into())))
    }

    /// h2 ends a connection on which too many small frames wait, and this one carries other clients' requests too.
    fn poll_stalled(&mut self, cx: &mut Context<'_>) {
        while let Poll::Ready(Some(Ok(data))) = self.body.poll_data(cx) {
            self.backlog.extend_from_slice(&data);
        }
    }
}
