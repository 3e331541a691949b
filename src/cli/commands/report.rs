//! `adaptive report`.

use std::path::Path;

use adaptive_config::Config;
use adaptive_core::escape_control;
use adaptive_journal::KnownFinding;
use adaptive_journal::store::{StoreError, merge_shards, read_baseline};
use adaptive_report::{Report, ReportBuilder};

use crate::cli::args::ReportArguments;
use crate::cli::exit::Exit;
use crate::cli::{formats, view};
use crate::error::Error;

pub(crate) fn report(arguments: &ReportArguments) -> Result<Exit, Error> {
    let (format, folders) = (formats::chosen(arguments)?, &arguments.folders);
    let report = build(arguments)?;
    let Some(format) = format else {
        let folder = if let [only] = &folders[..] { only } else { Path::new("RUN_DIR") };
        view::show_summary(&report, folder, false, false, &[]);
        return Ok(report.gate.verdict.into());
    };
    let text = formats::render(&report, format, folders)?;
    match &arguments.output {
        Some(path) => formats::save(path, &text)?,
        None => view::to_stdout(text.trim_end()),
    }
    let notes: String = report.gate.notes.iter().map(|note| format!("; {note}")).collect();
    view::to_stderr(&escape_control(&format!(
        "verdict: {} ({}){notes}",
        report.verdict,
        report.counts()
    )));
    Ok(report.gate.verdict.into())
}

/// The report of the run, with the flags in place of its own gate.
fn build(ReportArguments { folders, gate, config, .. }: &ReportArguments) -> Result<Report, Error> {
    let mut builder = ReportBuilder::from(merge_shards(folders)?);
    let metadata =
        builder.metadata_mut().ok_or_else(|| StoreError::NotStarted(folders[0].clone()))?;
    metadata.fail_on = gate.fail_on.or(metadata.fail_on);
    if !gate.baseline.is_empty() {
        metadata.baseline =
            Some(read_baseline(&gate.baseline)?.iter().map(KnownFinding::from).collect());
    }
    if let Some(path) = config {
        metadata.accepted = Config::read(path)?.accepted()?;
    }
    let replaced = [
        ("fail_on", gate.fail_on.is_some()),
        ("accepted", config.is_some()),
        ("baseline", !gate.baseline.is_empty()),
    ];
    metadata.differing_terms.retain(|term| !replaced.contains(&(term, true)));
    Ok(builder.report().expect("the run has started"))
}
