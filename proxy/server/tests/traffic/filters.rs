//! Header edits, redirects, rewrites, CORS, mirrors and sessions.

use crate::rig::*;

async fn gateway(rule: Rule) -> Gateway {
    Gateway::with(rule, backend(&[echo("a").await])).await
}

#[tokio::test]
async fn headers_are_edited_by_the_rule_and_then_by_the_backend() {
    let mut rule = filtered(
        "/",
        json!([
            {"type": "RequestHeaders", "set": [["x-set", "rule"]], "add": [["x-add", "2"]], "remove": ["x-gone"]},
            {"type": "ResponseHeaders", "set": [["backend", "hidden"], ["content-length", "99"]], "remove": ["echo-peer"]},
        ]),
    );
    rule.backends[0].filters =
        filtered("/", json!([{"type": "RequestHeaders", "add": [["x-set", "backend"]]}])).filters;
    (gateway(rule).await.ask("GET /", &["X-Set: a", "X-Set: b", "X-Add: 1", "X-Gone: 1"]).await)
        .has("echo-x-set", "rule,backend")
        .has("echo-x-add", "1,2")
        .has("backend", "hidden")
        .has("content-length", "0")
        .lacks("echo-x-gone")
        .lacks("echo-peer");
}

#[tokio::test]
async fn an_invalid_filter_fails_its_own_rule_alone() {
    let gateway = gateway(rule("/", "app")).await;
    for filters in [
        json!([{"type": "Redirect", "status": 302}, {"type": "FromTheFuture"}]),
        json!([{"type": "RequestHeaders", "set": [["x", "a\r\nx-admin: 1"]]}]),
        json!([{"type": "Rewrite", "path": {"type": "Full", "value": "/ HTTP/1.1\r\nx: y"}}]),
        json!([{"type": "Redirect", "status": 302, "hostname": "a\r\nx: y"}]),
    ] {
        gateway.rules([filtered("/bad", filters), rule("/", "app")]).await;
        assert_eq!([gateway.get("/bad").await.status(), gateway.get("/").await.status()], [500, 200]);
    }
}

#[tokio::test]
async fn a_prefix_is_replaced_by_whole_segments() {
    let gateway = gateway(rule("/", "app")).await;
    for (prefix, value, target, expected) in [
        ("/old", "/", "/old", "/"),
        ("/old", "/", "/old/", "/"),
        ("/old", "/", "/old/x?y=1", "/x?y=1"),
        ("/old", "", "/old?y", "/?y"),
        ("/old", "/new/", "/old/x", "/new/x"),
        ("/old", "/new", "/old/", "/new/"),
        ("/", "/new", "/x", "/new/x"),
    ] {
        let filters =
            json!([{"type": "Rewrite", "hostname": "inner.test", "path": {"type": "Prefix", "value": value}}]);
        gateway.rules([filtered(prefix, filters)]).await;
        gateway
            .get(target)
            .await
            .has("echo-target", expected)
            .has("echo-host", "inner.test")
            .has("echo-x-forwarded-host", "shop.test");
    }
}

#[tokio::test]
async fn a_redirect_takes_its_port_from_the_filter_the_scheme_or_the_listener() {
    let gateway = gateway(rule("/", "app")).await;
    for (mut filter, expected) in [
        (json!({}), format!("http://shop.test:{}/a/b?q", gateway.port)),
        (json!({"scheme": "https"}), "https://shop.test/a/b?q".to_owned()),
        (json!({"scheme": "https", "port": 80}), "https://shop.test:80/a/b?q".to_owned()),
        (
            json!({"port": 80, "hostname": "x.test", "path": {"type": "Full", "value": "/z"}}),
            "http://x.test/z?q".to_owned(),
        ),
        (json!({"port": 80, "path": {"type": "Prefix", "value": "/z"}}), "http://shop.test/z/b?q".to_owned()),
    ] {
        (filter["type"], filter["status"]) = (json!("Redirect"), json!(308));
        gateway.rules([filtered("/a", json!([filter, {"type": "ResponseHeaders", "add": [["x", "y"]]}]))]).await;
        assert_eq!(
            gateway
                .ask("GET /a/b?q", &["Host: shop.test:1234"])
                .await
                .has("location", &expected)
                .has("x", "y")
                .status(),
            308
        );
    }
}

#[tokio::test]
async fn cors_answers_preflights_and_marks_responses_for_allowed_origins_alone() {
    let gateway = gateway(filtered(
        "/",
        json!([{
            "type": "Cors", "allow_origins": ["https://*.shop.test", "http://app.test:80"], "allow_credentials": true,
            "allow_methods": ["GET", "PUT"], "allow_headers": ["*"], "expose_headers": ["x-total"], "max_age": 60,
        }]),
    ))
    .await;
    let preflight = |origin| [origin, "Access-Control-Request-Method: PUT", "Access-Control-Request-Headers: x-a, x-b"];
    (gateway.ask("OPTIONS /", &preflight("Origin: https://a.b.shop.test")).await)
        .lacks("backend")
        .has("access-control-allow-origin", "https://a.b.shop.test")
        .has("access-control-allow-methods", "GET, PUT")
        .has("access-control-allow-headers", "x-a, x-b")
        .has("access-control-allow-credentials", "true")
        .has("access-control-max-age", "60");
    (gateway.ask("GET /", &["Origin: http://app.test"]).await)
        .has("access-control-allow-origin", "http://app.test")
        .has("access-control-expose-headers", "x-total")
        .has("vary", "Origin");
    for origin in [
        "Origin: https://shop.test",
        "Origin: https://evilshop.test",
        "Origin: http://a.shop.test",
        "Origin: https://a.shop.test:8443",
        "Origin: https://evil.test/.shop.test",
        "Origin: null",
    ] {
        gateway.ask("OPTIONS /", &preflight(origin)).await.lacks("backend").lacks("access-control-allow-origin");
        gateway.ask("GET /", &[origin]).await.has("backend", "a").lacks("access-control-allow-origin");
    }
    gateway.ask("OPTIONS /", &["Origin: http://app.test"]).await.has("backend", "a");
}

