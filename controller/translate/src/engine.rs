//! Keeps the plan current by running only the units that a change reaches.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
    sync::Arc,
};

use portico_config::{Config, Delta};

use crate::{
    Changes, Environment, Id, Kind, ObjectKey, Plan,
    app::{self, Pulled},
    attach, backend, backend_tls, class, gateway,
    input::Object,
    parameters::{self, Provenance},
    policy,
    provision::{self, Outcome},
    route::{self, Footprint},
    status::{self, Status},
    store::{Index, Store},
    tracker::Tracker,
    view::{Derived, Fact, Unit, View},
};

/// The plan depends on the resources alone, not on the order in which they came.
pub struct Translator {
    environment: Environment,
    store: Store,
    derived: Derived,
    tracker: Tracker,

    staged: BTreeMap<ObjectKey, Staged>,
    plan: Plan,
    changes: Changes,
}

/// What has yet to be applied to a Gateway's two configs.
#[derive(Default)]
pub(crate) struct Staged {
    pub gateway: Delta,
    pub wasm: Delta,
}

impl Translator {
    pub fn new(environment: Environment) -> Self {
        Self {
            environment,
            store: Store::default(),
            derived: Derived::default(),
            tracker: Tracker::default(),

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
            self.tracker.touch_all();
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

    /// Takes in what became of applying a Gateway's or WasmApp's objects.
    pub fn set_outcome(&mut self, owner: &Id, outcome: Outcome) {
        if set(&mut self.derived.outcomes, owner, Some(outcome).filter(|outcome| *outcome != Outcome::default())) {
            self.tracker.touch(&Fact::Outcome(owner.clone()));
        }
    }

    /// Takes in what became of pulling a WasmApp's image.
    pub fn set_pulled(&mut self, app: &ObjectKey, pulled: Option<Pulled>) {
        if set(&mut self.derived.pulls, app, pulled) {
            self.tracker.touch(&Fact::Pulled(app.clone()));
        }
    }

    /// Runs what is due, and returns the Secrets and ConfigMaps that are referred to. Inserting some of them before
    /// [`Self::translate`] keeps their absence out of the plan.
    pub fn settle(&mut self) -> &BTreeSet<Id> {
        while let Some(unit) = self.tracker.due.pop_first() {
            if self.run(&unit) {
                self.tracker.touch(&Fact::Result(unit));
            }
        }
        &self.tracker.wanted
    }

    pub fn translate(&mut self) -> Changes {
        self.settle();
        for (key, staged) in mem::take(&mut self.staged) {
            let gateway = self.derived.gateways.get(&key);
            let has_wasm_pool = gateway.is_some_and(|gateway| gateway.hosting.is_pooled);
            let (plan, changes) = (&mut self.plan, &mut self.changes);
            commit(&key, gateway.map(|_| staged.gateway), &mut plan.configs, &mut changes.configs);
            commit(&key, has_wasm_pool.then_some(staged.wasm), &mut plan.wasm_configs, &mut changes.wasm_configs);
        }
        mem::take(&mut self.changes)
    }

    /// As of the last [`Self::translate`].
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The parameters that a Gateway runs with, and the layer that set each.
    pub fn provenance(&self, gateway: &ObjectKey) -> Vec<Provenance> {
        let best = self.derived.gateways.get(gateway).and_then(|gateway| Some((gateway, gateway.parameters.first()?)));
        best.map(|(gateway, best)| parameters::provenance(best, &gateway.infrastructure)).unwrap_or_default()
    }

    fn replace(&mut self, id: &Id, object: Option<Object>) {
        if self.store.get(id) == object.as_ref() {
            return;
        }
        // A record can outlast its Gateway, and nothing else would lead to it.
        let generated = object.as_ref().and_then(|object| object.generated.as_ref());
        self.tracker.due.extend(generated.map(|generated| Unit::Provision(generated.owner.clone())));
        for index in self.store.replace(id, object) {
            self.tracker.touch(&Fact::List(index));
        }
        self.tracker.touch(&Fact::Object(id.clone()));
        let (key, id) = (|| id.key.clone(), || id.clone());
        self.tracker.due.extend(match id().kind {
            Kind::GatewayClass => vec![Unit::Class(key()), Unit::Status(id())],
            Kind::Gateway => vec![
                Unit::Gateway(key()),
                Unit::Parent(id()),
                Unit::Hosts(key()),
                Unit::AppPorts(key()),
                Unit::Provision(id()),
                Unit::Status(id()),
            ],
            Kind::ListenerSet => vec![Unit::Parent(id()), Unit::Status(id())],
            Kind::BackendTlsPolicy => vec![Unit::Status(id())],
            Kind::TrafficPolicy => vec![Unit::Policy(key()), Unit::Status(id())],
            Kind::WasmApp => vec![Unit::Route(id()), Unit::App(key()), Unit::Provision(id()), Unit::Status(id())],
            kind if kind.is_route() => vec![Unit::Route(id())],
            _ => Vec::new(),
        });
    }

    fn track<T>(&mut self, unit: &Unit, work: impl FnOnce(&View) -> T) -> T {
        let view = View::new(&self.environment, &self.store, &self.derived);
        let result = work(&view);
        let reads = Some(view.into_reads()).filter(|_| self.has_subject(unit));
        self.tracker.record(unit, reads);
        result
    }

    fn has_subject(&self, unit: &Unit) -> bool {
        let exists = |id: &Id| self.store.get(id).is_some();
        match unit {
            Unit::Class(key) => exists(&Kind::GatewayClass.of(key)),
            Unit::Gateway(key) | Unit::Hosts(key) | Unit::AppPorts(key) => exists(&Kind::Gateway.of(key)),
            Unit::App(key) => exists(&Kind::WasmApp.of(key)),
            Unit::Policy(key) => exists(&Kind::TrafficPolicy.of(key)),
            Unit::Parent(id) | Unit::Route(id) | Unit::Status(id) => exists(id),
            Unit::Backend(user) => self.derived.users.count(&user.1.target(), user) > 0,
            Unit::Provision(id) => exists(id) || !self.store.list(&Index::GeneratedFor(id.clone())).is_empty(),
        }
    }

    /// Returns whether a result that other units read has changed.
    fn run(&mut self, unit: &Unit) -> bool {
        match unit {
            Unit::Class(key) => {
                let class = self.track(unit, |view| class::translate(view, key));
                set(&mut self.derived.classes, key, class)
            }
            Unit::Gateway(key) => {
                let gateway = self.track(unit, |view| gateway::translate(view, key));
                let staged = self.staged.entry(key.clone()).or_default();
                gateway::stage(self.derived.gateways.get(key), gateway.as_ref(), staged);
                set(&mut self.derived.gateways, key, gateway)
            }
            Unit::Parent(id) => {
                let parent = self.track(unit, |view| attach::parent(view, id));
                set(&mut self.derived.parents, id, parent)
            }
            Unit::Route(id) if id.kind == Kind::WasmApp => {
                let footprint = self.track(unit, |view| app::footprint(view, &id.key));
                self.set_footprints(id, footprint.into_iter().collect());
                false
            }
            Unit::Route(id) => {
                let routed = self.track(unit, |view| route::translate(view, id));
                self.place_route(id, routed);
                true
            }
            Unit::Policy(key) => {
                let placements = self.track(unit, |view| policy::place(view, key));
                let old = self.derived.policies.get(key).into_iter().flatten().map(|(gateway, _)| (gateway, None));
                let new = placements.iter().flatten().map(|(gateway, policy)| (gateway, Some(policy.clone())));
                for (gateway, policy) in old.chain(new) {
                    self.staged
                        .entry(gateway.clone())
                        .or_default()
                        .gateway
                        .policies
                        .insert(policy::policy_id(key), policy);
                }
                set(&mut self.derived.policies, key, placements)
            }
            Unit::Hosts(key) => {
                let hosts = self.track(unit, |view| provision::hosts(view, key));
                set(&mut self.derived.hosts, key, hosts)
            }
            Unit::AppPorts(key) => {
                let ports = self.track(unit, |view| app::allocate_ports(view, key));
                set(&mut self.derived.app_ports, key, ports)
            }
            Unit::App(key) => {
                let (app, code) = self.track(unit, |view| app::translate(view, key)).unzip();
                if set(&mut self.plan.code, key, code) {
                    self.changes.code.insert(key.clone());
                }
                set(&mut self.derived.apps, key, app)
            }
            Unit::Backend(user) => {
                let ((gateway, key), is_used) = (&**user, self.has_subject(unit));
                if key.kind == Kind::WasmApp {
                    let placement = self.track(unit, |view| app::place(view, gateway, key).filter(|_| is_used));
                    app::stage(key, placement, self.staged.entry(gateway.clone()).or_default());
                } else {
                    let backend = self.track(unit, |view| is_used.then(|| backend::translate(view, gateway, key)));
                    self.staged
                        .entry(gateway.clone())
                        .or_default()
                        .gateway
                        .backends
                        .insert(key.id(), backend.map(Arc::new));
                }
                false
            }
            Unit::Provision(id) => {
                let (provision, health) = self.track(unit, |view| provision::translate(view, id));
                if set(&mut self.plan.provisions, id, provision) {
                    self.changes.provisions.insert(id.clone());
                }
                id.kind == Kind::Gateway && set(&mut self.derived.health, &id.key, health)
            }
            Unit::Status(id) => {
                let status = self.track(unit, |view| status_of(view, id));
                self.set_status(id, status);
                false
            }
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
        let route_id = route::route_id(id);
        let old = self.derived.footprints.get(id).into_iter().flatten().map(|footprint| (&footprint.gateway, None));
        let (footprints, routes): (Vec<_>, Vec<_>) = placements.into_iter().flatten().unzip();
        let new = footprints.iter().zip(routes).map(|(footprint, route)| (&footprint.gateway, Some(Arc::new(route))));
        for (gateway, route) in old.chain(new) {
            self.staged.entry(gateway.clone()).or_default().gateway.routes.insert(route_id.clone(), route);
        }
        self.set_footprints(id, footprints);
    }

    fn set_footprints(&mut self, id: &Id, mut new: Vec<Footprint>) {
        let old = self.derived.footprints.remove(id).unwrap_or_default();
        if new != old {
            // Adding first keeps what both use from passing through zero.
            new.iter().for_each(|footprint| self.count(footprint, 1));
            old.iter().for_each(|footprint| self.count(footprint, -1));
        }
        if !new.is_empty() {
            new.shrink_to_fit();
            self.derived.footprints.insert(id.clone(), new);
        }
    }

    fn count(&mut self, footprint: &Footprint, change: i32) {
        for listener in &footprint.listeners {
            self.derived.attached_routes.add(&footprint.gateway, listener, change);
        }
        self.tracker.touch(&Fact::AttachedRoutes(footprint.gateway.clone()));
        for backend in &footprint.backends {
            let user = (footprint.gateway.clone(), backend.clone());
            if self.derived.users.add(&backend.target(), &user, change) {
                self.tracker.touch(&Fact::Users(backend.target()));
                self.tracker.due.insert(Unit::Backend(Box::new(user)));
            }
        }
    }
}

fn status_of(view: &View, id: &Id) -> Option<Status> {
    match id.kind {
        Kind::GatewayClass => class::status(view, &id.key),
        Kind::Gateway => status::gateway::of_gateway(view, &id.key),
        Kind::ListenerSet => status::gateway::of_set(view, id),
        Kind::WasmApp => app::status(view, id),
        Kind::TrafficPolicy => policy::status(view, id),
        _ => backend_tls::status(view, id),
    }
}

/// `None` removes the config.
fn commit(
    key: &ObjectKey,
    delta: Option<Delta>,
    configs: &mut BTreeMap<ObjectKey, Config>,
    changes: &mut BTreeMap<ObjectKey, Option<Delta>>,
) {
    let change = match (delta, configs.get_mut(key)) {
        (Some(delta), Some(config)) => Some(config.apply(delta)).filter(|delta| !delta.is_empty()).map(Some),
        (Some(delta), None) => {
            let config = configs.entry(key.clone()).or_default();
            config.apply(delta);
            Some(Some(config.snapshot()))
        }
        (None, _) => configs.remove(key).map(|_| None),
    };
    changes.extend(change.map(|change| (key.clone(), change)));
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
