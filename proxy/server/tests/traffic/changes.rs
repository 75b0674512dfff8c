//! Config that changes under traffic, ports that open and close, and the drain.

use std::{cell::Cell, sync::Arc, time::Duration};

use tokio::net::{TcpListener, TcpStream};

use crate::rig::*;

#[tokio::test]
async fn a_thousand_edits_fail_no_request() {
    let gateway = Gateway::start(2);
    let addresses = [echo("a").await, echo("b").await];
    let switch = async |number: usize| {
        let id = |number: usize| BackendId::new(number.to_string());
        let routes = [(
            RouteId::new("main"),
            Some(Arc::new(route(
                RouteKind::Http,
                "web",
                vec![rule("/", id(number).as_str())],
            ))),
        )];
        let backends = [
            (
                id(number),
                Some(Arc::new(backend(&[addresses[number % 2]]))),
            ),
            (id(number - 1), None),
        ];
        gateway
            .proxy
            .apply(Delta {
                routes: routes.into(),
                backends: backends.into(),
                ..Delta::default()
            })
            .await;
    };
    switch(1).await;
    gateway
        .listener("web", listener(gateway.port, Protocol::Http, None))
        .await;
    let (done, mut open) = (Cell::new(false), gateway.raw().await);
    let edit = async {
        for number in 2..1000 {
            switch(number).await;
            open.ask("GET /", &[])
                .await
                .has("backend", ["a", "b"][number % 2]);
        }
        done.set(true);
    };
    let load = async |reconnect: bool| {
        let mut client = gateway.raw().await;
        while !done.get() {
            assert_eq!(client.ask("POST /", &[]).await.status(), 200);
            if reconnect {
                client = gateway.raw().await;
            }
        }
    };
    tokio::join!(edit, load(false), load(true));
}

#[tokio::test]
async fn pooled_connections_outlive_changes_and_go_with_their_endpoint() {
    let server = RawServer::start().await;
    let gateway = Gateway::to(server.address).await;
    let mut client = gateway.raw().await;
    client.request("GET /", &[]).await;
    let mut pooled = server.accept().await;
    pooled.answer(200).await;
    client.message().await;

    let mut labelled = backend(&[server.address]);
    labelled.endpoints[0].pod = Some("other".to_owned());
    gateway.backend("app", labelled).await;
    client.request("GET /", &[]).await;
    pooled.head().await;
    gateway.backend("app", backend(&[])).await;
    pooled.send("HTTP/1.1 204 X\r\n\r\n").await;
    assert_eq!(client.message().await.status(), 204);
    assert_eq!(pooled.rest().await, "");
}

#[tokio::test]
async fn a_snapshot_removes_what_it_does_not_name() {
    let gateway = Gateway::to(echo("a").await).await;
    let mut open = gateway.raw().await;
    assert_eq!(open.ask("GET /", &[]).await.status(), 200);
    let renamed = [(
        ListenerId::new("renamed"),
        Some(Arc::new(listener(gateway.port, Protocol::Http, None))),
    )];
    gateway
        .proxy
        .apply(Delta {
            reset: true,
            listeners: renamed.into(),
            ..Delta::default()
        })
        .await;
    assert_eq!(
        open.ask("GET /", &[]).await.lacks("connection").status(),
        404
    );
    gateway.proxy.apply(Config::default().snapshot()).await;
    assert!(TcpStream::connect(local(gateway.port)).await.is_err());
    assert_eq!(open.rest().await, "");
}

#[tokio::test]
async fn a_taken_port_is_reported_and_bound_once_it_is_free() {
    let first = Gateway::to(echo("first").await).await;
    let second = Gateway::to(echo("second").await).await;
    second
        .listener("web", listener(first.port, Protocol::Http, None))
        .await;
    let mut reports = second.proxy.reports();
    assert_eq!(
        reports.borrow().unbound[0].port,
        Port {
            number: first.port,
            transport: Transport::Tcp
        }
    );
    first.get("/").await.has("backend", "first");

    first.listener("web", None).await;
    soon(reports.wait_for(|report| report.unbound.is_empty()))
        .await
        .unwrap();
    first.get("/").await.has("backend", "second");
}

