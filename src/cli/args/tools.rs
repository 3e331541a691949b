//! The flags of the commands that send no request.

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
    /// How the agent is reached [default: http, or chat with --tools]
    #[arg(value_enum, ignore_case = true)]
    pub kind: Option<TargetKind>,
    /// Propose goals for these tools: OpenAI's or Anthropic's schemas, or an MCP tool list
    #[arg(long, value_name = "FILE")]
    pub tools: Option<PathBuf>,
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
    /// Lines of {"id", "messages", "detect"}; - for standard input
    #[arg(value_name = "TRANSCRIPTS.jsonl")]
    pub transcripts: PathBuf,
    /// The config that has the goal [default: adaptive.yaml]
    #[arg(short, long, value_name = "FILE", requires = "goal")]
    pub config: Option<PathBuf>,
    /// Judge every line by this goal's rule
    #[arg(long, value_name = "ID")]
    pub goal: Option<String>,
}
