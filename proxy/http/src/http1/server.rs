//! Serves a client's HTTP/1 connection, one request after another.

use std::{
    cell::{Cell, RefCell},
    future::poll_fn,
    pin::pin,
    rc::Rc,
    task::{Context, Poll, ready},
    time::Duration,
};

use http::{Method, StatusCode, Version};
use tokio::time::{Instant, timeout};

use portico_net::{
    Wire, relay,
    timer::{IdleTimer, Wait},
};

use super::{
    encode::{Encoder, Output, ResponseOptions, SendError},
    inbound::Inbound,
    parse::{self, Parsed, Progress},
};
use crate::{
    error::{Cut, RequestError},
    linger::{linger, shut_down},
    message::{Body, Headers, InterimSink, Response},
    service::{DRAIN_GRACE, Exchange, LINGER, Service},
};

/// For the answer to a head that could not be read.
const REFUSAL_TIMEOUT: Duration = Duration::from_secs(5);

struct Connection<'a, S> {
    service: &'a S,
    inbound: Rc<Inbound>,
    timer: IdleTimer,
    /// The end of the time for the first request's head, until that has come.
    first_deadline: Option<Instant>,
}

/// 1xx responses on their way out. An HTTP/1.0 client gets none.
struct Interims {
    output: Option<RefCell<Output>>,
    is_closed: Cell<bool>,
}

/// What becomes of the connection after a response.
#[derive(PartialEq)]
enum Next {
    Request,
    Close,
    /// Close, with input perhaps still coming.
    Linger,
    /// The connection is beyond a proper close.
    Drop,
}

/// Returns when the connection has ended. The time for its first request's head runs from `since`.
pub async fn serve(service: &impl Service, wire: Wire, since: Instant) {
    let mut connection = Connection {
        service,
        inbound: Rc::new(Inbound::new(wire)),
        timer: IdleTimer::default(),
        first_deadline: Some(since + service.limits().head_timeout),
    };
    let end = loop {
        if !connection.await_request().await {
            break Next::Close;
        }
        match connection.exchange().await {
            Next::Request => connection.first_deadline = None,
            Next::Drop => return,
            end => break end,
        }
    };
    let _ = Box::pin(timeout(LINGER, connection.close(end))).await;
}

