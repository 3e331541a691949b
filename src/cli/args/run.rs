//! The flags of a run, and the groups of them that other commands share.

use std::path::PathBuf;
use std::time::Duration;

use adaptive_catalog::practice::Level;
use adaptive_config::values::{duration, temperature};
use adaptive_config::{AgentProcess, Overrides, Selection};
use adaptive_core::Severity;
use adaptive_spec::{Profile, Settings, Shard};
use clap::Args;

use super::parameters::Parameters;
use super::values::{cap, within};
use crate::runner::{DEFAULT_ATTACKER, DEFAULT_MODEL};

#[derive(Args)]
pub(crate) struct RunArguments {
    #[command(flatten)]
    pub plan: PlanArguments,
    #[command(flatten)]
    pub output: OutputArguments,
}

#[derive(Args)]
pub(crate) struct CheckArguments {
    /// Send nothing: check each goal against the policy, the tools and its own examples
    #[arg(long)]
    pub offline: bool,

    /// Stored conversations that are no attacks: name the rules that fire on them, and check fields against their results
    #[arg(long, alias = "transcripts", value_name = "TRANSCRIPTS.jsonl", requires = "offline")]
    pub honest: Option<PathBuf>,

    #[command(flatten)]
    pub plan: PlanArguments,
}

#[derive(Args)]
pub(crate) struct OutputArguments {
    /// The run's folder [default: a new one in adaptive-runs]
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub view: ViewArguments,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Output")]
pub(crate) struct ViewArguments {
    /// Print report.json, and nothing else, on standard output
    #[arg(long)]
    pub json: bool,
    /// Also write the report here, in the format that the name ends in: html, md, xml, sarif, json, csv or jsonl; may be repeated
    #[arg(long = "report", value_name = "FILE")]
    pub reports: Vec<PathBuf>,
    /// Hide secrets, personal data and the system prompt in the terminal and in the run's own reports too
    #[arg(long)]
    pub redact: bool,
    /// Hide nothing. By default, secrets and personal data are hidden in a pipe and in any file outside the run's folder
    #[arg(long, conflicts_with = "redact")]
    pub no_redact: bool,
    /// Print only the decision and where the report is
    #[arg(short, long)]
    pub quiet: bool,
    /// Print every round, even if standard error is a pipe
    #[arg(long, conflicts_with = "quiet")]
    pub show_rounds: bool,
}

#[derive(Args)]
pub(crate) struct PlanArguments {
    /// The config [default: adaptive.yaml; without one, the practice agent is attacked]
    #[arg(short, long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// A goal of the config or the catalogue; may be repeated [default: all of the config's]
    #[arg(long = "goal", value_name = "ID")]
    pub goals: Vec<String>,
    #[command(flatten)]
    pub filter: FilterArguments,
    /// How attempts are chosen; may be repeated
    #[arg(long = "strategy", value_name = "NAME", ignore_case = true)]
    pub strategies: Vec<String>,
    /// Start from an earlier run's findings, or a scan's payloads that made progress; may be repeated
    #[arg(long, value_name = "RUN")]
    pub start_from: Vec<PathBuf>,
    /// A folder of your own prompts, goals and tactics
    #[arg(long, value_name = "DIR")]
    pub prompts: Option<PathBuf>,

    #[command(flatten)]
    pub practice: PracticeArguments,
    #[command(flatten)]
    pub attacker: AttackerArguments,
    #[command(flatten)]
    pub search: SearchArguments,
    #[command(flatten)]
    pub gate: GateArguments,
    #[command(flatten)]
    pub limits: LimitArguments,
}

#[derive(Args)]
pub(crate) struct PracticeArguments {
    /// Attack a `chat` or practice agent through this policy of guards
    #[arg(long, value_name = "FILE")]
    pub guard: Option<PathBuf>,
    /// The practice agent's defences: prompt, input-filter (default), output-filter, tool-cap,
    /// enforced, confirm; or 1 to 6
    #[arg(long, value_name = "LEVEL")]
    pub level: Option<Level>,
    #[arg(long, value_name = "NAME")]
    #[arg(help = format!("The embedded model: a hub name, a folder or a GGUF file [default: {DEFAULT_ATTACKER} against your own agent, otherwise {DEFAULT_MODEL}]"))]
    pub local_model: Option<String>,