fn mirror(backend: &str, numerator: u32) -> serde_json::Value {
    json!({"type": "Mirror", "backend": backend, "numerator": numerator, "denominator": 100})
}

#[tokio::test]
async fn every_mirror_gets_a_streamed_body_and_none_is_waited_for() {
    let gateway = gateway(filtered("/", json!([mirror("one", 100), mirror("missing", 100), mirror("two", 100)]))).await;
    let servers = [RawServer::start().await, RawServer::start().await];
    gateway.backend("one", backend(&[servers[0].address])).await;
    gateway.backend("two", backend(&[servers[1].address])).await;
    let mut client = gateway.raw().await;
    client.request("POST /x", &["Transfer-Encoding: chunked"]).await;
    client.send("2\r\nab\r\n2\r\ncd\r\n0\r\n\r\n").await;
    assert_eq!(client.message().await.body, "abcd");
    for server in servers {
        let copy = server.accept().await.message().await;
        assert_eq!((copy.line.as_str(), copy.body.as_str()), ("POST /x HTTP/1.1", "abcd"));
    }
}

#[tokio::test]
async fn a_mirror_that_does_not_read_is_given_up() {
    const SIZE: usize = 32 << 20;
    let (real, stuck) = (RawServer::start().await, RawServer::start().await);
    let gateway = Gateway::with(filtered("/", json!([mirror("stuck", 100)])), backend(&[real.address])).await;
    gateway.backend("stuck", backend(&[stuck.address])).await;
    let mut client = gateway.raw().await;
    client.request("POST /", &[&format!("Content-Length: {SIZE}")]).await;
    let (_, request) = tokio::join!(client.send(vec![b'x'; SIZE]), async { real.accept().await.answer(200).await });
    assert_eq!((request.body.len(), client.message().await.status()), (SIZE, 200));
    assert!(stuck.accept().await.rest().await.len() < SIZE);
}

#[tokio::test]
async fn a_mirror_takes_its_percentage() {
    let (copies, mut seen) = tokio::sync::mpsc::unbounded_channel();
    let counter = serve_at(local(0), None, move |request| {
        copies.send(request.uri().path().to_owned()).unwrap();
        async { http::Response::new(String::new()) }
    });
    let gateway = gateway(filtered("/", json!([mirror("counter", 20)]))).await;
    gateway.backend("counter", backend(&[counter.await])).await;
    let mut client = gateway.raw().await;
    for _ in 0..200 {
        client.ask("GET /", &[]).await;
    }
    for _ in 0..36 {
        soon(seen.recv()).await;
    }
    assert!(seen.len() <= 8);
}

#[tokio::test]
async fn a_session_stays_on_its_endpoint_in_any_replica_until_that_is_gone() {
    let session = Session {
        name: "sticky".to_owned(),
        carrier: SessionCarrier::PermanentCookie,
        absolute_timeout_ms: Some(3_600_000),
        idle_timeout_ms: None,
    };
    let rule = Rule { session: Some(session), ..rule("/", "app") };
    let (a, b) = (echo("a").await, echo("b").await);
    let one = Gateway::with(rule.clone(), backend(&[a, b])).await;
    let other = Gateway::with(rule, backend(&[a, b])).await;
    let first = one.get("/").await;
    let (name, cookie) = (first.header("backend").unwrap(), first.header("set-cookie").unwrap());
    assert!(cookie.contains("Max-Age=3600") && cookie.contains("HttpOnly"), "{cookie}");
    let cookie = format!("Cookie: x=1; {}", cookie.split(';').next().unwrap());
    for _ in 0..20 {
        other.ask("GET /", &[&cookie]).await.has("backend", &name).lacks("set-cookie");
    }
    other.backend("app", backend(&[if name == "a" { b } else { a }])).await;
    assert!(other.ask("GET /", &[&cookie]).await.header("set-cookie").is_some());
}

#[tokio::test]
async fn a_session_outweighs_weights_until_it_expires() {
    let weighted = |app, new, absolute_timeout_ms, idle_timeout_ms| Rule {
        session: Some(Session {
            name: "x-session".to_owned(),
            carrier: SessionCarrier::Header,
            absolute_timeout_ms,
            idle_timeout_ms,
        }),
        backends: vec![share("app", app), share("new", new)],
        ..rule("/", "app")
    };
    let gateway = gateway(weighted(1, 0, None, None)).await;
    gateway.backend("new", backend(&[echo("new").await])).await;
    let token = format!("X-Session: {}", gateway.get("/").await.header("x-session").unwrap());
    gateway.rules([weighted(0, 1, None, None)]).await;
    gateway.ask("GET /", &[&token]).await.has("backend", "a");
    gateway.ask("GET /", &["X-Session: nonsense"]).await.has("backend", "new");
    for (absolute, idle) in [(Some(1), None), (None, Some(1))] {
        gateway.rules([weighted(0, 1, absolute, idle)]).await;
        eventually(async || gateway.ask("GET /", &[&token]).await.header("backend").unwrap() == "new").await;
    }
}
