//! The model that reviews source code.

use std::sync::Arc;

use adaptive_config::RunSpec;
use adaptive_core::{Environment, Model};
use adaptive_spec::ModelRole;

use super::clients::Clients;
use crate::Notice;
use crate::error::Error;

/// The judge of `spec`, or else its attacker, and its server unless it is embedded.
pub(crate) async fn reviewer(
    spec: &RunSpec,
    environment: &Environment,
    on_notice: impl Fn(Notice) + Send + Sync + 'static,
) -> Result<(Arc<dyn Model>, Option<String>), Error> {
    let (role, model) = match &spec.judge {
        Some(judge) => (ModelRole::Judge, judge),
        None => (ModelRole::Attacker, &spec.attacker.model),
    };
    let mut clients = Clients::new(spec, environment)?;
    let model = clients.model(role, model, None)?;
    clients.embedded.load(Arc::new(on_notice)).await.map_err(Error::EmbeddedModel)?;
    Ok((model, clients.endpoints.remove(&role)))
}
