//! An HTTP client, and a server for guests and routes to call.

use std::{
    convert::Infallible,
    net::Ipv4Addr,
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::{
    body::{Body, Incoming},
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

/// Ends a test that would hang. No test depends on how long anything takes.
const HANG: Duration = Duration::from_secs(300);

/// Answers `upstream`, and keeps the headers of each request.
pub struct Upstream {
    pub port: u16,
    pub seen: Arc<Mutex<Vec<HeaderMap>>>,
}

pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(HANG, future).await.expect("it never happened")
}

pub async fn until(holds: impl AsyncFn() -> bool) {
    soon(async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}

pub fn request(method: &str, path: &str) -> http::request::Builder {
    Request::builder().method(method).uri(path).header("host", "shop.test")
}

/// On a connection of its own.
pub async fn send(
    port: u16,
    request: Request<impl Body<Data = Bytes, Error = Infallible> + Send + 'static>,
) -> Response<Incoming> {
    let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.unwrap();
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(socket)).await.unwrap();
    tokio::spawn(connection);
    soon(sender.send_request(request)).await.unwrap()
}

pub async fn read(response: Response<Incoming>) -> (u16, String) {
    let status = response.status().as_u16();
    (status, String::from_utf8(soon(response.collect()).await.unwrap().to_bytes().into()).unwrap())
}

pub fn empty() -> Full<Bytes> {
    Full::default()
}

impl Upstream {
    pub async fn start(tls: Option<TlsAcceptor>) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let upstream = Self { port: listener.local_addr().unwrap().port(), seen: Arc::default() };
        let seen = upstream.seen.clone();
        let service = service_fn(move |request: Request<Incoming>| {
            seen.lock().unwrap().push(request.headers().clone());
            std::future::ready(Ok::<_, Infallible>(Response::new("upstream".to_owned())))
        });
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let (server, service) = (hyper::server::conn::http1::Builder::new(), service.clone());
                match &tls {
                    None => drop(tokio::spawn(server.serve_connection(TokioIo::new(socket), service))),
                    Some(tls) => {
                        let Ok(socket) = tls.accept(socket).await else { continue };
                        tokio::spawn(server.serve_connection(TokioIo::new(socket), service));
                    }
                }
            }
        });
        upstream
    }

    pub fn count(&self) -> usize {
        self.seen.lock().unwrap().len()
    }
}
