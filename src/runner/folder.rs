//! Where a run's files go, and the files that are written at its end.

use std::path::PathBuf;

use adaptive_journal::store::{
    FINDINGS, PAGE, PLOT, REPORT, RunFolder, StoreError, TABLE, for_each_entry,
};
use adaptive_journal::{Entry, Redaction, RunState, Vulnerability};
use adaptive_report::{Report, Trees};

/// Where a run's journal, report and findings are written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Folder {
    /// Nowhere, so the run cannot be resumed.
    None,
    /// In this folder, which must not hold a run yet.
    New(PathBuf),
    /// In a new folder inside this one, named by the time.
    NewIn(PathBuf),
    /// In the folder of a run that was stopped. No answer that it holds is paid for again.
    Resume(PathBuf),
}

/// Users commit a finding's file, so its conversation is that of the `redacted` report, if there is one.
/// Its attacks and its rule stay whole, since a replay needs them.
pub(super) fn save_findings(
    report: &Report,
    redacted: Option<&Report>,
    folder: &RunFolder,
) -> Result<(), StoreError> {
    for finding in &report.findings {
        let shown = redacted
            .iter()
            .flat_map(|report| &report.findings)
            .find(|shown| shown.id == finding.id);
        let shown = shown.unwrap_or(finding);
        let stored = Vulnerability {
            evidence: shown.evidence.clone(),
            messages: shown.messages.clone(),
            location: shown.location.clone(),
            reported: shown.reported.clone(),
            ..finding.vulnerability.clone()
        };
        folder.write(&format!("{FINDINGS}/{}.json", finding.id), &stored.to_json())?;
    }
    Ok(())
}

pub(super) fn save_report(
    report: &Report,
    folder: &RunFolder,
    redaction: Option<&Redaction>,
) -> Result<(), StoreError> {
    folder.write(REPORT, &report.to_json())?;
    if let Some(comparison) = &report.comparison {
        folder.write(PLOT, &comparison.to_svg())?;
        folder.write(TABLE, &report.to_csv())?;
    }
    folder.write(PAGE, &html_page(report, redaction)?)
}

/// The page shows each search's attempts, which only the run's journals hold.
pub(crate) fn html_page(
    report: &Report,
    redaction: Option<&Redaction>,
) -> Result<String, StoreError> {
    let mut trees = Trees::of(report);
    if !trees.is_empty() {
        let mut add = |entry: Entry| {
            trees.add(&redaction.map(|redaction| redaction.apply(&entry)).unwrap_or(entry))
        };
        report.folders.iter().try_for_each(|run| for_each_entry(run, &mut add))?;
    }
    Ok(report.to_html(&trees))
}

/// A line of JSON for each query of the run.
#[cfg(feature = "cli")]
pub(crate) fn query_rows(
    report: &Report,
    redaction: Option<&Redaction>,
) -> Result<String, StoreError> {
    let mut rows = adaptive_report::QueryRows::new(report);
    let mut add = |entry: Entry| {
        rows.add(&redaction.map(|redaction| redaction.apply(&entry)).unwrap_or(entry))
    };
    report.folders.iter().try_for_each(|run| for_each_entry(run, &mut add))?;
    Ok(rows.finish())
}

/// The state of the run in `folders` with its secrets hidden. `redaction` first learns them all.
pub(crate) fn redacted_state(
    folders: &[PathBuf],
    redaction: &mut Redaction,
) -> Result<RunState, StoreError> {
    folders.iter().try_for_each(|run| for_each_entry(run, |entry| redaction.learn(&entry)))?;
    let mut state = RunState::default();
    folders
        .iter()
        .try_for_each(|run| for_each_entry(run, |entry| state.apply(&redaction.apply(&entry))))?;
    Ok(state)
}
