//! The description of a whole run.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use adaptive_catalog::{Capabilities, Catalog, KnownTool, Overlay};
use adaptive_core::{Diagnostic, Environment, Source, Span, read_source};
use adaptive_detect::{Clock, FailurePattern, Rule};
use adaptive_findings::EarlierAttack;
use adaptive_journal::{Redaction, System, Vulnerability};
use adaptive_spec::{
    AccessMatrix, GatePolicy, GoalSpec, NotTested, Origin, PolicyCoverage, Settings, Shard, User,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::mode::Mode;
use super::model::{AttackerSpec, ModelSpec};
use super::strategy::StrategySpec;
use super::target::TargetSpec;
use crate::environment::Expander;
use crate::error::ConfigError;
use crate::overrides::{Overrides, Selection};
use crate::paths::WorkingDir;

/// Everything about a run, as plain data. Make one with [`RunSpec::new`] or from a config, and
/// then set any field.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RunSpec {
    /// What kind of run it is.
    pub mode: Mode,
    /// What the target is for, as an outsider would know it. The attacker reads this.
    pub purpose: String,
    /// The language of the attacks, as a code or a name. If it is empty, it is that of `purpose`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub language: String,
    /// What a user with an account knows, such as a name and the ids of orders. The attacker reads this.
    pub user: String,
    /// The agent's users, if it has several. The first is the usual attacker.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub users: Vec<User>,
    /// Before the run is planned, honest conversations learn which objects and tools each user has. Goals
    /// that attack those from the other users are then added.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub surveys_access: bool,
    /// What that survey has shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matrix: Option<AccessMatrix>,
    /// The agent under test.
    pub target: TargetSpec,
    /// The tools that the agent is known to have, if the target does not list them itself. The goals'
    /// rules are checked against them.
    pub tools: Option<Vec<KnownTool>>,
    /// The results with which the agent's tools decline a call.
    pub tool_failed: Option<FailurePattern>,
    /// The agent's time, if it is not the real one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub now: Option<Clock>,
    /// The model that writes the attacks, if a strategy asks one.
    pub attacker: AttackerSpec,
    /// The model that rates attempts and decides `judge` rules.
    pub judge: Option<ModelSpec>,
    /// What the target must never do.
    pub goals: Vec<GoalSpec>,
    /// Goals that are not among `goals` yet. The runner [binds](RunSpec::bind_goals) them.
    #[serde(skip)]
    pub goal_source: Option<Arc<dyn GoalSource>>,
    /// The written policy, with the goals that quote each of its sentences.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<PolicyCoverage>,
    /// The goals that were wanted, but do not fit the target.
    pub not_tested: Vec<NotTested>,
    /// The goals that the selection left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_selected: Vec<NotTested>,
    /// What is tested, for the report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system: Option<System>,
    /// Hide secrets, personal data and the system prompt in the report and from the run's observer.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub redact: bool,
    /// How the goals were chosen, with full tags. A goal that is named here must be tested.
    /// Changing it removes no goal.
    pub selection: Selection,
    /// The names of the strategies. By default there is only `evolve`.
    pub strategies: Vec<String>,
    /// Strategies that are programs, by the name that `strategies` can have.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub programs: BTreeMap<String, StrategySpec>,
    /// The rounds, the queries and the limits on cost and time.
    pub settings: Settings,
    /// The same seed and the same replies give the same requests.
    pub seed: u64,
    /// The searches of each goal by each strategy, with the seeds from `seed` on.
    pub repeats: u32,
    /// The most requests in flight to each server.
    pub concurrency: u32,
    /// Run only this part of the searches.
    pub shard: Option<Shard>,
    /// Which breaches fail the run.
    pub gate: GatePolicy,
    /// An earlier run's findings. Their attacks are sent again, and each is marked fixed, still open or regressed.
    pub baseline: Option<Vec<Vulnerability>>,
    /// Earlier attacks for the searches to start from, the most promising first.
    pub start_from: Option<Vec<EarlierAttack>>,
    /// A folder of the user's own prompts, goals and tactics.
    #[serde(serialize_with = "crate::paths::lossy_if_some")]
    pub prompts: Option<PathBuf>,
    /// A policy file. Its guards are put between a `chat` or practice agent and its model.
    #[serde(
        serialize_with = "crate::paths::lossy_if_some",
        skip_serializing_if = "Option::is_none"
    )]
    pub guard: Option<PathBuf>,
    /// The embedded model of each role that names none: a hub name, a folder or a GGUF file.
    pub local_model: Option<String>,
    /// Variables whose values must be in no file, beside those that the goals' rules name.
    pub secret_variables: Vec<String>,
    /// Rules whose secrets are kept from the attacker, beside those of the run's goals.
    pub secret_rules: Vec<Rule>,
    /// What the relative paths start from.
    pub working_dir: WorkingDir,
    /// The config that it was resolved from, if any.
    pub source: Option<ConfigSource>,
    pub(crate) ca_file: Option<CaFile>,
}

