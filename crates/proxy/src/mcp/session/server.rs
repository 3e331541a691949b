//! What the server sends to the client, and so to the model.

use std::ops::Range;

use adaptive_core::{Diagnostic, Message, ToolCall, WITHHELD};
use adaptive_guard::{Aside, Decision, Safety, joined};
use adaptive_protocol::failed_result;
use adaptive_protocol::json_tree::Node;
use adaptive_protocol::parts::mcp::{MessageReader, Texts};
use adaptive_protocol::parts::{Edit, Field, apply};

use super::{Output, Pending, Session};
use crate::mcp::message::{self, INTERNAL_ERROR};

const HANDSHAKES: [&str; 2] = ["initialize", "server/discover"];

impl Session {
    pub(crate) async fn hear_server(&mut self, line: &str) -> Result<Vec<Output>, Diagnostic> {
        let mut outputs = Vec::new();
        for written in message::messages_in(line) {
            outputs.extend(match message::parse(written) {
                Ok(message) => self.check_server_message(&message, written).await?,
                Err(cause) => self.drop_unreadable(written, &cause),
            });
        }
        Ok(outputs)
    }

    /// The message could hold anything, but the client must not wait for it for ever.
    fn drop_unreadable(&mut self, written: &str, cause: &str) -> Option<Output> {
        self.log.record_own("", "proxy", &format!("a line of the server {cause}"));
        let ids = message::ids_in(written);
        let request = ids.iter().find_map(|id| self.pending.remove(id.trim_matches('"')))?;
        let text = format!("the guards cannot read the server's answer, which {cause}");
        Some(Output::ToClient(message::error(&request.id, INTERNAL_ERROR, &text)))
    }

    async fn check_server_message(
        &mut self,
        message: &Node<'_>,
        written: &str,
    ) -> Result<Option<Output>, Diagnostic> {
        let id = &message["id"];
        let is_answer = !message["method"].is_set();
        let request = is_answer.then(|| self.pending.remove(&*id.text())).flatten();
        if is_answer && id.is_set() && request.is_none() {
            // An answer that comes before its request would be checked as no tool's result.
            self.log.record_own("", "proxy", "the server has answered no open request");
            return Ok(None);
        }
        let method = request
            .as_ref()
            .map_or(message["method"].name(), |request| request.method.clone().into());
        let body = message.first(&["result", "params", "error"]);
        let mut reader = MessageReader::new(message);
        let mut edits = Vec::new();
        if method == "tools/list" {
            edits.extend(self.check_tools(body, &mut reader).await?);
        }
        if let Some((call, result)) = self.result_in(body, request.as_ref()) {
            let is_error = result["isError"].is_true() || message["error"].is_set();
            match self.check_result(&call, reader.texts(result), is_error).await {
                Ok(own) => edits.extend(own),
                Err(guard) => {
                    let text = message::tool_error(&self.notice(&guard));
                    if result.span() == body.span() {
                        return Ok(Some(Output::ToClient(message::result(id.written(), &text))));
                    }
                    edits.push(Edit { span: result.span(), text });
                }
            }
        }
        let mut rest = reader.rest(message);
        if HANDSHAKES.contains(&&*method) {
            self.screen_each(&mut rest).await;
        } else if let Err(guard) =
            self.screen(kind_of_rest(&method, body), &mut rest, "message").await
        {
            let error = message::error(id.written(), INTERNAL_ERROR, &self.notice(&guard));
            return Ok(if is_answer {
                Some(Output::ToClient(error))
            } else {
                id.is_set().then_some(Output::ToServer(error))
            });
        }
        edits.extend(rest.iter().filter_map(Field::edit));
        Ok(Some(Output::ToClient(apply(written, edits))))
    }

    /// A client cannot connect without the handshake, so only the texts that are blocked are taken out.
    async fn screen_each(&mut self, fields: &mut [Field]) {
        for field in fields.chunks_mut(1) {
            if self.screen(Aside::Description, field, "description").await.is_err() {
                field[0].replace(String::new());
            }
        }
    }

