//! What translation decides.

use std::collections::{BTreeMap, BTreeSet};

use portico_config::{Config, Delta};

use crate::{Id, ObjectKey, provision::Provision, status::Status};

#[derive(Debug, Default, PartialEq)]
pub struct Plan {
    /// For each Gateway of ours.
    pub configs: BTreeMap<ObjectKey, Config>,
    /// For each Gateway with something to apply or prune.
    pub provisions: BTreeMap<ObjectKey, Provision>,
    pub statuses: BTreeMap<Id, Status>,
}

/// Where the plan differs from the last time that it was asked for.
#[derive(Debug, Default)]
pub struct Changes {
    /// A new Gateway's delta is a snapshot, and `None` means that the Gateway is gone.
    pub configs: BTreeMap<ObjectKey, Option<Delta>>,
    pub provisions: BTreeSet<ObjectKey>,
    pub statuses: BTreeSet<Id>,
}
