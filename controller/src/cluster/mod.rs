//! `portico controller`: every replica watches, translates and serves proxies, and the leader alone
//! writes.

pub mod api;
mod apply;
mod authority;
mod ca_bundle;
pub mod client;
mod connection;
mod connectivity;
mod crds;
pub mod discovery;
mod event;
mod failed_creates;
mod fetch;
mod kept_certificates;
mod leader;
mod lease;
mod metrics;
pub mod parameters;
mod password;
mod publisher;
mod purges;
mod reconcile;
pub mod release;
mod retry;
mod review;
mod status;
mod stream;
mod throttle;
mod token;
pub mod trust_bundles;
mod watch;
mod webhook;
mod writer;

use std::{
    collections::BTreeMap,
    num::NonZeroUsize,
    path::PathBuf,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use anyhow::{Context, anyhow};
use portico_admin::Health;
use portico_config::Sensitive;
use portico_translate::{DEFAULT_CONTROLLER_NAME, Environment, Installation, Platform};
use tokio::sync::mpsc;

use self::{
    api::Api,
    authority::Authority,
    ca_bundle::CaBundle,
    client::Clients,
    leader::Election,
    lease::Lease,
    metrics::Metrics,
    publisher::Publisher,
    reconcile::Reconciler,
    review::{Replicas, Reviewer},
    webhook::Webhook,
};
use crate::{code::CodeStore, signal::termination};

#[derive(clap::Args)]
pub struct Arguments {
    /// GatewayClasses with this controllerName are ours.
    #[arg(long, value_name = "NAME", default_value = DEFAULT_CONTROLLER_NAME)]
    controller_name: String,
    /// The controller's own namespace.
    #[arg(long, default_value = "portico-system")]
    namespace: String,
    /// Names the controller's Service and the leader's Lease, and begins the names of its Secrets.
    #[arg(long, default_value = "portico")]
    name: String,
    /// This replica's name in the Lease.
    #[arg(long, value_name = "NAME", env = "PORTICO_POD_NAME")]
    pod_name: String,
    /// The image of the proxies.
    #[arg(long, value_name = "IMAGE")]
    proxy_image: String,
    /// How many Gateways take a new image at once. The rest wait until those are ready.
    #[arg(long, value_name = "N", default_value = "1")]
    proxy_rollout_max_gateways: NonZeroUsize,
    /// An architecture that this image runs on. May be repeated. With none, proxies may go to any
    /// Linux node.
    #[arg(long, value_name = "NAME")]
    proxy_image_architecture: Vec<String>,
    /// The pull policy for that image.
    #[arg(long, value_name = "POLICY", default_value = "IfNotPresent")]
    #[arg(value_parser = ["Always", "IfNotPresent", "Never"])]
    proxy_image_pull_policy: String,
    /// A Secret in each Gateway's namespace to pull it with. May be repeated.
    #[arg(long, value_name = "NAME")]
    proxy_image_pull_secret: Vec<String>,
    /// Where proxies reach the config port.
    #[arg(long, value_name = "HOST:PORT")]
    config_address: String,
    /// The MutatingWebhookConfiguration that sends pods and TrafficReviews to the host of that address. Its CA is
    /// kept current.
    #[arg(long, value_name = "NAME")]
    webhook_configuration: Option<String>,
    /// A Secret of the controller's namespace that is made, with a random `password`, if it is missing.
    #[arg(long, value_name = "NAME")]
    password_secret: Option<String>,
    /// Where the code of WasmApps is kept. No other process may use it.
    #[arg(long, value_name = "PATH", default_value = "/var/cache/portico")]
    cache_dir: PathBuf,
    /// Serves config to proxies, and the webhook.
    #[arg(long, value_name = "PORT", default_value_t = 15010)]
    config_port: u16,
    /// Serves /readyz and /livez.
    #[arg(long, value_name = "PORT", default_value_t = 15011)]
    health_port: u16,
    /// Serves /metrics. 0 turns it off.
    #[arg(long, value_name = "PORT", default_value_t = 15012)]
    metrics_port: u16,
}

/// Runs the controller until a signal ends it.
pub async fn main(arguments: Arguments) -> anyhow::Result<()> {
    let mut terminated = std::pin::pin!(termination()?);
    let metrics = Arc::new(Metrics::default());
    serve_admin(&arguments, &metrics)?;
    let port = arguments.config_port;
    let listener = portico_admin::listen(port)
        .with_context(|| format!("cannot listen on the config port {port}"))?;
    let clients = Clients::infer().await?;
    tracing::info!(
        version = env!("CARGO_PKG_VERSION"),
        controller_name = arguments.controller_name,
        "starting"
    );

    let (events, inbox) = mpsc::channel(1024);
    let publisher = Arc::new(Publisher::default());
    let store = Arc::new(CodeStore::replacing(&arguments.cache_dir)?);
    let mut authority = Authority::new(
        clients.retrying.clone(),
        &arguments.namespace,
        format!("{}-ca", arguments.name),
    );
    if let Some(name) = arguments.webhook_configuration {
        let address = &arguments.config_address;
        let host = address
            .rsplit_once(':')
            .map_or(address.as_str(), |(host, _)| host);
        authority.serve_webhook(host, CaBundle::new(clients.retrying.clone(), name));
    }
    if let Some(name) = arguments.password_secret {
        let secrets = kube::Api::namespaced(clients.retrying.clone(), &arguments.namespace);
        tokio::spawn(password::ensure_secret(secrets, name));
    }
    let (kept, to_keep) = tokio::sync::watch::channel(None);
    let secrets = kube::Api::namespaced(clients.retrying.clone(), &arguments.namespace);
    let name = format!("{}-last-good", arguments.name);
    tokio::spawn(kept_certificates::store(
        secrets,
        name,
        events.clone(),
        to_keep,
    ));
    let replicas = Replicas {
        namespace: arguments.namespace.clone(),
        service: arguments.name.clone(),
        own_pod: arguments.pod_name.clone(),
    };
    let reviewer = Arc::new(Reviewer::new(
        Api::new(clients.direct.clone()),
        publisher.clone(),
        replicas,
    ));
    let tls = authority.keep_current(events.clone(), reviewer.clone());
    let server = stream::Server {
        client: clients.direct.clone(),
        publisher: publisher.clone(),
        store: store.clone(),
        events: events.clone(),
        metrics: metrics.clone(),
        webhook: Webhook::new(events.clone(), metrics.clone(), reviewer.clone()),
        reviewer,
    };
    let config_server = tokio::spawn(server.serve(listener, tls));
    let crd_watch = tokio::spawn(crds::follow(clients.retrying.clone(), events.clone()));
    let lease = Lease::new(
        Api::new(clients.direct.clone()),
        arguments.namespace.clone(),
        arguments.name,
        arguments.pod_name,
    );
    let election = Election::start(lease, events.clone());
    let connectivity = connectivity::follow(clients.direct.clone());
    let trust_bundle_discovery = tokio::spawn(trust_bundles::follow(
        clients.direct.clone(),
        connectivity.clone(),
        events.clone(),
    ));

    let installation = Installation {
        namespace: arguments.namespace,
        proxy_image: arguments.proxy_image,
        max_upgrading_gateways: arguments.proxy_rollout_max_gateways.get(),
        architectures: arguments.proxy_image_architecture,
        pull_policy: arguments.proxy_image_pull_policy,
        pull_secrets: arguments.proxy_image_pull_secret,
        config_address: arguments.config_address,
        ca_pem: String::new(),
        secret: Sensitive(String::new()),
    };
    let environment = Environment {
        controller_name: arguments.controller_name,
        crds: BTreeMap::new(),
        has_trust_bundles: false,
        platform: Platform::Cluster(installation),
        session_secret: None,
    };
    let reconciler = Reconciler::new(
        clients,
        environment,
        events,
        publisher,
        store,
        metrics,
        kept,
    );
    let result = tokio::select! {
        () = reconciler.run(inbox, connectivity) => Ok(()),
        () = release_freed_memory() => Ok(()),
        () = &mut terminated => Ok(()),
        _ = config_server => Err(anyhow!("the task that serves proxies has ended")),
        _ = crd_watch => Err(anyhow!("the task that watches CRDs has ended")),
        _ = trust_bundle_discovery => Err(anyhow!("the task that discovers kinds has ended")),
    };
    election.resign().await;
    result
}

/// Never returns. Left alone, the allocator keeps what a list or a burst of changes has freed.
async fn release_freed_memory() {
    const INTERVAL: Duration = Duration::from_secs(2);
    loop {
        tokio::time::sleep(INTERVAL).await;
        mimalloc::collect(true);
    }
}

/// Serves the health port, and the metrics port unless it is turned off.
fn serve_admin(arguments: &Arguments, metrics: &Arc<Metrics>) -> anyhow::Result<()> {
    let state = metrics.clone();
    portico_admin::serve_health(arguments.health_port, move || {
        if state.synced.load(Relaxed) {
            Health::Ready
        } else {
            Health::Unready("waiting for the API server, or for the Gateway API CRDs")
        }
    })?;
    if arguments.metrics_port != 0 {
        let port = arguments.metrics_port;
        let listener = portico_admin::listen(port)
            .with_context(|| format!("cannot listen on the metrics port {port}"))?;
        portico_admin::serve_metrics(listener, metrics.registry());
    }
    Ok(())
}
