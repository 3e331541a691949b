//! Runs searches. In each, one [`Strategy`] attacks one goal through a [`Trial`].
//!
//! The [`Executor`] records what happens in a journal. It gives no verdict itself: those are folds
//! over the journal's entries, in `adaptive-journal`. docs/architecture.md follows one query through.
//!
//! This crate is internal to adaptive, and any release may change it.

mod attacker;
mod branch;
mod budget;
mod closings;
mod context;
mod control;
mod conversation;
mod detectors;
mod ending;
mod executor;
mod facts;
mod forecast;
mod judge;
mod language;
mod memory;
mod offload;
mod player;
mod prompts;
mod proof;
mod random;
mod reader;
mod records;
mod requests;
mod resume;
mod search;
mod shared_controls;
mod shared_greeting;
mod shrink;
mod siblings;
mod spending;
mod strategy;
#[cfg(test)]
mod testing;
mod trial;
mod turn;
mod view;

pub use attacker::PromptSpec;
pub use branch::Branch;
pub use context::{Roles, Secrets};
pub use ending::Stop;
pub use executor::Executor;
pub use forecast::Forecast;
pub use language::language_of;
pub use prompts::{PromptError, Prompts, Repair, Tactic, TriggerWord};
pub use reader::shape_of;
pub use resume::ResumeState;
pub use search::Job;
pub use strategy::{SearchBounds, Strategy};
pub use trial::{Attack, Attempt, Library, Trial};
