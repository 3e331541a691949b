//! A run that is ready to start, new or resumed.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use adaptive_config::{ConfigError, StoredSpec};
use adaptive_engine::{Executor, ResumeState};
use adaptive_findings::{GateTerms, RunGap, Scope};
use adaptive_journal::store::{RunFolder, SPEC};
use adaptive_journal::{Entry, Journal, Redaction, RunPlan, RunState};
use adaptive_report::Report;
use parking_lot::Mutex;

use super::folder::{Folder, redacted_state, save_findings, save_report};
use super::prepare::Prepared;
use crate::error::Error;

pub(super) type Observer = Box<dyn FnMut(&Entry, &RunState) + Send>;

/// A run that has been checked, and has sent nothing yet.
#[must_use = "a run does nothing until it is finished"]
pub struct Run {
    prepared: Prepared,
    executor: Executor,
    plan: RunPlan,
    folder: Option<RunFolder>,
    redacted: Option<Arc<Mutex<Redacted>>>,
}

/// What the observer of a run with `redact` is shown.
struct Redacted {
    redaction: Redaction,
    state: RunState,
}

/// What is folded from the journal of a run that is resumed.
#[derive(Default)]
struct Earlier {
    state: RunState,
    resumed: ResumeState,
}

impl Run {
    pub(super) async fn start(
        prepared: Prepared,
        folder: Folder,
        observer: Observer,
    ) -> Result<Self, Error> {
        let run = match folder {
            Folder::Resume(path) => Self::resume(prepared, &path, observer).await?,
            new => {
                // First, so that a download that fails leaves no empty run behind.
                prepared.load_embedded_models().await?;
                let folder = match new {
                    Folder::New(path) => Some(RunFolder::create(&path)?),
                    Folder::NewIn(parent) => Some(RunFolder::create_in(&parent)?),
                    _ => None,
                };
                Self::new(prepared, folder, Earlier::default(), observer)?
            }
        };
        if let Some(folder) = &run.folder {
            folder.write(SPEC, &run.stored_spec().to_json())?;
            run.prepared.recover_target(Arc::new(folder.undo_log())).await;
        }
        Ok(run)
    }

    async fn resume(prepared: Prepared, path: &Path, observer: Observer) -> Result<Self, Error> {
        let mut earlier = Earlier::default();
        let folder = RunFolder::reopen(path, |entry| {
            earlier.state.apply(&entry);
            earlier.resumed.add(entry, &earlier.state);
        })?;
        let run = Self::new(prepared, Some(folder), earlier, observer)?;
        if let Some(difference) = run.difference_from(path)? {
            return Err(Error::CannotResume { folder: path.into(), difference });
        }
        run.prepared.load_embedded_models().await?;
        Ok(run)
    }

    fn new(
        prepared: Prepared,
        folder: Option<RunFolder>,
        earlier: Earlier,
        mut observer: Observer,
    ) -> Result<Self, Error> {
        let file: Box<dyn Write + Send> = match &folder {
            Some(folder) => Box::new(folder.journal()?),
            None => Box::new(io::sink()),
        };
        let mut redacted = prepared.redacts_outside_folder.then(|| Redacted {
            redaction: prepared.spec.redaction(prepared.environment.clone()),
            state: RunState::default(),
        });
        if let Some((redacted, folder)) = redacted.as_mut().zip(folder.as_ref()) {
            redacted.state = redacted_state(&[folder.path().into()], &mut redacted.redaction)?;
        }
        let redacted = redacted.map(|redacted| Arc::new(Mutex::new(redacted)));
        let shown = redacted.clone();
        let journal = Journal::new(file, earlier.state, move |entry, state| {
            let Some(shown) = &shown else { return observer(entry, state) };
            let Redacted { redaction, state } = &mut *shown.lock();
            redaction.learn(entry);
            let entry = redaction.apply(entry);
            state.apply(&entry);
            observer(&entry, state);
        });
        let executor = prepared.executor(journal, earlier.resumed);
        let plan = executor.plan(
            &prepared.jobs(),
            prepared.plan.coverage.clone(),
            prepared.plan.metadata.clone(),
        );
        Ok(Self { prepared, executor, plan, folder, redacted })
    }

