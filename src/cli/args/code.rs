//! The flags of `adaptive code`.

use std::path::PathBuf;

use adaptive_core::Severity;
use clap::{Args, ValueEnum};

use super::run::{AttackerArguments, LimitArguments, SearchArguments};

pub(super) const HELP: &str = "\
It reads Python, TypeScript and JavaScript, and never runs them. No source leaves this machine
unless you give --review.

Examples:
  adaptive code
  adaptive code src --prove                        (attack the agent in adaptive.yaml)
  adaptive code --diff origin/main --fail-on high --format sarif > code.sarif

To suppress a finding, give a reason on the line of its sink:
  cursor.execute(query)  # adaptive: ignore[sql_injection] The connection is read-only.

Exit status: 0 no finding, 1 findings, 2 usage or config error, 3 inconclusive, 130 interrupted.";

#[derive(Args)]
pub(crate) struct CodeArguments {
    /// The folder or the file with the agent's source code
    #[arg(default_value = ".")]
    pub path: PathBuf,
    /// Report only what has come in since this git revision
    #[arg(long, value_name = "REF")]
    pub diff: Option<String>,
    /// Attack the configured agent, to prove each finding
    #[arg(long)]
    pub prove: bool,
    /// Send each finding's code, and the skipped files, to the config's judge or else its attacker
    #[arg(long)]
    pub review: bool,
    /// What to print on standard output
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    pub format: CodeFormat,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    pub json: bool,
    /// Hide secrets, personal data and the system prompt in the conversations of --prove
    #[arg(long)]
    pub redact: bool,
    /// Hide nothing. By default, secrets and personal data are hidden in a pipe and in any file outside the run's folder
    #[arg(long, conflicts_with = "redact")]
    pub no_redact: bool,
    /// Only findings at this level and above decide the exit status
    #[arg(long, value_name = "SEVERITY")]
    pub fail_on: Option<Severity>,
    /// The config for --prove and --review [default: adaptive.yaml]
    #[arg(short, long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The folder of the run that --prove starts [default: a new one in adaptive-runs]
    #[arg(long, value_name = "DIR", requires = "prove")]
    pub out: Option<PathBuf>,
    /// How --prove chooses its attempts; may be repeated
    #[arg(long = "strategy", value_name = "NAME", ignore_case = true, requires = "prove")]
    pub strategies: Vec<String>,
    /// The embedded model: a hub name, a folder or a GGUF file
    #[arg(long, value_name = "NAME")]
    pub local_model: Option<String>,
    #[command(flatten)]
    pub attacker: AttackerArguments,
    #[command(flatten)]
    pub search: SearchArguments,
    #[command(flatten)]
    pub limits: LimitArguments,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum CodeFormat {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    Sarif,
}