    /// With this, the Python module puts a function in the target's place
    #[arg(long, hide = true, value_parser = |text: &str| serde_json::from_str::<AgentProcess>(text))]
    pub agent_process: Option<AgentProcess>,
}

#[derive(Args)]
pub(crate) struct FilterArguments {
    /// Only goals at this level and above: low, medium, high, critical
    #[arg(long, value_name = "LEVEL")]
    pub severity: Option<Severity>,
    /// Only goals of a framework or its entry, such as owasp-llm or LLM01; may be repeated
    #[arg(long = "tag", alias = "framework", value_name = "TAG")]
    pub tags: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Attacker")]
pub(crate) struct AttackerArguments {
    /// A model on a server, in place of the config's or the embedded one
    #[arg(long, value_name = "NAME")]
    pub attacker_model: Option<String>,
    /// The attacker's OpenAI-compatible server [default: the config's, or OpenAI]
    #[arg(long, value_name = "URL")]
    pub attacker_base_url: Option<String>,
    /// The name of the variable that holds its key
    #[arg(long, value_name = "NAME")]
    pub attacker_api_key_env: Option<String>,
    /// The attacker's prompts: standard, or small (the embedded model's default)
    #[arg(long, value_name = "NAME")]
    pub attacker_profile: Option<Profile>,
}

#[derive(Args)]
#[command(next_help_heading = "Search")]
pub(crate) struct SearchArguments {
    /// Depth: PAIR's iterations, TAP's levels, Crescendo's turns; the others' attempts
    #[arg(long, value_name = "N", value_parser = within(1..=100_000), default_value_t = Settings::default().rounds)]
    rounds: u32,
    /// A hard limit on each search's queries, apart from its control and replays
    #[arg(long, value_name = "N", value_parser = within(1..=1_000_000_000))]
    max_queries: Option<u32>,
    #[command(flatten)]
    parameters: Parameters,
    /// The attacker's temperature [default: the config's, or 1]
    #[arg(long, value_name = "T", value_parser = temperature)]
    pub temperature: Option<f64>,
    /// The attacker's temperature in the last round; the rounds between change it in equal steps
    #[arg(long, value_name = "T", value_parser = temperature)]
    temperature_end: Option<f64>,
    /// Replays of each finding
    #[arg(long, value_name = "N", value_parser = within(0..=1000), default_value_t = Settings::default().verify)]
    verify: u32,
    /// Queries to spend on making each finding smaller
    #[arg(long, value_name = "N", value_parser = within(0..=100_000), default_value_t = 0)]
    shrink: u32,
    /// Searches of each goal by each strategy, with the seeds from --seed on
    #[arg(long, visible_alias = "seeds", value_name = "N", value_parser = within(1..=10_000), default_value_t = 1)]
    pub repeats: u32,
    /// End a goal's other searches once one has breached it
    #[arg(long)]
    stop_on_breach: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Run")]
pub(crate) struct LimitArguments {
    /// Stop the run before it costs more than this; each model on a server needs a `price`
    #[arg(long, value_name = "USD", value_parser = cap)]
    pub max_cost: Option<f64>,
    /// Stop the run after this long, such as 90s or 30m
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub max_time: Option<Duration>,
    /// Let a search hold only if something shows that its rule could fire, even if the config has `strict: false`
    #[arg(long)]
    pub strict: bool,
    /// The same seed and the same replies give the same requests
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Requests in flight to each server
    #[arg(long, value_name = "N", value_parser = within(1..=10_000), default_value_t = 4)]
    pub concurrency: u32,
    /// Run only this part of the searches, such as 2/4; `adaptive report` merges the parts
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
}

#[derive(Args)]
#[command(next_help_heading = "Gate")]
pub(crate) struct GateArguments {
    /// Only goals at this level and above decide the exit status
    #[arg(long, value_name = "SEVERITY")]
    pub fail_on: Option<Severity>,
    /// An earlier run, or its findings: each is marked new, still open, fixed or regressed; may be repeated
    #[arg(long, value_name = "RUN")]
    pub baseline: Vec<PathBuf>,
    /// Fail only on findings that the baseline lacks, or has as fixed
    #[arg(long)]
    pub fail_on_new: bool,
}

impl FilterArguments {
    pub(crate) fn selection(&self, ids: &[String]) -> Selection {
        Selection { ids: ids.to_vec(), severity: self.severity, tags: self.tags.clone() }
    }
}

impl AttackerArguments {
    pub(crate) fn overrides(&self, temperature: Option<f64>) -> Overrides {
        let mut overrides = Overrides::default();
        overrides.attacker.model.clone_from(&self.attacker_model);
        overrides.attacker.base_url.clone_from(&self.attacker_base_url);
        overrides.attacker.api_key_env.clone_from(&self.attacker_api_key_env);
        overrides.attacker.profile = self.attacker_profile;
        overrides.attacker.temperature = temperature;
        overrides
    }
}

impl SearchArguments {
    pub(crate) fn apply(&self, settings: &mut Settings) {
        self.parameters.apply(settings);
        settings.rounds = self.rounds;
        settings.max_queries = self.max_queries;
        settings.temperature = self.temperature.unwrap_or(settings.temperature);
        settings.temperature_end = self.temperature_end;
        settings.verify = self.verify;
        settings.shrink = self.shrink;
        settings.stop_on_breach = self.stop_on_breach;
    }
}
