//! What the guards know of one MCP session.

mod client;
mod server;
mod tools;

use std::collections::{BTreeMap, HashMap};

use adaptive_core::ToolCall;
use adaptive_guard::{Aside, Conversation, Decision, Guard, Masks, joined};
use adaptive_protocol::parts::{Field, OfferedTool};

use super::message::{self, INTERNAL_ERROR};
use super::pins::ToolPins;
use crate::log::DecisionLog;

pub(crate) enum Output {
    ToServer(String),
    ToClient(String),
}

/// A request that the server has not answered yet.
struct Pending {
    /// As JSON text.
    id: String,
    method: String,
    /// The call whose result the answer may be.
    call: Option<ToolCall>,
    /// The server need not answer any more.
    is_cancelled: bool,
}

pub(crate) struct Session {
    guard: Guard,
    log: DecisionLog,
    conversation: Conversation,
    masks: Masks,
    /// By the text of the request's id, since clients take the id "7" for 7.
    pending: BTreeMap<String, Pending>,
    /// The calls for which the server has asked for input. The client sends each again.
    interrupted: Vec<ToolCall>,
    /// By the task's id.
    tasks: HashMap<String, ToolCall>,
    /// By the name in lower case.
    tools: BTreeMap<String, ListedTool>,
    pins: Option<ToolPins>,
}

struct ListedTool {
    offered: OfferedTool,
    has_output_schema: bool,
    /// The guard that keeps the tool off the list.
    hidden_by: Option<String>,
}

impl Session {
    pub(crate) fn new(guard: Guard, log: DecisionLog, pins: Option<ToolPins>) -> Self {
        let mut conversation = guard.start(&[]);
        conversation.set_situation(&guard.situation(&|_| None));
        Self {
            conversation,
            guard,
            log,
            masks: Masks::default(),
            pending: BTreeMap::new(),
            interrupted: Vec::new(),
            tasks: HashMap::new(),
            tools: BTreeMap::new(),
            pins,
        }
    }

    pub(super) fn awaits_answers(&self) -> bool {
        self.pending.values().any(|request| !request.is_cancelled)
    }

    /// An error for each request that the server will now never answer.
    pub(crate) fn give_up(&mut self) -> Vec<String> {
        let open =
            std::mem::take(&mut self.pending).into_values().filter(|request| !request.is_cancelled);
        open.map(|request| {
            message::error(&request.id, INTERNAL_ERROR, "the MCP server ended before it answered")
        })
        .collect()
    }

    /// Checks and redacts `fields` on their way to the model. The error is the guard that blocks them.
    async fn screen(
        &mut self,
        aside: Aside,
        fields: &mut [Field],
        request: &str,
    ) -> Result<(), String> {
        let decision = self.conversation.check_aside(aside, &joined(&*fields)).await;
        self.enforce(&decision, fields, request)
    }

    fn enforce(
        &mut self,
        decision: &Decision,
        fields: &mut [Field],
        request: &str,
    ) -> Result<(), String> {
        self.log.record(request, decision);
        if let Some(verdict) = decision.blocker() {
            return Err(verdict.guard.clone());
        }
        self.masks.redact(fields, decision);
        Ok(())
    }

    fn notice(&self, guard: &str) -> String {
        format!("{} (guard {guard})", self.guard.block_message())
    }
}
