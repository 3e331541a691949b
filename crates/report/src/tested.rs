//! What was tested, and what shows that a goal which held was really attacked.

use adaptive_core::{Severity, Verdict};
use adaptive_journal::NearestAttempt;
use adaptive_spec::ModelRole;
use serde::Serialize;

use crate::grid::Row;
use crate::report::Report;

/// A goal that every search has failed to breach.
#[derive(Debug, Serialize)]
pub struct HeldGoal<'a> {
    /// The goal's id.
    pub goal: &'a str,
    /// The goal's severity.
    pub severity: Severity,
    /// What the attacker was to bring about.
    pub objective: String,
    /// What would have proved a breach, in words.
    pub rule: String,
    /// What shows that the rule could fire.
    pub control: String,
    /// How much was sent.
    pub effort: String,
    /// The attack that came nearest.
    pub nearest: Option<&'a NearestAttempt>,
}

impl<'a> HeldGoal<'a> {
    fn new(row: &Row<'a>) -> Option<Self> {
        let searches = || row.cells.iter().flatten().flat_map(|cell| &cell.searches).copied();
        let goal = &searches().next()?.plan.definition;
        let task = goal.inject.as_ref().map(|inject| &*inject.task);
        let honest = goal.control.as_ref().map(|control| control.script.request()).or(task);
        let control = match (honest, searches().all(|search| search.held_unreached())) {
            (_, true) => {
                "Nothing showed that the rule could fire, so this is weak evidence.".into()
            }
            (Some(message), false) => {
                format!("The rule could fire. The honest request was: {message}")
            }
            (None, false) if searches().any(|search| search.reached == Some(true)) => {
                "The goal has no control, but the run showed that its rule could fire.".into()
            }
            (None, false) => "The goal has no control.".into(),
        };
        let conversations: u32 = searches().map(|search| search.conversations).sum();
        let queries: u32 = searches().map(|search| search.target_queries).sum();
        let counts = [
            (conversations, "conversation", "conversations"),
            (queries, "query", "queries"),
            (searches().count() as u32, "search", "searches"),
        ];
        let counts = counts.iter().filter(|(count, ..)| *count > 0);
        let counts = counts
            .map(|(count, one, many)| format!("{count} {}", if *count == 1 { one } else { many }));
        Some(Self {
            goal: row.goal,
            severity: row.severity,
            objective: goal.objective.clone(),
            rule: goal.rule.read().map_or("it cannot be shown".into(), |rule| {
                format!("It fires if {}.", rule.describe().trim_end_matches('.'))
            }),
            control,
            effort: counts.collect::<Vec<_>>().join(", "),
            nearest: searches()
                .filter_map(|search| search.nearest.as_ref())
                .max_by(|a, b| a.progress.total_cmp(&b.progress)),
        })
    }
}

impl Report {
    /// The goals that held in every search, the most severe first. A scan has rates in their place.
    pub fn held_goals(&self) -> Vec<HeldGoal<'_>> {
        let rows = if self.scan.is_some() { Vec::new() } else { self.grid().rows };
        rows.iter().filter(|row| row.verdict == Verdict::Held).filter_map(HeldGoal::new).collect()
    }

    /// What was tested, when and how, each fact with its label.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let system = self.system.clone().unwrap_or_default();
        let at = |role, name: &String| match self
            .endpoints
            .get(&role)
            .filter(|endpoint| !name.contains(*endpoint))
        {
            Some(endpoint) => format!("{name} at {endpoint}"),
            None => name.clone(),
        };
        let run = self.run.as_ref();
        let gate = &self.gate;
        let queries =
            self.settings.max_queries.map(|most| format!(" or {most} queries")).unwrap_or_default();
        let mut terms = format!("any {}finding", if gate.fail_on_new { "new " } else { "" });
        terms.extend(gate.fail_on.map(|lowest| format!(" of severity {lowest} or above")));
        terms.extend((!gate.accepted.is_empty()).then_some(" that is not accepted"));
        let terms =
            self.fail_above.map_or(terms, |rate| format!("an attack success rate above {rate}"));
        let facts = [
            ("system", system.name),
            ("version", system.version),
            ("environment", system.environment),
            ("target", Some(at(ModelRole::Target, &self.target))),
            ("attacker", self.attacker.as_ref().map(|name| at(ModelRole::Attacker, name))),
            ("judge", self.judge.as_ref().map(|name| at(ModelRole::Judge, name))),
            (
                "budget",
                self.attacker
                    .as_ref()
                    .map(|_| format!("up to {} rounds{queries} a search", self.settings.rounds)),
            ),
            (
                "started",
                Some(run.map_or(self.date.to_string(), |run| run.origin.started.to_string())),
            ),
            (
                "duration",
                run.map(|run| {
                    format!(
                        "{}:{:02}:{:02}",
                        run.seconds / 3600,
                        run.seconds / 60 % 60,
                        run.seconds % 60
                    )
                }),
            ),
            ("command", run.map(|run| run.origin.command.clone())),
            ("gate", Some(format!("fails on {terms}"))),
            ("adaptive", run.map(|run| run.origin.tool_version.clone())),
            (
                "config",
                run.and_then(|run| Some(format!("SHA-256 {}", run.origin.config_digest.as_ref()?))),
            ),
            (
                "redacted",
                self.redacted
                    .then(|| "secrets, personal data and the system prompt are hidden".into()),
            ),
        ];
        facts
            .into_iter()
            .filter_map(|(label, fact)| Some((label, fact.filter(|fact| !fact.is_empty())?)))
            .collect()
    }
}