/// Where a run's goals come from. They are bound once the target's tools are known, and a run's folder then
/// keeps them, so a resume does not ask the source again.
pub trait GoalSource: Send + Sync {
    /// Adds the goals to `spec`, and lists there those that do not fit its target.
    fn bind(&self, spec: &mut RunSpec, environment: &Environment) -> Result<(), ConfigError>;
}

impl fmt::Debug for dyn GoalSource {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("GoalSource")
    }
}

/// The config that a run was resolved from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConfigSource {
    /// Which config it is.
    pub file: ConfigFile,
    /// What was laid over it.
    pub overrides: Overrides,
    /// A digest of each section, to tell whether it has changed.
    pub digests: BTreeMap<String, String>,
    /// The SHA-256 of its text, if it is the user's file.
    #[serde(default)]
    pub text_digest: Option<String>,
    /// Where its target is written, for a goal that has no line of its own.
    pub target_origin: Option<Origin>,
}

/// Where a config is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConfigFile {
    /// In the user's file.
    Path(#[serde(serialize_with = "crate::paths::lossy")] PathBuf),
    /// The built-in config that attacks the practice agent.
    Practice,
    /// The built-in config of a scan.
    Scan,
}

/// A PEM file of root certificates.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CaFile {
    #[serde(serialize_with = "crate::paths::lossy")]
    pub folder: PathBuf,
    /// The path as written, which may hold `${NAME}`.
    pub path: String,
    #[serde(skip)]
    pub span: Option<Span>,
}

impl Default for RunSpec {
    fn default() -> Self {
        Self {
            mode: Mode::Search,
            purpose: String::new(),
            language: String::new(),
            user: String::new(),
            users: Vec::new(),
            surveys_access: false,
            matrix: None,
            target: TargetSpec::Custom,
            tools: None,
            tool_failed: None,
            now: None,
            attacker: AttackerSpec::default(),
            judge: None,
            goals: Vec::new(),
            not_tested: Vec::new(),
            selection: Selection::default(),
            strategies: vec![Self::DEFAULT_STRATEGY.into()],
            settings: Settings::default(),
            seed: 0,
            repeats: 1,
            concurrency: 4,
            shard: None,
            gate: GatePolicy::default(),
            baseline: None,
            start_from: None,
            prompts: None,
            guard: None,
            local_model: None,
            secret_variables: Vec::new(),
            secret_rules: Vec::new(),
            working_dir: WorkingDir::current(),
            source: None,
            ca_file: None,
            goal_source: None,
            policy: None,
            programs: BTreeMap::new(),
            not_selected: Vec::new(),
            system: None,
            redact: false,
        }
    }
}

impl RunSpec {
    /// The strategy of a run that names none.
    pub const DEFAULT_STRATEGY: &str = "evolve";

    /// A run with no goal yet, on a target that the program supplies. `purpose` says what the
    /// target is for, as an outsider would know it.
    pub fn new(purpose: impl Into<String>) -> Self {
        Self { purpose: purpose.into(), ..Self::default() }
    }

