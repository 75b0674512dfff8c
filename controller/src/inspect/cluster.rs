//! Reads a cluster once, with the user's own rights.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use anyhow::{Context, anyhow, bail};
use futures_util::future::try_join_all;
use kube::{
    api::{DynamicObject, ListParams},
    config::{KubeConfigOptions, Kubeconfig},
};
use portico_translate::{
    Environment, Id, Installation, Kind, Platform, Translator, VERSIONS,
    input::Object,
    provision::{CONTROLLER_LABEL, controller_label},
};
use serde_json::{Value, json};

use super::{Arguments, Picture};
use crate::cluster::api::{Api, Error};

const PAGE: u32 = 1000;
const CONNECT_TIME: Duration = Duration::from_secs(10);

pub async fn read(arguments: &Arguments) -> anyhow::Result<Picture> {
    let mut config =
        configure(arguments).await.context("cannot find a cluster; use --context, --kubeconfig, or -f for files")?;
    let namespace = arguments.namespace.clone().unwrap_or_else(|| config.default_namespace.clone());
    let server = config.cluster_url.to_string();
    config.connect_timeout = Some(CONNECT_TIME);
    let client = kube::Client::try_from(config)?;

    let is_read = |kind: &Kind| {
        kind.is_custom() || kind.is_workload() || matches!(kind, Kind::Namespace | Kind::Service | Kind::EndpointSlice)
    };
    let lists = Kind::ALL
        .iter()
        .copied()
        .filter(is_read)
        .map(|kind| list(&client, kind, &namespace, &arguments.controller_name));
    let lists = try_join_all(lists).await.with_context(|| format!("cannot read the cluster at {server}"))?;

    let mut environment = Environment::with_every_crd(
        arguments.controller_name.clone(),
        Platform::Cluster(Installation::chart_defaults()),
    );
    environment.crds.retain(|kind, _| lists.iter().flatten().any(|(listed, _)| listed == kind));
    if !environment.crds.contains_key(&Kind::Gateway) {
        bail!("the cluster at {server} does not have the Gateway API's CRDs");
    }
    let namespace = Some(namespace).filter(|_| !arguments.all_namespaces);
    let mut picture = Picture {
        translator: Translator::new(environment),
        statuses: BTreeMap::new(),
        workloads: Vec::new(),
        namespace,
    };
    for (kind, json) in
        lists.into_iter().flatten().flat_map(|(kind, all)| all.into_iter().map(move |json| (kind, json)))
    {
        let object = Object::decode(kind, &json);
        if kind.has_status() {
            picture.statuses.insert(object.id.clone(), json["status"].clone());
        } else if kind.is_workload() {
            picture.workloads.push((object.id.clone(), json));
        }
        picture.translator.insert(object);
    }
    fetch_referred(&Api { client, versions: Arc::default() }, &mut picture.translator).await?;
    picture.translator.translate();
    Ok(picture)
}

async fn configure(arguments: &Arguments) -> anyhow::Result<kube::Config> {
    let options = KubeConfigOptions { context: arguments.context.clone(), ..KubeConfigOptions::default() };
    Ok(match &arguments.kubeconfig {
        Some(path) => kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?,
        None if options.context.is_some() => kube::Config::from_kubeconfig(&options).await?,
        None => kube::Config::infer().await?,
    })
}

/// `None` if the cluster does not have the kind. Routes and backends may be anywhere, so it asks for every namespace.
async fn list(
    client: &kube::Client,
    kind: Kind,
    namespace: &str,
    controller_name: &str,
) -> anyhow::Result<Option<(Kind, Vec<Value>)>> {
    let mut parameters = ListParams::default().limit(PAGE);
    if kind.is_generated() {
        parameters = parameters.labels(&format!("{CONTROLLER_LABEL}={}", controller_label(controller_name)));
    }
    for version in VERSIONS.into_iter().skip_while(|version| *version != kind.version()) {
        let resource = Api { client: client.clone(), versions: Arc::new([(kind, version)].into()) }.resource(kind);
        let mut found = pages(kube::Api::all_with(client.clone(), &resource), parameters.clone()).await;
        if let Err(Error::Rejected(cause)) = &found {
            if !kind.is_namespaced() {
                bail!("{cause}");
            }
            eprintln!(
                "warning: you may not list {} in all namespaces, so only those of {namespace} count",
                kind.plural()
            );
            found = pages(kube::Api::namespaced_with(client.clone(), namespace, &resource), parameters.clone()).await;
        }
        match found {
            Err(Error::NotFound) => {}
            found => return found.map(|all| Some((kind, all))).map_err(|error| anyhow!("{error}")),
        }
    }
    Ok(None)
}

async fn pages(api: kube::Api<DynamicObject>, mut parameters: ListParams) -> Result<Vec<Value>, Error> {
    let mut all = Vec::new();
    loop {
        let page = api.list(&parameters).await?;
        all.extend(page.items.iter().map(|object| json!(object)));
        parameters.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if parameters.continue_token.is_none() {
            return Ok(all);
        }
    }
}

/// A listener with no certificate would seem not to serve, so a Secret that the user may not read gets a stand-in.
async fn fetch_referred(api: &Api, translator: &mut Translator) -> anyhow::Result<()> {
    let wanted: Vec<Id> = translator.settle().iter().cloned().collect();
    let mut unread = 0;
    for id in wanted {
        let json = match api.get(&id).await {
            Err(Error::NotFound) => continue,
            Err(Error::Rejected(_)) => {
                unread += 1;
                let made = rcgen::generate_simple_self_signed([])?;
                let data = json!({"tls.crt": made.cert.pem(), "ca.crt": made.cert.pem(), "tls.key": made.signing_key.serialize_pem()});
                let field = if id.kind == Kind::Secret { "stringData" } else { "data" };
                json!({"metadata": {"namespace": id.key.namespace, "name": id.key.name}, field: data})
            }
            found => found.map_err(|error| anyhow!("cannot read {id}: {error}"))?,
        };
        translator.insert(Object::decode(id.kind, &json));
    }
    if unread > 0 {
        eprintln!(
            "warning: you may not read {unread} Secrets or ConfigMaps; the certificates in them are taken to be valid"
        );
    }
    Ok(())
}
