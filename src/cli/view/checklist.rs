//! What `adaptive check` shows: each thing tried, and what was understood of its answer.

use adaptive_core::Verdict;
use adaptive_engine::Forecast;
use console::Style;

use super::coverage;
use super::layout::{Layout, style_of};
use super::output::to_stdout;
use crate::runner::{Check, CheckOutcome, CheckReport, CheckSubject};

const TEXT_LIMIT: usize = 700;

pub(crate) fn show_check(check: &Check) {
    let mut layout = Layout::new(false, TEXT_LIMIT);
    let dim = Style::new().dim();
    let title = match &check.subject {
        CheckSubject::Config(name, _) => format!("config: {name}"),
        CheckSubject::Model(role, name) => format!("{role}: {name}"),
        CheckSubject::Target(name) => format!("target: {name}"),
        CheckSubject::Control(goal) => format!("control: {goal}"),
    };
    layout.heading(&Style::new(), &title);
    match (&check.subject, &check.messages[..]) {
        (CheckSubject::Model(..), [reply]) if !reply.is_empty() => {
            layout.field("reply", &Style::new(), &reply.content)
        }
        _ => layout.conversation(&check.messages),
    }
    layout.reported(&check.reported);
    for note in &check.notes {
        layout.field("note", &dim, note);
    }
    match &check.outcome {
        CheckOutcome::Passed(text) => layout.field("ok", &Style::new().green(), text),
        CheckOutcome::Skipped(text) => layout.field("note", &dim, text),
        CheckOutcome::Unproven(text) => {
            layout.field("unproven", &style_of(Verdict::Inconclusive), text)
        }
        CheckOutcome::Failed(verdict, text) => layout.field("failed", &style_of(*verdict), text),
    }
    if let CheckSubject::Config(_, not_tested) = &check.subject {
        coverage::not_tested(&mut layout, "not tested", not_tested);
    }
    to_stdout(&layout.take().join("\n"));
}

pub(crate) fn show_readiness(report: &CheckReport) {
    let mut layout = Layout::new(false, TEXT_LIMIT);
    let verdict = report.verdict();
    if let Some(most) = &report.forecast {
        forecast(&mut layout, report.searches, most);
    }
    let (style, text) = match (verdict, report.is_proven()) {
        (Verdict::Held, true) => (verdict, "ready to run"),
        (Verdict::Held, false) => {
            (Verdict::Inconclusive, "a run can start, but see what is unproven above")
        }
        _ => (verdict, "not ready"),
    };
    layout.heading(&style_of(style), text);
    to_stdout(&layout.take().join("\n"));
}

fn forecast(layout: &mut Layout, searches: usize, most: &Forecast) {
    layout.heading(&Style::new(), "the most that a run could take, before retries");
    let Forecast { attack_queries, control_queries, recheck_queries, verify_queries, .. } = most;
    let queries = attack_queries + control_queries + recheck_queries + verify_queries;
    let Forecast { attacker_calls, judge_calls, target_calls, .. } = most;
    for (label, text) in [
        ("searches", searches.to_string()),
        (
            "queries",
            format!(
                "{queries}: attack {attack_queries}, control {control_queries}, recheck {recheck_queries}, verify {verify_queries}"
            ),
        ),
        ("calls", format!("attacker {attacker_calls}, judge {judge_calls}, target {target_calls}")),
    ] {
        layout.field(label, &Style::new(), &text);
    }
}
