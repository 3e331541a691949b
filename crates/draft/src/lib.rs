//! Drafts goals from a written policy. A model proposes them, the checker of `adaptive-config` decides,
//! and only what passes is added to the file of goals.
//!
//! This crate is internal to adaptive, and any release may change it.

mod drafter;
mod forms;
mod goals_file;
mod ledger;
mod proposal;
mod task;
mod yaml;

pub use drafter::{DraftError, Drafter};
pub use ledger::Change;
pub use task::{Instructions, instructions};
