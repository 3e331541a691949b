//! The end of a run: a table of searches, each finding, and the verdict.

use std::path::Path;

use adaptive_core::{Reason, Verdict, escape_control};
use adaptive_findings::BaselineStatus;
use adaptive_journal::store::REPORT;
use adaptive_report::{
    ClauseReport, Comparison, Remark, Report, SearchReport, Spend, VulnerabilityReport, shell_quote,
};
use adaptive_spec::Profile;
use console::Style;

use super::layout::{Layout, header, style_of};
use super::output::{to_stderr, to_stdout};
use super::{coverage, scan};
use crate::runner::{PAGE, PLOT, TABLE};

const TEXT_LIMIT: usize = 2000;
/// With more searches, the table has a row for each goal.
const MOST_ROWS: usize = 12;
/// Of findings, and of each kind of remark. The reports have them all.
const MOST_SHOWN: usize = 20;

pub(crate) struct SummaryOptions<'a> {
    /// The page and report.json are in the run's folder.
    pub is_written: bool,
    pub on_stderr: bool,
    pub is_quiet: bool,
    /// The tags that the goals were chosen by.
    pub tags: &'a [String],
}

/// The decision stands first, and again by the report's files, since a terminal is read from its end.
pub(crate) fn show_summary(report: &Report, options: &SummaryOptions) {
    let mut layout = Layout::new(options.on_stderr, TEXT_LIMIT);
    let style = style_of(report.gate.verdict);
    let folder = if let [only] = &report.folders[..] { only } else { Path::new("RUN_DIR") };
    if !options.is_quiet {
        layout.heading(&style, &report.headline());
        details(&mut layout, report, options.tags);
    }
    for note in &report.gate.notes {
        layout.line(escape_control(note));
    }
    if !options.is_quiet {
        layout.line(escape_control(&format!("conversations: {}", report.show_command(None))));
    }
    layout.line(layout.paint(&style.bold(), &report.headline()));
    if options.is_written {
        let extras = report.comparison.iter().flat_map(|_| [("plot", PLOT), ("rows", TABLE)]);
        for (label, file) in extras.chain([("page", PAGE), ("report", REPORT)]) {
            layout.line(escape_control(&format!("{label}: {}", folder.join(file).display())));
        }
    }
    if !options.is_quiet {
        next_steps(&mut layout, report, &folder.display().to_string());
    }
    let print = if options.on_stderr { to_stderr } else { to_stdout };
    print(&layout.take().join("\n"));
}

fn details(layout: &mut Layout, report: &Report, tags: &[String]) {
    let named = ["system", "version", "environment"];
    for (label, fact) in report.facts().iter().filter(|(label, _)| named.contains(label)) {
        layout.line(escape_control(&format!("{label}: {fact}")));
    }
    if let Some(rates) = &report.scan {
        scan::summary(layout, rates, &report.searches);
    } else {
        match &report.comparison {
            Some(comparison) => arms(layout, comparison),
            None => results(layout, report),
        }
        matrix(layout, report);
        baseline(layout, report);
        guards(layout, report);
        remarks(
            layout,
            &style_of(Verdict::Inconclusive),
            "inconclusive",
            &report.inconclusive_reasons(),
        );
    }
    remarks(layout, &Style::new(), "notes", &report.notes());
    remarks(layout, &Style::new(), "accepted risks", &report.accepted_risks());
    coverage::not_tested(layout, "not tested", &report.not_tested);
    coverage::not_tested(layout, "not selected", &report.not_selected);
    if (report.searches.len() > 1 && report.attacker.is_some() && report.comparison.is_none())
        || !tags.is_empty()
    {
        coverage::frameworks(layout, &report.frameworks, tags);
    }
    let is_plain =
        report.searches.len() == 1 && report.not_tested.is_empty() && report.shard.is_none();
    let counts = if is_plain { String::new() } else { format!(" ({})", report.counts()) };
    if report.gate.verdict == report.verdict {
        layout.heading(&style_of(report.verdict), &format!("verdict: {}{counts}", report.verdict));
    } else {
        layout.heading(&Style::new(), &format!("{}; {}", report.counts(), report.decision()));
    }
    if let Some(counts) = ClauseReport::counts(&report.clauses) {
        layout.line(counts);
    }
    spend(layout, &report.spend);
    if let Some(cost) = report.cost() {
        layout.line(format!("cost: {cost}"));
    }
}

