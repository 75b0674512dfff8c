//! Keeps the plan current by running only the units that a change reaches.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    mem,
    sync::Arc,
};

use portico_config::{Config, Delta, RouteId};

use crate::{
    Changes, Environment, Id, Kind, ObjectKey, Plan, attach, backend, backend_tls, class, gateway,
    input::Object,
    provision::{self, Outcome},
    route::{self, Footprint},
    status::{self, Status},
    store::{Index, Store},
    view::{Derived, Fact, Unit, View},
};

/// The plan depends on the resources alone, not on the order in which they came.
pub struct Translator {
    environment: Environment,
    store: Store,
    derived: Derived,
    footprints: HashMap<Id, Vec<Footprint>>,
    reads: HashMap<Arc<Unit>, Box<[Fact]>>,
    readers: HashMap<Fact, HashSet<Arc<Unit>>>,
    dirty: BTreeSet<Unit>,
    /// The Secrets and ConfigMaps that something refers to.
    wanted: BTreeSet<Id>,
    staged: BTreeMap<ObjectKey, Delta>,
    plan: Plan,
    changes: Changes,
}

impl Translator {
    pub fn new(environment: Environment) -> Self {
        Self {
            environment,
            store: Store::default(),
            derived: Derived::default(),
            footprints: HashMap::new(),
            reads: HashMap::new(),
            readers: HashMap::new(),
            dirty: BTreeSet::new(),
            wanted: BTreeSet::new(),
            staged: BTreeMap::new(),
            plan: Plan::default(),
            changes: Changes::default(),
        }
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    pub fn set_environment(&mut self, environment: Environment) {
        if environment != self.environment {
            self.environment = environment;
            self.dirty.extend(self.reads.keys().map(|unit| Unit::clone(unit)));
        }
    }

    pub fn object(&self, id: &Id) -> Option<&Object> {
        self.store.get(id)
    }

    pub fn ids(&self) -> impl Iterator<Item = &Id> {
        self.store.ids()
    }

    pub fn insert(&mut self, object: Object) {
        self.replace(&object.id.clone(), Some(object));
    }

    pub fn remove(&mut self, id: &Id) {
        self.replace(id, None);
    }

    /// Takes in what became of applying a Gateway's objects.
    pub fn set_outcome(&mut self, gateway: &ObjectKey, outcome: Outcome) {
        if set(&mut self.derived.outcomes, gateway, Some(outcome).filter(|outcome| *outcome != Outcome::default())) {
            self.touch(&Fact::Outcome(gateway.clone()));
        }
    }

    /// Runs what is due, and returns the Secrets and ConfigMaps that are referred to. Inserting some of them before
    /// [`Self::translate`] keeps their absence out of the plan.
    pub fn settle(&mut self) -> &BTreeSet<Id> {
        while let Some(unit) = self.dirty.pop_first() {
            self.run(unit);
        }
        &self.wanted
    }

    pub fn translate(&mut self) -> Changes {
        self.settle();
        for (key, delta) in mem::take(&mut self.staged) {
            let change = match (self.derived.gateways.contains_key(&key), self.plan.configs.get_mut(&key)) {
                (true, Some(config)) => Some(config.apply(delta)).filter(|delta| !delta.is_empty()).map(Some),
                (true, None) => {
                    let config: &mut Config = self.plan.configs.entry(key.clone()).or_default();
                    config.apply(delta);
                    Some(Some(config.snapshot()))
                }
                (false, _) => self.plan.configs.remove(&key).map(|_| None),
            };
            self.changes.configs.extend(change.map(|change| (key, change)));
        }
        mem::take(&mut self.changes)
    }

    /// As of the last [`Self::translate`].
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    fn replace(&mut self, id: &Id, object: Option<Object>) {
        if self.store.get(id) == object.as_ref() {
            return;
        }
        // A record can outlast its Gateway, and nothing else would lead to it.
        let generated = object.as_ref().and_then(|object| object.generated.as_ref());
        self.dirty.extend(generated.map(|generated| Unit::Provision(generated.gateway.clone())));
        for index in self.store.replace(id, object) {
            self.touch(&Fact::List(index));
        }
        self.touch(&Fact::Object(id.clone()));
        let (key, status, parent) = (id.key.clone(), Unit::Status(id.clone()), Unit::Parent(id.clone()));
        self.dirty.extend(match id.kind {
            Kind::GatewayClass => vec![Unit::Class(key), status],
            Kind::Gateway => vec![Unit::Gateway(key.clone()), parent, Unit::Provision(key), status],
            Kind::ListenerSet => vec![parent, status],
            Kind::BackendTlsPolicy => vec![status],
            kind if kind.is_route() => vec![Unit::Route(id.clone())],
            _ => Vec::new(),
        });
    }

    fn touch(&mut self, fact: &Fact) {
        self.dirty.extend(self.readers.get(fact).into_iter().flatten().map(|unit| Unit::clone(unit)));
    }

    /// Runs `work` and notes what it read. A unit whose subject is gone is forgotten: only a new subject wakes it.
    fn track<T>(&mut self, unit: &Unit, work: impl FnOnce(&View) -> T, has_subject: bool) -> T {
        let view = View::new(&self.environment, &self.store, &self.derived);
        let result = work(&view);
        let reads: HashSet<Fact> = view.into_reads().into_iter().filter(|_| has_subject).collect();
        let unit = Arc::new(unit.clone());
        for fact in self.reads.remove(&unit).into_iter().flatten() {
            if self.readers.get_mut(&fact).is_some_and(|units| units.remove(&unit) && units.is_empty()) {
                self.readers.remove(&fact);
                if let Fact::Object(id) = &fact {
                    self.wanted.remove(id);
                }
            }
        }
        for fact in &reads {
            self.readers.entry(fact.clone()).or_default().insert(unit.clone());
            if let Fact::Object(id @ Id { kind: Kind::Secret | Kind::ConfigMap, .. }) = fact {
                self.wanted.insert(id.clone());
            }
        }
        if has_subject {
            self.reads.insert(unit, reads.into_iter().collect());
        }
        result
    }

    fn has_subject(&self, unit: &Unit) -> bool {
        let exists = |id: &Id| self.store.get(id).is_some();
        match unit {
            Unit::Class(key) => exists(&Kind::GatewayClass.of(key)),
            Unit::Gateway(key) => exists(&Kind::Gateway.of(key)),
            Unit::Parent(id) | Unit::Route(id) | Unit::Status(id) => exists(id),
            Unit::Backend(user) => self.derived.service_users.count(&user.1.service, user) > 0,
            Unit::Provision(key) => {
                exists(&Kind::Gateway.of(key)) || !self.store.list(&Index::GeneratedForGateway(key.clone())).is_empty()
            }
        }
    }

    fn run(&mut self, unit: Unit) {
        let present = self.has_subject(&unit);
        let changed = match &unit {
            Unit::Class(key) => {
                let class = self.track(&unit, |view| class::translate(view, key), present);
                set(&mut self.derived.classes, key, class)
            }
            Unit::Gateway(key) => {
                let gateway = self.track(&unit, |view| gateway::translate(view, key), present);
                gateway::stage(
                    self.derived.gateways.get(key),
                    gateway.as_ref(),
                    self.staged.entry(key.clone()).or_default(),
                );
                set(&mut self.derived.gateways, key, gateway)
            }
            Unit::Parent(id) => {
                let parent = self.track(&unit, |view| attach::parent(view, id), present);
                set(&mut self.derived.parents, id, parent)
            }
            Unit::Route(id) => {
                let routed = self.track(&unit, |view| route::translate(view, id), present);
                self.place_route(id, routed);
                false
            }
            Unit::Backend(user) => {
                let (gateway, key) = &**user;
                let backend =
                    self.track(&unit, |view| present.then(|| backend::translate(view, gateway, key)), present);
                self.staged.entry(gateway.clone()).or_default().backends.insert(key.id(), backend.map(Arc::new));
                false
            }
            Unit::Provision(key) => {
                let (provision, health) = self.track(&unit, |view| provision::translate(view, key), present);
                if set(&mut self.plan.provisions, key, provision) {
                    self.changes.provisions.insert(key.clone());
                }
                set(&mut self.derived.health, key, health)
            }
            Unit::Status(id) => {
                let status = self.track(&unit, |view| status_of(view, id), present);
                self.set_status(id, status);
                false
            }
        };
        if changed {
            self.touch(&Fact::Result(unit));
        }
    }

    fn set_status(&mut self, id: &Id, status: Option<Status>) {
        if set(&mut self.plan.statuses, id, status) {
            self.changes.statuses.insert(id.clone());
        }
    }

    /// Moves a route from the Gateways that it was on to those that it is on now.
    fn place_route(&mut self, id: &Id, routed: Option<route::Routed>) {
        let (status, placements) = routed.map(|routed| (routed.status, routed.placements)).unzip();
        self.set_status(id, status);
        let route_id = RouteId::new(format!("{}/{}", id.kind.name(), id.key));
        let old = self.footprints.remove(id).unwrap_or_default();
        for footprint in &old {
            self.staged.entry(footprint.gateway.clone()).or_default().routes.insert(route_id.clone(), None);
        }
        let mut new = Vec::new();
        for (footprint, route) in placements.into_iter().flatten() {
            let routes = &mut self.staged.entry(footprint.gateway.clone()).or_default().routes;
            routes.insert(route_id.clone(), Some(Arc::new(route)));
            new.push(footprint);
        }
        if new != old {
            // Adding first keeps what both use from passing through zero.
            new.iter().for_each(|footprint| self.count(footprint, 1));
            old.iter().for_each(|footprint| self.count(footprint, -1));
        }
        if !new.is_empty() {
            new.shrink_to_fit();
            self.footprints.insert(id.clone(), new);
        }
    }

    fn count(&mut self, footprint: &Footprint, change: i32) {
        for listener in &footprint.listeners {
            self.derived.attached_routes.add(&footprint.gateway, listener, change);
        }
        self.touch(&Fact::AttachedRoutes(footprint.gateway.clone()));
        for backend in &footprint.backends {
            let user = (footprint.gateway.clone(), backend.clone());
            if self.derived.service_users.add(&backend.service, &user, change) {
                self.touch(&Fact::GatewaysOfService(backend.service.clone()));
                self.dirty.insert(Unit::Backend(Box::new(user)));
            }
        }
    }
}

fn status_of(view: &View, id: &Id) -> Option<Status> {
    match id.kind {
        Kind::GatewayClass => class::status(view, &id.key),
        Kind::Gateway => status::gateway::of_gateway(view, &id.key),
        Kind::ListenerSet => status::gateway::of_set(view, id),
        _ => backend_tls::status(view, id),
    }
}

/// Returns whether the entry changed.
fn set<K: Clone + Ord, V: PartialEq>(map: &mut BTreeMap<K, V>, key: &K, value: Option<V>) -> bool {
    let changed = map.get(key) != value.as_ref();
    match value {
        Some(value) => map.insert(key.clone(), value),
        None => map.remove(key),
    };
    changed
}
