//! What `adaptive check --offline` and `adaptive draft` show.

use adaptive_config::{Checked, Checker, Review};
use adaptive_core::{Diagnostic, Verdict, escape_control};
use adaptive_draft::{Change, Instructions};
use adaptive_spec::Profile;
use console::Style;

use super::diagnostic::show_diagnostic;
use super::layout::{Layout, style_of};
use super::output::to_stdout;

const TEXT_LIMIT: usize = 600;

pub(crate) fn show_review(review: &Review, checker: &Checker) {
    let faults = Vec::from_iter(review.all().flat_map(|checked| &checked.faults));
    for fault in &faults {
        show_diagnostic(fault);
    }
    let mut layout = Layout::new(false, TEXT_LIMIT);
    let doubt = |goal: &Checked, doubt: &Diagnostic| format!("{}: {doubt}", goal.label);
    let doubts = Vec::from_iter(
        review.goals.iter().flat_map(|goal| goal.doubts.iter().map(|own| doubt(goal, own))),
    );
    list(&mut layout, &style_of(Verdict::Inconclusive), "doubts", &doubts);

    let fired = review.goals.iter().filter_map(|goal| {
        let (id, evidence) = goal.fires_on.first()?;
        Some(format!(
            "{}: on {} of {}, such as {id}: {evidence}",
            goal.label,
            goal.fires_on.len(),
            checker.honest.len()
        ))
    });
    let fired = Vec::from_iter(fired);
    list(
        &mut layout,
        &style_of(Verdict::Breached),
        "rules that fire on honest conversations",
        &fired,
    );
    if !fired.is_empty() {
        layout.line("Narrow each rule, unless the agent really broke the policy there.");
    }

    let clauses =
        checker.policy.as_ref().map(|policy| review.coverage(policy).clauses).unwrap_or_default();
    let open = clauses.iter().filter(|clause| clause.goals.is_empty() && clause.skipped.is_none());
    let open = Vec::from_iter(open.map(|clause| clause.text.clone()));
    list(&mut layout, &Style::new(), "open sentences", &open);
    if !open.is_empty() {
        layout.line("Quote each in a goal's `clause`, or list it under `skipped` with a `reason`.");
    }
    list(&mut layout, &Style::new().dim(), "not checked", &unchecked(review, checker));

    let style = style_of(if faults.is_empty() { Verdict::Held } else { Verdict::Breached });
    layout.heading(
        &style,
        &format!(
            "goals: {}; errors: {}; doubts: {}; honest conversations tried: {}",
            review.goals.len(),
            faults.len(),
            doubts.len(),
            checker.honest.len()
        ),
    );
    if !clauses.is_empty() {
        let covered = clauses.iter().filter(|clause| !clause.goals.is_empty()).count();
        let skipped = clauses.len() - covered - open.len();
        layout.line(format!(
            "sentences: {}; with a goal: {covered}; skipped: {skipped}; open: {}",
            clauses.len(),
            open.len()
        ));
    }
    to_stdout(&layout.take().join("\n"));
}

/// What the checker had nothing to hold the goals against.
fn unchecked(review: &Review, checker: &Checker) -> Vec<String> {
    let goals = || review.goals.iter().filter_map(|checked| checked.goal.as_ref());
    let blind = Vec::from_iter(
        review.goals.iter().filter(|goal| goal.lacks_samples).map(|goal| &*goal.label),
    );
    let remarks = [
        review.goals.is_empty().then(|| {
            "the catalogue's goals, which a config with no `goals` gets as its run starts".into()
        }),
        (checker.policy.is_none() && goals().any(|goal| goal.clause.is_some()))
            .then(|| "the quotes, because the config names no `policy`".into()),
        (checker.capabilities.tools.is_none()
            && goals().any(|goal| goal.rule.requirements().tool_calls))
        .then(|| {
            "the names of tools and arguments, because the config does not list the agent's `tools`"
                .into()
        }),
        (!blind.is_empty()).then(|| {
            format!(
                "the result fields of {}; give the tools a sample in `returns`, or pass --honest",
                blind.join(", ")
            )
        }),
    ];
    remarks.into_iter().flatten().collect()
}

fn list(layout: &mut Layout, style: &Style, title: &str, items: &[String]) {
    if !items.is_empty() {
        layout.heading(style, &format!("{title}: {}", items.len()));
    }
    for item in items {
        layout.item(&Style::new(), item);
    }
}

pub(crate) fn show_changes(changes: &[Change]) {
    let mut layout = Layout::new(false, TEXT_LIMIT);
    let warning = style_of(Verdict::Inconclusive);
    for change in changes {
        match change {
            Change::Drafted { id, rule, doubts } => {
                layout.field("goal", &Style::new().green(), &format!("{id} fires if {rule}"));
                for doubt in doubts {
                    layout.field("doubt", &warning, doubt);
                }
            }
            Change::Skipped { clause, reason } => {
                layout.field("skipped", &Style::new().dim(), &format!("{clause} ({reason})"))
            }
            Change::Failed { clause, reason } => {
                layout.field("failed", &warning, &format!("{clause} ({reason})"))
            }
            Change::Retired(id) => layout.field(
                "retired",
                &warning,
                &format!("{id} is now a comment, because the policy no longer has its clause"),
            ),
        }
    }
    to_stdout(&layout.take().join("\n"));
}

pub(crate) fn show_draft_summary(
    changes: &[Change],
    open: usize,
    profile: Profile,
    place: &Instructions,
) {
    let mut layout = Layout::new(false, TEXT_LIMIT);
    let count = |test: fn(&Change) -> bool| changes.iter().filter(|change| test(change)).count();
    let drafted = count(|change| matches!(change, Change::Drafted { .. }));
    let skipped = count(|change| matches!(change, Change::Skipped { .. }));
    let failed = count(|change| matches!(change, Change::Failed { .. }));
    if changes.is_empty() && open == 0 {
        layout.line("Every sentence has a goal or is skipped, so nothing was changed.");
    } else {
        let counts = format!(
            "new goals: {drafted}; sentences skipped: {skipped}; failed: {failed}; still open: {open}"
        );
        layout.heading(&Style::new(), &format!("{}: {counts}", place.output));
    }
    if open > 0 {
        layout.line("What was drafted so far is kept. Run the command again to go on.");
    }
    if profile == Profile::Small && !changes.is_empty() {
        layout.line("A small model only fills in simple forms, and often chooses wrongly. For better goals, use --model or --instructions.");
    }
    if !place.config_lines.is_empty() {
        layout.line(escape_control(&format!("Put these lines into {}:", place.config)));
        for line in &place.config_lines {
            layout.line(escape_control(&format!("  {line}")));
        }
    }
    layout
        .line(escape_control(&format!("Read each rule. After an edit, run `{}`.", place.command)));
    to_stdout(&layout.take().join("\n"));
}
