//! `spec.service`.

use std::collections::BTreeMap;

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{Cidr, PortProtocol};

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[x_kube(validation = Rule::new("!has(self.loadBalancerClass) || !has(self.type) || self.type == 'LoadBalancer'")
    .message("loadBalancerClass needs type LoadBalancer"))]
#[x_kube(validation = Rule::new("!has(self.loadBalancerSourceRanges) || !has(self.type) || self.type == 'LoadBalancer'")
    .message("loadBalancerSourceRanges needs type LoadBalancer"))]
#[x_kube(validation = Rule::new("!has(self.externalTrafficPolicy) || !has(self.type) || self.type != 'ClusterIP'")
    .message("externalTrafficPolicy needs type LoadBalancer or NodePort"))]
#[x_kube(validation = Rule::new("!has(self.nodePorts) || !has(self.type) || self.type != 'ClusterIP'")
    .message("nodePorts needs type LoadBalancer or NodePort"))]
#[x_kube(validation = Rule::new("!has(self.ipFamilies) || size(self.ipFamilies) < 2 || !has(self.ipFamilyPolicy) || self.ipFamilyPolicy != 'SingleStack'")
    .message("two ipFamilies need an ipFamilyPolicy other than SingleStack"))]
#[serde(rename_all = "camelCase")]
pub struct Service {
    /// Default: LoadBalancer, or ClusterIP when every pool is on the host network.
    pub r#type: Option<ServiceType>,
    /// Annotations of the Service.
    pub annotations: Option<BTreeMap<String, String>>,
    /// Labels of the Service. They are never part of a selector.
    pub labels: Option<BTreeMap<String, String>>,
    /// The load balancer implementation. Kubernetes lets it change only together with the type.
    #[schemars(length(min = 1, max = 317))]
    pub load_balancer_class: Option<String>,
    /// The clients that the load balancer lets in.
    pub load_balancer_source_ranges: Option<Vec<Cidr>>,
    /// Local keeps the client's address, and sends traffic only to nodes with a proxy.
    pub external_traffic_policy: Option<ExternalTrafficPolicy>,
    /// Whether the Service has one IP family or both.
    pub ip_family_policy: Option<IpFamilyPolicy>,
    /// The Service's IP families, the primary one first.
    #[schemars(length(max = 2), extend("x-kubernetes-list-type" = "set"))]
    pub ip_families: Option<Vec<IpFamily>>,
    /// Fixed node ports. Kubernetes allocates one for each listener port that is not named here.
    #[schemars(length(max = 128))]
    #[x_kube(validation = Rule::new("self.all(a, self.exists_one(b, a.protocol == b.protocol && (a.port == b.port || a.nodePort == b.nodePort)))")
        .message("each port and each nodePort may appear once for a protocol"))]
    pub node_ports: Option<Vec<NodePort>>,
    /// IP addresses or hostnames to show in the Gateway's status instead of the Service's, for a virtual IP or NAT.
    #[schemars(length(max = 16), inner(length(min = 1, max = 253)))]
    #[x_kube(validation = Rule::new(r"self.all(a, isIP(a) || a.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'))")
        .message("each must be an IP address or a lower-case hostname"))]
    pub publish_addresses: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ServiceType {
    LoadBalancer,
    NodePort,
    ClusterIP,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ExternalTrafficPolicy {
    Cluster,
    Local,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum IpFamilyPolicy {
    SingleStack,
    PreferDualStack,
    RequireDualStack,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum IpFamily {
    IPv4,
    IPv6,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodePort {
    /// A listener's port.
    #[schemars(range(min = 1))]
    pub port: u16,
    /// The listener's transport.
    #[serde(default)]
    pub protocol: PortProtocol,
    /// The port on every node, from the cluster's node port range.
    #[schemars(range(min = 1))]
    pub node_port: u16,
}
