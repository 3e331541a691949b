//! The `adaptive` command. It turns flags into a [`RunSpec`](crate::RunSpec), gives that to a
//! [`Runner`](crate::Runner), and shows what comes back.

mod args;
mod commands;
mod execute;
mod exit;
mod explain;
mod formats;
mod logging;
mod old_run;
mod privacy;
mod signal;
mod spec;
mod transcripts;
mod view;

use std::process::ExitCode;

use adaptive_engine::Strategy;

use crate::error::Error;
use args::{Cli, Command};
use execute::Context;
use exit::Exit;

/// Does what the process's command line asks, with `own` strategies beside the built-in ones.
pub fn main_with(own: &[&'static dyn Strategy]) -> ExitCode {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.expect("the process can open an event queue");
    let exit = runtime.block_on(dispatch(own)).unwrap_or_else(|error| {
        view::show_diagnostic(&explain::explain(&error));
        Exit::Usage
    });
    // A stopped run may have left a thread reading a very large reply.
    runtime.shutdown_background();
    ExitCode::from(exit as u8)
}

async fn dispatch(own: &[&'static dyn Strategy]) -> Result<Exit, Error> {
    let own = &args::named_programs(crate::runner::shared(own)).await?;
    let cli = Cli::read(own)?;
    let context = Context { strategies: own, log: logging::Log::start(cli.verbose) };
    match cli.into_command() {
        Command::Run(arguments) => {
            context.start(spec::search(&arguments.plan)?, &arguments.output).await
        }
        Command::Compare(arguments) => {
            context.start(spec::compare(&arguments)?, &arguments.output).await
        }
        Command::Scan(arguments) => context.start(spec::scan(&arguments)?, &arguments.output).await,
        Command::Replay(arguments) => {
            context.start(spec::replay(&arguments)?, &arguments.output).await
        }
        Command::Resume(arguments) => commands::resume(&arguments, &context).await,
        Command::Check(arguments) => commands::check(&arguments, &context).await,
        Command::Draft(arguments) => commands::draft(&arguments).await,
        Command::Init(arguments) => commands::init(&arguments).await,
        Command::Code(arguments) => commands::code(&arguments, &context).await,
        Command::Goals(arguments) => commands::goals(&arguments),
        Command::Report(arguments) => commands::report(&arguments),
        Command::Show(arguments) => commands::show(&arguments),
        Command::Completions { shell } => {
            view::to_stdout(&Cli::completions(shell, own)?);
            Ok(Exit::Success)
        }
        Command::Detect(arguments) => commands::detect(&arguments),
        Command::Guard(command) => commands::guard(command).await,
    }
}
