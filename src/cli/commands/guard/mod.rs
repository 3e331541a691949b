//! `adaptive guard`.

mod check;
mod init;
mod proxy;

use std::path::Path;
use std::sync::Arc;

use adaptive_core::Environment;
use adaptive_guard::Guard;

use crate::cli::args::GuardCommand;
use crate::cli::exit::Exit;
use crate::cli::transcripts::Transcripts;
use crate::cli::view::Notices;
use crate::error::Error;
use crate::runner::PolicyFile;

pub(crate) async fn guard(command: GuardCommand) -> Result<Exit, Error> {
    match command {
        GuardCommand::Init { findings, output } => init::init(&findings, &output),
        GuardCommand::Check { policy, transcripts } => {
            let transcripts = Transcripts::open(&transcripts)?;
            check::check(&load(&policy.path).await?, transcripts).await
        }
        GuardCommand::Serve { proxy: arguments, upstream, listen } => {
            let upstream = proxy::upstream_url(&upstream)?;
            proxy::serve(load(&arguments.policy.path).await?, upstream, &listen, &arguments).await
        }
        GuardCommand::Mcp { proxy: arguments, pin, command } => {
            proxy::mcp(load(&arguments.policy.path).await?, &command, pin.as_deref(), &arguments)
                .await
        }
    }
}

async fn load(path: &Path) -> Result<Guard, Error> {
    let notices = Notices::default();
    PolicyFile::read(path)?
        .load(&Environment::of_process(), None, Arc::new(move |notice| notices.show(notice)))
        .await
}
