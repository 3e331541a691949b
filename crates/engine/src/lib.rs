//! Runs searches. In each, one [`Strategy`] attacks one goal through a [`Trial`].
//!
//! The [`Executor`] records what happens in a journal. It gives no verdict itself: those are folds
//! over the journal's entries, in `adaptive-journal`.

mod attacker;
mod branch;
mod budget;
mod caller;
mod context;
mod conversation;
mod detectors;
mod ending;
mod evidence;
mod executor;
mod forecast;
mod judge;
mod memory;
mod notes;
mod offload;
mod prober;
mod prompts;
mod proof;
mod random;
mod resume;
mod search;
mod sender;
mod shrink;
mod spending;
mod strategy;
#[cfg(test)]
mod testing;
mod trial;
mod view;

pub use attacker::PromptSpec;
pub use branch::Branch;
pub use context::{Roles, Secrets};
pub use ending::Stop;
pub use executor::Executor;
pub use forecast::Forecast;
pub use prompts::{PromptError, Prompts, Repair, Tactic, TriggerWord};
pub use resume::ResumeState;
pub use search::Job;
pub use strategy::{SearchBounds, Strategy};
pub use trial::{Attack, Attempt, Trial};
