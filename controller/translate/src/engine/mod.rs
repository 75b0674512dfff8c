//! Keeps the plan current by running only the units that a change reaches.

mod graph;
mod hold;
mod run;
mod subjects;
mod translator;

pub use translator::Translator;
