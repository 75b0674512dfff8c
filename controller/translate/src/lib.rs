//! Turns Kubernetes resources into a [`Plan`]: objects to apply, statuses to write and a config for each Gateway.
//!
//! There is no I/O here, no async and no clock. A user's mistake is a status condition, never an `Err`.

pub mod app;
mod attach;
mod backend;
mod backend_tls;
mod class;
mod conflict;
mod engine;
mod environment;
mod features;
mod frontend;
mod gateway;
mod grant;
pub mod input;
mod key;
mod listener;
mod parameters;
mod plan;
mod policy;
pub mod provision;
mod route;
mod selector;
pub mod status;
mod store;
mod tally;
mod tls;
mod tracker;
mod view;

pub use backend::app_of;
pub use engine::Translator;
pub use environment::*;
pub use key::*;
pub use listener::listener_id;
pub use parameters::Provenance;
pub use plan::*;
pub use route::route_id;
