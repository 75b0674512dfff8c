//! `portico render`: what the controller would write first, before any pod is running.

use std::io::{ErrorKind, Write};

use portico_manifests::Files;
use portico_translate::{
    DEFAULT_CONTROLLER_NAME, Environment, Installation, Kind, Platform, Translator,
    input::Object,
    status::{self, Stamp},
};
use serde_json::{Value, json};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    manifests: portico_manifests::Arguments,
}

pub fn main(arguments: &Arguments) -> anyhow::Result<()> {
    let (_, manifests) = Files::open(&arguments.manifests)?.load_first()?;
    // Most often the command before it in a pipeline has failed.
    anyhow::ensure!(!manifests.origins.is_empty(), "the manifests hold no object that Portico reads");
    let environment = Environment::with_every_crd(
        DEFAULT_CONTROLLER_NAME.to_owned(),
        Platform::Cluster(Installation::chart_defaults()),
    );
    let mut translator = Translator::new(environment);
    manifests.objects.into_iter().for_each(|object| translator.insert(object));
    translator.translate();
    add_generated_services(&mut translator);
    let plan = translator.plan();

    let attempts = plan.provisions.values().filter_map(|provision| provision.attempts.first());
    let objects = attempts.flat_map(|attempt| &attempt.manifests).map(|manifest| manifest.json.clone());
    // A fixed time makes the same manifests give the same output.
    let stamp = Stamp { controller_name: DEFAULT_CONTROLLER_NAME, now: "1970-01-01T00:00:00Z" };
    let statuses = plan.statuses.iter().filter_map(|(id, status)| {
        status.warnings.iter().for_each(|warning| eprintln!("warning: {id}: {}: {}", warning.reason, portico_admin::log::one_line(&warning.message)));
        let mut metadata = json!({"name": id.key.name});
        if id.kind.is_namespaced() {
            metadata["namespace"] = json!(id.key.namespace);
        }
        let status = status::merge(status, &Value::Null, &stamp)?;
        Some(json!({"apiVersion": id.kind.api_version(), "kind": id.kind.name(), "metadata": metadata, "status": status}))
    });

    let mut out = std::io::stdout().lock();
    for document in objects.chain(statuses) {
        match write!(out, "---\n{}", serde_saphyr::to_string(&document)?) {
            // Whoever reads has seen enough, as `head` does.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => break,
            result => result?,
        }
    }
    Ok(())
}

/// A route can lead to another Gateway by the Service that is made for it.
fn add_generated_services(translator: &mut Translator) {
    let attempts = translator.plan().provisions.values().filter_map(|provision| provision.attempts.first());
    let services: Vec<Object> = attempts
        .flat_map(|attempt| &attempt.manifests)
        .filter(|manifest| manifest.id.kind == Kind::Service && translator.object(&manifest.id).is_none())
        .map(|manifest| Object::decode(Kind::Service, &manifest.json))
        .collect();
    services.into_iter().for_each(|service| translator.insert(service));
    translator.translate();
}
