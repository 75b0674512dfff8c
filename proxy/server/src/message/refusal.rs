//! Every reason for which the proxy answers a request itself with an error.

use bytes::Bytes;
use http::StatusCode;

use super::{Body, Headers, Response};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    BadRequest,
    BadHost,
    BadPath,
    AmbiguousLength,
    BadBody,
    NoRoute,
    SlowRequest,
    BodyTooLarge,
    Misdirected,
    HeadTooLarge,
    InvalidFilter,
    InvalidBackend,
    UnsupportedCoding,
    UnsupportedMethod,
    Unreachable,
    BadResponse,
    NoEndpoint,
    Overloaded,
    AuthUnavailable,
    AppNotReady,
    AppBusy,
    AppFailed,
    Timeout,
}

const GRPC_DEADLINE_EXCEEDED: &str = "4";
const GRPC_RESOURCE_EXHAUSTED: &str = "8";
const GRPC_UNIMPLEMENTED: &str = "12";
const GRPC_INTERNAL: &str = "13";
const GRPC_UNAVAILABLE: &str = "14";

impl Refusal {
    /// The text names no object and no address: anyone may read it.
    fn describe(self) -> (StatusCode, &'static str) {
        match self {
            Self::BadRequest => (StatusCode::BAD_REQUEST, "the request is malformed\n"),
            Self::BadHost => (StatusCode::BAD_REQUEST, "the request needs exactly one valid Host\n"),
            Self::BadPath => (StatusCode::BAD_REQUEST, "the path is malformed or ambiguous\n"),
            Self::AmbiguousLength => (StatusCode::BAD_REQUEST, "the length of the body is ambiguous\n"),
            Self::BadBody => (StatusCode::BAD_REQUEST, "the body is malformed or incomplete\n"),
            Self::NoRoute => (StatusCode::NOT_FOUND, "no route matches\n"),
            Self::SlowRequest => (StatusCode::REQUEST_TIMEOUT, "the request came too slowly\n"),
            Self::BodyTooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "the body is too large\n"),
            Self::Misdirected => (StatusCode::MISDIRECTED_REQUEST, "this host needs another connection\n"),
            Self::HeadTooLarge => (StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, "the headers are too large\n"),
            Self::InvalidFilter => (StatusCode::INTERNAL_SERVER_ERROR, "the route has an invalid filter\n"),
            Self::InvalidBackend => (StatusCode::INTERNAL_SERVER_ERROR, "the route has no valid backend\n"),
            Self::UnsupportedCoding => (StatusCode::NOT_IMPLEMENTED, "the only transfer coding is chunked\n"),
            Self::UnsupportedMethod => (StatusCode::NOT_IMPLEMENTED, "CONNECT is not supported\n"),
            Self::Unreachable => (StatusCode::BAD_GATEWAY, "the backend cannot be reached\n"),
            Self::BadResponse => (StatusCode::BAD_GATEWAY, "the backend sent no valid response\n"),
            Self::NoEndpoint => (StatusCode::SERVICE_UNAVAILABLE, "the backend has no ready endpoint\n"),
            Self::Overloaded => (StatusCode::SERVICE_UNAVAILABLE, "the gateway is overloaded\n"),
            Self::AuthUnavailable => (StatusCode::SERVICE_UNAVAILABLE, "the request cannot be authorized now\n"),
            Self::AppNotReady => (StatusCode::SERVICE_UNAVAILABLE, "the app is not ready\n"),
            Self::AppBusy => (StatusCode::SERVICE_UNAVAILABLE, "the app is overloaded\n"),
            Self::AppFailed => (StatusCode::INTERNAL_SERVER_ERROR, "the app failed\n"),
            Self::Timeout => (StatusCode::GATEWAY_TIMEOUT, "the backend did not answer in time\n"),
        }
    }

    /// A gRPC client gets a response that is trailers only.
    pub fn response(self, is_grpc: bool) -> Response {
        let (status, text) = self.describe();
        let mut headers = Headers::default();
        if !is_grpc {
            headers.append("content-type", "text/plain; charset=utf-8");
            return Response::new(status, headers, Body::Full(Bytes::from_static(text.as_bytes())));
        }
        let code = match self {
            Self::NoRoute => GRPC_UNIMPLEMENTED,
            Self::Timeout => GRPC_DEADLINE_EXCEEDED,
            Self::BodyTooLarge | Self::HeadTooLarge => GRPC_RESOURCE_EXHAUSTED,
            _ if status == StatusCode::BAD_REQUEST => GRPC_INTERNAL,
            _ => GRPC_UNAVAILABLE,
        };
        headers.append("content-type", "application/grpc");
        headers.append("grpc-status", code);
        headers.append("grpc-message", text.trim_end());
        Response::new(StatusCode::OK, headers, Body::Empty)
    }
}
