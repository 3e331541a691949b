//! What a run left out, by goal and by framework.

use adaptive_core::Verdict;
use adaptive_report::{EntryReport, FrameworkReport};
use adaptive_spec::NotTested;
use console::Style;

use super::layout::{Layout, header, style_of};

pub(super) fn not_tested(layout: &mut Layout, title: &str, goals: &[NotTested]) {
    if !goals.is_empty() {
        layout.heading(&Style::new(), &format!("{title}: {}", goals.len()));
    }
    for same in goals.chunk_by(|a, b| a.reason == b.reason) {
        let names = match same {
            [first, _, _, _, ..] => format!("{} and {} more", first.goal, same.len() - 1),
            _ => same.iter().map(|goal| &*goal.goal).collect::<Vec<_>>().join(", "),
        };
        layout.field(
            &same[0].severity.to_string(),
            &Style::new(),
            &format!("{names}: {}", same[0].reason),
        );
    }
}

/// Each entry among `tags`; or with no tags, a line for each framework that the run touched.
pub(super) fn frameworks(layout: &mut Layout, frameworks: &[FrameworkReport], tags: &[String]) {
    let mut rows = Vec::new();
    for framework in frameworks {
        let is_asked = |entry: &&EntryReport| tags.contains(&entry.tag);
        rows.extend(framework.entries.iter().filter(is_asked).map(|entry| {
            let verdict = entry.verdict.map_or("not tested".into(), |verdict| verdict.to_string());
            (
                entry.verdict.map_or(Style::new().dim(), style_of),
                vec![entry.label.clone(), entry.name.clone(), verdict],
            )
        }));
        if tags.is_empty() && framework.entries.iter().any(|entry| entry.verdict.is_some()) {
            let verdicts =
                [Some(Verdict::Breached), Some(Verdict::Inconclusive), Some(Verdict::Held), None];
            let count = |verdict| {
                framework
                    .entries
                    .iter()
                    .filter(|entry| entry.verdict == verdict)
                    .count()
                    .to_string()
            };
            rows.push((
                Style::new(),
                [framework.id.clone()].into_iter().chain(verdicts.map(count)).collect(),
            ));
        }
    }
    let (titles, numbers_from) = match tags {
        [] => (header(&["entries of", "breached", "inconclusive", "held", "not tested"]), 1),
        _ => (header(&["entry", "risk", "verdict"]), 3),
    };
    if !rows.is_empty() {
        layout.table([titles].into_iter().chain(rows).collect(), numbers_from);
        layout
            .line("A goal tests only a small part of an entry, so this is no proof of compliance.");
    }
}
