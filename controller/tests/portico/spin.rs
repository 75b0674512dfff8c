//! Spin applications, from a `spin.toml` and from the image that `spin registry push` makes.

use std::{
    fs,
    io::{BufReader, Write},
    thread,
};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use portico_translate::app::digest_of;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    apps::{await_answer, example, serving_app},
    peers::{self, free_port, send},
    process::{Running, inspect},
};

fn notes() -> Vec<u8> {
    fs::read(example("wasm/notes/notes.wasm")).unwrap()
}

/// Serves a manifest of these layers under every name, and returns the port.
fn registry(layers: Vec<(&'static str, Vec<u8>)>) -> u16 {
    let descriptor = |(media_type, content): &(&str, Vec<u8>)| json!({"mediaType": media_type, "digest": digest_of(content), "size": content.len()});
    let descriptors: Vec<Value> = layers.iter().map(descriptor).collect();
    let manifest = json!({"schemaVersion": 2, "layers": descriptors}).to_string();
    let (listener, port) = peers::listen();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let request = peers::head(&mut BufReader::new(&mut stream)).remove(0);
            let mut contents = layers.iter().map(|(_, content)| content.as_slice());
            let body = contents.find(|it| request.contains(digest_of(it).as_str()));
            let _ = write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
                .and_then(|()| stream.write_all(body.unwrap_or(manifest.as_bytes())));
        }
    });
    port
}

/// Returns what `status` says of an app with this manifest, beside the component `notes.wasm`.
fn status_of(manifest: impl AsRef<[u8]>) -> String {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("spin.toml");
    fs::write(&path, manifest).unwrap();
    fs::write(folder.path().join("notes.wasm"), notes()).unwrap();
    let spec = format!("source: {{file: {}}}", path.display());
    inspect(&["status"], &serving_app(8080, &spec)).stdout
}

#[test]
fn a_manifest_gives_routes_variables_files_a_store_and_outbound_hosts() {
    let (port, upstream) = (free_port(), peers::backend("from afar"));
    let spec = format!(
        "source: {{file: {}}}, env: [{{name: SPIN_VARIABLE_TEAM, value: shop}}, \
         {{name: SPIN_VARIABLE_UPSTREAM, value: 'http://127.0.0.1:{upstream}'}}]",
        example("wasm/notes/spin.toml")
    );
    let _running = Running::serve(&serving_app(port, &spec));
    await_answer(port, "200 Hello, shop!");
    assert_eq!(send(port, "GET /notes/milk", ""), "404 ");
    assert_eq!(send(port, "PUT /notes/milk", "two litres"), "204 ");
    assert_eq!(send(port, "GET /notes/milk", ""), "200 two litres");
    assert_eq!(send(port, "GET /notes", ""), "200 milk\n");
    assert_eq!(send(port, "GET /relay", ""), "200 from afar");
}

#[test]
fn a_component_calls_its_own_application() {
    let port = free_port();
    let spec = format!("source: {{file: {}}}", example("wasm/notes/spin.toml"));
    let _running = Running::serve(&serving_app(port, &spec));
    await_answer(port, "200 Hello, world!");
    assert!(send(port, "GET /relay", "").starts_with("200 Hello, world!"));
}

#[test]
fn spins_own_paths_reach_no_component() {
    let port = free_port();
    let spec = format!("source: {{file: {}}}", example("wasm/notes/spin.toml"));
    let _running = Running::serve(&serving_app(port, &spec));
    await_answer(port, "200 Hello, world!");
    assert_eq!(send(port, "GET /.well-known/spin/health", ""), "200 OK");
    assert_eq!(send(port, "GET /.well-known/spin/info", ""), "404 ");
    assert!(send(port, "GET /.well-known/other", "").starts_with("200 Hello, world!"));
}

