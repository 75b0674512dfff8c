//! Every manifest under `examples/` is read without complaint, and accepted.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::process::render_path;

fn manifests(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| manifests(&entry.unwrap().path())).collect(),
        Err(_) => path.extension().filter(|ending| *ending == "yaml").map(|_| path.to_owned()).into_iter().collect(),
    }
}

fn conditions(json: &Value) -> Vec<&Value> {
    match json {
        Value::Object(fields) if fields.contains_key("lastTransitionTime") => vec![json],
        Value::Object(fields) => fields.values().flat_map(conditions).collect(),
        Value::Array(list) => list.iter().flat_map(conditions).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn every_example_is_accepted() {
    let paths = manifests(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples"));
    assert!(!paths.is_empty());
    for path in paths {
        let rendered = render_path(&path, b"");
        let documents = Value::from(rendered.documents());
        assert_eq!(rendered.stderr, "", "{path:?}");
        assert!(rendered.stdout.contains("name: proxy"), "{path:?} makes no proxy");
        let text = fs::read_to_string(&path).unwrap();
        let routes = text.matches("\n  parentRefs:").count() + text.matches("\nkind: WasmApp").count();
        assert_eq!(rendered.stdout.matches("\n  parents:").count(), routes, "a route of {path:?} has no parent");
        for condition in conditions(&documents) {
            // No pod is running, and what `portico run` follows is refused in a cluster.
            let is_excused = condition["type"] == "Programmed"
                || condition["type"] == "Ready"
                || condition["message"].as_str().unwrap().contains("only `portico run`");
            assert!(is_excused || condition["reason"] == condition["type"], "{path:?}: {condition}");
        }
    }
}