impl<S: Service> Connection<'_, S> {
    /// What is left of the time for the first request's head, or else `usual`.
    fn time_for_head(&self, usual: Duration) -> Duration {
        self.first_deadline
            .map_or(usual, |deadline| deadline.duration_since(Instant::now()))
    }

    /// Whether a request has begun to arrive. Empty lines gain a client no time.
    async fn await_request(&mut self) -> bool {
        let service = self.service;
        let usual = self.time_for_head(service.limits().idle_timeout);
        let limits = || {
            let mut wait = Wait::total(service.memory_pressure().between_requests(usual));
            if service.is_draining() {
                wait.idle = DRAIN_GRACE;
            }
            wait
        };
        let begun = self.timer.wait(limits, |cx| {
            let wire = &mut *self.inbound.wire.borrow_mut();
            loop {
                wire.input.consume(parse::empty_lines(&wire.input));
                if !wire.input.is_empty() {
                    return Poll::Ready(true);
                }
                if let Ok(0) | Err(_) = ready!(wire.poll_fill(cx)) {
                    return Poll::Ready(false);
                }
            }
        });
        begun.await == Some(true)
    }

    async fn exchange(&mut self) -> Next {
        let limits = self.service.limits();
        let mut progress = Progress::default();
        let parsed = match self
            .inbound
            .parse(&mut progress, limits.max_head_bytes)
            .transpose()
        {
            Some(parsed) => parsed,
            None => {
                let usual = self.time_for_head(limits.head_timeout);
                let wait = || Wait::total(self.service.memory_pressure().between_requests(usual));
                let rest = self.timer.wait(wait, |cx| {
                    self.inbound
                        .poll_head(cx, &mut progress, limits.max_head_bytes)
                });
                Box::pin(rest)
                    .await
                    .unwrap_or(Err(RequestError::SlowRequest))
            }
        };
        let Parsed {
            mut head,
            body,
            persistent,
            ..
        } = match parsed {
            Ok(parsed) => parsed,
            Err(error) => return Box::pin(self.refuse(error)).await,
        };
        let options = ResponseOptions {
            version: head.version,
            method: head.method.clone(),
            persistent,
        };
        let interims = Interims {
            output: (head.version == Version::HTTP_11).then(RefCell::default),
            is_closed: Cell::new(false),
        };
        let exchange = self.service.begin(&interims);

        let outcome = {
            let (service, inbound) = (self.service, &self.inbound);
            let mut handling = pin!(exchange.respond(&mut head, inbound.open_body(body)));
            let outcome = self.timer.run(
                || {
                    idle_limit(
                        service,
                        inbound,
                        exchange.idle_timeout(),
                        inbound.is_starved(),
                    )
                },
                |cx| match handling.as_mut().poll(cx) {
                    Poll::Ready(response) => Poll::Ready(Ok(response)),
                    Poll::Pending if interims.write(cx, &inbound.wire) && inbound.is_alive(cx) => {
                        interims.is_closed.set(inbound.is_half_closed());
                        Poll::Pending
                    }
                    Poll::Pending => Poll::Ready(Err(())),
                },
            );
            outcome.await
        };
        drop(head);
        let mut response = match outcome {
            Some(Ok(response)) => response,
            None if self.inbound.is_starved() => exchange.refuse(RequestError::SlowRequest, None),
            None if !self.inbound.is_half_closed() => exchange.refuse(RequestError::Timeout, None),
            None | Some(Err(())) => return Next::Drop,
        };
        exchange.finish(&mut response);
        let unsent = interims
            .output
            .as_ref()
            .map(RefCell::take)
            .unwrap_or_default();
        self.respond(unsent, response, options, exchange.idle_timeout(), |cut| {
            exchange.note_cut(cut)
        })
        .await
    }

    /// Answers a head that could not be read. Nothing says where the next request would start.
    async fn refuse(&mut self, error: RequestError) -> Next {
        let options = ResponseOptions {
            version: Version::HTTP_11,
            method: Method::GET,
            persistent: false,
        };
        let exchange = self.service.begin(&());
        let mut response = exchange.refuse(error, None);
        exchange.finish(&mut response);
        drop(exchange);
        self.respond(Output::default(), response, options, REFUSAL_TIMEOUT, drop)
            .await;
        Next::Linger
    }

    async fn respond(
        &mut self,
        output: Output,
        mut response: Response,
        mut options: ResponseOptions,
        idle_timeout: Duration,
        note_cut: impl FnOnce(Cut),
    ) -> Next {
        let inbound = &self.inbound;
        let body_is_still_read = Rc::strong_count(inbound) > 1;
        options.persistent &=
            !self.service.is_closing() && (body_is_still_read || inbound.skip_body());

        let tunnel = response
            .tunnel
            .take()
            .map(|backend| (backend, std::mem::take(&mut response.body)));

        if !options.persistent && tunnel.is_none() && !matches!(response.body, Body::Stream { .. })
        {
            inbound.wire.borrow().cork();
        }

        let mut encoder = Encoder::response(output, response, &mut options);
        let is_blocked = Cell::new(false);
        let sent = self.timer.run(
            || idle_limit(self.service, inbound, idle_timeout, is_blocked.get()),
            |cx| match encoder.poll_send(cx, &inbound.wire) {
                Poll::Ready(Ok(())) => Poll::Ready(Ok(())),
                Poll::Ready(Err(SendError::Body(error))) => Poll::Ready(Err(Cut::Body(error))),
                Poll::Pending if inbound.is_alive(cx) => {
                    is_blocked.set(encoder.is_blocked());
                    Poll::Pending
                }
                Poll::Ready(Err(SendError::Write)) | Poll::Pending => {
                    Poll::Ready(Err(Cut::ClientLeft))
                }
            },
        );
        // A client that has closed looks like one that has only stopped sending, until a write fails.
        let timed_out = || match Cut::by_timeout(is_blocked.get()) {
            Cut::Idle if inbound.is_half_closed() => Cut::ClientLeft,
            cut => cut,
        };
        if let Err(cut) = sent.await.unwrap_or_else(|| Err(timed_out())) {
            note_cut(cut);
            // A reset also frees what the kernel holds for a client that does not read.
            if encoder.ends_with_close() || cut == Cut::ClientStalled {
                inbound.wire.borrow().abort();
            }
            let mut output = encoder.into_output();
            let _ =
                poll_fn(|cx| Poll::Ready(output.poll_write(cx, &mut inbound.wire.borrow_mut())))
                    .await;
            return Next::Drop;
        }
        drop(encoder);

        if let Some((mut backend, _busy)) = tunnel {
            if let Some(inbound) = Rc::get_mut(&mut self.inbound) {
                Box::pin(relay(
                    inbound.wire.get_mut(),
                    &mut backend,
                    idle_timeout,
                    |_, _| {},
                ))
                .await;
            }
            return Next::Drop;
        }
        match (inbound.skip_body(), options.persistent) {
            (true, true) => Next::Request,
            (true, false)
                if !self.service.is_closing() && inbound.wire.borrow().input.is_empty() =>
            {
                Next::Close
            }
            _ => Next::Linger,
        }
    }

    async fn close(&self, how: Next) {
        let wire = &self.inbound.wire;
        let lingers =
            how == Next::Linger || (self.service.is_draining() && wire.borrow().is_sending());
        if shut_down(wire).await.is_ok() && lingers {
            linger(wire).await;
        }
    }
}

/// How long nothing may move within a request.
#[inline]
fn idle_limit(
    service: &impl Service,
    inbound: &Inbound,
    usual: Duration,
    awaits_client: bool,
) -> Duration {
    let limit = inbound.idle_timeout(usual);
    if awaits_client {
        service.memory_pressure().within_request(limit)
    } else {
        limit
    }
}

impl Interims {
    /// False if the client is gone.
    fn write(&self, cx: &mut Context<'_>, wire: &RefCell<Wire>) -> bool {
        let Some(output) = &self.output else {
            return true;
        };
        !matches!(
            output.borrow_mut().poll_write(cx, &mut wire.borrow_mut()),
            Poll::Ready(Err(_))
        )
    }
}

impl InterimSink for Interims {
    fn send(&self, status: StatusCode, headers: &Headers) {
        if let Some(output) = &self.output {
            output.borrow_mut().push_interim(status, headers);
        }
    }

    fn is_closed(&self) -> bool {
        self.is_closed.get()
    }
}