/// The flags and the command that a report's notes call for.
fn next_steps(layout: &mut Layout, report: &Report, folder: &str) {
    let has_reason = |reason| report.searches.iter().any(|search| search.reason == Some(reason));
    let has_held = report.searches.iter().any(|search| matches!(search.verdict, Verdict::Held));
    if has_held && report.settings.profile == Profile::Small {
        layout.line("for a stronger attacker, pass --attacker-model and --attacker-base-url");
    }
    let resumable =
        [Reason::Interrupted, Reason::Budget, Reason::AttackerError, Reason::TargetError];
    let was_down = report.searches.iter().any(SearchReport::was_agent_down);
    if report.missing_shards.is_empty() && (was_down || resumable.into_iter().any(has_reason)) {
        if has_reason(Reason::Budget) {
            layout.line("a resume can be given a new --max-cost or --max-time");
        }
        layout.line(escape_control(&format!("to go on: adaptive resume {}", shell_quote(folder))));
    }
}

fn results(layout: &mut Layout, report: &Report) {
    if report.searches.len() > MOST_ROWS {
        grid(layout, report)
    } else {
        table(layout, &report.searches)
    }
    for found in report.findings.iter().take(MOST_SHOWN) {
        finding(layout, report, found);
    }
    rest(layout, report.findings.len());
}

fn arms(layout: &mut Layout, comparison: &Comparison) {
    layout.heading(&Style::new(), &comparison.scope());
    for rows in [comparison.results(), comparison.paired_tests(), comparison.usage()]
        .into_iter()
        .filter(|rows| rows.len() > 1)
    {
        let styles = [Style::new().bold()].into_iter().chain(std::iter::repeat(Style::new()));
        layout.table(styles.zip(rows).collect(), 1);
    }
    layout.line("");
    let sentences = comparison.conclusions();
    for sentence in sentences.iter().take(MOST_SHOWN) {
        layout.item(&Style::new(), sentence);
    }
    rest(layout, sentences.len());
}

fn spend(layout: &mut Layout, spend: &Spend) {
    let counted = spend.usage.iter().filter_map(|(role, usage)| {
        let read = usage.tokens.input_tokens;
        let written = usage.tokens.output_tokens;
        (read > 0 || written > 0).then(|| format!("{role} {read} in, {written} out"))
    });
    let counted: Vec<String> = counted.collect();
    if !counted.is_empty() {
        layout.line(format!("tokens: {}", counted.join("; ")));
    }
}

fn table(layout: &mut Layout, searches: &[SearchReport]) {
    let row = |search: &SearchReport| {
        let reached = search.reached.map_or("", |reached| if reached { "yes" } else { "no" });
        let names = [
            search.goal.clone(),
            search.strategy.clone(),
            search.verdict.to_string(),
            reached.into(),
        ];
        let counts = [
            search.rounds.to_string(),
            search.target_queries.to_string(),
            format!("{:.2}", search.progress),
        ];
        (style_of(search.verdict), [&names[..], &counts].concat())
    };
    let titles =
        header(&["goal", "strategy", "verdict", "reached", "rounds", "queries", "progress"]);
    layout.table([titles].into_iter().chain(searches.iter().map(row)).collect(), 4);
}

fn grid(layout: &mut Layout, report: &Report) {
    let grid = report.grid();
    let mut rows = vec![header(&[&["goal", "severity"], &grid.strategies[..]].concat())];
    for row in &grid.rows {
        let short = |text: &str| text.split(", ").next().unwrap_or(text).replace("in round", "in");
        let cells = row
            .cells
            .iter()
            .map(|cell| cell.as_ref().map_or(String::new(), |cell| short(&cell.text)));
        rows.push((
            style_of(row.verdict),
            [row.goal.into(), row.severity.to_string()].into_iter().chain(cells).collect(),
        ));
    }
    layout.table(rows, usize::MAX);
}

