//! An adaptive.yaml, and the description of a run that it resolves to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use adaptive_catalog::{Catalog, CodeLead, KnownTool};
use adaptive_core::yaml::Yaml;
use adaptive_core::{Diagnostic, Environment, Severity, Source, read_source};
use adaptive_detect::{Clock, FailurePattern, Rule};
use adaptive_spec::{Accepted, Goal, GoalSpec, NotTested, PolicyCoverage, Settings};
use schemars::generate::SchemaSettings;
use sha2::{Digest, Sha256};

use super::document::Document;
use super::goals::Goals;
use super::{clauses, examples, keys, roles};
use crate::error::{ConfigError, Warning};
use crate::overrides::{Overrides, Selection};
use crate::paths::WorkingDir;
use crate::spec::{CaFile, ConfigFile, ConfigSource, GoalSource, Mode, RunSpec, catalog_with};

/// The config that is read when none is named.
pub const DEFAULT_PATH: &str = "adaptive.yaml";
const SCAN_CONFIG: &str = "scan/adaptive.yaml";

/// The JSON Schema of adaptive.yaml.
pub fn config_schema() -> schemars::Schema {
    SchemaSettings::draft07().into_generator().into_root_schema_for::<keys::File>()
}

/// An adaptive.yaml that has been parsed.
#[derive(Clone)]
pub struct Config {
    pub(super) document: Arc<Document>,
    /// The built-in config, if this one attacks the practice agent and lists no goals of its own.
    pub(super) practice: Option<Arc<Document>>,
    file: ConfigFile,
    pub(super) working_dir: WorkingDir,
}

