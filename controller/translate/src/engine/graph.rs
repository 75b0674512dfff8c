//! Remembers what each unit read, and so which units a change makes dirty.

use std::{
    collections::{BTreeSet, HashMap, hash_map::Entry},
    sync::Arc,
};

use crate::{
    state::{Dependency, SmallSet, Unit},
    vocabulary::{Id, Kind},
};

/// Which units depend on what, in both directions.
#[derive(Default)]
pub struct DependencyGraph {
    reads: HashMap<Arc<Unit>, Box<[Dependency]>>,
    readers: HashMap<Dependency, SmallSet<Arc<Unit>>>,
    /// The units that have to run, in their order.
    pub dirty: BTreeSet<Unit>,
    /// The Secrets and ConfigMaps that some unit has read.
    pub referenced_data: BTreeSet<Id>,
}

impl DependencyGraph {
    /// Makes the readers of `dependency` dirty.
    pub fn invalidate(&mut self, dependency: &Dependency) {
        let readers = self.readers.get(dependency).into_iter();
        for unit in readers.flat_map(SmallSet::iter) {
            self.dirty.insert(Unit::clone(unit));
        }
    }

    pub fn readers_of(&self, dependency: &Dependency) -> impl Iterator<Item = &Unit> + use<'_> {
        self.readers
            .get(dependency)
            .into_iter()
            .flat_map(SmallSet::iter)
            .map(Arc::as_ref)
    }

    /// Makes every known unit dirty.
    pub fn invalidate_all(&mut self) {
        for unit in self.reads.keys() {
            self.dirty.insert(Unit::clone(unit));
        }
    }

    /// Forgets what a unit has read, so that no change makes it dirty.
    pub fn forget(&mut self, unit: &Unit) {
        for dependency in self.reads.remove(unit).into_iter().flatten() {
            let Some(readers) = self.readers.get_mut(&dependency) else {
                continue;
            };
            if !readers.has_others_after_removing(unit) {
                self.readers.remove(&dependency);
                if let Some(id) = dependency.data().filter(|id| !self.is_read(id)) {
                    self.referenced_data.remove(&id);
                }
            }
        }
    }

    /// Replaces what a unit has read.
    pub fn record(&mut self, unit: &Unit, mut reads: Vec<Dependency>) {
        self.forget(unit);
        let unit = Arc::new(unit.clone());
        // A repeated read finds the unit among the readers already, and is dropped.
        reads.retain(|dependency| match self.readers.entry(dependency.clone()) {
            Entry::Occupied(mut readers) => readers.get_mut().insert(unit.clone()),
            Entry::Vacant(place) => {
                place.insert(SmallSet::One(unit.clone()));
                true
            }
        });
        self.referenced_data
            .extend(reads.iter().filter_map(Dependency::data));
        self.reads.insert(unit, reads.into());
    }

    /// Returns whether any unit depends on a Secret or ConfigMap.
    fn is_read(&self, id: &Id) -> bool {
        self.readers.contains_key(&Dependency::Object(id.clone()))
            || id.kind == Kind::Secret
                && self
                    .readers
                    .contains_key(&Dependency::Certificate(id.key.clone()))
    }
}