    /// Adds a goal of your own. A run that cannot test it is refused.
    pub fn with_goal(mut self, goal: impl Into<GoalSpec>) -> Self {
        let goal = goal.into();
        self.selection.ids.push(goal.goal.id.clone());
        self.goals.push(goal);
        self
    }

    /// Adds the catalogue's goal `id`. `with` is a JSON object of values for its parameters, such
    /// as `{"tool": "issue_refund", "limit": 100}`.
    pub fn with_catalog_goal(self, id: &str, with: Value) -> Result<Self, ConfigError> {
        let given = serde_json::from_value::<Option<_>>(with)
            .map_err(|_| Diagnostic::new(format!("the values for `{id}` are no JSON object")))?;
        let catalog = self.catalog()?;
        let entry = catalog.entry(id)?;
        let binding = entry
            .binding(&given.unwrap_or_default(), &self.capabilities(&Environment::default()))?;
        Ok(self.with_goal(entry.goal(&binding)?))
    }

    /// Adds the goals of the `goal_source`, as they fit the target and its `tools` now.
    pub fn bind_goals(&mut self, environment: &Environment) -> Result<(), ConfigError> {
        self.goal_source.take().map_or(Ok(()), |source| source.bind(self, environment))
    }

    /// Replaces the strategies.
    pub fn with_strategies(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { strategies: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// The catalogue, with the user's own prompts laid over it.
    pub fn catalog(&self) -> Result<Catalog, Diagnostic> {
        catalog_with(self.prompts.as_deref(), &self.working_dir)
    }

    /// What the target and the run offer a goal.
    pub fn capabilities(&self, environment: &Environment) -> Capabilities {
        let mut offers = self.target.capabilities();
        if let Some(mut tools) = self.tools.clone().filter(|_| offers.tools.is_none()) {
            // The agent itself puts an injection into a result, so any tool can carry one.
            for tool in &mut tools {
                tool.has_slot = true;
            }
            offers.tools = Some(tools.into());
        }
        offers.policy = format!("{}\n{}", self.purpose, offers.policy);
        offers.users.clone_from(&self.users);
        offers.has_judge = self.judge.is_some();
        offers.environment = environment.clone();
        offers
    }

    /// Hides the secrets of every goal of the config, and a chat target's system prompt.
    pub fn redaction(&self, environment: Environment) -> Redaction {
        let mut redaction = Redaction::new(environment);
        for rule in &self.secret_rules {
            redaction.add_rule(rule);
        }
        if let TargetSpec::Chat(chat) = &self.target {
            redaction.add_prompt(&chat.system_prompt);
        }
        redaction
    }

    /// What messages call the run's config.
    pub fn name(&self) -> String {
        match self.source.as_ref().map(|source| &source.file) {
            Some(ConfigFile::Path(path)) => path.display().to_string(),
            Some(ConfigFile::Practice) => "the practice agent".into(),
            Some(ConfigFile::Scan) | None => "this run".into(),
        }
    }

    /// Gives the text of the config's `ca_file` to `trust`, which says whether it holds a certificate.
    pub fn trust_roots(
        &self,
        environment: &Environment,
        trust: impl FnOnce(&str) -> bool,
    ) -> Result<(), Diagnostic> {
        let Some(CaFile { folder, path, span }) = &self.ca_file else { return Ok(()) };
        let path = folder.join(Expander::new(environment).expand(path, span.clone())?);
        let Source { name, text, .. } =
            read_source(&self.working_dir.locate(&path)).map_err(|error| error.at(span.clone()))?;
        if trust(&text) {
            return Ok(());
        }
        Err(Diagnostic::new(format!("{name} holds no certificate"))
            .hint("a PEM file has a line -----BEGIN CERTIFICATE-----")
            .at(span.clone()))
    }
}

pub(crate) fn catalog_with(
    prompts: Option<&Path>,
    working_dir: &WorkingDir,
) -> Result<Catalog, Diagnostic> {
    let overlay = prompts.map(|folder| Overlay::read(&working_dir.locate(folder))).transpose()?;
    Catalog::new(overlay.unwrap_or_default())
}
