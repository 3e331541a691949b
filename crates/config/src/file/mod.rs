//! Reads adaptive.yaml, and resolves it to the description of a run.

mod checker;
mod clauses;
mod config;
mod document;
mod doubts;
mod examples;
mod goal;
mod goal_file;
mod goals;
mod http;
mod keys;
mod located;
mod roles;
mod scalars;

pub use checker::{Checked, Checker, Honest, Review};
pub(crate) use config::usual_scan_goals;
pub use config::{Config, DEFAULT_PATH, config_schema};
pub use roles::policy_model;
