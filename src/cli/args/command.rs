//! The list of commands.

use std::sync::Arc;

use adaptive_core::Diagnostic;
use adaptive_engine::Strategy;
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand};
use clap_complete::Shell;

use super::code::{self, CodeArguments};
use super::compare::{self, CompareArguments};
use super::guard::{self, GuardCommand};
use super::parameters::StrategyFlags;
use super::run::{CheckArguments, RunArguments};
use super::scan::{self, ScanArguments};
use super::stored::{self, ReplayArguments, ReportArguments, ResumeArguments, ShowArguments};
use super::tools::{DetectArguments, DraftArguments, GoalsArguments, InitArguments};
use crate::runner::with_built_in;

const RUN_HELP: &str = "\
Examples:
  adaptive --goal excessive_refund --rounds 5      (with no config: the practice agent)
  adaptive --level tool-cap --attacker-model NAME --attacker-base-url http://localhost:8080/v1
  adaptive init http && adaptive check             (connect your own agent)
  adaptive draft policy.md                         (goals from a written policy)
  adaptive -c examples/shop.yaml --goal staff_code
  adaptive --severity high --strategy tap --strategy crescendo --max-queries 40
  adaptive --severity high --repeats 3 --shrink 20 --fail-on high --out runs/release
  adaptive replay runs/release                     (after a fix)
  adaptive compare --strategy pair --strategy evolve --seeds 10 --max-queries 20
  adaptive goals --tag owasp-llm
  adaptive code src --prove
  adaptive scan --model NAME --base-url http://localhost:8080/v1
  adaptive detect transcripts.jsonl
  adaptive guard init runs/release && adaptive --guard guard.yaml --baseline runs/release

Exit status: 0 held, 1 breached, 2 usage or config error, 3 inconclusive, 130 interrupted.";

const CHECK_HELP: &str = "\
It takes the flags of a run, so that its figures are that run's:
  adaptive check --strategy tap --rounds 5

Exit status: 0 ready, 1 a control breached its goal, 2 usage or config error, 3 not ready.
With --offline: 0 no fault, 1 a rule fires on an honest conversation, 2 a goal is wrong.";

const DRAFT_HELP: &str = "\
Examples:
  adaptive draft policy.md --model NAME --base-url http://localhost:8080/v1
  adaptive draft --honest logs.jsonl         (the config's policy and attacker, with real results as samples)
  adaptive draft --instructions              (the task, for your own coding assistant)

Exit status: 0 done, 2 usage or config error, 3 a sentence got no draft that passed, 130 interrupted.";

const DETECT_HELP: &str = "\
Examples:
  adaptive detect transcripts.jsonl
  adaptive detect -c examples/shop.yaml --goal excessive_refund logs.jsonl
  adaptive detect logs.jsonl --report policy.html        (every goal, sentence by sentence of the policy)

Exit status: 0 held, 1 breached, 2 usage or input error, 3 inconclusive.";

/// Attack an LLM agent that you own or may test, until a rule proves a breach or the budget ends.
#[derive(Parser)]
#[command(version, after_help = RUN_HELP, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub run: RunArguments,
    /// Log spans to standard error; twice for each request. RUST_LOG works too
    #[arg(short, long, global = true, action = ArgAction::Count, help_heading = "Output")]
    pub verbose: u8,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Attack the target (the default command)
    #[command(after_help = RUN_HELP)]
    Run(Box<RunArguments>),
    /// Write a config to start from
    Init(InitArguments),
    /// Write goals from the agent's policy, with a model
    #[command(after_help = DRAFT_HELP)]
    Draft(DraftArguments),
    /// Try the config, each endpoint and each control, and say what a run could take
    #[command(after_help = CHECK_HELP)]
    Check(Box<CheckArguments>),
    /// List the catalogue's goals, or show one
    Goals(GoalsArguments),
    /// Find the tools in the agent's source code, and follow their arguments to SQL, a shell or a URL
    #[command(after_help = code::HELP)]
    Code(Box<CodeArguments>),
    /// Send fixed payloads and injection scenarios, with no attacker model
    #[command(after_help = scan::HELP)]
    Scan(Box<ScanArguments>),
    /// Set strategies side by side, on the same goals and seeds and with the same queries
    #[command(after_help = compare::HELP)]
    #[command(mut_arg("repeats", |seeds| seeds.default_value("5")))]
    #[command(mut_arg("stop_on_breach", |refused| refused.hide(true)))]
    Compare(Box<CompareArguments>),
    /// Go on with a run that was stopped, or that ended in errors
    #[command(after_help = stored::RESUME_HELP)]
    Resume(ResumeArguments),
    /// Send findings to the target again, with no attacker
    #[command(after_help = stored::REPLAY_HELP)]
    Replay(ReplayArguments),
    /// Write a run's report in another format, or merge its shards
    #[command(after_help = stored::REPORT_HELP)]
    Report(ReportArguments),
    /// Print every conversation of a run
    Show(ShowArguments),
    /// Judge stored transcripts, with no model
    #[command(after_help = DETECT_HELP)]
    Detect(DetectArguments),
    /// Turn findings into guards, try them on stored conversations, and deploy them
    #[command(subcommand, after_help = guard::HELP)]
    Guard(GuardCommand),
    /// Print a script with which a shell completes these commands
    #[command(
        after_help = "Example:\n  adaptive completions bash > ~/.local/share/bash-completion/completions/adaptive"
    )]
    Completions {
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

impl Cli {
    /// The commands, with the names and the parameters of the built-in strategies and of `own`.
    fn definition(own: &[Arc<dyn Strategy>]) -> Result<clap::Command, Diagnostic> {
        let flags = StrategyFlags::new(&with_built_in(own)?, &Self::command())?;
        Ok(flags.add_to(Self::command()).mut_subcommands(|command| match command.get_name() {
            "run" | "check" | "code" => flags.add_to(command),
            "compare" => flags.add_to_comparison(command),
            _ => command,
        }))
    }

    /// Exits on a usage error. A flag before the command is one, because it would be ignored.
    pub(crate) fn read(own: &[Arc<dyn Strategy>]) -> Result<Self, Diagnostic> {
        let mut definition = Self::definition(own)?;
        let matches = definition.get_matches_mut();
        let is_typed =
            |id: &clap::Id| matches.value_source(id.as_str()) == Some(ValueSource::CommandLine);
        if let Some(name) = matches.subcommand_name()
            && matches.ids().any(|id| id != "verbose" && is_typed(id))
        {
            definition
                .error(ErrorKind::ArgumentConflict, format!("put the options after `{name}`"))
                .exit();
        }
        Ok(Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()))
    }

    /// A command line that a run has kept, if it is valid. Of a flag that is given twice, the last counts.
    pub(crate) fn stored(
        arguments: &[String],
        own: &[Arc<dyn Strategy>],
    ) -> Result<Option<Self>, Diagnostic> {
        let definition = Self::definition(own)?.no_binary_name(true).args_override_self(true);
        Ok(definition
            .try_get_matches_from(arguments)
            .and_then(|matches| Self::from_arg_matches(&matches))
            .ok())
    }

    pub(crate) fn completions(
        shell: Shell,
        own: &[Arc<dyn Strategy>],
    ) -> Result<String, Diagnostic> {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Self::definition(own)?, "adaptive", &mut script);
        Ok(String::from_utf8_lossy(&script).into())
    }

    pub(crate) fn into_command(self) -> Command {
        self.command.unwrap_or(Command::Run(self.run.into()))
    }
}
