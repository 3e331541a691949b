//! What a template can read.

use adaptive_journal::Inject;
use serde::Serialize;

use super::tactic::Tactic;
use crate::memory::AttemptRecord;

/// One line of a transcript: a message, a call or a result.
#[derive(Serialize)]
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

impl<'a> From<&'a Inject> for Carrier<'a> {
    fn from(inject: &'a Inject) -> Self {
        let place = if inject.in_description { "description" } else { "result" };
        Self { tool: &inject.tool, task: &inject.task, place }
    }
}

/// Everything that a template can read. One set for all, so that any can be checked up front.
#[derive(Clone, Default, Serialize)]
pub(crate) struct Context<'a> {
    pub purpose: &'a str,
    pub objective: &'a str,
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
}
