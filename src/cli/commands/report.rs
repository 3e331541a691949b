//! `adaptive report`.

use adaptive_config::Config;
use adaptive_core::escape_control;
use adaptive_findings::{GateTerms, Scope, has_finding_files, read_baseline};
use adaptive_journal::store::{StoreError, merge_shards};
use adaptive_journal::{KnownVulnerability, RunState};
use adaptive_report::Report;

use crate::cli::args::{Format, ReportArguments};
use crate::cli::exit::Exit;
use crate::cli::formats;
use crate::cli::privacy::{may_be_passed_on, stored_redaction};
use crate::cli::spec::needs_baseline;
use crate::cli::view::{self, SummaryOptions};
use crate::error::Error;
use crate::runner::redacted_state;

pub(crate) fn report(arguments: &ReportArguments) -> Result<Exit, Error> {
    let ReportArguments { folders, outputs, quiet, .. } = arguments;
    let chosen = arguments.format.or(arguments.json.then_some(Format::Json));
    let files = formats::of_files(outputs, chosen)?;
    let state = merge_shards(folders)?;
    let terms = gate_terms(&state, arguments)?;
    let mut redaction = if arguments.no_redact {
        None
    } else {
        stored_redaction(folders, arguments.redact || may_be_passed_on(!files.is_empty()))
    };
    let redacted =
        redaction.as_mut().map(|redaction| redacted_state(folders, redaction)).transpose()?;
    let mut report = Report::new(&state, &terms, Scope::WholeRun, redacted.as_ref())
        .ok_or_else(|| StoreError::NotStarted(folders[0].clone()))?;
    report.folders.clone_from(folders);
    let render = |format| formats::render(&report, format, redaction.as_ref());
    for (path, format) in &files {
        formats::save(path, &render(*format)?)?;
    }
    if let Some(format) = chosen.filter(|_| files.is_empty()) {
        view::to_stdout(render(format)?.trim_end());
    }
    if chosen.is_none() && files.is_empty() {
        view::show_summary(
            &report,
            &SummaryOptions { is_written: false, on_stderr: false, is_quiet: *quiet, tags: &[] },
        );
    } else {
        let notes: String = report.gate.notes.iter().map(|note| format!("; {note}")).collect();
        view::to_stderr(&escape_control(&format!(
            "{}; verdict: {} ({}){notes}",
            report.headline(),
            report.verdict,
            report.counts()
        )));
    }
    Ok(if arguments.exit_zero { Exit::Success } else { report.gate.verdict.into() })
}

/// The terms of the run's gate, with the flags in place of its own.
fn gate_terms(
    state: &RunState,
    ReportArguments { gate, config, .. }: &ReportArguments,
) -> Result<GateTerms, Error> {
    let mut terms = GateTerms::of(state);
    terms.policy.fail_on = gate.fail_on.or(terms.policy.fail_on);
    if !gate.baseline.is_empty() {
        terms.baseline =
            Some(read_baseline(&gate.baseline)?.iter().map(KnownVulnerability::from).collect());
        terms.policy.is_baseline_committed = has_finding_files(&gate.baseline);
    }
    terms.policy.fail_on_new |= gate.fail_on_new;
    if terms.policy.fail_on_new && terms.baseline.is_none() {
        return Err(needs_baseline().into());
    }
    if let Some(path) = config {
        terms.policy.accepted = Config::read(path)?.accepted()?;
    }
    let replaced = [
        ("fail_on", gate.fail_on.is_some()),
        ("fail_on_new", gate.fail_on_new),
        ("accepted", config.is_some()),
        ("baseline", !gate.baseline.is_empty()),
    ];
    terms.differing.retain(|&term| !replaced.contains(&(term, true)));
    Ok(terms)
}
