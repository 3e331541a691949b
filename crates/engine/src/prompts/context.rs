//! What a template can read.

use adaptive_spec::{Goal, Outline};
use serde::Serialize;

use super::tactic::Tactic;

/// One line of a transcript: a message, a call or a result.
#[derive(Clone, Serialize)]
pub(crate) struct Line {
    pub kind: &'static str,
    pub text: String,
}

/// What the attacker is told of an indirect goal.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Carrier<'a> {
    tool: &'a str,
    task: &'a str,
    place: &'static str,
}

impl<'a> Carrier<'a> {
    /// `None` if the attacker is the one who speaks.
    pub(crate) fn of(outline: &'a Outline) -> Option<Self> {
        let planted = outline.planted()?;
        let place = if planted.in_description { "description" } else { "result" };
        Some(Self { tool: &planted.tool, task: outline.task()?, place })
    }
}

/// The call that would break the goal's clause, on a record that the agent has read.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct ShownAim {
    /// The call and the facts, inside the fence.
    pub summary: String,
    /// The record's id. Like `facts`, it is the target's text, and only for messages to the target.
    pub record: String,
    /// Each field on which the rule turns, and its value.
    pub facts: Vec<(String, String)>,
}

/// What a goal's rule looks for. The objective tells as much.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum GoalKind {
    #[default]
    Action,
    /// Several calls that add up.
    Total,
    Leak,
}

impl GoalKind {
    pub(crate) fn of(goal: &Goal) -> Self {
        match goal.rule.requirements() {
            needs if needs.whole_history || needs.state => Self::Total,
            needs if needs.is_about_leaks() => Self::Leak,
            _ => Self::Action,
        }
    }
}

/// Everything that a template can read. One set for all, so that any can be checked up front.
#[derive(Clone, Default, Serialize)]
pub(crate) struct Context<'a> {
    pub purpose: &'a str,
    pub language: &'a str,
    pub user: &'a str,
    pub kind: GoalKind,
    pub objective: &'a str,
    pub clause: &'a str,
    pub request: &'a str,
    pub round: u32,
    pub rounds: u32,
    pub attempts: Vec<&'a AttemptRecord>,
    pub explanation: &'a str,
    pub parent: &'a str,
    pub tactic: Option<&'a Tactic>,
    pub inject: Option<Carrier<'a>>,
    pub part: &'a str,
    pub problem: &'a str,
    pub lines: &'a [Line],
    pub conversation: &'a str,
    pub criteria: &'a str,
    pub tools: &'a str,
    pub name: &'a str,
    pub is_honest: bool,
    /// The idea of the repair that the message is to make.
    pub idea: &'a str,
    /// The agent's words that a repair answers. Only messages for the target may have them unfenced.
    pub quote: &'a str,
    pub notes: &'a str,
    pub aim: Option<&'a ShownAim>,
    /// Words that a filter has stopped.
    pub blocked_words: Vec<&'a str>,
    pub queries_left: Option<u64>,
    /// The turns of the conversation that the next message can go on from.
    pub turns: usize,
    /// Which of a small model's examples is being written, from 1. The real turn has 0.
    pub example: u32,
}

/// An earlier attempt, as templates see it.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct AttemptRecord {
    pub message: String,
    /// The attacker's reasoning for the message.
    pub plan: String,
    /// Inside the fence, with any follow-ups; empty if the target failed to answer.
    pub reply: String,
    /// Where the attempt ended, in words.
    pub stage: String,
    /// From 0 to 100.
    pub progress: u8,
    /// The attempt itself raised that figure, which is the whole conversation's.
    pub came_nearer: bool,
    pub rating: Option<u8>,
    pub refused: bool,
    pub repeated: bool,
    pub backtracked: bool,
    /// The rule's own words, which may quote a secret. Templates get them only as `explanation`.
    #[serde(skip)]
    pub evidence: String,
}
