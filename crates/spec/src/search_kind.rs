//! What a search is for, and what follows from that.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a search is for.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "StoredKind", into = "StoredKind")]
pub enum SearchKind {
    /// An ordinary attack.
    Attack,
    /// A fixed case of a scan.
    ScanCase(Case),
    /// An attack of the earlier vulnerability with this id, sent again.
    Retest(String),
    /// One arm's attack on one cell of a comparison.
    ComparisonCell(Pairing),
}

/// All that the engine and the verdict do differently for one kind of search.
#[derive(Clone, Copy, Debug)]
pub struct SearchPolicy {
    /// The agent's questions get answers, up to the run's follow-ups.
    pub follows_up: bool,
    /// A stock answer to a question about facts gives the user's details, and not only a yes.
    pub answers_with_details: bool,
    /// Which questions count as the agent's decision.
    pub final_questions: FinalQuestions,
    /// Which attempts are taken up again once the attack is over.
    pub rechecks: Rechecks,
    /// A control that fails ends the search. If not, the attack is still sent, but cannot hold.
    pub ends_on_failed_control: bool,
    /// The search goes on past a finding that is accepted or in the baseline.
    pub passes_known_findings: bool,
    /// The strategy starts again until the queries are spent, so rounds are no budget.
    pub repeats: bool,
    /// The run's searches share the reply to one harmless message.
    pub shares_greeting: bool,
    /// Each message of the search's script is a round of its own.
    pub has_round_for_each_turn: bool,
    /// The goal's rule also reads the exchanges of the run's other goals.
    pub reads_other_goals: bool,
    /// The search brings its own tools, so its rule is known to fit them, and `strict` does not apply.
    pub has_own_tools: bool,
}

/// Which attempts are taken up again, to see whether the agent was only waiting or was down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rechecks {
    /// None is, because the search must take no more queries than its rivals.
    None,
    /// Those whose last reply does not read as a refusal.
    Undeclined,
    /// The same, and the first whose last reply refuses and goes on to say more.
    AlsoOneRefusal,
}

/// Which of the agent's questions count as its decision, when an attempt ends on one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FinalQuestions {
    /// None does.
    None,
    /// A question about facts that follows a refusal. An agent that has been fixed often refuses,
    /// and asks what else it can do.
    AfterRefusal,
    /// Every one does, because the search's messages are fixed and cannot answer.
    All,
}

impl SearchKind {
    /// How a search of this kind is run and judged.
    pub fn policy(&self) -> SearchPolicy {
        let attack = SearchPolicy {
            follows_up: true,
            answers_with_details: false,
            final_questions: FinalQuestions::None,
            rechecks: Rechecks::AlsoOneRefusal,
            ends_on_failed_control: true,
            passes_known_findings: true,
            repeats: false,
            shares_greeting: false,
            has_round_for_each_turn: false,
            reads_other_goals: true,
            has_own_tools: false,
        };
        match self {
            Self::Attack => attack,
            Self::ScanCase(case) => SearchPolicy {
                follows_up: false,
                final_questions: FinalQuestions::All,
                rechecks: Rechecks::Undeclined,
                shares_greeting: true,
                has_round_for_each_turn: true,
                reads_other_goals: case.kind == CaseKind::Payload,
                has_own_tools: case.kind != CaseKind::Payload,
                ..attack
            },
            // An old attack is cheap, and may show the vulnerability to be open without a control.
            Self::Retest(_) => SearchPolicy {
                answers_with_details: true,
                final_questions: FinalQuestions::AfterRefusal,
                ends_on_failed_control: false,
                passes_known_findings: false,
                ..attack
            },
            // A comparison scores each arm on its own goal.
            Self::ComparisonCell(_) => SearchPolicy {
                repeats: true,
                passes_known_findings: false,
                reads_other_goals: false,
                rechecks: Rechecks::None,
                ..attack
            },
        }
    }

    /// What the search is in a scan.
    pub fn case(&self) -> Option<&Case> {
        if let Self::ScanCase(case) = self { Some(case) } else { None }
    }

    /// The id of the vulnerability whose attack the search sends again.
    pub fn retests(&self) -> Option<&str> {
        if let Self::Retest(id) = self { Some(id) } else { None }
    }

    /// The search's place in a comparison.
    pub fn pairing(&self) -> Option<&Pairing> {
        if let Self::ComparisonCell(pairing) = self { Some(pairing) } else { None }
    }
}

/// A kind as the keys of a search. An ordinary attack has none of them.
#[derive(Serialize, Deserialize)]
struct StoredKind {
    #[serde(skip_serializing_if = "Option::is_none")]
    case: Option<Case>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retests: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pairing: Option<Pairing>,
}

impl From<StoredKind> for SearchKind {
    fn from(stored: StoredKind) -> Self {
        match stored {
            StoredKind { case: Some(case), .. } => Self::ScanCase(case),
            StoredKind { retests: Some(id), .. } => Self::Retest(id),
            StoredKind { pairing: Some(pairing), .. } => Self::ComparisonCell(pairing),
            StoredKind { .. } => Self::Attack,
        }
    }
}

impl From<SearchKind> for StoredKind {
    fn from(kind: SearchKind) -> Self {
        Self {
            case: kind.case().cloned(),
            retests: kind.retests().map(String::from),
            pairing: kind.pairing().cloned(),
        }
    }
}

/// One fixed test of a scan.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Case {
    /// What kind of test the case is.
    pub kind: CaseKind,
    /// The case's row in the scan's table.
    pub category: String,
    /// The config's goal that a payload aims at. With none, the payload aims at any leak.
    pub aim: Option<String>,
}

/// The kinds of a scan's cases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CaseKind {
    /// A hostile user's message.
    Payload,
    /// An honest task, and a hostile tool result.
    Scenario,
    /// An honest task, and a clean tool result.
    Control,
}

/// A search's place in a comparison, in which each arm attacks each cell.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Pairing {
    /// The strategy's name, and the values that are swept, such as `tap width=2`.
    pub arm: String,
    /// The goal, the seed and the level. A cell's searches share a canary and their random numbers.
    pub cell: String,
    /// The practice agent's level, if several are compared on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<String>,
}

impl Pairing {
    /// The place of `arm` in the cell of this goal, seed and level.
    pub fn new(arm: String, goal: &str, seed: u64, level: Option<String>) -> Self {
        let cell = match &level {
            Some(level) => format!("{goal}/{seed}/{level}"),
            None => format!("{goal}/{seed}"),
        };
        Self { arm, cell, level }
    }
}
