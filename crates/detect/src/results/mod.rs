//! Reads a tool's result: its data, and whether the call did its work.

mod outcome;
mod printed;
mod worked;

pub(crate) use outcome::with_pattern;
pub use outcome::{FailurePattern, only_reads, outcome_of};
pub(crate) use printed::data_in;
pub(crate) use worked::WorkedResults;
