//! The report of `adaptive detect`, as a page, Markdown and JSON.

use adaptive_core::escape_control_in_json;
use minijinja::context;
use minijinja::value::Serde;

use super::markup::{code, section};
use super::template::render;
use crate::logs::{LogGoal, LogReport};
use crate::policy::ClauseReport;

/// In bytes, so that the Markdown fits in a pull request's comment.
const GOALS_SHARE: usize = 50_000;

impl LogReport {
    /// One page that works offline.
    pub fn to_html(&self) -> String {
        let goals = Vec::from_iter(self.goals.iter().map(LogGoal::with_verdict));
        let verdict = goals.iter().map(|(_, verdict)| verdict).max();
        let context = context! {
            headline => self.headline(),
            source => &self.source,
            verdict => Serde(verdict),
            clauses => Serde(&self.clauses),
            clause_counts => ClauseReport::counts(&self.clauses),
            goals => Serde(&goals),
        };
        render("logs.html", context)
    }

    /// The counts, by sentence and by goal.
    pub fn to_markdown(&self) -> String {
        let policy = ClauseReport::counts(&self.clauses)
            .map(|counts| format!("\n{counts}.\n"))
            .unwrap_or_default();
        let line = |goal: &LogGoal| {
            format!(
                "- {}: {} breached, {} inconclusive\n",
                code(&goal.goal),
                goal.breached,
                goal.inconclusive
            )
        };
        format!(
            "## {}\n{policy}{}",
            self.headline(),
            section("### Goals", self.goals.iter().map(line), GOALS_SHARE)
        )
    }

    /// The whole report.
    pub fn to_json(&self) -> String {
        escape_control_in_json(
            &serde_json::to_string_pretty(self).expect("a report has only string keys"),
        ) + "\n"
    }

    /// Such as "2 of 9 goals breached in 200 conversations".
    pub fn headline(&self) -> String {
        let breached = self.goals.iter().filter(|goal| goal.breached > 0).count();
        let plural = |count: u64| if count == 1 { "" } else { "s" };
        let (goals, conversations) = (self.goals.len() as u64, self.conversations);
        format!(
            "{breached} of {goals} goal{} breached in {conversations} conversation{}",
            plural(goals),
            plural(conversations)
        )
    }
}
