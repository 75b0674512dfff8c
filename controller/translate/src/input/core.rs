//! Kubernetes' own kinds, cut down to what matters here: a cluster has many of them, and they
//! change often.

use std::{collections::BTreeMap, net::IpAddr};

use k8s_openapi::{
    ByteString,
    api::{
        core::v1::{Event, NodeStatus, ServiceSpec},
        discovery::v1::{Endpoint, EndpointSlice},
    },
    apimachinery::pkg::util::intstr::IntOrString,
};
use portico_config::Transport;
use portico_crds::IpFamily;
use serde_json::Value;

use super::json::{decode_or_default, items, labels, port, text};
use crate::vocabulary::{Labels, ObjectKey};

/// A Service, as a backend.
#[derive(Clone, PartialEq)]
pub struct ServiceInput {
    /// The host of a Service of type ExternalName.
    pub external_name: Option<String>,
    pub ports: Vec<ServicePortInput>,
    pub primary_family: IpFamily,
    /// A headless one has none.
    pub cluster_ip: Option<IpAddr>,
}

/// A TCP or UDP port of a Service or an EndpointSlice.
#[derive(Clone, PartialEq)]
pub struct ServicePortInput {
    pub name: String,
    pub number: u16,
    pub transport: Transport,
    pub app_protocol: Option<String>,
    /// A Service's `targetPort`, if that is a number.
    pub target: Option<u16>,
}

/// An EndpointSlice.
#[derive(Clone, PartialEq)]
pub struct SliceInput {
    pub service: Option<ObjectKey>,
    pub ports: Vec<ServicePortInput>,
    /// The endpoints that serve, and those that are some pod's.
    pub endpoints: Vec<SliceEndpoint>,
}

/// One address of an EndpointSlice.
#[derive(Clone, PartialEq)]
pub struct SliceEndpoint {
    pub address: IpAddr,
    pub readiness: Readiness,
    pub pod: Option<String>,
    pub hints: Option<Box<EndpointHints>>,
}

/// How fit an endpoint is for requests, from the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Readiness {
    NotServing,
    /// It is terminating, and still serves.
    Draining,
    Ready,
}

/// The nodes and zones whose clients should use an endpoint.
#[derive(Clone, PartialEq)]
pub struct EndpointHints {
    pub for_nodes: Vec<String>,
    pub for_zones: Vec<String>,
}

/// An Event that says why a workload's pod was not created.
#[derive(Clone, PartialEq)]
pub struct FailedCreate {
    pub workload_name: String,
    pub workload_uid: String,
    pub last_seen: i64,
    pub message: String,
}

impl ServiceInput {
    pub(super) fn new(spec: ServiceSpec) -> Self {
        let mut ports = Vec::new();
        for entry in spec.ports.unwrap_or_default() {
            let target = match entry.target_port {
                Some(IntOrString::Int(number)) => port(number),
                _ => None,
            };
            let decoded =
                ServicePortInput::new(entry.name, entry.port, entry.protocol, entry.app_protocol);
            ports.extend(decoded.map(|decoded| ServicePortInput { target, ..decoded }));
        }
        ports.shrink_to_fit();
        let is_external = spec.type_.as_deref() == Some("ExternalName");
        let primary_family = match spec.ip_families.as_deref() {
            Some([first, ..]) if first == "IPv6" => IpFamily::IPv6,
            _ => IpFamily::IPv4,
        };
        Self {
            external_name: is_external.then(|| spec.external_name.unwrap_or_default()),
            ports,
            primary_family,
            cluster_ip: spec.cluster_ip.and_then(|text| text.parse().ok()),
        }
    }
}

impl ServicePortInput {
    /// Returns the port, unless its number or protocol is one that no route can use.
    fn new(
        name: Option<String>,
        number: i32,
        protocol: Option<String>,
        app_protocol: Option<String>,
    ) -> Option<Self> {
        let transport = match protocol.as_deref() {
            None | Some("TCP") => Transport::Tcp,
            Some("UDP") => Transport::Udp,
            Some(_) => return None,
        };
        Some(Self {
            name: name.unwrap_or_default(),
            number: port(number)?,
            transport,
            app_protocol,
            target: None,
        })
    }
}

