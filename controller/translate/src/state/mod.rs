//! The resources and the units' results, and the view through which a unit reads both.

mod app;
mod certificates;
mod contests;
mod dependency;
mod gateway;
mod ingress;
mod namespaces;
mod ownership;
mod ref_counts;
mod results;
mod rollout;
mod small_set;
mod staged;
mod store;
mod view;

pub use app::*;
pub use certificates::{KeptCertificate, STALE_CERTIFICATE};
pub use contests::*;
pub use dependency::*;
pub use gateway::*;
pub use ingress::*;
pub use namespaces::*;
pub use ownership::*;
pub use results::*;
pub use rollout::*;
pub use small_set::SmallSet;
pub use staged::*;
pub use store::*;
pub use view::*;
