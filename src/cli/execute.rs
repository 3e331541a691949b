//! Runs a spec with the live view, the signal handler and the summary.

use std::path::PathBuf;

use adaptive_config::RunSpec;
use adaptive_engine::Strategy;
use adaptive_report::Report;

use super::args::OutputArguments;
use super::exit::Exit;
use super::explain::explain;
use super::signal::stop_signal;
use super::view::{self, Notices, Watch};
use crate::error::Error;
use crate::runner::{Folder, Runner};

const DEFAULT_PARENT: &str = "adaptive-runs";

/// What every command that sends requests shares.
pub(super) struct Context<'a> {
    /// The program's own strategies.
    pub strategies: &'a [&'static dyn Strategy],
    pub is_logging: bool,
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
        Runner::new(spec).strategies(self.strategies).on_notice(move |notice| notices.show(notice))
    }

    pub(super) async fn start(
        &self,
        spec: RunSpec,
        output: &OutputArguments,
    ) -> Result<Exit, Error> {
        self.execute(spec, folder_at(output.out.as_ref()), output.json).await
    }

    pub(super) async fn execute(
        &self,
        spec: RunSpec,
        folder: Folder,
        as_json: bool,
    ) -> Result<Exit, Error> {
        let tags = spec.selection.tags.clone();
        let Ended { report, folder, unsaved, is_interrupted } = self.watch(spec, folder).await?;
        if as_json {
            view::to_stdout(report.to_json().trim_end());
        }
        view::show_summary(&report, &folder, unsaved.is_none(), as_json, &tags);
        unsaved.iter().for_each(|error| view::show_diagnostic(&explain(error)));
        Ok(if is_interrupted { Exit::Interrupted } else { report.gate.verdict.into() })
    }

    /// Runs `spec` with the live view, until it ends or the user stops it.
    pub(super) async fn watch(&self, spec: RunSpec, folder: Folder) -> Result<Ended, Error> {
        let mut watch = Watch::new(self.is_logging);
        let run = self
            .runner(spec)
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