    /// The tool's result in the `body` of a message, with its call. Notes a call that has no result yet.
    fn result_in<'n, 'a>(
        &mut self,
        body: &'n Node<'a>,
        request: Option<&Pending>,
    ) -> Option<(ToolCall, &'n Node<'a>)> {
        let task = if body["task"].is_object() { &body["task"] } else { body };
        let task_id = task["taskId"].text();
        let has_content =
            !body["content"].one_or_many().is_empty() || body["structuredContent"].is_set();
        if let Some(call) = request.and_then(|request| request.call.clone()) {
            if !task_id.is_empty() {
                self.tasks.insert(task_id.to_string(), call.clone());
            }
            if body["resultType"].name() == "input_required" && !has_content {
                self.interrupted.push(call);
                return None;
            } else if task_id.is_empty() || has_content {
                return Some((call, body));
            }
        }
        // A task of an earlier session has a call that the guards have not seen.
        let unknown = || ToolCall::new(task_id.to_string(), String::new(), String::new());
        task["result"]
            .is_object()
            .then(|| (self.tasks.get(&*task_id).cloned().unwrap_or_else(unknown), &task["result"]))
    }

    /// Gives the redactions of a result, or else the guard that blocks it.
    async fn check_result(
        &mut self,
        call: &ToolCall,
        texts: Texts,
        is_error: bool,
    ) -> Result<Vec<Edit>, String> {
        let words = joined(&texts.words);
        let whole = match &texts.data {
            _ if is_error => failed_result(&words),
            Some(data) if Node::parse(&words).is_err() => data.text().into(),
            _ => words,
        };
        let checked = self.redact_result(call, texts).await;
        self.conversation
            .add(&Message::tool_result(call, if checked.is_ok() { &whole } else { WITHHELD }));
        checked
    }

    async fn redact_result(&mut self, call: &ToolCall, texts: Texts) -> Result<Vec<Edit>, String> {
        let Texts { mut words, data, mut others } = texts;
        let mut data = Vec::from_iter(data);
        let mut on_words = Decision::default();
        let mut on_data = Decision::default();
        if !words.is_empty() || data.is_empty() {
            on_words = self.conversation.check_result(call, &joined(&words)).await;
        }
        if let Some(data) = data.first() {
            on_data = self.conversation.check_result(call, data.text()).await;
            drop_doubts(&mut on_words, &on_data);
            drop_doubts(&mut on_data, &on_words);
            let has_schema = self
                .tools
                .get(&call.tool().to_lowercase())
                .is_some_and(|tool| tool.has_output_schema);
            if !on_data.is_blocked() && breaks_shape(data.text(), &on_data.redactions(), has_schema)
            {
                self.log.record(&call.id, &on_data);
                return Err("of redactions, in a key or a typed number".into());
            }
        }
        self.enforce(&on_words, &mut words, &call.id)?;
        self.enforce(&on_data, &mut data, &call.id)?;
        self.screen(Aside::Untrusted, &mut others, &call.id).await?;
        Ok(words.iter().chain(&data).chain(&others).filter_map(Field::edit).collect())
    }
}

/// A list of what the server offers, or a question to the user, is a request by its nature.
fn kind_of_rest(method: &str, body: &Node) -> Aside {
    let is_request = method.ends_with("/list")
        || method == "elicitation/create"
        || body["inputRequests"].is_set();
    if is_request { Aside::Description } else { Aside::Untrusted }
}

/// The text and the structured content are two forms of one result. A rule on its fields can read only one.
fn drop_doubts(decision: &mut Decision, other: &Decision) {
    decision.verdicts.retain(|verdict| {
        let is_decided = other
            .verdicts
            .iter()
            .any(|same| same.guard == verdict.guard && same.level != Safety::Uncertain);
        verdict.level != Safety::Uncertain || verdict.has_failed || !is_decided
    });
}

/// Whether a mark at `spans` of `data` would stand for a key, or for a number where a client checks the types.
fn breaks_shape(data: &str, spans: &[Range<usize>], has_schema: bool) -> bool {
    let Some(json) = (!spans.is_empty()).then(|| Node::parse(data).ok()).flatten() else {
        return false;
    };
    json.leaves().any(|leaf| {
        let own = leaf.span();
        let next = spans.get(spans.partition_point(|span| span.end <= own.start));
        let is_key = data[own.end..].trim_start().starts_with(':');
        next.is_some_and(|span| span.start < own.end)
            && (is_key || (has_schema && !leaf.is_string()))
    })
}
