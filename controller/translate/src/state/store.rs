//! The resources, with the indexes that keep any look-up from scanning them.

use std::{collections::HashMap, sync::Arc};

use portico_config::Hostname;

use super::{
    certificates::{Certificates, ParsedCertificate},
    small_set::SmallSet,
};
use crate::{
    input::{Body, Object},
    vocabulary::{Id, Kind, ObjectKey},
};

/// A list of objects that the store keeps current.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Index {
    GatewaysOfClass(Arc<str>),
    DefaultGateways,
    ListenerSetsOfGateway(ObjectKey),
    RoutesOfParent(Id),
    RoutesOfDefaultGateways,
    GrantsInNamespace(Arc<str>),
    SlicesOfService(ObjectKey),
    TlsPoliciesOfService(ObjectKey),
    BackendTrafficPoliciesOf(ObjectKey),
    TrafficPoliciesOf(Id),
    /// The TrafficPolicies that have a `cache`.
    CachePolicies,
    TelemetryPoliciesOf(ObjectKey),
    AppsOfGateway(ObjectKey),
    GeneratedFor(Id),
    FailedCreatesOf(ObjectKey),
    IngressClasses,
    /// The Ingresses, real routes and real ListenerSets that have a host. It is empty until there is an Ingress.
    Host(Option<Hostname>),
}

/// Every object, by id and by index.
#[derive(Default)]
pub struct Store {
    objects: HashMap<Id, Box<Object>>,
    indexes: HashMap<Index, SmallSet<Id>>,
    pub certificates: Certificates,
    has_host_index: bool,
}

impl Store {
    pub fn get(&self, id: &Id) -> Option<&Object> {
        self.objects.get(id).map(Box::as_ref)
    }

    /// Returns the certificate in a Secret, or why there is none.
    pub fn certificate(&self, secret: &ObjectKey) -> Result<&ParsedCertificate, &str> {
        self.certificates.get(self.get(&Kind::Secret.of(secret)))
    }

    /// Takes in a Secret that is about to replace the stored one, and returns whether that only renews a certificate
    /// in use.
    pub fn replace_certificate(&mut self, id: &Id, secret: Option<&Object>) -> bool {
        let old = self.objects.get(id).map(Box::as_ref);
        self.certificates.replace(&id.key, old, secret)
    }

    /// Returns the objects in an index, in the order of their ids.
    pub fn list(&self, index: &Index) -> Vec<&Object> {
        self.indexes
            .get(index)
            .into_iter()
            .flat_map(SmallSet::iter)
            .filter_map(|id| self.get(id))
            .collect()
    }

    pub fn ids(&self) -> impl Iterator<Item = &Id> {
        self.objects.keys()
    }

    /// Inserts, replaces or removes an object, and returns the indexes that it was or is in.
    pub fn replace(&mut self, id: &Id, object: Option<Object>) -> Vec<Index> {
        if id.kind == Kind::Ingress && !std::mem::replace(&mut self.has_host_index, true) {
            for object in self.objects.values() {
                for index in host_indexes(object) {
                    add_to_index(&mut self.indexes, index, &object.id);
                }
            }
        }
        let has_host_index = self.has_host_index;
        let indexes = |object: &Object| {
            let by_host = has_host_index.then(|| host_indexes(object));
            Vec::from_iter(
                indexes(object)
                    .into_iter()
                    .chain(by_host.into_iter().flatten()),
            )
        };
        let old = self.objects.remove(id);
        let mut touched = old.map(|old| indexes(&old)).unwrap_or_default();
        for index in &touched {
            if let Some(ids) = self.indexes.get_mut(index)
                && !ids.has_others_after_removing(id)
            {
                self.indexes.remove(index);
            }
        }
        if let Some(object) = object {
            for index in indexes(&object) {
                add_to_index(&mut self.indexes, index.clone(), id);
                touched.push(index);
            }
            self.objects.insert(id.clone(), Box::new(object));
        }
        touched
    }
}

fn add_to_index(indexes: &mut HashMap<Index, SmallSet<Id>>, index: Index, id: &Id) {
    let ids = indexes.entry(index);
    ids.or_insert_with(|| SmallSet::One(id.clone()))
        .insert(id.clone());
}

fn host_indexes(object: &Object) -> impl Iterator<Item = Index> + use<> {
    let hosts = object.id.ingress().is_none().then(|| object.hosts());
    hosts.into_iter().flatten().map(Index::Host)
}

/// Returns the other indexes that an object belongs in.
fn indexes(object: &Object) -> Vec<Index> {
    let key = &object.id.key;
    let mut all = Vec::new();
    match &object.body {
        Body::Gateway(gateway) => {
            all.push(Index::GatewaysOfClass(gateway.class.clone()));
            all.extend(gateway.is_default().then_some(Index::DefaultGateways));
        }
        Body::ListenerSet(set) => all.extend(set.parent.clone().map(Index::ListenerSetsOfGateway)),
        Body::Route(route) => {
            all.extend(object.parents().into_iter().map(Index::RoutesOfParent));
            all.extend(
                route
                    .uses_default_gateways
                    .then_some(Index::RoutesOfDefaultGateways),
            );
        }
        Body::App(app) => all.extend(app.service_parent.clone().map(Index::AppsOfGateway)),
        Body::IngressClass(_) => all.push(Index::IngressClasses),
        Body::Grant(_) => all.push(Index::GrantsInNamespace(key.namespace.clone())),
        Body::EndpointSlice(slice) => all.extend(slice.service.clone().map(Index::SlicesOfService)),
        Body::TlsPolicy(policy) => {
            for target in &policy.targets.all {
                all.push(Index::TlsPoliciesOfService(target.service.clone()));
            }
        }
        Body::BackendTraffic(policy) => {
            for target in &policy.targets.all {
                all.push(Index::BackendTrafficPoliciesOf(target.service.clone()));
            }
        }
        Body::TrafficPolicy(policy) => {
            all.extend(
                policy
                    .spec
                    .as_ref()
                    .is_ok_and(|it| it.cache.is_some())
                    .then_some(Index::CachePolicies),
            );
            for target in &policy.targets {
                all.push(Index::TrafficPoliciesOf(target.id.clone()));
            }
        }
        Body::Telemetry(policy) => {
            for (_, gateway) in &policy.targets {
                all.push(Index::TelemetryPoliciesOf(gateway.clone()));
            }
        }
        Body::FailedCreate(event) => {
            let workload = key.sibling(event.workload_name.as_str());
            all.push(Index::FailedCreatesOf(workload));
        }
        _ => {}
    }
    if let Some(generated) = &object.generated {
        all.push(Index::GeneratedFor(generated.owner.clone()));
    }
    all
}
