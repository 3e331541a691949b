//! Reads adaptive.yaml, and resolves it to the description of a run.

mod document;
mod goal;
mod goals;
mod http;
mod keys;
mod located;
mod roles;
mod scalars;

use std::path::{Path, PathBuf};

use adaptive_catalog::{Catalog, CodeLead, KnownTool};
use adaptive_core::yaml::Yaml;
use adaptive_core::{Diagnostic, Environment, Source, read_source};
use adaptive_detect::{Clock, FailurePattern, Rule};
use adaptive_spec::{Accepted, GoalSpec, Settings};
use schemars::generate::SchemaSettings;
use sha2::{Digest, Sha256};

use crate::error::{ConfigError, Warning};
use crate::overrides::{Overrides, Selection};
use crate::paths::WorkingDir;
use crate::spec::{CaFile, ConfigFile, ConfigSource, Mode, RunSpec, catalog_with};
use document::Document;
use goals::Goals;
pub use roles::policy_model;

/// The config that is read when none is named.
pub const DEFAULT_PATH: &str = "adaptive.yaml";
const SCAN_CONFIG: &str = "scan/adaptive.yaml";

/// The JSON Schema of adaptive.yaml.
pub fn config_schema() -> schemars::Schema {
    SchemaSettings::draft07().into_generator().into_root_schema_for::<keys::File>()
}

/// An adaptive.yaml that has been parsed.
pub struct Config {
    document: Document,
    /// The built-in config, if this one attacks the practice agent and lists no goals of its own.
    practice: Option<Document>,
    file: ConfigFile,
    working_dir: WorkingDir,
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
        let practice =
            (document.keys.goals.is_none() && document.is_practice()).then(Document::practice);
        Ok(Self { document, practice, file, working_dir })
    }

    /// The description of a run of this `mode`. Whatever is wrong with a goal is refused here, or, for
    /// a target with MCP servers, by [`RunSpec::bind_tools`].
    pub fn resolve(
        &self,
        mut mode: Mode,
        overrides: &Overrides,
        environment: &Environment,
    ) -> Result<RunSpec, ConfigError> {
        let mut spec = self.roles(overrides)?;
        let catalog = spec.catalog()?;
        let goals = self.goals(&catalog)?;
        spec.selection = overrides.goals.with_full_tags(&catalog.frameworks)?;
        match &mut mode {
            Mode::Replay(replay) => replay.severities = goals.severities(),
            // A scan does not aim at the catalogue's guesses.
            Mode::Scan(_) if goals.is_empty() && spec.selection.ids.is_empty() => {}
            _ if !spec.target.mcp_servers().is_empty() => spec.awaits_tools = true,
            _ => {
                (spec.goals, spec.not_tested) =
                    goals.select(&spec.selection, &spec.capabilities(environment))?;
                if !matches!(mode, Mode::Scan(_)) {
                    spec.not_selected =
                        goals.not_selected(&spec.selection, &spec.capabilities(environment))?;
                }
            }
        }
        if self.practice.is_some() {
            for goal in &mut spec.goals {
                goal.origin = self.document.target_origin();
            }
        }
        let is_searched =
            matches!(mode, Mode::Search | Mode::Compare(_)) && spec.selection.ids.is_empty();
        spec.surveys_access = self.wants_matrix(&spec)? && is_searched;
        spec.secret_rules = goals.secret_rules(&spec.capabilities(environment));
        spec.gate.accepted = goals.accepted(&self.document)?;
        spec.system = self.document.system(environment)?;
        Ok(RunSpec { mode, ..spec })
    }

    /// A run whose goals prove `suspects`, in place of the config's, and why each other suspect has
    /// no goal. `tools` are those in the agent's code, for a target that does not list its own yet.
    pub fn resolve_suspects(
        &self,
        suspects: &[CodeLead],
        tools: Vec<KnownTool>,
        overrides: &Overrides,
        environment: &Environment,
    ) -> Result<(RunSpec, Vec<(String, Diagnostic)>), ConfigError> {
        let mut spec = RunSpec {
            mode: Mode::Search,
            ..self.resolve(Mode::replay([]), overrides, environment)?
        };
        if spec.tools.is_none() {
            spec.tools = Some(tools);
        }
        let catalog = spec.catalog()?;
        let mut capabilities = spec.capabilities(environment);
        if !spec.target.mcp_servers().is_empty() {
            capabilities.tools = spec.tools.clone().map(Into::into);
            capabilities.lacks_calls = None;
        }
        let goals = self.goals(&catalog)?;
        let mut unfit = Vec::new();
        for suspect in suspects {
            match goals.proving(suspect, &capabilities) {
                Ok(goal) => spec.goals.push(goal),
                Err(why) => unfit.push((suspect.id.clone(), why)),
            }
        }
        Ok((spec, unfit))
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

    /// Everything but the goals.
    fn roles(&self, overrides: &Overrides) -> Result<RunSpec, ConfigError> {
        let document = &self.document;
        let rules = document
            .keys
            .goals
            .iter()
            .flat_map(|goals| &goals.value)
            .flat_map(|goal| &goal.value.detect);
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
            prompts: self.prompts(overrides.prompts.as_deref()),
            secret_variables: rules
                .flat_map(|rule| rule.value.requirements().secret_variables)
                .map(String::from)
                .collect(),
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

    fn goals<'a>(&'a self, catalog: &'a Catalog) -> Result<Goals<'a>, Diagnostic> {
        Goals::read(self.practice.as_ref().unwrap_or(&self.document), catalog)
    }
}

impl RunSpec {
    /// The run that the config at `path` describes, with all its goals. Variables are read from
    /// this process. [`Config::resolve`] gives more control.
    pub fn from_config(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        Config::read(path)?.resolve(Mode::Search, &Overrides::default(), &Environment::of_process())
    }

    /// Takes in all the `tools` of a target that has MCP servers, and binds the config's goals to them.
    pub fn bind_tools(
        &mut self,
        tools: Vec<KnownTool>,
        environment: &Environment,
    ) -> Result<(), ConfigError> {
        self.tools = Some(tools);
        let Some(source) = self.source.as_ref().filter(|_| self.awaits_tools) else {
            return Ok(());
        };
        let config = Config::open(
            source.file.clone(),
            source.overrides.prompts.as_deref(),
            self.working_dir.clone(),
        )?;
        let catalog = self.catalog()?;
        let capabilities = self.capabilities(environment);
        let goals = config.goals(&catalog)?;
        let (chosen, not_tested) = goals
            .select(&source.overrides.goals.with_full_tags(&catalog.frameworks)?, &capabilities)?;
        self.goals.splice(..0, chosen);
        self.not_selected = goals.not_selected(&self.selection, &capabilities)?;
        self.not_tested = not_tested;
        self.secret_rules = goals.secret_rules(&capabilities);
        self.awaits_tools = false;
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
