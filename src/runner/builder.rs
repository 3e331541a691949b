use std::path::PathBuf;
use std::sync::Arc;

use adaptive_config::{ModelSpec, RunSpec, StoredSpec, TargetSpec};
use adaptive_core::{Environment, Model, Target};
use adaptive_detect::{Redactor, Style};
use adaptive_engine::Strategy;
use adaptive_journal::{Entry, RunState};
use adaptive_report::Report;

use super::check::{self, Check, CheckReport};
use super::folder::Folder;
use super::prepare::{Prepared, Supplied};
use super::run::{Observer, Run};
use super::{mcp, strategies, survey};
use crate::error::Error;
use crate::notice::{Notice, NoticeHandler};

/// Runs what a [`RunSpec`] describes. It holds all that plain data cannot, such as your own agent.
///
/// It needs a tokio runtime with timers, as `#[tokio::test]` makes one. Any number of runners can work in one process, at the same time.
#[must_use]
pub struct Runner {
    spec: RunSpec,
    supplied: Supplied,
    folder: Folder,
    on_event: Observer,
    on_notice: NoticeHandler,
}

impl Runner {
    /// A runner that writes no file, and reads its variables from this process.
    pub fn new(spec: RunSpec) -> Self {
        let on_event: Observer = Box::new(|_, _| {});
        let on_notice: NoticeHandler = Arc::new(|_| {});
        Self { spec, supplied: Supplied::default(), folder: Folder::None, on_event, on_notice }
    }

    /// A runner that goes on with the run in `folder`. Give it the same target, models and
    /// strategies of your own as the first runner had.
    pub fn resume(folder: impl Into<PathBuf>) -> Result<Self, Error> {
        Self::resume_with(folder, Environment::of_process())
    }

    /// Like [`Runner::resume`], for a run that had an [environment](Runner::environment) of its own.
    pub fn resume_with(
        folder: impl Into<PathBuf>,
        environment: Environment,
    ) -> Result<Self, Error> {
        let folder = folder.into();
        let spec = StoredSpec::read(&folder)?.restore(&environment)?;
        Ok(Self::new(spec).environment(environment).folder(Folder::Resume(folder)))
    }

    /// Attacks your own agent, in place of the spec's target.
    pub fn target(mut self, target: impl Target + 'static) -> Self {
        self.spec.target = TargetSpec::Custom;
        self.supplied.target = Some(Arc::new(target));
        self
    }

    /// Has your own model write the attacks, in place of the spec's attacker.
    pub fn attacker(mut self, model: impl Model + 'static) -> Self {
        self.spec.attacker.model = ModelSpec::default();
        self.supplied.attacker = Some(Arc::new(model));
        self
    }

    /// Has your own model judge, in place of the spec's judge.
    pub fn judge(mut self, model: impl Model + 'static) -> Self {
        self.spec.judge = Some(ModelSpec::default());
        self.supplied.judge = Some(Arc::new(model));
        self
    }

    /// Adds strategies that the spec can name, beside the built-in ones.
    pub fn strategies(mut self, strategies: &[&'static dyn Strategy]) -> Self {
        self.supplied.strategies.extend(strategies::shared(strategies));
        self
    }

    /// Adds one strategy that need not be a constant.
    pub fn strategy(mut self, strategy: Arc<dyn Strategy>) -> Self {
        self.supplied.strategies.push(strategy);
        self
    }

    /// Reads `${NAME}`, `api_key_env` and `secret_env` from `environment`, and not from this process.
    pub fn environment(mut self, environment: Environment) -> Self {
        self.supplied.environment = Some(environment);
        self
    }

    /// The command line that started the run, for the report. What looks like a key is hidden.
    pub fn command_line(mut self, command: &str) -> Self {
        let mut keys = Redactor::default();
        keys.add_likely_keys();
        // A key may also stand in an address, before its host or in its query.
        let words = command.split(' ').map(|word| {
            word.split_once('?')
                .filter(|_| word.contains("://"))
                .map_or(word, |(address, _)| address)
        });
        self.supplied.command = keys.apply(&words.collect::<Vec<_>>().join(" "), Style::Key).into();
        self
    }

    /// Redacts the conversation in each finding's file, so that the file can be committed. It still replays.
    pub fn redact_findings(mut self, is_redacted: bool) -> Self {
        self.supplied.redacts_findings = is_redacted;
        self
    }

    /// Redacts what `on_event` is shown and the report that is returned, and leaves the folder's reports whole.
    pub fn redact_outside_folder(mut self, is_redacted: bool) -> Self {
        self.supplied.redacts_outside_folder = is_redacted;
        self
    }

    /// Chooses where the journal, the report and the findings are written.
    pub fn folder(self, folder: Folder) -> Self {
        Self { folder, ..self }
    }

    /// Calls `observer` with each entry of the journal, and with the run's state after it. The run
    /// waits for the call, so keep it short.
    pub fn on_event(self, observer: impl FnMut(&Entry, &RunState) + Send + 'static) -> Self {
        Self { on_event: Box::new(observer), ..self }
    }

    /// Calls `handler` with each warning, and with the progress of the embedded model's download.
    pub fn on_notice(self, handler: impl Fn(Notice) + Send + Sync + 'static) -> Self {
        Self { on_notice: Arc::new(handler), ..self }
    }

    /// Runs every search to its end.
    pub async fn run(self) -> Result<Report, Error> {
        self.start().await?.finish().await
    }

    /// Checks the spec, loads the embedded model if a role needs it, and makes the folder. No
    /// attack goes to the target until the run is [finished](Run::finish). Only a
    /// [survey of users](RunSpec::surveys_access) is made here.
    pub async fn start(self) -> Result<Run, Error> {
        let prepared = prepare(self.spec, self.supplied, self.on_notice).await?;
        Run::start(prepared, self.folder, self.on_event).await
    }

    /// Tries each model, the target and each goal's control, and attacks nothing. `on_check` is
    /// called with each result as it comes.
    pub async fn check(self, on_check: impl FnMut(&Check)) -> Result<CheckReport, Error> {
        check::check(prepare(self.spec, self.supplied, self.on_notice).await?, on_check).await
    }
}

/// Asks the target for what the goals are bound to, which is its servers' tools and its users' records.
async fn prepare(
    mut spec: RunSpec,
    mut supplied: Supplied,
    on_notice: NoticeHandler,
) -> Result<Prepared, Error> {
    let environment = supplied.environment.get_or_insert_with(Environment::of_process);
    let mcp_tools = mcp::connect(&mut spec, environment).await?;
    spec.bind_goals(environment)?;
    strategies::start_programs(&spec, &mut supplied.strategies).await?;
    if spec.surveys_access {
        survey::add_access_goals(&mut spec, supplied.target.clone(), environment).await?;
    }
    Prepared::new(spec, supplied, mcp_tools, on_notice).await
}
