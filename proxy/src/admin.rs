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
use futures_util::FutureExt;
use hyper::{
    Response, StatusCode,
    header::{CONTENT_TYPE, HeaderValue},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use portico_config::{Port, Transport};
use portico_server::Proxy;
use portico_wasm::Host;
use tokio::net::TcpListener;

use crate::metrics;

/// For one port. The oldest makes way, so that connections which say nothing cannot keep a probe out.
const MAX_CONNECTIONS: usize = 128;
const MAX_CONNECTION_TIME: Duration = Duration::from_secs(10);
/// How long the first config's apps may keep a new pod unready.
const MAX_APP_WAIT: Duration = Duration::from_secs(60);
const PAUSE: Duration = Duration::from_millis(20);

/// What the process knows about itself.
pub struct State {
    pub proxy: Proxy,
    pub is_connected: AtomicBool,
    /// When the controller last confirmed that the config is current.
    confirmed: Mutex<Option<Instant>>,
    apps: Arc<Host>,
    has_waited_for_apps: AtomicBool,
    is_leaving: AtomicBool,
}

impl State {
    pub fn new(proxy: Proxy, apps: Arc<Host>) -> Self {
        Self {
            proxy,
            is_connected: false.into(),
            confirmed: None.into(),
            apps,
            has_waited_for_apps: false.into(),
            is_leaving: false.into(),
        }
    }

    /// Called when a snapshot is in force. A proxy that has been ready never turns unready for an app.
    pub fn await_first_apps(self: &Arc<Self>) {
        if self.has_waited_for_apps.load(Relaxed) || self.apps.settled().now_or_never().is_some() {
            return self.has_waited_for_apps.store(true, Relaxed);
        }
        let state = self.clone();
        tokio::spawn(async move {
            if tokio::time::timeout(MAX_APP_WAIT, state.apps.settled()).await.is_err() {
                tracing::warn!(waited = ?MAX_APP_WAIT, "turning ready, though some apps are still loading");
            }
            state.has_waited_for_apps.store(true, Relaxed);
        });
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
        self.has_waited_for_apps.load(Relaxed) && !self.is_leaving.load(Relaxed)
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
        "/readyz" if state.config_age().is_none() => {
            text(StatusCode::SERVICE_UNAVAILABLE, "waiting for the first config\n")
        }
        "/readyz" if !state.is_ready() => text(StatusCode::SERVICE_UNAVAILABLE, "waiting for wasm apps to load\n"),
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
