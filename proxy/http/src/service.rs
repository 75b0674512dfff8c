//! What a server of any HTTP version asks of whoever answers its requests.

use std::time::Duration;

use tokio::time::Instant;

use crate::{
    error::{Cut, RequestError},
    message::{Body, InterimSink, RequestHead, Response},
    pressure::MemoryPressure,
};

/// How long a connection with no request stays open once it is to close. A request may be on its way already, and
/// an HTTP/1 client cannot tell whether one that met a closing connection was carried out.
pub const DRAIN_GRACE: Duration = Duration::from_secs(1);

/// For how long at most input is read and dropped after a response. Many clients read nothing before they have sent
/// all, and a reset can destroy a response that they have yet to read.
pub(crate) const LINGER: Duration = Duration::from_secs(30);

/// The limits on a client.
#[derive(Clone, Copy)]
pub struct Limits {
    pub max_head_bytes: usize,
    /// For a handshake, or a request's head.
    pub head_timeout: Duration,
    /// For a connection or a body on which nothing moves.
    pub idle_timeout: Duration,
}

/// Answers the requests of one client connection.
pub trait Service {
    /// The limits as they are now. They may change while the connection is open.
    fn limits(&self) -> Limits;

    fn memory_pressure(&self) -> MemoryPressure;

    /// Whether the connection's port is being closed. The connection's task is woken when that begins.
    fn is_draining(&self) -> bool;

    /// Whether the connection is to end once its requests are answered.
    fn is_closing(&self) -> bool;

    /// Makes [`Self::is_closing`] true.
    fn close_soon(&self);

    /// Starts a request, whose 1xx responses go to `interim`.
    fn begin<'a>(&'a self, interim: &'a dyn InterimSink) -> impl Exchange + 'a;
}

/// One request and its response. It is dropped when the response has been sent, or the client has left.
pub trait Exchange {
    fn respond(&self, head: &mut RequestHead, body: Body) -> impl Future<Output = Response>;

    /// Returns the response to a request that the server gives up on. `head` lets it suit the client.
    fn refuse(&self, error: RequestError, head: Option<&RequestHead>) -> Response;

    /// Sees every response on its way out, whoever gave it.
    fn finish(&self, response: &mut Response);

    /// Hears that the response has not been sent whole.
    fn note_cut(&self, _: Cut) {}

    fn began(&self) -> Instant;

    /// How long nothing may move. It can change once the request is routed.
    fn idle_timeout(&self) -> Duration;
}
