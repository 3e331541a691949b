//! The API of release 0.1.0, on top of today's.
#![allow(deprecated, missing_docs)]

mod engine;
mod goal;
mod keys;
pub(crate) mod parameter;

#[deprecated(note = "moved to `adaptive-journal`, as `ModelRole`")]
pub use adaptive_journal::ModelRole as Party;
#[deprecated(note = "moved to `adaptive-journal`")]
pub use adaptive_journal::{
    Accepted, Call, Case, CaseKind, Control, Coverage, Draft, Entry, Event, Exchange, Failure,
    Fallback, Finding, Framework, Inject, Journal, JournalError, KnownFinding, NotTested, Origin,
    Pairing, Phase, Price, Profile, Retest, Retry, RunPlan, SearchPlan, Settings, Shard, Stepped,
    Task, digest,
};
pub use engine::{Engine, Search};
pub use goal::Goal;
pub use keys::Keys;
pub use parameter::Parameter;

use crate::attacker::PromptSpec;
use crate::branch::Branch;
use crate::ending::Stop;
use crate::prompts::Tactic;
use crate::resume::ResumeState;
use crate::strategy::SearchBounds;
use crate::trial::{Attack, Trial};

#[deprecated(note = "renamed to `PromptSpec`")]
pub type Brief<'a> = PromptSpec<'a>;
#[deprecated(note = "renamed to `SearchBounds`")]
pub type Extent = SearchBounds;
#[deprecated(note = "renamed to `ResumeState`")]
pub type Past = ResumeState;
#[deprecated(note = "moved to `adaptive-journal`, as `RunMetadata`")]
pub type Terms = adaptive_journal::RunMetadata;

#[deprecated(note = "use the crate `uuid`")]
pub fn new_session_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

impl Trial<'_> {
    #[deprecated(note = "give the strategy its messages as a field")]
    pub fn known_messages(&self) -> &[String] {
        self.known_messages
    }

    #[deprecated(note = "renamed to `branch_with_session`")]
    pub fn follow(&self, parent: &mut Branch, index: u32) -> Branch {
        self.branch_with_session(parent, index)
    }

    #[deprecated(note = "renamed to `use_message`")]
    pub fn recite(&self, branch: &mut Branch, message: &str, round: u32) -> Result<Attack, Stop> {
        self.use_message(branch, message, round)
    }

    #[deprecated(note = "renamed to `render_tactic`")]
    pub fn apply(&self, tactic: &Tactic, parent: Option<&str>) -> Result<Vec<String>, Stop> {
        self.render_tactic(tactic, parent)
    }
}

impl Branch {
    #[deprecated(note = "renamed to `remember_only`")]
    pub fn recall<'a>(&mut self, others: impl IntoIterator<Item = &'a Self>) {
        self.remember_only(others);
    }
}
