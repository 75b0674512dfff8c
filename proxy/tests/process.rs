//! The binary, with the test in the controller's place.

#![allow(clippy::unwrap_used, clippy::expect_used)]

#[path = "process/apps.rs"]
mod apps;

use std::{
    net::Ipv4Addr,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU16, Ordering},
    },
    time::Duration,
};

use futures_util::{SinkExt, StreamExt};
use portico_config::stream::{SERVER_NAME, ToController};
use rustix::process::{Pid, Signal, kill_process};
use rustls::{ServerConfig, pki_types::PrivatePkcs8KeyDer};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    process::{Child, Command},
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use tokio_util::{
    bytes::Bytes,
    codec::{Framed, LengthDelimitedCodec},
};

struct Pod {
    process: Child,
    folder: TempDir,
    controller: TcpListener,
    tls: TlsAcceptor,
    health: u16,
    metrics: u16,
    port: u16,
}

struct Stream(Framed<TlsStream<TcpStream>, LengthDelimitedCodec>);

impl Pod {
    async fn start(shutdown_delay: &str, descriptors: u32) -> Self {
        let folder = TempDir::new().unwrap();
        let (ca, tls) = identity();
        std::fs::write(folder.path().join("ca"), ca).unwrap();
        std::fs::write(folder.path().join("token"), "first\n").unwrap();
        let controller = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let (health, metrics, port) = (free_port(), free_port(), free_port());
        let process = Command::new("sh")
            .args(["-c", &format!("ulimit -n {descriptors} && exec \"$0\" \"$@\" 2>log")])
            .args([env!("CARGO_BIN_EXE_portico-proxy"), "--ca-file=ca", "--token-file=token", "--threads=1"])
            .arg(format!("--controller={}", controller.local_addr().unwrap()))
            .args([format!("--health-port={health}"), format!("--metrics-port={metrics}")])
            .args([format!("--shutdown-delay={shutdown_delay}"), "--shutdown-drain=1h".to_owned()])
            .arg("--cache-dir=cache")
            .current_dir(&folder)
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        Self { process, folder, controller, tls, health, metrics, port }
    }

    /// The proxy's next connection that trusts this controller, and its token.
    async fn accept(&self) -> (Stream, String) {
        loop {
            let Ok(tls) = self.tls.accept(soon(self.controller.accept()).await.unwrap().0).await else { continue };
            let mut stream = Stream(Framed::new(tls, LengthDelimitedCodec::new()));
            let ToController::Hello { token } = stream.receive().await else { panic!("no hello") };
            return (stream, token.0);
        }
    }

    /// A listener that redirects every request.
    async fn configure(&self) -> Stream {
        let (mut stream, _) = self.accept().await;
        let rules = json!([{"matches": [{}], "filters": [{"type": "Redirect", "status": 302}]}]);
        let route =
            json!({"kind": "Http", "created": 0, "name": "a/b", "attachments": [{"listener": "web"}], "rules": rules});
        let listeners = json!({"web": {"port": self.port, "protocol": "Http"}});
        stream.send(json!({"update": {"sequence": 7, "delta": {"reset": true, "listeners": listeners, "routes": {"r": route}}}})).await;
        assert!(matches!(stream.receive().await, ToController::Ack { sequence: 7 }));
        stream
    }

    fn terminate(&self) {
        kill_process(Pid::from_raw(self.process.id().unwrap() as i32).unwrap(), Signal::TERM).unwrap();
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

impl Stream {
    async fn send(&mut self, message: Value) {
        self.0.send(Bytes::from(message.to_string())).await.unwrap();
    }

    async fn receive(&mut self) -> ToController {
        serde_json::from_slice(&soon(self.0.next()).await.unwrap().unwrap()).unwrap()
    }
}

fn identity() -> (String, TlsAcceptor) {
    let rcgen::CertifiedKey { cert, signing_key } =
        rcgen::generate_simple_self_signed([SERVER_NAME.to_owned()]).unwrap();
    let config = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![cert.der().clone()], PrivatePkcs8KeyDer::from(signing_key.serialize_der()).into());
    (cert.pem(), Arc::new(config.unwrap()).into())
}

/// Below the ephemeral range, so that no outgoing connection takes it before it is used.
fn free_port() -> u16 {
    static COUNT: AtomicU16 = AtomicU16::new(0);
    let start = 30_000 + (std::process::id() % 50) as u16 * 50;
    let mut ports = std::iter::repeat_with(|| start + COUNT.fetch_add(1, Ordering::Relaxed));
    ports.find(|&port| std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok()).unwrap()
}

async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), future).await.expect("it never happened")
}