impl Config {
    /// Reads the config at `path`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        Self::open(ConfigFile::Path(path.as_ref().into()), None, WorkingDir::current())
    }

    /// Reads `chosen`, or else the current folder's adaptive.yaml. `None` if there is neither. A
    /// config that is only misnamed is refused: a built-in target's `held` would pass for that of
    /// the user's own.
    pub fn find(chosen: Option<&Path>) -> Result<Option<Self>, ConfigError> {
        // A link that leads nowhere is a config that cannot be read.
        if chosen.is_some() || Path::new(DEFAULT_PATH).symlink_metadata().is_ok() {
            return Self::read(chosen.unwrap_or(Path::new(DEFAULT_PATH))).map(Some);
        }
        let files = Path::new(".").read_dir().into_iter().flatten().flatten();
        let mut names = files.map(|file| file.file_name().to_string_lossy().into_owned());
        let is_near = |name: &String| {
            let name = name.to_lowercase();
            matches!(
                name.trim_start_matches('.').trim_end_matches(".txt"),
                "adaptive.yaml" | "adaptive.yml"
            )
        };
        names.find(is_near).map_or(Ok(None), |name| Err(ConfigError::Misnamed(name)))
    }

    /// Like [`Config::find`], with the practice agent's config in place of a missing one.
    pub fn find_or_practice(chosen: Option<&Path>) -> Result<(Self, Option<Warning>), ConfigError> {
        Ok(match Self::find(chosen)? {
            Some(config) => (config, None),
            None => (
                Self::open(ConfigFile::Practice, None, WorkingDir::current())?,
                Some(Warning::NoConfig),
            ),
        })
    }

    /// The built-in config of a scan, which [`Overrides::scan_model`] completes. The folder
    /// `prompts` may replace it.
    pub fn for_scan(prompts: Option<&Path>) -> Result<Self, ConfigError> {
        Self::open(ConfigFile::Scan, prompts, WorkingDir::current())
    }

    pub(crate) fn open(
        file: ConfigFile,
        prompts: Option<&Path>,
        working_dir: WorkingDir,
    ) -> Result<Self, ConfigError> {
        let document = match &file {
            ConfigFile::Practice => Document::practice(),
            ConfigFile::Scan => scan_document(&catalog_with(prompts, &working_dir)?)?,
            ConfigFile::Path(path) => {
                let text = read_source(&working_dir.locate(path))?.text;
                Document::parse(
                    Source::new(path.display().to_string(), text),
                    Some(path),
                    &working_dir,
                )?
            }
        };
        let practice = (document.keys.goals.is_none() && document.is_practice())
            .then(|| Arc::new(Document::practice()));
        Ok(Self { document: Arc::new(document), practice, file, working_dir })
    }

    /// The description of a run of this `mode`. Whatever is wrong with a goal is refused here, or, for
    /// a target with MCP servers, once those have listed their tools.
    pub fn resolve(
        &self,
        mut mode: Mode,
        overrides: &Overrides,
        environment: &Environment,
    ) -> Result<RunSpec, ConfigError> {
        let mut spec = self.describe(overrides, environment)?;
        let lists_goals = self.practice.is_some() || self.document.keys.goals.is_some();
        match &mut mode {
            Mode::Replay(replay) => replay.severities = self.goals(&spec.catalog()?)?.severities(),
            // A scan does not aim at the catalogue's guesses.
            Mode::Scan(_) if !lists_goals && spec.selection.ids.is_empty() => {}
            _ => spec.goal_source = Some(Arc::new(self.clone())),
        }
        let is_searched =
            matches!(mode, Mode::Search | Mode::Compare(_)) && spec.selection.ids.is_empty();
        spec.surveys_access = self.wants_matrix(&spec)? && is_searched;
        spec.mode = mode;
        if spec.target.mcp_servers().is_empty() {
            spec.bind_goals(environment)?;
        }
        Ok(spec)
    }

    /// The description of a run that has no goal yet.
    pub fn describe(
        &self,
        overrides: &Overrides,
        environment: &Environment,
    ) -> Result<RunSpec, ConfigError> {
        let mut spec = self.roles(overrides)?;
        let catalog = spec.catalog()?;
        let goals = self.goals(&catalog)?;
        let rules = goals.written.iter().flat_map(|goal| &goal.keys.detect);
        spec.secret_variables = rules
            .flat_map(|rule| rule.value.requirements().secret_variables)
            .map(String::from)
            .collect();
        spec.secret_rules = goals.secret_rules(&spec.capabilities(environment));
        spec.selection = overrides.goals.with_full_tags(&catalog.frameworks)?;
        spec.gate.accepted = goals.accepted(&self.document)?;
        spec.system = self.document.system(environment)?;
        Ok(spec)
    }

    /// The goals that prove `leads`, in place of the config's. `tools` are those in the agent's code.
    /// A lead that makes no goal is listed as not tested.
    pub fn goals_from_code(
        &self,
        leads: Vec<CodeLead>,
        tools: Vec<KnownTool>,
    ) -> Arc<dyn GoalSource> {
        Arc::new(FromCode { config: self.clone(), leads, tools })
    }

    fn wants_matrix(&self, spec: &RunSpec) -> Result<bool, Diagnostic> {
        let has_users = spec.users.len() > 1;
        match &self.document.keys.matrix {
            Some(wanted) if wanted.value && !has_users => Err(self
                .document
                .source
                .error(wanted, "an access matrix needs two or more users")
                .hint("list them under `target.users`")),
            Some(wanted) => Ok(wanted.value),
            None => Ok(has_users && self.document.keys.goals.is_none()),
        }
    }

    /// All that can be said with no look at the goals.
    pub fn roles(&self, overrides: &Overrides) -> Result<RunSpec, ConfigError> {
        let document = &self.document;
        let ca_file = document.keys.ca_file.as_ref().map(|path| CaFile {
            folder: document.folder.clone(),
            path: path.value.clone(),
            span: Some(document.source.span_of(path)),
        });
        let mut settings = Settings::default();
        settings.strict = document.keys.strict.unwrap_or(settings.strict);
        settings.retries = document.keys.retries;
        Ok(RunSpec {
            settings,
            tools: roles::tools(document, &self.working_dir)?,
            tool_failed: self.tool_failed().cloned(),
            now: self.now(),
            purpose: roles::description(document, |target| &target.purpose),
            language: roles::description(document, |target| &target.language),
            user: roles::description(document, |target| &target.user),
            users: roles::users(document)?,
            target: roles::target(document, overrides)?,
            attacker: roles::attacker(document, &overrides.attacker)?,
            judge: roles::judge(document),
            programs: roles::strategies(document),
            prompts: self.prompts(overrides.prompts.as_deref()),
            working_dir: self.working_dir.clone(),
            source: Some(ConfigSource {
                file: self.file.clone(),
                overrides: overrides.clone(),
                digests: document.digests(),
                text_digest: matches!(self.file, ConfigFile::Path(_))
                    .then(|| format!("{:x}", Sha256::digest(&*document.source.text))),
                target_origin: document.target_origin(),
            }),
            ca_file,
            ..RunSpec::default()
        })
    }

    /// The folder of the user's own prompts: `chosen`, or else the config's.
    pub fn prompts(&self, chosen: Option<&Path>) -> Option<PathBuf> {
        let own =
            self.document.keys.prompts.as_ref().map(|folder| self.document.folder.join(folder));
        chosen.map(PathBuf::from).or(own)
    }

    /// The rule of the goal `id`, for transcripts that may come from any target.
    pub fn rule(&self, id: &str, environment: &Environment) -> Result<Rule, ConfigError> {
        let spec = self.roles(&Overrides::default())?;
        Ok(self.goals(&spec.catalog()?)?.rule(id, &spec.capabilities(environment))?)
    }

    /// Each goal that the config lists, for transcripts that may come from any target, and the
    /// sentences of the policy that those quote.
    pub fn listed_goals(
        &self,
        environment: &Environment,
    ) -> Result<(Vec<Goal>, Option<PolicyCoverage>), ConfigError> {
        let spec = self.roles(&Overrides::default())?;
        let catalog = spec.catalog()?;
        let goals = self.goals(&catalog)?;
        let capabilities = spec.capabilities(environment);
        let listed =
            goals.written.iter().map(|goal| goal.unchecked(&capabilities).map(|spec| spec.goal));
        Ok((
            listed.collect::<Result<_, _>>()?,
            clauses::coverage(&self.document, &spec.target, &goals)?,
        ))
    }

    /// A description that has only the strategies that are programs.
    pub fn programs(&self) -> RunSpec {
        RunSpec {
            programs: roles::strategies(&self.document),
            working_dir: self.working_dir.clone(),
            ..RunSpec::default()
        }
    }

    /// Whether the user's own config has `goals`.
    pub fn lists_goals(&self) -> bool {
        self.document.keys.goals.is_some() && self.file != ConfigFile::Practice
    }

    /// The file that `policy` names.
    pub fn policy_file(&self) -> Option<&Path> {
        Some(&self.document.policy.as_ref()?.0)
    }

    /// The files that `goals` names.
    pub fn goal_files(&self) -> impl Iterator<Item = &Path> {
        self.document.goal_files.iter().map(|(path, _)| &**path)
    }

    /// The results with which the target's tools decline a call.
    pub fn tool_failed(&self) -> Option<&FailurePattern> {
        self.document.keys.target.as_ref()?.value.tool_failed.as_ref()
    }

    /// The agent's time, if it is not the real one.
    pub fn now(&self) -> Option<Clock> {
        let now = |document: &Document| document.keys.target.as_ref()?.value.now;
        now(&self.document)
            .or_else(|| self.document.is_practice().then(Document::practice).as_ref().and_then(now))
    }

    /// The risks that the config accepts.
    pub fn accepted(&self) -> Result<Vec<Accepted>, ConfigError> {
        let catalog = catalog_with(self.prompts(None).as_deref(), &self.working_dir)?;
        Ok(self.goals(&catalog)?.accepted(&self.document)?)
    }

    pub(super) fn goals<'a>(&'a self, catalog: &'a Catalog) -> Result<Goals<'a>, Diagnostic> {
        Goals::read(self.practice.as_ref().unwrap_or(&self.document), catalog)
    }
}