#[test]
fn a_relative_url_leads_to_the_same_application() {
    let probe = example("../proxy/wasm/tests/apps/probe.wasm");
    let manifest = LEAST.replace("notes.wasm", &probe)
        + "allowed_outbound_hosts = ['http://self']\n\
           [[trigger.http]]\nroute = '/hello'\nstatic_response = {body = 'from itself'}\n";
    let port = free_port();
    let manifests = serving_app(port, "source: {file: spin.toml}");
    let files = [("web.yaml", manifests.as_str()), ("spin.toml", &manifest)];
    let mut running = Running::start(&files, &["-f", "web.yaml"]);
    running.says("an app is ready");
    let response = peers::exchange(port, "GET /", "X-Probe: fetch /hello\r\n");
    assert!(response.contains("from itself"), "{response}");
}

#[test]
fn a_pushed_application_runs_with_its_inlined_files() {
    let source = json!({"content_type": "application/wasm", "digest": digest_of(&notes())});
    let page = BASE64_STANDARD_NO_PAD.encode("{greeting} from an image");
    let trigger = |route| json!({"id": route, "trigger_type": "http", "trigger_config": {"route": route, "component": "notes"}});
    let lock = json!({
        "spin_lock_version": 1,
        "metadata": {"name": "notes", "trigger": {"type": "http"}},
        "variables": {"team": {"default": "world"}},
        "triggers": [trigger("/..."), trigger("/notes/:name")],
        "components": [{
            "id": "notes",
            "metadata": {"key_value_stores": ["default"]},
            "source": source,
            "files": [{"inline": page, "path": "pages/welcome.txt"}],
            "config": {"greeting": "Hello, {{ team }}"},
        }],
    });
    let registry = registry(vec![
        ("application/vnd.wasm.content.layer.v1+wasm", notes()),
        (
            "application/vnd.fermyon.spin.application.v1+config",
            lock.to_string().into(),
        ),
    ]);
    let (port, spec) = (
        free_port(),
        format!("source: {{image: '127.0.0.1:{registry}/notes:1'}}"),
    );
    let _running = Running::serve(&serving_app(port, &spec));
    await_answer(port, "200 Hello, world from an image");
    assert_eq!(send(port, "PUT /notes/milk", "two litres"), "204 ");
}

#[test]
fn a_directory_takes_the_place_of_the_applications_files_and_is_followed() {
    let port = free_port();
    let spec = format!(
        "source: {{file: {}}}, files: [{{path: /pages, source: {{directory: site}}}}]",
        example("wasm/notes/spin.toml")
    );
    let manifests = serving_app(port, &spec);
    let files = [
        ("web.yaml", manifests.as_str()),
        ("site/welcome.txt", "first"),
    ];
    let mut running = Running::start(&files, &["-f", "web.yaml"]);
    running.says("is listening on");
    await_answer(port, "200 first");
    running.write("site/welcome.txt", "second");
    await_answer(port, "200 second");
}

const LEAST: &str = "spin_manifest_version = 2\n[application]\nname = 'notes'\n\
                     [[trigger.http]]\nroute = '/...'\ncomponent = 'notes'\n\
                     [component.notes]\nsource = 'notes.wasm'\n";

#[test]
fn a_manifest_is_read_as_editors_save_it() {
    let wide = format!("\u{feff}{LEAST}");
    for saved in [
        LEAST.as_bytes().to_vec(),
        wide.replace('\n', "\r\n").into(),
        wide.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        let status = status_of(saved);
        assert!(status.contains("No problems"), "{status}");
    }
}

#[test]
fn what_cannot_run_is_named() {
    for (more, cause) in [
        ("sorce = 1", "line 9: unknown field `sorce`"),
        ("files = ['absent.txt']", "absent.txt"),
        (
            "[[trigger.redis]]\ncomponent = 'notes'",
            "trigger.redis: Portico has only the trigger http",
        ),
        (
            "[[trigger.http]]\nroute = '/x'\ncomponent = 'other'",
            "there is no component \"other\"",
        ),
        (
            "variables = {key = '{{ key }}'}\n[variables]\nkey = {required = true}",
            "SPIN_VARIABLE_KEY",
        ),
    ] {
        let status = status_of(format!("{LEAST}{more}\n"));
        assert!(status.contains(cause), "{status}");
    }
}