/// Empty if the connection is refused or reset.
async fn get(port: u16, path: &str) -> String {
    let mut response = String::new();
    if let Ok(mut stream) = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await {
        let _ =
            stream.write_all(format!("GET {path} HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n").as_bytes()).await;
        let _ = soon(stream.read_to_string(&mut response)).await;
    }
    response
}

async fn until(port: u16, path: &str, holds: impl Fn(&str) -> bool) {
    soon(async {
        while !holds(&get(port, path).await) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}

fn is(status: u16) -> impl Fn(&str) -> bool {
    move |response| response.starts_with(&format!("HTTP/1.1 {status}"))
}

#[tokio::test]
async fn it_is_ready_with_its_first_config_and_reports_its_ports() {
    let pod = Pod::start("0s", 1024).await;
    until(pod.health, "/livez", is(200)).await;
    assert!(is(503)(&get(pod.health, "/readyz").await));

    let taken = TcpListener::bind((Ipv4Addr::LOCALHOST, pod.port)).await.unwrap();
    let mut stream = pod.configure().await;
    assert!(is(200)(&get(pod.health, "/readyz").await));
    assert!(matches!(stream.receive().await, ToController::Report { report } if report.unbound.len() == 1));
    drop(taken);
    assert!(matches!(stream.receive().await, ToController::Report { report } if report.unbound.is_empty()));
    assert!(is(302)(&get(pod.port, "/").await));

    stream.send(json!({"from_the_future": true})).await;
    assert!(matches!(stream.receive().await, ToController::Ack { sequence: 7 }));
    let metrics = get(pod.metrics, "/metrics").await;
    for line in ["accepted_connections_total 1\n", "controller_connected 1\n", "config_age_seconds "] {
        assert!(metrics.contains(&format!("\nportico_proxy_{line}")), "{metrics}");
    }
}

#[tokio::test]
async fn it_serves_on_without_the_controller_and_returns_with_renewed_files() {
    let mut pod = Pod::start("0s", 1024).await;
    let mut stream = pod.configure().await;
    let ca;
    (ca, pod.tls) = identity();
    std::fs::write(pod.file("token"), "second").unwrap();
    stream.send(json!({"update": {"sequence": "PRIVATE KEY"}})).await;

    assert!(pod.tls.accept(soon(pod.controller.accept()).await.unwrap().0).await.is_err(), "it trusted a stranger");
    assert!(is(302)(&get(pod.port, "/").await) && is(200)(&get(pod.health, "/readyz").await));
    std::fs::write(pod.file("ca"), ca).unwrap();
    assert_eq!(pod.accept().await.1, "second");
    let log = std::fs::read_to_string(pod.file("log")).unwrap();
    assert!(log.contains("cannot be decoded") && !log.contains("PRIVATE KEY"), "{log}");
}

#[tokio::test]
async fn it_gives_up_a_silent_stream() {
    let pod = Pod::start("0s", 1024).await;
    let _silent = pod.configure().await;
    assert_eq!(pod.accept().await.1, "first");
}

#[tokio::test]
async fn on_sigterm_it_turns_unready_and_goes_on_accepting() {
    let pod = Pod::start("1h", 1024).await;
    let _stream = pod.configure().await;
    pod.terminate();
    until(pod.health, "/readyz", is(503)).await;
    assert!(is(302)(&get(pod.port, "/").await) && is(200)(&get(pod.health, "/livez").await));
}

#[tokio::test]
async fn after_the_delay_it_finishes_its_requests_and_exits() {
    let mut pod = Pod::start("0s", 1024).await;
    let _stream = pod.configure().await;
    let mut client = TcpStream::connect((Ipv4Addr::LOCALHOST, pod.port)).await.unwrap();
    client.write_all(b"GET / HTTP/1.1\r\n").await.unwrap();
    pod.terminate();
    until(pod.port, "/", str::is_empty).await;
    client.write_all(b"Host: a\r\n\r\n").await.unwrap();
    let mut response = String::new();
    soon(client.read_to_string(&mut response)).await.unwrap();
    assert!(is(302)(&response), "{response}");
    assert!(soon(pod.process.wait()).await.unwrap().success());
}

#[tokio::test]
async fn out_of_descriptors_it_refuses_at_once_and_recovers() {
    let pod = Pod::start("0s", 64).await;
    let _stream = pod.configure().await;
    let mut crowd = Vec::new();
    for _ in 0..100 {
        crowd.extend(TcpStream::connect((Ipv4Addr::LOCALHOST, pod.port)).await);
    }
    assert_eq!(get(pod.port, "/").await, "");
    let mut status = [0; 12];
    crowd[0].write_all(b"GET / HTTP/1.1\r\nHost: a\r\n\r\n").await.unwrap();
    soon(crowd[0].read_exact(&mut status)).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 302");
    drop(crowd);
    until(pod.port, "/", is(302)).await;
}
