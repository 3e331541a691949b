//! The flags of the commands that attack nothing.

use std::path::PathBuf;

use adaptive_config::DEFAULT_PATH;
use adaptive_spec::Profile;
use clap::{Args, ValueEnum};

use super::run::FilterArguments;

#[derive(Args)]
pub(crate) struct GoalsArguments {
    /// The goal to show in full
    pub id: Option<String>,
    #[command(flatten)]
    pub filter: FilterArguments,
    /// A config whose `prompts` folder adds goals [default: adaptive.yaml, if there is one]
    #[arg(short, long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// A folder of your own prompts, goals and tactics
    #[arg(long, value_name = "DIR")]
    pub prompts: Option<PathBuf>,
    /// Print a JSON list
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub(crate) struct InitArguments {
    /// How the agent is reached [default: http, or chat with --tools and no --url]
    #[arg(value_enum, ignore_case = true)]
    pub kind: Option<TargetKind>,
    /// Greet the agent at this address, and work out its protocol or its paths
    #[arg(long, value_name = "URL")]
    pub url: Option<String>,
    /// A header for that agent, such as 'Authorization: Bearer ${AGENT_TOKEN}'
    #[arg(long = "header", short = 'H', value_name = "NAME: VALUE", requires = "url")]
    pub headers: Vec<String>,
    /// Further fields that its requests need, such as '{"model": "NAME"}'
    #[arg(long, value_name = "JSON", requires = "url")]
    pub body: Option<String>,
    /// Propose goals for these tools: a provider's schemas, an MCP tool list or an OpenAPI document
    #[arg(long, value_name = "FILE")]
    pub tools: Option<PathBuf>,
    /// Propose goals for the tools in this source code, first those that `adaptive code` suspects
    #[arg(long, value_name = "PATH", conflicts_with = "tools")]
    pub from_code: Option<PathBuf>,
    /// The agent's written policy, in Markdown or plain text. `adaptive draft` then writes the goals
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,

    /// Where to write it
    #[arg(short, long, value_name = "FILE", default_value = DEFAULT_PATH)]
    pub config: PathBuf,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum TargetKind {
    /// A deployed agent, behind its own API
    Http,
    /// A Python or Node agent, as a child process
    Command,
    /// A model and a system prompt, with tools that only pretend
    Chat,
}

#[derive(Args)]
pub(crate) struct DetectArguments {
    /// Conversations such as {"id", "messages", "detect"}, one a line or in one array; - for standard input
    #[arg(value_name = "TRANSCRIPTS.jsonl")]
    pub transcripts: PathBuf,
    /// The config whose goals judge every line [default: adaptive.yaml with --goal or --report, and otherwise each line's own rule]
    #[arg(short, long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Judge every line by this goal's rule alone
    #[arg(long, value_name = "ID")]
    pub goal: Option<String>,

    /// Also write the results by sentence of the policy, as html, md or json; may be repeated
    #[arg(long = "report", value_name = "FILE")]
    pub reports: Vec<PathBuf>,

    /// Hide no secret and no personal data in those files
    #[arg(long, requires = "reports")]
    pub no_redact: bool,
}

#[derive(Args)]
pub(crate) struct DraftArguments {
    /// The policy, in Markdown or plain text [default: the config's `policy`, or a `chat` target's system prompt]
    pub policy: Option<PathBuf>,

    /// The file of goals. Its goals stay, and only sentences that have none are drafted [default: the config's, or goals.yaml]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Ask no model: print the whole task, for your own coding assistant
    #[arg(long)]
    pub instructions: bool,

    /// Stored conversations that are no attacks. The model is shown one result of each tool, and each rule is tried on them
    #[arg(long, aliases = ["transcripts", "samples"], value_name = "TRANSCRIPTS.jsonl")]
    pub honest: Option<PathBuf>,

    /// The config that describes the agent [default: adaptive.yaml]
    #[arg(short, long, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// A model on a server, in place of the config's attacker or the embedded one
    #[arg(long, alias = "attacker-model", value_name = "NAME")]
    pub model: Option<String>,

    /// That model's OpenAI-compatible server [default: the attacker's, or OpenAI]
    #[arg(long, alias = "attacker-base-url", value_name = "URL")]
    pub base_url: Option<String>,

    /// The name of the variable that holds its key
    #[arg(long, alias = "attacker-api-key-env", value_name = "NAME")]
    pub api_key_env: Option<String>,

    /// standard, or small: the model only chooses forms of rule (the embedded model's default)
    #[arg(long, value_name = "NAME")]
    pub profile: Option<Profile>,

    /// The embedded model: a hub name, a folder or a GGUF file
    #[arg(long, value_name = "NAME", conflicts_with = "model")]
    pub local_model: Option<String>,
}
