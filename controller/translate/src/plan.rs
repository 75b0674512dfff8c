//! What translation decides.

use std::collections::{BTreeMap, BTreeSet};

use portico_config::{Config, Delta};

use crate::{Id, ObjectKey, app::Code, provision::Provision, status::Status};

#[derive(Debug, Default, PartialEq)]
pub struct Plan {
    /// For each Gateway of ours.
    pub configs: BTreeMap<ObjectKey, Config>,
    /// For the pods of each Gateway's Wasm pools, if it has any.
    pub wasm_configs: BTreeMap<ObjectKey, Config>,
    /// For each WasmApp.
    pub code: BTreeMap<ObjectKey, Code>,
    /// For each Gateway or WasmApp with something to apply or prune.
    pub provisions: BTreeMap<Id, Provision>,
    pub statuses: BTreeMap<Id, Status>,
}

/// Where the plan differs from the last time that it was asked for.
#[derive(Debug, Default)]
pub struct Changes {
    /// A new Gateway's delta is a snapshot, and `None` means that the Gateway is gone.
    pub configs: BTreeMap<ObjectKey, Option<Delta>>,
    pub wasm_configs: BTreeMap<ObjectKey, Option<Delta>>,
    pub code: BTreeSet<ObjectKey>,
    pub provisions: BTreeSet<Id>,
    pub statuses: BTreeSet<Id>,
}
