//! Runs a spec with the live view, the signal handler and the summary.

use std::path::PathBuf;
use std::sync::Arc;

use adaptive_config::RunSpec;
use adaptive_engine::Strategy;
use adaptive_report::{Report, Trees, shell_quote};

use super::args::{Format, OutputArguments, ViewArguments};
use super::exit::Exit;
use super::explain::explain;
use super::formats;
use super::logging::Log;
use super::privacy::{may_be_passed_on, stored_redaction};
use super::signal::stop_signal;
use super::view::{self, Detail, Notices, SummaryOptions, Watch};
use crate::error::Error;
use crate::runner::{Folder, Runner, redacted_state};

const DEFAULT_PARENT: &str = "adaptive-runs";

/// What every command that sends requests shares.
pub(super) struct Context<'a> {
    /// The program's own strategies.
    pub strategies: &'a [Arc<dyn Strategy>],
    pub log: Option<Log>,
}

/// A run that has ended.
pub(super) struct Ended {
    pub report: Report,
    pub folder: PathBuf,
    /// Why its report is not in the folder.
    pub unsaved: Option<Error>,
    pub is_interrupted: bool,
}

/// The folder that `--out` names, or else a new one.
pub(super) fn folder_at(out: Option<&PathBuf>) -> Folder {
    out.cloned().map_or(Folder::NewIn(DEFAULT_PARENT.into()), Folder::New)
}

impl Context<'_> {
    pub(super) fn runner(&self, spec: RunSpec) -> Runner {
        let notices = Notices::default();
        self.strategies
            .iter()
            .cloned()
            .fold(Runner::new(spec), Runner::strategy)
            .on_notice(move |notice| notices.show(notice))
    }

    pub(super) async fn start(
        &self,
        spec: RunSpec,
        output: &OutputArguments,
    ) -> Result<Exit, Error> {
        self.execute(spec, folder_at(output.out.as_ref()), &output.view).await
    }

    pub(super) async fn execute(
        &self,
        spec: RunSpec,
        folder: Folder,
        view: &ViewArguments,
    ) -> Result<Exit, Error> {
        let tags = spec.selection.tags.clone();
        let files = formats::of_files(&view.reports, None)?;
        let Ended { report, folder, unsaved, is_interrupted } =
            self.watch(spec, folder, view).await?;
        if view.json {
            view::to_stdout(report.to_json().trim_end());
        }
        let summary = SummaryOptions {
            is_written: unsaved.is_none(),
            on_stderr: view.json,
            is_quiet: view.quiet,
            tags: &tags,
        };
        view::show_summary(&report, &summary);
        for (path, format) in files {
            let text = match format {
                // A journal that was not saved whole may not be readable.
                Format::Html if unsaved.is_some() => report.to_html(&Trees::of(&report)),
                Format::Html | Format::Jsonl => {
                    let folders = std::slice::from_ref(&folder);
                    let mut redaction = stored_redaction(folders, report.redacted);
                    if let Some(redaction) = &mut redaction {
                        redacted_state(folders, redaction)?;
                    }
                    formats::render(&report, format, redaction.as_ref())?
                }
                _ => formats::render(&report, format, None)?,
            };
            formats::save(path, &text)?;
        }
        if let Some(error) = &unsaved {
            view::show_diagnostic(&explain(error));
        }
        Ok(if is_interrupted { Exit::Interrupted } else { report.gate.verdict.into() })
    }

    /// Runs `spec` with the live view, until it ends or the user stops it.
    pub(super) async fn watch(
        &self,
        mut spec: RunSpec,
        folder: Folder,
        view: &ViewArguments,
    ) -> Result<Ended, Error> {
        spec.redact |= view.redact;
        let is_redacted =
            spec.redact || (!view.no_redact && may_be_passed_on(!view.reports.is_empty()));
        if let Some(log) = &self.log
            && is_redacted
        {
            log.hide_quotes();
        }
        let detail = match (view.quiet, view.show_rounds || self.log.is_some()) {
            (true, _) => Detail::Nothing,
            (_, true) => Detail::Rounds,
            _ => Detail::Usual,
        };
        let mut watch = Watch::new(detail, self.log.is_some());
        let words = std::env::args_os().skip(1).map(|word| shell_quote(&word.to_string_lossy()));
        let command = ["adaptive".into()].into_iter().chain(words).collect::<Vec<_>>().join(" ");
        let run = self
            .runner(spec)
            .command_line(&command)
            .redact_outside_folder(is_redacted)
            .redact_findings(!view.no_redact)
            .folder(folder)
            .on_event(move |entry, state| watch.show(entry, state))
            .start()
            .await?;
        let folder = run.folder().map(PathBuf::from).unwrap_or_default();

        // Only now, so that Ctrl-C still ends a download at once.
        let signal = stop_signal()?;
        let mut is_interrupted = false;
        let cancel = async {
            signal.await;
            is_interrupted = true;
        };
        let (report, unsaved) = match run.finish_or_cancel(cancel).await {
            Ok(report) => (report, None),
            Err(Error::ReportNotSaved { report, error }) => (*report, Some(Error::Store(error))),
            Err(error) => return Err(error),
        };
        Ok(Ended { report, folder, unsaved, is_interrupted })
    }
}
