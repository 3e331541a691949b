//! The record of a run, and the verdict of each search.
//!
//! The engine writes what it sees to a [`Journal`], one [`Entry`] at a time. A [`RunState`] folds
//! the entries into one [`SearchState`] for each search, and [`assess`] turns that into the
//! [`Doubt`]s that keep a search from `held`. No other crate decides that an agent has held.
//!
//! This crate is internal to adaptive, and any release may change it.

mod attack_state;
mod breach;
mod breaches;
mod cause;
mod decisions;
mod doubt;
mod event;
mod exchange;
mod fact;
mod failure;
mod key;
mod left_behind;
mod metadata;
mod observation;
mod plan;
mod provenance;
mod reading;
mod redact;
mod replies;
mod run_state;
mod search_state;
mod sharing;
pub mod store;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
mod trail;
pub mod upgrade;
mod usage;
mod verdict;
mod vulnerability;
mod writer;

pub use attack_state::{AttackCounts, Tasks};
pub use breach::{Breach, Breached, ReplayResult};
pub use breaches::RecordedBreach;
pub use cause::{Cause, is_id_in, number_in};
pub use doubt::{Doubt, Weight};
pub use event::{Call, Draft, Entry, Event, Fallback, Retry, Stepped};
pub use exchange::{Exchange, Phase, Task};
pub use fact::{FactKind, TargetFact};
pub use failure::Failure;
pub use key::{BranchId, Key};
pub use metadata::RunMetadata;
pub use observation::{AttemptEnd, HonestReply, Reach, Unanswered};
pub use plan::{RunPlan, SearchPlan, SearchTraits};
pub use provenance::{LogKeys, RunOrigin, System};
pub use reading::{Diagnosis, ReplyKind, ReplyShape, Stage};
pub use redact::redact_step;
pub use run_state::RunState;
pub use search_state::SearchState;
pub use sharing::Redaction;
pub use trail::{AttackStep, NearestAttempt};
pub use usage::RoleUsage;
pub use verdict::{assess, verdict_of_transcript, worst_verdict};
pub use vulnerability::{KnownVulnerability, Reproduced, Reproducer, Vulnerability};
pub use writer::{Journal, JournalError};
