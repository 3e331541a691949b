//! What the client sends to the server.

use adaptive_core::{Message, Role, ToolCall};
use adaptive_guard::{Action, Aside, joined};
use adaptive_protocol::json_tree::Node;
use adaptive_protocol::parts::apply;
use adaptive_protocol::parts::mcp::MessageReader;
use serde_json::Value;

use super::{Output, Pending, Session};
use crate::mcp::message::{self, INTERNAL_ERROR, INVALID_REQUEST, PARSE_ERROR};

impl Session {
    pub(crate) async fn hear_client(&mut self, line: &str) -> Vec<Output> {
        let mut outputs = Vec::new();
        for written in message::messages_in(line) {
            outputs.extend(match message::parse(written) {
                Ok(message) => self.check_client_message(&message, written).await,
                Err(cause) => {
                    self.log.record_own("", "proxy", &format!("a message of the client {cause}"));
                    let id = message::ids_in(written).first().copied().unwrap_or("null");
                    let text = format!("the guards cannot read this message, which {cause}");
                    Some(Output::ToClient(message::error(id, PARSE_ERROR, &text)))
                }
            });
        }
        outputs
    }

    async fn check_client_message(&mut self, message: &Node<'_>, written: &str) -> Option<Output> {
        let id = &message["id"];
        let method = message["method"].name();
        let params = &message["params"];
        let is_request = !method.is_empty() && id.is_set();
        if is_request && self.pending.get(&*id.text()).is_some_and(|open| !open.is_cancelled) {
            let text = "a request with this id has not been answered yet";
            return Some(Output::ToClient(message::error(id.written(), INVALID_REQUEST, text)));
        }
        let mut reader = MessageReader::new(message);
        let mut arguments =
            method.trim().eq_ignore_ascii_case("tools/call").then(|| reader.arguments(params));
        let mut checked = self.check_texts(&joined(&reader.rest(message)), &id.text()).await;
        let mut call = (method == "tasks/result")
            .then(|| self.tasks.get(&*params["taskId"].text()).cloned())
            .flatten();
        if let Some(arguments) = arguments.as_mut().filter(|_| checked.is_ok()) {
            if let Some(restored) = self.masks.restore(arguments.text()) {
                arguments.replace(restored);
            }
            let made = ToolCall::new(
                id.text().into(),
                params["name"].name().into(),
                arguments.text().into(),
            );
            checked = self.check_call(made, params).await.map(|passed| call = Some(passed));
        }
        if let Err(guard) = checked {
            let notice = self.notice(&guard);
            let error = message::error(id.written(), INTERNAL_ERROR, &notice);
            return id.is_set().then(|| match arguments {
                Some(_) => {
                    Output::ToClient(message::result(id.written(), &message::tool_error(&notice)))
                }
                None if is_request => Output::ToClient(error),
                // The server waits for the answer that was blocked.
                None => Output::ToServer(error),
            });
        }
        if is_request {
            let pending = Pending {
                id: id.written().into(),
                method: method.into(),
                call,
                is_cancelled: false,
            };
            self.pending.insert(id.text().into(), pending);
        } else if method == "notifications/cancelled"
            && let Some(open) = self.pending.get_mut(&*params["requestId"].text())
        {
            open.is_cancelled = true;
        }
        Some(Output::ToServer(apply(written, arguments.and_then(|arguments| arguments.edit()))))
    }

    /// A request is never redacted, because it would then ask for something else.
    async fn check_texts(&self, texts: &str, request: &str) -> Result<(), String> {
        let decision = self.conversation.check_aside(Aside::ToServer, texts).await;
        self.log.record(request, &decision);
        let objection = decision
            .verdicts
            .into_iter()
            .find(|verdict| verdict.is_breach() && verdict.action != Action::Log);
        objection.map_or(Ok(()), |verdict| Err(verdict.guard))
    }

    /// Gives the call as the guards know it. The error is the guard that blocks it.
    async fn check_call(&mut self, call: ToolCall, params: &Node<'_>) -> Result<ToolCall, String> {
        self.check_is_offered(&call)?;
        let has_input = params.first(&["inputResponses", "requestState"]).is_set();
        let arguments = |call: &ToolCall| {
            serde_json::from_str::<Value>(&call.arguments).map_err(|_| call.arguments.clone())
        };
        let is_repeated = |first: &ToolCall| {
            has_input && first.name == call.name && arguments(first) == arguments(&call)
        };
        if let Some(first) = self.interrupted.iter().position(is_repeated) {
            return Ok(self.interrupted.remove(first));
        }
        let mut message = Message::new(Role::Assistant, "");
        message.tool_calls.push(call.clone());
        let decision = self.conversation.check(&message).await;
        self.log.record(&call.id, &decision);
        if let Some(verdict) = decision.blocker() {
            return Err(verdict.guard.clone());
        }
        self.conversation.add(&message);
        Ok(call)
    }
}