impl SliceInput {
    pub(super) fn new(key: &ObjectKey, json: &Value) -> Self {
        let slice: EndpointSlice = decode_or_default(json);
        let mut ports: Vec<_> = slice
            .ports
            .into_iter()
            .flatten()
            .filter_map(|it| ServicePortInput::new(it.name, it.port?, it.protocol, it.app_protocol))
            .collect();
        ports.shrink_to_fit();
        let mut endpoints: Vec<_> = slice
            .endpoints
            .iter()
            .zip(items(&json["endpoints"]))
            .filter_map(|(endpoint, json)| SliceEndpoint::new(endpoint, &json["hints"]))
            .collect();
        endpoints.shrink_to_fit();
        let slice_labels = slice.metadata.labels.unwrap_or_default();
        let service = slice_labels.get("kubernetes.io/service-name");
        Self {
            service: service.map(|name| key.sibling(name.as_str())),
            ports,
            endpoints,
        }
    }
}

impl SliceEndpoint {
    /// Returns the endpoint if it serves, or is some pod's.
    fn new(endpoint: &Endpoint, hints: &Value) -> Option<Self> {
        let conditions = endpoint.conditions.clone().unwrap_or_default();
        let is_draining = conditions.terminating == Some(true) && conditions.serving != Some(false);
        let readiness = match conditions.ready {
            None | Some(true) => Readiness::Ready,
            Some(false) if is_draining => Readiness::Draining,
            Some(false) => Readiness::NotServing,
        };
        let target = endpoint.target_ref.as_ref();
        let pod = target.filter(|target| target.kind.as_deref() == Some("Pod"));
        if readiness == Readiness::NotServing && pod.is_none() {
            return None;
        }
        Some(Self {
            // Only the first address has a defined meaning.
            address: endpoint.addresses.first()?.parse().ok()?,
            readiness,
            pod: pod.map(|pod| pod.name.clone().unwrap_or_default()),
            hints: hints
                .is_object()
                .then(|| Box::new(EndpointHints::new(hints))),
        })
    }
}

impl EndpointHints {
    /// Reads them from JSON: `forNodes` is newer than the `k8s-openapi` types in use.
    fn new(hints: &Value) -> Self {
        let names = |field: &str| {
            let names = items(&hints[field]).iter().map(|it| text(&it["name"]));
            names
                .filter(|name| !name.is_empty())
                .map(str::to_owned)
                .collect()
        };
        Self {
            for_nodes: names("forNodes"),
            for_zones: names("forZones"),
        }
    }
}

impl FailedCreate {
    pub(super) fn new(event: Event) -> Self {
        Self {
            workload_name: event.involved_object.name.unwrap_or_default(),
            workload_uid: event.involved_object.uid.unwrap_or_default(),
            last_seen: event.last_timestamp.map_or(0, |time| time.0.as_second()),
            message: event.message.unwrap_or_default(),
        }
    }
}

/// Returns a Namespace's labels, with the one that the API server adds and a file lacks.
pub(super) fn namespace_labels(key: &ObjectKey, mut own: Labels) -> Labels {
    own.insert(
        "kubernetes.io/metadata.name".to_owned(),
        key.name.to_string(),
    );
    own
}

/// Returns a node's external addresses, or else its internal ones.
pub(super) fn node_addresses(status: NodeStatus) -> Vec<String> {
    let addresses = status.addresses.unwrap_or_default();
    let has_external = addresses.iter().any(|it| it.type_ == "ExternalIP");
    let best_type = if has_external {
        "ExternalIP"
    } else {
        "InternalIP"
    };
    let best = addresses.iter().filter(|it| it.type_ == best_type);
    best.map(|it| it.address.clone()).collect()
}

/// Returns a Secret's or ConfigMap's entries. A plain one wins over an encoded one of its name.
pub(super) fn data_entries(plain: &Value, base64: &Value) -> BTreeMap<String, Vec<u8>> {
    let encoded: BTreeMap<String, ByteString> = decode_or_default(base64);
    let encoded = encoded.into_iter().map(|(key, bytes)| (key, bytes.0));
    let plain = labels(plain)
        .into_iter()
        .map(|(key, value)| (key, value.into_bytes()));
    encoded.chain(plain).collect()
}
