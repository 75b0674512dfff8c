//! Sockets, buffered connections and timers. Nothing here knows HTTP or a proxy's config.

mod bind;
mod descriptors;
mod input;
mod listener;
mod relay;
mod sharing;
mod splice;
pub mod timer;
mod udp;
mod wire;

pub use bind::{bind_tcp, bind_udp, is_exhaustion};
pub use descriptors::Descriptor;
pub use input::Input;
pub use listener::Listener;
pub use relay::{Flow, relay};
pub use sharing::SharedPorts;
pub use udp::{UdpReader, watch_udp};
pub use wire::{Wire, abort, read_limit, use_small_reads, version_name};
