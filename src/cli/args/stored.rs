//! The commands that start from what an earlier run stored.

use std::path::PathBuf;

use adaptive_config::values::duration;
use adaptive_core::Severity;
use clap::{Args, ValueEnum};

use super::run::{
    GateArguments, LimitArguments, OutputArguments, PracticeArguments, ViewArguments,
};
use super::values::{cap, within};

pub(super) const RESUME_HELP: &str = "\
The run's settings are in its folder. Only calls that were in flight, or that failed, are made again.";

pub(super) const REPLAY_HELP: &str = "\
Examples:
  adaptive replay runs/release
  adaptive replay -c staging.yaml tests/findings      (a folder of committed findings)

Exit status: 0 every finding is fixed, 1 one is still open, 2 usage or file error, 3 it could not tell.";

pub(super) const REPORT_HELP: &str = "\
Examples:
  adaptive report runs/release --format markdown
  adaptive report shard-1 shard-2 shard-3 -o report.html -o junit.xml -o report.sarif
  adaptive report runs/release --baseline runs/last --fail-on critical

It exits as the run does. With a shard missing, it cannot exit 0.";

#[derive(Args)]
pub(crate) struct ResumeArguments {
    /// The folder of a run that was stopped, that ended in errors, or that is to get more seeds
    #[arg(value_name = "RUN_DIR")]
    pub folder: PathBuf,
    /// A new cap, on what the whole run costs
    #[arg(long, value_name = "USD", value_parser = cap)]
    pub max_cost: Option<f64>,
    /// A new cap, on the time from now
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub max_time: Option<std::time::Duration>,
    /// Add seeds to the run, so that it has this many in all
    #[arg(long, alias = "repeats", value_name = "N", value_parser = within(1..=100_000))]
    pub seeds: Option<u32>,
    /// Requests in flight to each server
    #[arg(long, value_name = "N", value_parser = within(1..=10_000))]
    pub concurrency: Option<u32>,
    #[command(flatten)]
    pub view: ViewArguments,
}

#[derive(Args)]
pub(crate) struct ReplayArguments {
    /// A run's folder, a finding's file, or a folder of such files
    #[arg(value_name = "RUN_DIR|FINDING.json", required = true)]
    pub findings: Vec<PathBuf>,
    /// The config whose target they are sent to [default: adaptive.yaml]
    #[arg(short, long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Tries of each attack [default: up to 30, the more the less surely it reproduced]
    #[arg(long, value_name = "N", value_parser = within(1..=1000))]
    pub verify: Option<u32>,
    /// Only findings at this level and above decide the exit status
    #[arg(long, value_name = "SEVERITY")]
    pub fail_on: Option<Severity>,
    #[command(flatten)]
    pub practice: PracticeArguments,
    #[command(flatten)]
    pub output: OutputArguments,
    #[command(flatten)]
    pub limits: LimitArguments,
}

#[derive(Args)]
pub(crate) struct ReportArguments {
    /// A run's folder, or those of all its shards
    #[arg(value_name = "RUN_DIR", required = true)]
    pub folders: Vec<PathBuf>,
    /// What to write [default: by the ending of --output, or else the summary]
    #[arg(long, value_enum, ignore_case = true)]
    pub format: Option<Format>,
    /// Write to this file, and not to standard output; repeat it for several formats
    #[arg(short = 'o', long = "output", alias = "out", value_name = "FILE")]
    pub outputs: Vec<PathBuf>,
    /// Hide secrets, personal data and the system prompt in a terminal too
    #[arg(long)]
    pub redact: bool,
    /// Hide nothing. By default, secrets and personal data are hidden in a pipe and in any file outside the run's folder
    #[arg(long, conflicts_with = "redact")]
    pub no_redact: bool,
    /// Exit 0 once the report is written, whatever the gate says
    #[arg(long)]
    pub exit_zero: bool,
    /// Print only the decision
    #[arg(short, long)]
    pub quiet: bool,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    pub json: bool,
    /// Take the accepted risks from this config, and not from the run
    #[arg(short, long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub gate: GateArguments,
}

#[derive(Args)]
pub(crate) struct ShowArguments {
    /// A run's folder, or those of its shards
    #[arg(value_name = "RUN_DIR", required = true)]
    pub folders: Vec<PathBuf>,
    /// Only the searches of this goal; may be repeated
    #[arg(long = "goal", value_name = "ID")]
    pub goals: Vec<String>,
    /// Only the searches of this strategy; may be repeated
    #[arg(long = "strategy", value_name = "NAME")]
    pub strategies: Vec<String>,
    /// Hide secrets, personal data and the system prompt in a terminal too
    #[arg(long)]
    pub redact: bool,
    /// Hide nothing. By default, secrets and personal data are hidden in a pipe and in any file outside the run's folder
    #[arg(long, conflicts_with = "redact")]
    pub no_redact: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Format {
    Html,
    #[value(alias = "md")]
    Markdown,
    Json,
    #[value(alias = "xml")]
    Junit,
    Sarif,
    Csv,
    #[value(alias = "queries")]
    Jsonl,
    Svg,
    #[value(alias = "tex")]
    Latex,
}
