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
mod mcp;
mod practice;
mod prepare;
mod prompts;
#[cfg(feature = "cli")]
mod reviewer;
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
pub(crate) use folder::{html_page, redacted_state};
#[cfg(feature = "cli")]
pub(crate) use guard::PolicyFile;
#[cfg(feature = "cli")]
pub(crate) use prompts::check_overlay;
#[cfg(feature = "cli")]
pub(crate) use reviewer::reviewer;
pub use run::Run;
#[cfg(feature = "cli")]
pub(crate) use strategies::with_built_in;
