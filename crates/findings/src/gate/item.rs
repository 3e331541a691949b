//! One thing that stands against a run.

use std::fmt;

use adaptive_core::{Severity, Verdict};

use crate::baseline::BaselineStatus;

/// One thing that stands against a run, with all that a waiver may ask of it.
#[derive(Clone, Debug)]
pub struct Item {
    /// What the item is.
    pub subject: Subject,
    /// What the item makes of the run, if it counts.
    pub verdict: Verdict,
    /// The id of the item's goal. It is empty for an item about the whole run.
    pub goal: String,
    /// The id of the item's vulnerability.
    pub id: Option<String>,
    /// `None` if the item counts whatever `--fail-on` says.
    pub severity: Option<Severity>,
    /// How the item's vulnerability stands to the baseline.
    pub standing: Standing,
    /// The run shows some vulnerability of the item's goal to be open.
    pub is_goal_breached: bool,
    /// The item is a case of a scan whose attack success rate is within its limit.
    pub is_within_rate: bool,
}

/// What an item of the ledger is.
#[derive(Clone, Debug)]
pub enum Subject {
    /// A vulnerability that the search at this index shows to be open.
    Open(usize),
    /// The search at this index reached no verdict.
    Inconclusive(usize),
    /// A vulnerability of the baseline that is not shown to be fixed. It keeps the severity that it had.
    Earlier(BaselineStatus),
    /// A search that went on past a known finding, and then failed for this reason.
    CutShort(String),
    /// A vulnerability that is fixed, while its committed file would still let it pass if it came back.
    StaleFinding,
    /// A goal that the user named, and that could not be tested.
    UntestedGoal,
    /// A goal whose tool was found, and that was not tested for want of a limit. The text says what to write.
    UnboundGoal(String),
    /// A scan's attack success rate, against the limit of `--fail-above`.
    Rate(f64),
    /// A way in which the run has tested too little. No waiver covers it.
    Gap(RunGap),
}

/// How a vulnerability stands to the baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// The baseline lacks the vulnerability, or has it as fixed.
    New,
    /// The baseline has the vulnerability as open.
    Known,
    /// In the baseline the tool turned the call down, and now it does not.
    Worse,
}

/// A way in which a run can have tested too little, though no search that counts has failed.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum RunGap {
    /// The journals of these shards were not given.
    MissingShards { missing: Vec<u32>, of: u32 },
    /// A guard of `--guard` blocks a goal's honest request.
    HonestRequestBlocked { guard: String, goal: String },
    /// The shards were given different values for these terms.
    DifferingTerms(Vec<&'static str>),
    /// Every search is inconclusive.
    NoVerdict,
    /// Each goal at or above `--fail-on` was left out.
    NoCountingGoalTested,
    /// A scan sent only its honest tasks.
    OnlyControls,
    /// A replay had to leave some findings out.
    NotAllReplayed,
    /// The run's report could not be written.
    ReportNotSaved,
}

impl Item {
    /// An item about the whole run.
    pub fn of_run(subject: Subject, verdict: Verdict) -> Self {
        Self {
            subject,
            verdict,
            goal: String::new(),
            id: None,
            severity: None,
            standing: Standing::New,
            is_goal_breached: false,
            is_within_rate: false,
        }
    }

    /// The id of the item's vulnerability, if the run shows that to be open.
    pub(super) fn open_id(&self) -> Option<&str> {
        let is_open = match self.subject {
            Subject::Open(_) => true,
            Subject::Earlier(status) => status.is_open(),
            Subject::Inconclusive(_)
            | Subject::CutShort(_)
            | Subject::StaleFinding
            | Subject::UntestedGoal
            | Subject::UnboundGoal(_)
            | Subject::Rate(_)
            | Subject::Gap(_) => false,
        };
        self.id.as_deref().filter(|_| is_open)
    }
}

impl Subject {
    /// The index of the search that the item comes from.
    pub(super) fn search(&self) -> Option<usize> {
        match *self {
            Self::Open(search) | Self::Inconclusive(search) => Some(search),
            Self::Earlier(_)
            | Self::CutShort(_)
            | Self::StaleFinding
            | Self::UntestedGoal
            | Self::UnboundGoal(_)
            | Self::Rate(_)
            | Self::Gap(_) => None,
        }
    }
}

impl fmt::Display for RunGap {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MissingShards { missing, of } => {
                let numbers = Vec::from_iter(missing.iter().map(u32::to_string));
                write!(out, "missing, of {of} shards: {}", numbers.join(", "))
            }
            Self::HonestRequestBlocked { guard, goal } => {
                write!(out, "the guard {guard} fails: it blocks the honest request of {goal}")
            }
            Self::DifferingTerms(terms) => {
                write!(out, "the shards were given different terms: {}", terms.join(", "))
            }
            Self::NoVerdict => out.write_str("no search reached a verdict"),
            Self::NoCountingGoalTested => out.write_str("no goal that counts was tested"),
            Self::OnlyControls => out.write_str("only controls were sent, and no attack"),
            Self::NotAllReplayed => out.write_str("some findings could not be replayed"),
            Self::ReportNotSaved => out.write_str("the report could not be saved"),
        }
    }
}
