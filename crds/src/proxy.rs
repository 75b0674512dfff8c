//! `spec.proxy`.

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{Duration, Quantity};

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Proxy {
    /// What clients may use of a proxy.
    pub limits: Option<Limits>,
    /// How long a proxy waits.
    pub timeouts: Option<Timeouts>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[x_kube(validation = Rule::new("!has(self.maxHeaderSize) || [quantity(string(self.maxHeaderSize))].all(q, !q.isLessThan(quantity('8Ki')) && !q.isGreaterThan(quantity('1Mi')))")
    .message("maxHeaderSize must be from 8Ki to 1Mi"))]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    /// The size of a request's or response's head, from 8Ki to 1Mi. Default: 64Ki.
    pub max_header_size: Option<Quantity>,
    /// Client connections of one pod. Default: 50000.
    #[schemars(range(min = 1))]
    pub max_connections: Option<u32>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
pub struct Timeouts {
    /// For a client to finish its TLS handshake or a request's head. Default: 30s.
    #[x_kube(validation = Rule::new("duration(self) > duration('0s')").message("must be more than 0s"))]
    pub request_headers: Option<Duration>,
    /// For a connection or body on which nothing moves. Default: 5m.
    #[x_kube(validation = Rule::new("duration(self) > duration('0s')").message("must be more than 0s"))]
    pub idle: Option<Duration>,
    /// For a connection to a backend. Default: 5s.
    #[x_kube(validation = Rule::new("duration(self) > duration('0s')").message("must be more than 0s"))]
    pub connect: Option<Duration>,
}
