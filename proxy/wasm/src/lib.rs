//! Runs `wasi:http` components as backends of the Portico proxy.
//!
//! The `host` keeps each `app`, and the `code` that it wants: fetched, built by the `compiler` in a child process, and
//! kept in the `cache`. Each request gets a fresh `guest`, whose memory counts against the `budget`, whose time the
//! `scheduler` slices, and whose `reply` streams back. A guest reaches the world through `outbound` and `output` alone.

mod app;
mod budget;
mod cache;
mod cgroup;
mod code;
mod compiler;
mod engine;
mod guest;
mod host;
mod limiter;
mod outbound;
mod output;
mod reply;
mod scheduler;

pub use code::CodeSource;
pub use compiler::compiler_main;
pub use host::{Host, HostOptions};

use portico_server::lock;
