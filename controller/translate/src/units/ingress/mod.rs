//! Ingresses. `portico-ingress` knows what they mean; these units find what it needs, and take in what it makes.

mod class;
mod host;
mod lookup;
mod status;

use std::sync::Arc;

use portico_config::{Policy, PolicyId};
use portico_crds::TrafficPolicySpec;
use portico_ingress::{Effect, Expansion, Finding, Manifest, Purpose, Site};
use serde_json::json;

use self::lookup::Lookup;
pub use self::{
    class::classes,
    host::settle,
    status::{findings_of, status},
};
use super::policy;
use crate::{
    input::{Body, Object},
    state::{Expanded, IngressClass, View},
    vocabulary::{Kind, ObjectKey, short_digest},
};

/// An Ingress, with all that is made from it.
pub struct Translated {
    pub expanded: Expanded,
    pub objects: Vec<Object>,
    pub shared_policies: Vec<(PolicyId, Arc<Policy>)>,
}

/// Expands an Ingress, if its class asks for this controller.
pub fn translate(view: &View, key: &ObjectKey) -> Option<Translated> {
    let mut translated = Translated {
        expanded: Expanded::default(),
        objects: Vec::new(),
        shared_policies: Vec::new(),
    };
    let (
        class,
        Expansion {
            manifests,
            mut findings,
        },
    ) = match expand(view, key, Purpose::Serve)? {
        Ok(expanded) => expanded,
        Err(cause) => {
            translated.expanded.findings = [Finding::new(Effect::Refused, cause)].into();
            return Some(translated);
        }
    };
    let created = view.object(&Kind::Ingress.of(key))?.created;
    for Manifest {
        kind,
        json,
        shared_policy,
        is_fallback,
    } in manifests
    {
        let kind = Kind::ALL.iter().copied().find(|it| it.name() == kind)?;
        let mut object = Object::decode(kind, &json);
        object.created = if is_fallback { i64::MAX } else { created };
        object.id.key = key.sibling(object.id.key.name.clone());
        if let (Body::Route(route), Some(spec)) = (&mut object.body, shared_policy) {
            let (id, policy) = shared(view, key, &spec).unwrap_or_else(|cause| {
                findings.insert(Finding::new(
                    Effect::Refused,
                    status::without_fields(&cause) + "; the paths get 500",
                ));
                // A route whose shared policy is missing is closed.
                (PolicyId::new("invalid"), None)
            });
            route.shared_policy = Some(id.clone());
            translated
                .shared_policies
                .extend(policy.map(|policy| (id, Arc::new(policy))));
        }
        translated.objects.push(object);
    }
    translated.expanded = Expanded {
        gateway: Some(class.gateway.clone()),
        publishes_status: class.publishes_status,
        objects: translated.objects.iter().map(|it| it.id.clone()).collect(),
        shared_policies: translated
            .shared_policies
            .iter()
            .map(|(id, _)| id.clone())
            .collect(),
        findings: findings.into_iter().collect(),
    };
    Some(translated)
}

/// Returns an Ingress's class and its objects, or why it has none. `None` if its class does not ask for this controller.
pub fn expand<'a>(
    view: &View<'a>,
    key: &ObjectKey,
    purpose: Purpose,
) -> Option<Result<(&'a IngressClass, Expansion), String>> {
    let input = view.object(&Kind::Ingress.of(key))?.as_ingress()?;
    let (class, ingress) = match (
        view.ingress_classes().of(input.class.as_deref())?,
        &input.spec,
    ) {
        (Ok(class), Ok(ingress)) => (class, ingress),
        (Err(cause), _) | (_, Err(cause)) => return Some(Err(cause.clone())),
    };
    let site = Site {
        gateway_namespace: &class.gateway.namespace,
        gateway_name: &class.gateway.name,
        tls_ports: &class.tls_ports,
        plain_ports: &class.plain_ports,
        defaults: &class.defaults,
    };
    let lookup = Lookup { view, ingress: key };
    let expansion = portico_ingress::expand(ingress, site, &lookup, purpose, |host| {
        view.server(&class.gateway, host)
            .filter(|_| class::admits(view, class, &key.namespace, host))
    });
    Some(Ok((class, expansion)))
}

/// Returns a policy that has no target, and an id that stands for its content.
fn shared(
    view: &View,
    ingress: &ObjectKey,
    spec: &TrafficPolicySpec,
) -> Result<(PolicyId, Option<Policy>), String> {
    let policy = policy::lower_spec(view, &Kind::TrafficPolicy.of(ingress), spec)?;
    let id = PolicyId::new(format!(
        "Ingress settings {}",
        short_digest(&json!(policy).to_string())
    ));
    Ok((id, Some(policy)))
}
