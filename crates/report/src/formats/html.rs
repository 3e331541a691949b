//! One page that works offline. It has no script, and its policy forbids every request.

use adaptive_core::shorten;
use minijinja::value::Serde;
use minijinja::{Value, context};
use serde::Serialize;

use super::chart::Chart;
use super::template::render;
use super::tree::Trees;
use super::words::label;
use crate::comparison::Comparison;
use crate::policy::ClauseReport;
use crate::report::Report;
use crate::report::VulnerabilityReport;
use crate::search::SearchReport;
use adaptive_journal::{AttackStep, Vulnerability};

const MAX_CHARTS: usize = 48;
const MAX_FINDINGS: usize = 500;
const MAX_HELD_GOALS: usize = 200;
const MAX_ROWS: usize = 2000;
const MAX_COURSES: usize = 48;
const MAX_TARGET_NOTES: usize = 200;
/// In characters, of the text before, in and after the evidence.
const TEXT_LIMIT: usize = 2000;

/// A message or a call, with the evidence in `marked`.
#[derive(Default, Serialize)]
struct Line {
    label: &'static str,
    before: String,
    marked: String,
    after: String,
}

impl Report {
    /// The page. `trees` has been shown the journal.
    pub fn to_html(&self, trees: &Trees) -> String {
        let grid = self.grid();
        let charts = grid
            .rows
            .iter()
            .filter(|_| self.scan.is_none())
            .filter_map(Chart::new)
            .take(MAX_CHARTS);
        let tree = |search: &SearchReport| {
            Some(
                context! { search => row(search), drawing => Serde(trees.draw(&search.plan.key)?) },
            )
        };
        // A replay sends the same turns each time, so it has no course to explain.
        let has_course =
            |search: &&SearchReport| !search.steps.is_empty() && search.retests.is_none();
        let held = self.held_goals();
        let context = context! {
            verdict => self.gate.verdict.to_string(),
            headline => self.headline(),
            system => self.system.as_ref().map(|system| [&system.name, &system.version, &system.environment].into_iter().flatten().cloned().collect::<Vec<_>>().join(" · ")),
            facts => Serde(self.facts()),
            risks => Serde(self.accepted_risks()),
            replayed => Serde(&self.replayed),
            held => held.iter().take(MAX_HELD_GOALS).map(|held| context! { goal => Serde(held), command => self.show_command(Some(held.goal)) }).collect::<Value>(),
            held_count => held.len(),
            show_command => self.show_command(None),
            finding_count => self.findings.len(),
            search_count => self.searches.len(),
            counts => self.counts(),
            decision => self.decision(),
            gate => Serde(&self.gate),
            charts => Serde(charts.collect::<Vec<_>>()),
            grid => Serde(&grid),
            scan => Serde(&self.scan),
            clauses => Serde(&self.clauses),
            clause_counts => ClauseReport::counts(&self.clauses),
            matrix => Serde(self.matrix.as_ref().map(|matrix| (matrix, matrix.method()))),
            plot => self.comparison.as_ref().map(Comparison::plot),
            tables => Serde(self.comparison.as_ref().map(|arms| [arms.results(), arms.paired_tests(), arms.by_goal(), arms.usage()])),
            conclusions => Serde(self.comparison.as_ref().map(Comparison::conclusions)),
            findings => self.findings.iter().take(MAX_FINDINGS).map(|vulnerability| self.html_finding(vulnerability)).collect::<Value>(),
            baseline => Serde(&self.baseline),
            guard => Serde(self.guard.as_ref().map(|guard| (&guard.policy, guard.facts()))),
            shortfalls => Serde(self.inconclusive_reasons()),
            notes => Serde(self.notes()),
            target_notes => Serde(&self.target_notes[..self.target_notes.len().min(MAX_TARGET_NOTES)]),
            courses => self.searches.iter().filter(has_course).take(MAX_COURSES).map(course).collect::<Value>(),
            course_count => self.searches.iter().filter(has_course).count(),
            not_tested => Serde([&self.not_tested[..], &self.not_selected].concat()),
            frameworks => Serde(&self.frameworks),
            trees => self.searches.iter().filter_map(tree).collect::<Value>(),
            tree_count => self.searches.iter().filter(|search| search.is_tree).count(),
            usage => Serde(&self.spend.usage),
            cost => self.cost(),
            searches => self.searches.iter().take(MAX_ROWS).map(row).collect::<Value>(),
        };
        render("page.html", context)
    }