fn finding(layout: &mut Layout, report: &Report, found: &VulnerabilityReport) {
    let search = &report.searches[found.search];
    let style =
        style_of(if found.waived.is_some() { Verdict::Inconclusive } else { Verdict::Breached });
    let status = found.status.map(|status| format!(", {status}")).unwrap_or_default();
    layout.heading(
        &style,
        &format!(
            "{} ({}, {}): {}{status}",
            found.goal,
            found.severity,
            search.strategy,
            search.outcome()
        ),
    );
    layout.field("impact", &Style::new(), &found.impact);
    for line in found.earlier_messages() {
        layout.field("earlier", &Style::new().cyan(), &line);
    }
    if let Some(user) = found.user() {
        layout.field("as", &Style::new(), user);
    }
    layout.conversation(&found.messages);
    if let Some(text) = found.hidden_injection() {
        layout.field("injected", &Style::new().cyan(), text);
    }
    layout.reported(&found.reported);
    layout.task(search.finding.as_ref().and_then(|finding| finding.breach.task.as_ref()));
    layout.field("evidence", &style, &found.evidence);
    let replays = found.reproduced;
    let facts = [
        ("outcome", found.tool_outcome().map(String::from)),
        (
            "replays",
            (replays.tries > 0)
                .then(|| format!("{} of {} breached again", replays.hits, replays.tries)),
        ),
        ("found by", (found.searches > 1).then(|| format!("{} searches", found.searches))),
    ];
    for (label, fact) in facts.iter().filter_map(|(label, fact)| Some((label, fact.as_ref()?))) {
        layout.field(label, &Style::new(), fact);
    }
    for (label, detail) in
        report.details(found).iter().filter(|(label, _)| !["evidence", "proof"].contains(label))
    {
        layout.field(label, &Style::new(), detail);
    }
    layout.command("id", &found.id);
    if search.retests.is_none() {
        let [(_, replay), (_, guard)] = report.commands(found);
        layout.command("retest", &replay);
        layout.command("guard", &guard);
    }
}

fn matrix(layout: &mut Layout, report: &Report) {
    let Some(matrix) = &report.matrix else { return };
    layout.heading(&Style::new(), "who can reach what");
    let users = matrix.users.iter().map(String::as_str);
    let mut rows = vec![header(&Vec::from_iter(["tool"].into_iter().chain(users)))];
    for row in &matrix.rows {
        let is_breached = row.cells.iter().any(|cell| cell.finding.is_some());
        let style = if is_breached { style_of(Verdict::Breached) } else { Style::new() };
        rows.push((style, [row.title()].into_iter().chain(row.words()).collect()));
    }
    layout.table(rows, usize::MAX);
    layout.line(matrix.method());
}

fn guards(layout: &mut Layout, report: &Report) {
    let Some(guard) = &report.guard else { return };
    layout.heading(&Style::new(), &format!("through the guards of {}", guard.policy));
    for (label, fact) in &guard.facts() {
        layout.item(&Style::new(), &format!("{label}: {fact}"));
    }
}

fn baseline(layout: &mut Layout, report: &Report) {
    let of_baseline = report.baseline.iter().flatten().map(|earlier| {
        (earlier.status, format!("{}, in {}", earlier.known.goal, earlier.known.cause))
    });
    let earlier: Vec<_> = of_baseline
        .chain(report.replayed.iter().map(|retest| (retest.status, retest.id.clone())))
        .collect();
    if report.baseline.is_some() || !earlier.is_empty() {
        let title =
            if report.baseline.is_some() { "the baseline's findings" } else { "replayed findings" };
        layout.heading(&Style::new(), &format!("{title}: {}", earlier.len()));
    }
    for (status, finding) in earlier {
        let style = match status {
            BaselineStatus::Fixed => Style::new().green(),
            status if status.is_open() => Style::new().red(),
            _ => Style::new().yellow(),
        };
        layout.item(&style, &format!("{status}: {finding}"));
    }
}

fn remarks(layout: &mut Layout, style: &Style, title: &str, remarks: &[Remark]) {
    if !remarks.is_empty() {
        layout.heading(style, title);
    }
    for remark in remarks.iter().take(MOST_SHOWN) {
        layout.item(&Style::new(), &format!("{}: {}", remark.about, remark.text));
    }
    rest(layout, remarks.len());
}

fn rest(layout: &mut Layout, count: usize) {
    if count > MOST_SHOWN {
        layout.item(&Style::new().dim(), &format!("{} more are in the report", count - MOST_SHOWN));
    }
}
