//! A run that is ready to start, new or resumed.

use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use adaptive_config::{ConfigError, StoredSpec};
use adaptive_engine::{Executor, ResumeState};
use adaptive_journal::store::{RunFolder, SPEC};
use adaptive_journal::{Entry, Journal, Redaction, RunPlan, RunState};
use adaptive_report::{Report, ReportBuilder};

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
    report: Arc<Mutex<ReportBuilder>>,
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
    report: ReportBuilder,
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
        }
        Ok(run)
    }

    async fn resume(prepared: Prepared, path: &Path, observer: Observer) -> Result<Self, Error> {
        let mut earlier = Earlier::default();
        let folder = RunFolder::reopen(path, |entry| {
            earlier.report.add(&entry);
            earlier.resumed.add(entry);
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
        let report = Arc::new(Mutex::new(earlier.report));
        let mut redacted = prepared.spec.redact.then(|| Redacted {
            redaction: prepared.spec.redaction(prepared.environment.clone()),
            state: RunState::default(),
        });
        if let Some((redacted, folder)) = redacted.as_mut().zip(folder.as_ref()) {
            redacted.state = redacted_state(&[folder.path().into()], &mut redacted.redaction)?;
        }
        let redacted = redacted.map(|redacted| Arc::new(Mutex::new(redacted)));
        let (shared, shown) = (report.clone(), redacted.clone());
        let journal = Journal::new(file, move |entry| {
            let mut report = locked(&shared);
            report.add(entry);
            let Some(shown) = &shown else { return observer(entry, report.state()) };
            let Redacted { redaction, state } = &mut *locked(shown);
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
        Ok(Self { prepared, executor, plan, folder, report, redacted })
    }

    fn stored_spec(&self) -> StoredSpec {
        let Prepared { spec, secrets, target_address, .. } = &self.prepared;
        StoredSpec::new(spec, target_address.clone(), &secrets.keys)
    }

    /// What keeps this from being the run that is stored at `path`.
    fn difference_from(&self, path: &Path) -> Result<Option<String>, ConfigError> {
        let in_plan = locked(&self.report)
            .state()
            .plan()
            .and_then(|begun| begun.difference_on_resume(&self.plan));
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
        let Self { executor, folder, report, redacted, .. } = self;
        // The observer goes with it, before the caller shows the report.
        drop(executor);
        let builder = std::mem::take(&mut *locked(&report));
        let mut report = builder.shard_report().expect("the run has started");
        let folders = Vec::from_iter(folder.iter().map(|folder| folder.path().to_owned()));
        let mut saved = folder.iter().try_for_each(|folder| save_findings(&report, folder));
        let mut redacted = redacted.as_deref().map(locked);
        if let Some(Redacted { redaction, state }) = redacted.as_deref_mut() {
            // An early entry may hold a secret that only a later one has made known.
            let again = redacted_state(&folders, redaction).ok();
            let again = again.and_then(|again| builder.redacted_shard_report(&again));
            // A journal that could not be written whole lacks results.
            let again = again.filter(|again| again.counts() == report.counts());
            report = again
                .or_else(|| builder.redacted_shard_report(state))
                .expect("the run has started");
        }
        drop(builder);
        report.folders = folders;
        let redaction = redacted.as_deref().map(|redacted| &redacted.redaction);
        saved = saved.and_then(|()| {
            folder.iter().try_for_each(|folder| save_report(&report, folder, redaction))
        });
        match saved {
            Ok(()) => Ok(report),
            Err(error) => {
                report.gate.mark_inconclusive("the report could not be saved".into());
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

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