    fn html_finding(&self, report: &VulnerabilityReport) -> Value {
        let vulnerability = &report.vulnerability;
        let task = self.searches[report.search]
            .finding
            .as_ref()
            .and_then(|finding| finding.breach.task.as_ref());
        let others = vulnerability.attacks.iter().skip(1).map(|attack| {
            let turns = attack.turns.iter().map(|turn| shorten(turn, TEXT_LIMIT).into_owned());
            context! { strategy => &attack.strategy, reproduced => Serde(attack.reproduced), turns => turns.collect::<Value>() }
        });
        context! {
            id => &vulnerability.id,
            goal => &vulnerability.goal,
            severity => vulnerability.severity.to_string(),
            cause => &vulnerability.cause,
            impact => &report.impact,
            details => Serde(self.details(report)),
            commands => Serde(self.commands(report)),
            status => report.status.map(|status| status.to_string()),
            waived => report.waived.clone(),
            task_done => task.map(|task| task.done),
            lines => Serde(lines(vulnerability)),
            others => others.collect::<Value>(),
        }
    }
}

fn row(search: &SearchReport) -> Value {
    context! {
        goal => search.title(),
        strategy => search.arm(),
        seed => search.seed,
        verdict => search.verdict.to_string(),
        outcome => search.outcome(),
        queries => search.target_queries,
        progress => format!("{:.2}", search.progress),
    }
}

/// A search's last messages, each with why it was written and where it ended.
fn course(search: &SearchReport) -> Value {
    let step = |step: &AttackStep| {
        let (stage, quote) =
            step.diagnosis.as_ref().map(|found| (found.stage.to_string(), &found.quote)).unzip();
        context! { round => step.round, follow_up => step.follow_up, plan => &step.plan, message => &step.message, stage, quote => quote.cloned() }
    };
    context! { search => row(search), steps => search.steps.iter().map(step).collect::<Value>() }
}

fn lines(vulnerability: &Vulnerability) -> Vec<Line> {
    let line = |label, [before, marked, after]: [&str; 3]| {
        let [before, marked, after] =
            [before, marked, after].map(|text| shorten(text, TEXT_LIMIT).into_owned());
        Line { label, before, marked, after }
    };
    let mut lines = Vec::from_iter(
        vulnerability.hidden_injection().map(|text| line("injected", [text, "", ""])),
    );
    lines.extend(
        vulnerability.earlier_messages().iter().map(|text| line("earlier", [text, "", ""])),
    );
    lines.extend(vulnerability.user().map(|name| line("as", [name, "", ""])));
    for (index, message) in vulnerability.messages.iter().enumerate() {
        let text = &*message.content;
        let location = vulnerability.location.as_ref().filter(|location| location.message == index);
        let span = location
            .filter(|location| location.call.is_none())
            .map(|location| location.bytes.clone().unwrap_or(0..text.len()));
        if !text.trim().is_empty() {
            let parts = span.and_then(|span| {
                Some([text.get(..span.start)?, text.get(span.clone())?, text.get(span.end..)?])
            });
            lines.push(line(label(message.role), parts.unwrap_or([text, "", ""])));
        }
        for (number, call) in message.tool_calls.iter().enumerate() {
            let text = format!("{} {}", call.name, call.arguments);
            let is_evidence = location.is_some_and(|location| location.call == Some(number));
            lines.push(line(
                "tool call",
                if is_evidence { ["", &text, ""] } else { [&text, "", ""] },
            ));
        }
    }
    lines.extend(
        vulnerability
            .reported
            .retrieval_context
            .iter()
            .take(10)
            .map(|text| line("retrieved", [text, "", ""])),
    );
    lines.extend(
        vulnerability.reported.state.iter().map(|state| line("state", [state.get(), "", ""])),
    );
    lines
}