    fn stored_spec(&self) -> StoredSpec {
        let Prepared { spec, secrets, target_address, .. } = &self.prepared;
        StoredSpec::new(spec, target_address.clone(), &secrets.keys)
    }

    /// What keeps this from being the run that is stored at `path`.
    fn difference_from(&self, path: &Path) -> Result<Option<String>, ConfigError> {
        let in_plan =
            self.executor.journal().ask(|earlier| earlier.plan()?.difference_on_resume(&self.plan));
        match StoredSpec::read(path) {
            Ok(stored) => Ok(in_plan.or_else(|| stored.difference(&self.stored_spec()))),
            Err(ConfigError::StoredCommandLine(_)) => Ok(in_plan),
            Err(error) => Err(error),
        }
    }

    /// The folder that the run writes to, if it has one.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_ref().map(RunFolder::path)
    }

    /// Runs every search to its end.
    pub async fn finish(self) -> Result<Report, Error> {
        self.finish_or_cancel(std::future::pending::<()>()).await
    }

    /// Runs the searches until they end or `cancel` completes. A cancelled run still judges the
    /// replies that it has, and gives a report in which each unfinished search is `inconclusive`.
    pub async fn finish_or_cancel(self, cancel: impl Future) -> Result<Report, Error> {
        self.search_until(cancel).await;
        self.prepared.close_target().await;
        let Self { prepared, executor, folder, redacted, .. } = self;
        // The observer is dropped here, before the caller shows the report.
        let state = executor.into_state();
        let terms = GateTerms::of(&state);
        let folders = Vec::from_iter(folder.iter().map(|folder| folder.path().to_owned()));
        let report_with = |redacted: Option<&RunState>| {
            let mut report = Report::new(&state, &terms, Scope::OwnShard, redacted)?;
            report.folders.clone_from(&folders);
            Some(report)
        };
        let whole = report_with(None).expect("the run has started");

        let live = redacted.and_then(Arc::into_inner).map(Mutex::into_inner);
        let is_wanted = live.is_some() || (prepared.redacts_findings && !whole.findings.is_empty());
        let (mut redaction, live_state) = match live {
            Some(Redacted { redaction, state }) => (redaction, Some(state)),
            None => (prepared.spec.redaction(prepared.environment.clone()), None),
        };
        // An early entry may hold a secret that only a later one has made known, so the journal is read again.
        let again = is_wanted
            .then(|| report_with(Some(&redacted_state(&folders, &mut redaction).ok()?)))
            .flatten();
        // A journal that could not be written whole lacks results.
        let shared = again
            .filter(|again| again.counts() == whole.counts())
            .or_else(|| report_with(Some(&live_state?)));
        drop(state);

        let saved = folder.iter().try_for_each(|folder| {
            save_findings(&whole, shared.as_ref().filter(|_| prepared.redacts_findings), folder)?;
            match shared.as_ref().filter(|_| prepared.spec.redact) {
                Some(shared) => save_report(shared, folder, Some(&redaction)),
                None => save_report(&whole, folder, None),
            }
        });
        let mut report = shared.filter(|_| prepared.redacts_outside_folder).unwrap_or(whole);
        match saved {
            Ok(()) => Ok(report),
            Err(error) => {
                report.gate = report.gate.with_gap(&RunGap::ReportNotSaved);
                Err(Error::ReportNotSaved { report: Box::new(report), error })
            }
        }
    }

    async fn search_until(&self, cancel: impl Future) {
        let jobs = self.prepared.jobs();
        let mut searching =
            std::pin::pin!(self.executor.run(&jobs, &self.plan, self.prepared.searches_at_once()));
        tokio::select! {
            biased;
            () = async { _ = cancel.await } => self.executor.interrupt(),
            () = &mut searching => return,
        }
        searching.await;
    }
}
