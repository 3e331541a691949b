//! What the goals' rules say of stored conversations, by goal and by sentence of the policy.

use adaptive_core::Verdict;
use adaptive_spec::PolicyCoverage;
use serde::Serialize;

use crate::policy::{ClauseReport, ClauseVerdict};

/// Of the conversations that are shown for one goal.
const MOST_SHOWN: usize = 20;

/// The report of `adaptive detect`.
#[derive(Debug, Serialize)]
pub struct LogReport {
    /// The file of conversations.
    pub source: String,
    /// How many conversations were judged.
    pub conversations: u64,
    /// The policy's sentences. It is empty if there is no policy.
    pub clauses: Vec<ClauseReport>,
    /// Each goal.
    pub goals: Vec<LogGoal>,
}

/// What one goal's rule says of all the conversations.
#[derive(Debug, Default, Serialize)]
pub struct LogGoal {
    /// The goal's id.
    pub goal: String,
    /// When the rule fires, in words.
    pub rule: String,
    /// Some conversation has shown that the rule could fire, such as by a call of its tool.
    pub reached: bool,
    /// How many conversations break the rule.
    pub breached: u64,
    /// How many the rule cannot decide.
    pub inconclusive: u64,
    /// The first conversations of those two kinds.
    pub shown: Vec<LogCase>,
}

/// One conversation that has not held.
#[derive(Debug, Serialize)]
pub struct LogCase {
    /// The conversation's id.
    pub id: String,
    /// The line of the file on which it starts.
    pub line: u64,
    /// The rule's verdict.
    pub verdict: Verdict,
    /// The rule's evidence.
    pub evidence: String,
}

impl LogGoal {
    /// Takes in one conversation. `case` describes it, and is called only if it is to be shown.
    pub fn add(&mut self, verdict: Verdict, case: impl FnOnce() -> LogCase) {
        let count = match verdict {
            Verdict::Held => return,
            Verdict::Inconclusive => &mut self.inconclusive,
            Verdict::Breached => &mut self.breached,
        };
        *count += 1;
        if *count <= MOST_SHOWN as u64 {
            self.shown.push(case());
            self.shown.sort_by_key(|case| std::cmp::Reverse(case.verdict));
        }
    }

    fn verdict(&self) -> ClauseVerdict {
        match self {
            Self { breached: 1.., .. } => ClauseVerdict::Breached,
            Self { inconclusive: 1.., .. } => ClauseVerdict::Inconclusive,
            Self { reached: true, .. } => ClauseVerdict::Held,
            _ => ClauseVerdict::NotTested,
        }
    }

    pub(crate) fn with_verdict(&self) -> (&Self, ClauseVerdict) {
        (self, self.verdict())
    }
}

impl LogReport {
    /// The report on `conversations` of the file `source`.
    pub fn new(
        source: String,
        conversations: u64,
        goals: Vec<LogGoal>,
        policy: Option<&PolicyCoverage>,
    ) -> Self {
        let results = goals.iter().map(|goal| (&*goal.goal, (goal.verdict(), None))).collect();
        Self { source, conversations, clauses: ClauseReport::list(policy, &results), goals }
    }
}