#[tokio::test]
async fn a_drain_finishes_what_is_in_flight_and_returns_when_idle() {
    let server = RawServer::start().await;
    let gateway = Gateway::to(server.address).await;
    let (mut idle, mut busy) = (gateway.raw().await, gateway.raw().await);
    busy.request("GET /", &[]).await;
    let mut first = server.accept().await;
    let http2 = Http2::over(tcp(gateway.port).await).await;
    let (pending, _) = http2.open("GET", "http://a/", &[]).await;
    let mut second = server.accept().await;

    let clients = async {
        assert_eq!(idle.rest().await, "");
        assert!(TcpStream::connect(local(gateway.port)).await.is_err());
        eventually(async || {
            http2
                .handle
                .clone()
                .ready()
                .await
                .is_err_and(|error| error.is_go_away())
        })
        .await;
        first.answer(200).await;
        second.answer(200).await;
        assert_eq!(
            busy.message().await.has("connection", "close").status(),
            200
        );
        assert_eq!(soon(pending).await.unwrap().status(), 200);
    };
    tokio::join!(
        soon(gateway.proxy.drain(Duration::from_secs(3600))),
        clients
    );
    TcpListener::bind(local(gateway.port)).await.unwrap();
}

/// More than a client's kernel takes unread, and less than the proxy's does.
const QUEUED_BYTES: usize = 512 << 10;
/// Longer than a drain waits for a connection that has no request.
const READER_PAUSE: Duration = Duration::from_millis(2500);

async fn answer_at_length(backend: &mut Raw) {
    backend.head().await;
    let head = format!("HTTP/1.1 200 OK\r\ncontent-length: {QUEUED_BYTES}\r\n\r\n");
    backend.send(head + &"x".repeat(QUEUED_BYTES)).await;
}

#[tokio::test]
async fn a_drain_lets_a_slow_http2_client_read_to_the_end() {
    for answers_goaway in [false, true] {
        let server = RawServer::start().await;
        let gateway = Gateway::to(server.address).await;
        let mut client = Frames::connect(gateway.port).await;
        // GET http://a/
        client.request(b"\x82\x86\x84\x01\x01a").await;
        client.grant(QUEUED_BYTES).await;
        let mut backend = server.accept().await;

        let download = async move {
            if answers_goaway {
                client.answer_ping().await;
            }
            answer_at_length(&mut backend).await;
            tokio::time::sleep(READER_PAUSE).await;
            let mut received = 0;
            while received < QUEUED_BYTES {
                client.grant(1).await;
                received += client.data().await.len();
            }
            received
        };
        let (_, received) = tokio::join!(gateway.proxy.drain(Duration::from_secs(60)), download);
        assert_eq!(received, QUEUED_BYTES);
    }
}

#[tokio::test]
async fn a_drain_waits_until_a_slow_http1_client_has_its_response() {
    let server = RawServer::start().await;
    let gateway = Gateway::to(server.address).await;
    let mut client = gateway.raw().await;
    client.request("GET /", &[]).await;
    answer_at_length(&mut server.accept().await).await;

    let mut drain = std::pin::pin!(gateway.proxy.drain(Duration::from_secs(3600)));
    assert!(
        tokio::time::timeout(READER_PAUSE, &mut drain)
            .await
            .is_err()
    );
    assert_eq!(client.message().await.body.len(), QUEUED_BYTES);
    soon(drain).await;
}

#[tokio::test]
async fn a_drain_cuts_what_outlasts_its_limit() {
    let server = RawServer::start().await;
    let gateway = Gateway::to(server.address).await;
    let mut client = gateway.raw().await;
    client.request("GET /", &[]).await;
    let _silent = server.accept().await;
    soon(gateway.proxy.drain(Duration::from_millis(10))).await;
    assert_eq!(client.rest().await, "");
}
