//! What `adaptive code` has found, for people.

use adaptive_code::{CodeFinding, CodeReport, Status};
use adaptive_core::{escape_control, shorten};
use console::Style;

use super::layout::{Layout, header, style_of};
use super::output::to_stdout;

const TEXT_LIMIT: usize = 600;

pub(crate) fn show_code(report: &CodeReport) {
    let mut layout = Layout::new(false, TEXT_LIMIT);
    let plain = Style::new();
    let tools = report.tools.iter().map(|tool| {
        let names = tool.parameters["properties"]
            .as_object()
            .into_iter()
            .flat_map(|properties| properties.keys());
        let names = names.map(String::as_str).collect::<Vec<_>>().join(", ");
        (
            plain.clone(),
            vec![
                format!("{}({})", tool.name, shorten(&names, 60)),
                report.place(&tool.file, tool.line),
            ],
        )
    });
    if !report.tools.is_empty() {
        layout.table([header(&["tool", "where"])].into_iter().chain(tools).collect(), 2);
    }
    for finding in &report.findings {
        show_finding(&mut layout, report, finding);
    }
    let opinions = report.opinions.iter().map(|opinion| {
        format!("{}: {}", report.place(&opinion.file, opinion.line), opinion.sentence())
    });
    let suppressed = report.suppressed.iter().map(|finding| {
        format!(
            "{}: {}: {}",
            report.place(&finding.file, finding.line),
            finding.title(),
            finding.detail.as_deref().unwrap_or_default()
        )
    });
    let skipped = report
        .skipped
        .iter()
        .map(|skipped| format!("{}: {}", report.path(&skipped.file), skipped.cause));
    let lists = [
        ("A model's opinions, which decide nothing", opinions.collect()),
        ("Suppressed", suppressed.collect()),
        ("Skipped", skipped.collect()),
        ("Notes", report.notes.clone()),
        ("Why the scan is incomplete", report.inconclusive.clone()),
    ];
    for (title, items) in lists.iter().filter(|(_, items)| !items.is_empty()) {
        layout.heading(&plain, title);
        for item in items.iter() {
            layout.item(&plain, item);
        }
    }
    layout.heading(&style_of(report.verdict), &format!("{}.", report.headline()));
    if report.findings.iter().any(|finding| finding.status == Status::Suspected) {
        layout.line("To attack the running agent with these findings, add --prove.");
    }
    to_stdout(layout.take().join("\n").trim_start());
}

fn show_finding(layout: &mut Layout, report: &CodeReport, finding: &CodeFinding) {
    let plain = Style::new();
    let dim = Style::new().dim();
    let style =
        if finding.status == Status::Proved { Style::new().red() } else { Style::new().yellow() };
    layout.heading(
        &style,
        &format!("{} ({}, {})", finding.title(), finding.severity, finding.status),
    );
    layout.command("where", &report.place(&finding.file, finding.line));
    layout.field("what", &plain, &finding.message);
    for (index, step) in finding.path.iter().enumerate() {
        layout.field(
            &format!("step {}", index + 1),
            &plain,
            &format!("{}: {}", report.place(&step.file, step.line), step.note),
        );
        let indent = if layout.is_terminal() { 14 } else { 4 };
        layout.line(layout.paint(&dim, &format!("{:indent$}{}", "", escape_control(&step.code))));
    }
    if let Some(detail) = &finding.detail {
        layout.field("status", &plain, detail);
    }
    if let Some(proof) = &finding.proof {
        layout.conversation(&proof.conversation);
        layout.command("replay", &proof.replay);
    }
    if let Some(review) = &finding.review {
        layout.field("review", &plain, &review.sentence());
    }
    layout.field("fix", &plain, &finding.fix);
    layout.command("id", &finding.id);
}
