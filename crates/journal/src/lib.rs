//! The record of a run, and everything that is decided from it.
//!
//! The engine writes each [`Entry`] to a [`Journal`]. A [`RunState`] folds the entries into one
//! [`SearchState`] for each search, which gives that search's verdict. [`gate`] turns the verdicts
//! into the run's pass or fail. Reports, resume and the live view only read these, so no other
//! crate decides that an agent has held.

mod attack_state;
mod baseline;
mod compat;
mod coverage;
mod digest;
mod event;
mod gate;
mod goal;
mod key;
mod metadata;
mod parameter;
mod plan;
mod redact;
mod role;
mod run_state;
mod search_spec;
mod search_state;
mod settings;
pub mod store;
mod verdict;
mod vulnerability;
mod writer;

pub use attack_state::{AttackCounts, Tasks};
pub use baseline::{BaselineFinding, BaselineStatus, compare_with_baseline};
pub use coverage::{Case, CaseKind, Coverage, Framework, NotTested};
pub use digest::{Digester, digest};
pub use event::{
    Call, Draft, Entry, Event, Exchange, Failure, Fallback, Finding, Phase, Retry, Stepped, Task,
};
pub use gate::{Gate, GateStatus, Waiver, gate, rate_verdict, today};
pub use goal::{Control, Goal, Inject, Origin};
pub use key::{BranchId, Key};
pub use metadata::{Accepted, GatePolicy, KnownFinding, RunMetadata, Shard};
pub use parameter::ParameterSpec;
pub use plan::{Pairing, RunPlan, SearchPlan};
pub use redact::redact_step;
pub use role::{ModelRole, Price, RoleUsage};
pub use run_state::{RunResults, RunState, SearchResult};
pub use search_spec::{GoalSpec, Retest, SearchKind, SearchSpec};
pub use search_state::{Reproduced, SearchState};
pub use settings::{Profile, Settings};
pub use verdict::{verdict_of_transcript, worst_verdict};
pub use vulnerability::{FindingGroup, Reproducer, Vulnerability, finding_id, group_findings};
pub use writer::{Journal, JournalError};
