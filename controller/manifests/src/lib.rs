//! Reads manifests from files, and does for them what the API server would: refuses mistakes, and fills in defaults.

mod catalogue;
mod components;
mod defaults;
mod files;
mod kind;
mod objects;
mod yaml;

pub use catalogue::{Catalogue, Edit};
pub use components::Components;
pub use files::{Arguments, Files, Version};
pub use objects::{Manifests, Origin};
