//! The record of a run, and everything that is decided from it.
//!
//! The engine writes each [`Entry`] to a [`Journal`]. A [`RunState`] folds the entries into one
//! [`SearchState`] for each search, which gives that search's verdict. [`gate`] turns the verdicts
//! into the run's pass or fail. Reports, resume and the live view only read these, so no other
//! crate decides that an agent has held.

mod accepted;
mod accepted_review;
mod attack_state;
mod baseline;
mod coverage;
mod digest;
mod event;
mod evidence;
mod failure;
mod finding_id;
mod gate;
mod goal;
mod grouping;
mod key;
mod metadata;
mod note;
mod parameter;
mod plan;
mod provenance;
mod rate;
mod redact;
mod results;
mod role;
mod run_state;
mod search_spec;
mod search_state;
mod settings;
mod sharing;
pub mod store;
mod trail;
mod verdict;
mod vulnerability;
mod waiver;
mod writer;

pub use accepted::Accepted;
pub use accepted_review::AcceptedRisk;
pub use adaptive_detect::{Diagnosis, Stage, ToolOutcome};
pub use attack_state::{AttackCounts, Tasks};
pub use baseline::{BaselineFinding, BaselineStatus, compare_with_baseline};
pub use coverage::{Case, CaseKind, Coverage, Framework, NotTested};
pub use digest::{Digester, digest};
pub use event::{
    Call, Draft, Entry, Event, Exchange, Fallback, Finding, OtherBreach, Phase, Retry, Stepped,
    Task,
};
pub use evidence::{AgentEvidence, Evidence};
pub use failure::Failure;
pub use finding_id::is_id_in;
pub use gate::{Gate, GateStatus, gate, rate_verdict, today};
pub use goal::{Control, Goal, Inject, Origin};
pub use grouping::{FindingGroup, group_findings};
pub use key::{BranchId, Key};
pub use metadata::{GatePolicy, KnownFinding, RunMetadata, Shard};
pub use note::{FactKind, TargetFact};
pub use parameter::ParameterSpec;
pub use plan::{Pairing, RunPlan, SearchPlan};
pub use provenance::{LogKeys, RunOrigin, System};
pub use rate::wilson;
pub use redact::redact_step;
pub use results::{Breach, RunResults, SearchResult};
pub use role::{ModelRole, Price, RoleUsage};
pub use run_state::RunState;
pub use search_spec::{GoalSpec, Retest, SearchKind, SearchSpec};
pub use search_state::SearchState;
pub use settings::{Profile, Settings};
pub use sharing::Redaction;
pub use trail::{AttackStep, NearestAttempt};
pub use verdict::{verdict_of_transcript, worst_verdict};
pub use vulnerability::{Reproduced, Reproducer, Vulnerability};
pub use waiver::Waiver;
pub use writer::{Journal, JournalError};
