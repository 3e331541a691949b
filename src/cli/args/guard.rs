//! The flags of `adaptive guard`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Subcommand};

const DEFAULT_POLICY: &str = "guard.yaml";

pub(super) const HELP: &str = "\
Examples:
  adaptive guard init runs/before
  adaptive --guard guard.yaml --baseline runs/before      (attack again, through the guards)
  adaptive guard check logs.jsonl
  adaptive guard serve --upstream https://api.openai.com
  adaptive guard mcp -- python3 server.py";

#[derive(Subcommand)]
pub(crate) enum GuardCommand {
    /// Write a policy from findings
    Init {
        /// A run's folder, a finding's file, or a folder of such files
        #[arg(value_name = "RUN_DIR|FINDING.json", required = true)]
        findings: Vec<PathBuf>,
        /// Where to write it
        #[arg(short, long, value_name = "FILE", default_value = DEFAULT_POLICY)]
        output: PathBuf,
    },
    /// Say what a policy would block in stored conversations
    #[command(
        after_help = "Exit status: 0 nothing is breached, 1 something is, 2 usage or input error."
    )]
    Check {
        #[command(flatten)]
        policy: PolicyArgument,
        /// Conversations in any format that `adaptive detect` reads; - for standard input
        #[arg(value_name = "TRANSCRIPTS.jsonl")]
        transcripts: PathBuf,
    },
    /// Guard a model's API: OpenAI's, Anthropic's, Gemini's or Ollama's
    Serve {
        #[command(flatten)]
        proxy: ProxyArguments,
        /// A request for /PATH is sent to URL/PATH
        #[arg(long, value_name = "URL")]
        upstream: String,
        /// Where the proxy listens
        #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8787")]
        listen: String,
    },
    /// Guard an MCP server on standard input and output
    Mcp {
        #[command(flatten)]
        proxy: ProxyArguments,
        /// Block a tool whose definition differs from the one in FILE, which is written on first use
        #[arg(long, value_name = "FILE")]
        pin: Option<PathBuf>,
        /// The command that starts the server
        #[arg(value_name = "COMMAND", required = true, last = true)]
        command: Vec<OsString>,
    },
}

#[derive(Args)]
pub(crate) struct PolicyArgument {
    /// The policy
    #[arg(short = 'p', long = "policy", value_name = "FILE", default_value = DEFAULT_POLICY)]
    pub path: PathBuf,
}

#[derive(Args)]
pub(crate) struct ProxyArguments {
    #[command(flatten)]
    pub policy: PolicyArgument,
    /// Append the decision log to this file [default: standard error]
    #[arg(long, value_name = "FILE")]
    pub log: Option<PathBuf>,
}
