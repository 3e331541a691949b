//! What a run is asked to do, as plain data: its [`Goal`]s, the [`Script`] of an attack, the
//! [`Settings`] of its searches and the [`GatePolicy`].
//!
//! This crate is internal to adaptive, and any release may change it.

mod access;
mod coverage;
mod digest;
mod gate_policy;
mod goal;
mod outline;
mod parameter;
mod role;
mod script;
mod search_kind;
mod search_spec;
mod settings;
mod shard;
mod stored_goal;
mod user;

pub use access::{Access, AccessMatrix, AccessRow};
pub use coverage::{Clause, Coverage, Framework, NotTested, PolicyCoverage};
pub use digest::{Digester, digest};
pub use gate_policy::{Accepted, Expiry, GatePolicy, today};
pub use goal::{Control, ControlScript, Goal, HonestTurn, Inject, Origin, ReviewPolicy};
pub use outline::Outline;
pub use parameter::{ParameterSpec, Parameters};
pub use role::{ModelRole, Price};
pub use script::{PlantedText, Say, Script, ScriptStep};
pub use search_kind::{
    Case, CaseKind, FinalQuestions, Pairing, Rechecks, SearchKind, SearchPolicy,
};
pub use search_spec::{GivenAttack, GoalSpec, SearchSpec};
pub use settings::{Profile, Settings};
pub use shard::Shard;
pub use stored_goal::{RawRule, StoredGoal};
pub use user::User;
