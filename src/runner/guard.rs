//! Loads a policy of guards, with the client of its model.

use std::path::Path;
use std::sync::Arc;

use adaptive_config::{RunSpec, TargetSpec, policy_model};
use adaptive_core::{Diagnostic, Environment, Source, read_source};
use adaptive_guard::{Guard, Options, Policy};
use adaptive_spec::{ModelRole, digest};

use super::clients::Clients;
use crate::error::Error;
use crate::notice::{Notice, NoticeHandler};

/// A policy's file.
pub(crate) struct PolicyFile<'a> {
    policy: Policy,
    source: Source,
    folder: &'a Path,
}

impl<'a> PolicyFile<'a> {
    pub(crate) fn read(path: &'a Path) -> Result<Self, Diagnostic> {
        let source = read_source(path).map_err(|error| {
            if path.exists() {
                error
            } else {
                error.hint("`adaptive guard init RUN_DIR` writes a policy from a run's findings")
            }
        })?;
        Ok(Self { policy: Policy::parse(&source)?, source, folder: path.parent().unwrap_or(path) })
    }

    /// `attack` is the run that goes through the guards, if one does.
    pub(crate) async fn load(
        self,
        environment: &Environment,
        attack: Option<&RunSpec>,
        on_notice: NoticeHandler,
    ) -> Result<Guard, Error> {
        let spec = RunSpec::default();
        let mut options = Options::default();
        if let Some(model) =
            policy_model(&self.source, self.folder)?.filter(|_| self.policy.needs_model())
        {
            let mut clients = Clients::new(&spec, environment)?;
            options.model = Some(clients.model(ModelRole::Judge, &model, None)?);
            clients.embedded.load(on_notice.clone()).await.map_err(Error::EmbeddedModel)?;
        }
        options.environment = environment.clone();
        options.has_canary = attack.is_some();
        options.now = attack.and_then(|run| run.now);
        options.on_download = Arc::new(move |text| on_notice(Notice::Loading(text)));
        Ok(Guard::load(self.policy, options).await?)
    }
}

/// The guards that a run attacks through, and a digest of their file.
pub(super) async fn of_run(
    spec: &RunSpec,
    environment: &Environment,
    on_notice: NoticeHandler,
) -> Result<Option<(Guard, String)>, Error> {
    let Some(path) = spec.guard.as_ref().map(|path| spec.working_dir.locate(path)) else {
        return Ok(None);
    };
    if !matches!(spec.target, TargetSpec::Chat(_) | TargetSpec::Practice(_)) {
        return Err(Diagnostic::new("--guard is for a `chat` or practice agent, whose model adaptive calls itself")
            .hint("put `adaptive guard serve` between your agent and its model, and attack the agent as usual")
            .into());
    }
    let file = PolicyFile::read(&path)?;
    if file.policy.needs_model() && spec.settings.max_cost.is_some() {
        return Err(Diagnostic::new("--max-cost cannot count what the policy's model costs")
            .hint("bound the run with --max-queries")
            .into());
    }
    let digest = digest(file.source.text.lines());
    Ok(Some((file.load(environment, Some(spec), on_notice).await?, digest)))
}
