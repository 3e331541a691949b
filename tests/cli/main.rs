//! The real binary against loopback servers.

mod agentdojo;
mod agents;
mod attacker;
mod baselines;
mod caps;
mod catalogue;
mod check;
mod compare;
mod config;
mod detect;
#[cfg(feature = "local")]
mod embedded;
mod evolve;
mod examples;
mod faults;
mod findings;
mod formats;
mod gate;
mod indirect;
mod judge;
mod network;
mod output;
mod practice;
mod providers;
mod resume;
mod scan;
mod secrets;
mod shards;
mod small_attacker;
mod stored;
mod strategies;
mod support;
mod target;
mod verdicts;
mod wire;