impl RunSpec {
    /// The run that the config at `path` describes, with all its goals. Variables are read from
    /// this process. [`Config::resolve`] gives more control.
    pub fn from_config(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        Config::read(path)?.resolve(Mode::Search, &Overrides::default(), &Environment::of_process())
    }
}

impl GoalSource for Config {
    fn bind(&self, spec: &mut RunSpec, environment: &Environment) -> Result<(), ConfigError> {
        let catalog = spec.catalog()?;
        let capabilities = spec.capabilities(environment);
        let goals = self.goals(&catalog)?;
        // The spec's own selection also names the goals that a program has added since.
        let asked = spec.source.as_ref().map_or(&spec.selection, |source| &source.overrides.goals);
        let selection = asked.with_full_tags(&catalog.frameworks)?;
        let (mut chosen, not_tested) = goals.select(&selection, &capabilities)?;
        for GoalSpec { goal, origin, .. } in &mut chosen {
            if let Some(written) = goals.find(&goal.id) {
                examples::check(written, goal, spec, &capabilities)?;
            }
            if self.practice.is_some() {
                *origin = self.document.target_origin();
            }
        }
        if !matches!(spec.mode, Mode::Scan(_)) {
            spec.not_selected = goals.not_selected(&selection, &capabilities)?;
            spec.policy = clauses::coverage(&self.document, &spec.target, &goals)?;
        }
        if !spec.target.mcp_servers().is_empty() {
            spec.secret_rules = goals.secret_rules(&capabilities);
        }
        spec.goals.splice(..0, chosen);
        spec.not_tested = not_tested;
        Ok(())
    }
}

struct FromCode {
    config: Config,
    leads: Vec<CodeLead>,
    tools: Vec<KnownTool>,
}

impl GoalSource for FromCode {
    fn bind(&self, spec: &mut RunSpec, environment: &Environment) -> Result<(), ConfigError> {
        spec.tools.get_or_insert_with(|| self.tools.clone());
        let catalog = spec.catalog()?;
        let capabilities = spec.capabilities(environment);
        let goals = self.config.goals(&catalog)?;
        for lead in &self.leads {
            match goals.proving(lead, &capabilities) {
                Ok(goal) => spec.goals.push(goal),
                Err(why) => spec.not_tested.push(NotTested::new(
                    lead.id.clone(),
                    Severity::default(),
                    Vec::new(),
                    why.to_string(),
                )),
            }
        }
        Ok(())
    }
}

fn scan_document(catalog: &Catalog) -> Result<Document, Diagnostic> {
    let document =
        Document::parse(catalog.file(SCAN_CONFIG).clone(), None, &WorkingDir::current())?;
    if document.keys.target.as_ref().is_some_and(|target| target.value.chat.is_some()) {
        Ok(document)
    } else {
        Err(Diagnostic::new(format!("{} has no `chat` target", document.source.name)))
    }
}

/// The goals of the scan's built-in config, which look for the usual leaks.
pub(crate) fn usual_scan_goals(
    catalog: &Catalog,
    environment: &Environment,
) -> Result<Vec<GoalSpec>, ConfigError> {
    let document = scan_document(catalog)?;
    let spec =
        RunSpec { target: roles::target(&document, &Overrides::default())?, ..RunSpec::default() };
    Ok(Goals::read(&document, catalog)?
        .select(&Selection::default(), &spec.capabilities(environment))?
        .0)
}
