//! XTelemetryPolicies, which take the place of the tracing in a Gateway's parameters.

use std::collections::BTreeMap;

use portico_config::{BackendProtocol, Tracing, Url};
use portico_crds::Override;

use super::{backend, xbackend};
use crate::{
    input::{Body, Destination, TelemetryInput, TracingInput, TracingMode, missing_target},
    parameters::Candidate,
    plan::status::{self, Condition, ParentStatus, Status},
    state::{Index, View},
    vocabulary::{BackendKey, Id, Kind, ObjectKey, Problem},
};

/// The port that OTLP over HTTP has by default.
const OTLP_HTTP_PORT: u16 = 4318;

/// The tracing that a policy gives a Gateway. The default is none.
#[derive(Default)]
pub struct PolicyTracing {
    pub settings: Option<Tracing>,
    pub collector: Option<BackendKey>,
}

/// Returns the tracing of a Gateway, or `None` if no policy takes that from its parameters.
pub fn tracing(
    view: &View,
    gateway: &ObjectKey,
    parameters: Option<&Candidate>,
) -> Option<PolicyTracing> {
    let (policy, mode) = winner(view, gateway).filter(|_| allows_policies(parameters))?;
    let input = match mode {
        TracingMode::ImplementationDefault => return None,
        TracingMode::Disabled => return Some(PolicyTracing::default()),
        TracingMode::Enabled(input) => input,
    };
    let Ok(collector) = collector(view, policy, input) else {
        return Some(PolicyTracing::default());
    };
    let service = input.service_name.clone();
    let settings = Tracing {
        collector: url(view, collector),
        backend: Some(collector.id()),
        sample_percent: input.sample_percent,
        parent_sampling: input.parent_sampling,
        service: service.unwrap_or_else(|| gateway.to_string()),
        span_name: input.span_name.clone(),
        attributes: input.attributes.clone(),
        headers: input.headers.clone(),
    };
    Some(PolicyTracing {
        settings: Some(settings),
        collector: Some(collector.clone()),
    })
}

/// Returns a policy's status. Its ancestors are the Gateways of ours that it names.
pub fn status(view: &View, id: &Id) -> Option<Status> {
    let object = view.object(id)?;
    let Body::Telemetry(input) = &object.body else {
        return None;
    };
    let mistakes = input.mistakes.iter();
    let mut warnings: Vec<Problem> = mistakes.map(|it| Problem::new("Invalid", it)).collect();
    let mut ancestors = BTreeMap::new();
    for (index, key) in &input.targets {
        let target = Kind::Gateway.of(key);
        if let Some(gateway) = view.gateway(key) {
            let conditions = conditions(view, id, input, key, gateway.parameters.first());
            ancestors.insert(key, ParentStatus::for_gateway(key, conditions));
        } else if view.object(&target).is_none() {
            let message = missing_target(*index, &target);
            warnings.push(Problem::new("TargetNotFound", message));
        }
    }
    let body = status::Body::Policy(ancestors.into_values().collect());
    Some(Status {
        warnings,
        ..Status::new(object, body)
    })
}

fn conditions(
    view: &View,
    policy: &Id,
    input: &TelemetryInput,
    gateway: &ObjectKey,
    parameters: Option<&Candidate>,
) -> Vec<Condition> {
    let refusal = match (&input.tracing, winner(view, gateway)) {
        (Err(error), _) => Some(Problem::new("Invalid", error)),
        _ if !allows_policies(parameters) => Some(Problem::new(
            "OverrideNotGranted",
            "spec.tracing: the class's gatewayOverrides does not grant Proxy",
        )),
        (_, Some((winner, _))) if winner != policy => Some(Problem::new(
            "Conflicted",
            format!("spec.targetRefs: {winner} has the same target, and takes precedence"),
        )),
        _ => None,
    };
    let unresolved = match &input.tracing {
        Ok(TracingMode::Enabled(tracing)) => collector(view, policy, tracing).err(),
        _ => None,
    };
    let mut conditions = vec![
        Condition::unless("Accepted", refusal.as_ref()),
        Condition::unless("ResolvedRefs", unresolved.as_ref()),
    ];
    if refusal.is_none() {
        conditions.extend(Condition::ignored_fields(&input.ignored));
    }
    conditions
}

/// Returns whether the class's layer of a Gateway's parameters lets its owner decide on tracing.
fn allows_policies(parameters: Option<&Candidate>) -> bool {
    let granted = parameters.and_then(|it| it.layers.class.gateway_overrides.as_deref());
    granted.is_none_or(|granted| granted.contains(&Override::Proxy))
}

/// Returns the oldest valid policy of a Gateway.
fn winner<'a>(view: &View<'a>, gateway: &ObjectKey) -> Option<(&'a Id, &'a TracingMode)> {
    let policies = view.list(Index::TelemetryPoliciesOf(gateway.clone()));
    let rivals = policies.into_iter().filter_map(|it| match &it.body {
        Body::Telemetry(input) => Some((it, input.tracing.as_ref().ok()?)),
        _ => None,
    });
    let (winner, mode) = rivals.min_by_key(|(object, _)| object.precedence())?;
    Some((&winner.id, mode))
}

/// Returns a policy's collector, if it may be used and exists.
fn collector<'a>(
    view: &View,
    policy: &Id,
    input: &'a TracingInput,
) -> Result<&'a BackendKey, Problem> {
    let key = input.collector.as_ref().map_err(Clone::clone);
    key.and_then(|key| backend::check(view, policy, key).map(|()| key))
        .map_err(|problem| problem.at("spec.tracing.provider.backendRef"))
}

/// Returns the host and path to ask a collector for, the path being that of gRPC or of HTTP.
fn url(view: &View, collector: &BackendKey) -> Url {
    let (namespace, name) = (&collector.object.namespace, &collector.object.name);
    let mut host = format!("{name}.{namespace}.svc");
    let mut protocol = None;
    if collector.kind == Kind::Service {
        protocol = backend::app_protocol(view, collector).and_then(backend::protocol);
    } else if let Some((_, Ok(input))) = xbackend::input(view, &collector.object) {
        protocol = Some(input.protocol);
        if let Destination::Hostname(name) = &input.destination {
            host.clone_from(name);
        }
    }
    let is_grpc = protocol.map_or(collector.port != OTLP_HTTP_PORT, |protocol| {
        protocol == BackendProtocol::Http2
    });
    Url {
        is_https: false,
        host,
        port: 0,
        target: if is_grpc { "/" } else { "/v1/traces" }.to_owned(),
    }
}
