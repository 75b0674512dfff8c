//! The health and metrics ports.

use std::{
    collections::VecDeque,
    convert::Infallible,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use anyhow::Context;
use hyper::{
    Response, StatusCode,
    header::{CONTENT_TYPE, HeaderValue},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use portico_config::{Port, Transport};
use portico_server::Proxy;
use tokio::net::TcpListener;

use crate::metrics;

/// For one port. The oldest makes way, so that connections which say nothing cannot keep a probe out.
const MAX_CONNECTIONS: usize = 128;
const MAX_CONNECTION_TIME: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(20);

/// What the process knows about itself.
pub struct State {
    pub proxy: Proxy,
    pub is_connected: AtomicBool,
    /// When the controller last confirmed that the config is current.
    confirmed: Mutex<Option<Instant>>,
    is_leaving: AtomicBool,
}

impl State {
    pub fn new(proxy: Proxy) -> Self {
        Self { proxy, is_connected: false.into(), confirmed: None.into(), is_leaving: false.into() }
    }

    pub fn confirm_config(&self) {
        *self.confirmed.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
    }

    /// `None` before the first config.
    pub fn config_age(&self) -> Option<Duration> {
        self.confirmed.lock().unwrap_or_else(PoisonError::into_inner).map(|confirmed| confirmed.elapsed())
    }

    pub fn begin_shutdown(&self) {
        self.is_leaving.store(true, Relaxed);
    }

    /// Losing the controller does not make a proxy unready: it still has a config to serve.
    pub fn is_ready(&self) -> bool {
        self.config_age().is_some() && !self.is_leaving.load(Relaxed)
    }
}

pub fn serve_health(port: u16, state: &Arc<State>) -> anyhow::Result<()> {
    let state = state.clone();
    let answer = move |path: &str| match path {
        // Reports end with the proxy's threads.
        "/readyz" | "/livez" if state.proxy.reports().has_changed().is_err() => {
            text(StatusCode::SERVICE_UNAVAILABLE, "the proxy has stopped\n")
        }
        "/readyz" if state.is_leaving.load(Relaxed) => text(StatusCode::SERVICE_UNAVAILABLE, "shutting down\n"),
        "/readyz" if !state.is_ready() => text(StatusCode::SERVICE_UNAVAILABLE, "waiting for the first config\n"),
        "/readyz" | "/livez" => text(StatusCode::OK, "ok\n"),
        _ => text(StatusCode::NOT_FOUND, "this port serves /readyz and /livez\n"),
    };
    serve(port, answer).with_context(|| format!("cannot listen on the health port {port}"))
}

pub fn serve_metrics(port: u16, state: &Arc<State>) -> anyhow::Result<()> {
    let registry = metrics::registry(state.clone());
    let answer = move |path: &str| {
        if path != "/metrics" {
            return text(StatusCode::NOT_FOUND, "this port serves /metrics\n");
        }
        let mut response = Response::new(String::new());
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(metrics::CONTENT_TYPE));
        match prometheus_client::encoding::text::encode(response.body_mut(), &registry) {
            Ok(()) => response,
            Err(_) => text(StatusCode::INTERNAL_SERVER_ERROR, "cannot encode the metrics\n"),
        }
    };
    serve(port, answer).with_context(|| format!("cannot listen on the metrics port {port}"))
}

fn text(status: StatusCode, body: &str) -> Response<String> {
    let mut response = Response::new(body.to_owned());
    *response.status_mut() = status;
    response
}

fn serve(number: u16, answer: impl Fn(&str) -> Response<String> + Send + Sync + 'static) -> std::io::Result<()> {
    let listener =
        TcpListener::from_std(portico_server::bind(None, Port { number, transport: Transport::Tcp })?.into())?;
    let answer = Arc::new(answer);
    tokio::spawn(async move {
        let mut recent = VecDeque::new();
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(PAUSE).await;
                continue;
            };
            let answer = answer.clone();
            let service =
                service_fn(move |request| std::future::ready(Ok::<_, Infallible>(answer(request.uri().path()))));
            let connection = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
            recent.push_back(tokio::spawn(tokio::time::timeout(MAX_CONNECTION_TIME, connection)));
            if recent.len() > MAX_CONNECTIONS {
                recent.pop_front().inspect(|oldest| oldest.abort());
            }
        }
    });
    Ok(())
}
