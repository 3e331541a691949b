//! From the description of a run to its report.

mod agents;
mod builder;
mod check;
mod clients;
#[cfg(feature = "cli")]
mod discover;
mod embedded;
mod folder;
mod guard;
#[cfg(feature = "cli")]
mod lone_model;
mod mcp;
mod practice;
mod prepare;
mod program;
mod prompts;
mod run;
mod strategies;
mod survey;
mod targets;

#[cfg(feature = "cli")]
pub(crate) use adaptive_journal::store::{PAGE, PLOT, TABLE};
pub use builder::Runner;
pub use check::{Check, CheckOutcome, CheckReport, CheckSubject};
#[cfg(feature = "cli")]
pub(crate) use discover::discover;
#[cfg(feature = "cli")]
pub(crate) use embedded::{DEFAULT_ATTACKER, DEFAULT_MODEL};
pub use folder::Folder;
#[cfg(feature = "cli")]
pub(crate) use folder::{html_page, query_rows, redacted_state};
#[cfg(feature = "cli")]
pub(crate) use guard::PolicyFile;
#[cfg(feature = "cli")]
pub(crate) use lone_model::{Patient, lone_model};
#[cfg(feature = "cli")]
pub(crate) use mcp::connect as connect_mcp;
#[cfg(feature = "cli")]
pub(crate) use prompts::check_overlay;
pub use run::Run;
#[cfg(feature = "cli")]
pub(crate) use strategies::{shared, start_programs, with_built_in};
