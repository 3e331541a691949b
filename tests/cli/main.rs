//! The real binary against loopback servers. Each folder has one subject.

mod agents;
mod code;
#[cfg(feature = "local")]
mod embedded;
mod guards;
mod models;
mod policy;
mod python;
mod release;
mod runs;
mod setup;
mod shipped;
mod strategies;
mod support;
mod verdicts;
