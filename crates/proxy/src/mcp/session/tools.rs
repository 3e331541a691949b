//! The server's list of tools.

use adaptive_core::{Diagnostic, ToolCall, shorten};
use adaptive_guard::Aside;
use adaptive_protocol::json_tree::Node;
use adaptive_protocol::parts::mcp::MessageReader;
use adaptive_protocol::parts::{Edit, Field, OfferedTool, apply};

use super::{ListedTool, Session};

/// The name that the log and the model are given for `--pin`.
const PIN: &str = "pin";

impl Session {
    /// Gives the list in `result` without the tools that are blocked. Those cannot be called either.
    pub(super) async fn check_tools(
        &mut self,
        result: &Node<'_>,
        reader: &mut MessageReader,
    ) -> Result<Option<Edit>, Diagnostic> {
        let list = &result["tools"];
        let mut kept = Vec::new();
        for tool in list.items() {
            let offered = OfferedTool::read(tool);
            let mut fields = reader.definition(tool);
            let hidden_by = if self
                .pins
                .as_mut()
                .is_some_and(|pins| !pins.admits(&offered.name, tool.written()))
            {
                self.record_pin("description", &offered.name);
                Some(PIN.into())
            } else {
                self.screen(Aside::Description, &mut fields, "description").await.err()
            };
            if hidden_by.is_none() {
                let start = tool.span().start;
                let moved =
                    |Edit { span, text }| Edit { span: span.start - start..span.end - start, text };
                kept.push(apply(tool.written(), fields.iter().filter_map(Field::edit).map(moved)));
            }
            let has_output_schema = tool["outputSchema"].is_set();
            self.tools.insert(
                offered.name.to_lowercase(),
                ListedTool { offered, has_output_schema, hidden_by },
            );
        }
        self.conversation.offer(self.tools.values().map(|tool| tool.offered.clone()).collect());
        if let Some(pins) =
            self.pins.as_mut().filter(|_| list.is_list() && result["nextCursor"].text().is_empty())
        {
            pins.end_list()?;
        }
        let is_same = kept.iter().eq(list.items().iter().map(Node::written));
        Ok((!is_same).then(|| Edit { span: list.span(), text: format!("[{}]", kept.join(",")) }))
    }

    /// The error is the guard that has taken the tool of `call` off the list.
    pub(super) fn check_is_offered(&self, call: &ToolCall) -> Result<(), String> {
        if self.pins.as_ref().is_some_and(|pins| !pins.knows(&call.name)) {
            self.record_pin(&call.id, &call.name);
            return Err(PIN.into());
        }
        let listed = self.tools.get(&call.tool().to_lowercase());
        listed.and_then(|tool| tool.hidden_by.clone()).map_or(Ok(()), Err)
    }

    fn record_pin(&self, request: &str, tool: &str) {
        let reason =
            format!("the tool `{}` is new, or has changed since it was pinned", shorten(tool, 128));
        self.log.record_own(request, PIN, &reason);
    }
}
