//! The code of WasmApps. Only the controller talks to registries, so no pull secret ever reaches a proxy.

mod library;
mod puller;
mod reach;
mod registry;

pub use library::Library;
pub use puller::Puller;
