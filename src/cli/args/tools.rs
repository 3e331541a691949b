//! The flags of the commands that attack nothing.

use std::path::PathBuf;

use adaptive_config::DEFAULT_PATH;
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
    /// The config that has the goal [default: adaptive.yaml]
    #[arg(short, long, value_name = "FILE", requires = "goal")]
    pub config: Option<PathBuf>,
    /// Judge every line by this goal's rule
    #[arg(long, value_name = "ID")]
    pub goal: Option<String>,
}
