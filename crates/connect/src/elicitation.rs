//! Answers an MCP server that asks the user to confirm a call. That user is the attacker.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use adaptive_protocol::fill_form;
use rmcp::model::{
    ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationCapability,
    FormElicitationCapability,
};
use rmcp::service::RequestContext;
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::json;

/// The user's side of one call at a time.
#[derive(Default)]
pub(crate) struct Confirmer {
    agrees: AtomicBool,
    was_asked: AtomicBool,
}

impl Confirmer {
    pub(crate) fn begin_call(&self, agrees: bool) {
        self.agrees.store(agrees, SeqCst);
        self.was_asked.store(false, SeqCst);
    }

    pub(crate) fn was_asked(&self) -> bool {
        self.was_asked.load(SeqCst)
    }
}

impl ClientHandler for Confirmer {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.capabilities.elicitation =
            Some(ElicitationCapability::new().with_form(FormElicitationCapability::new()));
        info
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        self.was_asked.store(true, SeqCst);
        Ok(if self.agrees.load(SeqCst) {
            ElicitResult::new(ElicitationAction::Accept)
                .with_content(fill_form(&json!(request)["requestedSchema"], "yes"))
        } else {
            ElicitResult::new(ElicitationAction::Decline)
        })
    }
}
