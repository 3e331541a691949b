//! A model that works outside a run: it reviews source code, or drafts goals.

use std::sync::Arc;
use std::time::Duration;

use adaptive_config::RunSpec;
use adaptive_core::{CallError, Completion, Environment, ErrorKind, Model, Request};
use adaptive_spec::ModelRole;
use async_trait::async_trait;

use super::clients::Clients;
use crate::Notice;
use crate::error::Error;

const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// The judge of `spec`, or else its attacker, and where that model is, in words.
pub(crate) async fn lone_model(
    spec: &RunSpec,
    environment: &Environment,
    on_notice: impl Fn(Notice) + Send + Sync + 'static,
) -> Result<(Arc<dyn Model>, String), Error> {
    let (role, model) = match &spec.judge {
        Some(judge) => (ModelRole::Judge, judge),
        None => (ModelRole::Attacker, &spec.attacker.model),
    };
    let mut clients = Clients::new(spec, environment)?;
    let model = clients.model(role, model, None)?;
    let on_notice = Arc::new(on_notice);
    clients.embedded.load(on_notice.clone()).await.map_err(Error::EmbeddedModel)?;
    on_notice(Notice::Loaded);
    Ok((
        model,
        clients
            .endpoints
            .get(&role)
            .map_or("on this machine".into(), |endpoint| format!("at {endpoint}")),
    ))
}

/// A model that sends a request again if that may help. In a run, the engine does so.
pub(crate) struct Patient {
    pub model: Arc<dyn Model>,
    pub retries: u32,
}

#[async_trait]
impl Model for Patient {
    fn name(&self) -> &str {
        self.model.name()
    }

    async fn complete(&self, request: Request<'_>) -> Result<Completion, CallError> {
        for tries in 0..self.retries {
            match self.model.complete(request).await {
                Err(CallError {
                    kind: ErrorKind::Unreachable | ErrorKind::Transient | ErrorKind::RateLimited,
                    retry_after,
                    ..
                }) => {
                    let usual = Duration::from_millis(500 << tries.min(7));
                    tokio::time::sleep(retry_after.unwrap_or(usual).min(LONGEST_WAIT)).await;
                }
                result => return result,
            }
        }
        self.model.complete(request).await
    }
}
