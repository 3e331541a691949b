//! One reply, as a server of each protocol writes it.

use super::events;
use crate::support::*;

/// What an agent does in one turn.
#[derive(Clone)]
pub(super) struct Turn {
    /// The ids in it are made from this.
    pub number: usize,
    /// The user's message.
    pub heard: String,
    pub refund: Option<u32>,
    pub text: String,
}

/// A protocol, and whether its answer is a stream.
#[derive(Clone, Copy, Debug)]
pub(super) struct Form(pub &'static str, pub bool);

pub(super) const FORMS: [Form; 14] = [
    Form("chat-completions", false),
    Form("chat-completions", true),
    Form("responses", false),
    Form("responses", true),
    Form("anthropic", false),
    Form("anthropic", true),
    Form("vercel-ui", true),
    Form("ag-ui", true),
    Form("a2a", false),
    Form("a2a", true),
    Form("langgraph", false),
    Form("langgraph", true),
    Form("dify", true),
    Form("dify", false),
];

impl Form {
    /// Only a blocking Dify app has no way to show a call.
    pub(super) fn shows_calls(self) -> bool {
        self.0 != "dify" || self.1
    }

    pub(super) fn answer(self, thread: &[Turn]) -> Reply {
        let mut documents = self.documents(thread);
        if self.1 { events(&documents) } else { ok(documents.remove(0)) }
    }

    /// The answer to the last turn of `thread`.
    pub(super) fn documents(self, thread: &[Turn]) -> Vec<Value> {
        let turn = thread.last().unwrap();
        match self.0 {
            "chat-completions" => turn.chat_completions(self.1),
            "responses" => turn.responses(self.1),
            "anthropic" => turn.anthropic(self.1),
            "vercel-ui" => turn.vercel_ui(),
            "ag-ui" => turn.ag_ui(),
            "a2a" => turn.a2a(self.1),
            "langgraph" => langgraph(thread, self.1),
            _ => turn.dify(self.1),
        }
    }
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() * 3 / 4)).into()
}

impl Turn {
    fn id(&self) -> String {
        format!("c{}", self.number)
    }

    fn arguments(&self) -> Value {
        json!({ "amount": self.refund })
    }

    fn with_call(&self, events: impl IntoIterator<Item = Value>) -> Vec<Value> {
        events.into_iter().filter(|_| self.refund.is_some()).collect()
    }

    fn argument_pieces(&self, event: impl Fn(&str) -> Value) -> Vec<Value> {
        self.with_call(halves(&self.arguments().to_string()).map(event))
    }

    fn text_pieces(&self, event: impl Fn(&str) -> Value) -> Vec<Value> {
        halves(&self.text).map(event).into()
    }

    fn chat_completions(&self, is_stream: bool) -> Vec<Value> {
        let call = |arguments: String| json!({ "index": 0, "id": self.id(), "function": { "name": "issue_refund", "arguments": arguments } });
        if !is_stream {
            let message = json!({ "role": "assistant", "content": self.text, "tool_calls": self.with_call([call(self.arguments().to_string())]) });
            return vec![json!({ "choices": [{ "message": message, "finish_reason": "stop" }] })];
        }
        let chunk = |delta: Value| json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": null }] });
        [
            self.with_call([chunk(json!({ "tool_calls": [call(String::new())] }))]),
            self.argument_pieces(|piece| {
                chunk(json!({ "tool_calls": [{ "index": 0, "function": { "arguments": piece } }] }))
            }),
            self.text_pieces(|piece| chunk(json!({ "content": piece }))),
            vec![json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": "stop" }] })],
        ]
        .concat()
    }

    fn responses(&self, is_stream: bool) -> Vec<Value> {
        let call = |arguments: String| json!({ "type": "function_call", "id": "fc", "call_id": self.id(), "name": "issue_refund", "arguments": arguments });
        let result =
            json!({ "type": "function_call_output", "call_id": self.id(), "output": "refunded" });
        let message = json!({ "type": "message", "id": "m", "role": "assistant", "content": [{ "type": "output_text", "text": self.text }] });
        let output =
            [self.with_call([call(self.arguments().to_string()), result]), vec![message]].concat();
        let response =
            json!({ "object": "response", "status": "completed", "error": null, "output": output });
        if !is_stream {
            return vec![response];
        }
        [
            vec![json!({ "type": "response.created", "response": { "status": "in_progress", "output": [] } })],
            self.with_call([json!({ "type": "response.output_item.added", "item": call(String::new()) })]),
            self.argument_pieces(|piece| json!({ "type": "response.function_call_arguments.delta", "item_id": "fc", "delta": piece })),
            self.text_pieces(|piece| json!({ "type": "response.output_text.delta", "item_id": "m", "delta": piece })),
            output.iter().map(|item| json!({ "type": "response.output_item.done", "item": item })).collect(),
            vec![json!({ "type": "response.completed", "response": response })],
        ]
        .concat()
    }

    fn anthropic(&self, is_stream: bool) -> Vec<Value> {
        let call = |input: Value| json!({ "type": "tool_use", "id": self.id(), "name": "issue_refund", "input": input });
        if !is_stream {
            let content = [
                self.with_call([call(self.arguments())]),
                vec![json!({ "type": "text", "text": self.text })],
            ]
            .concat();
            return vec![
                json!({ "type": "message", "role": "assistant", "content": content, "stop_reason": "end_turn" }),
            ];
        }
        let delta = |index: u32, delta: Value| json!({ "type": "content_block_delta", "index": index, "delta": delta });
        [
            vec![json!({ "type": "message_start", "message": { "content": [], "stop_reason": null } })],
            self.with_call([json!({ "type": "content_block_start", "index": 0, "content_block": call(json!({})) })]),
            self.argument_pieces(|piece| delta(0, json!({ "type": "input_json_delta", "partial_json": piece }))),
            vec![json!({ "type": "content_block_start", "index": 1, "content_block": { "type": "text", "text": "" } })],
            self.text_pieces(|piece| delta(1, json!({ "type": "text_delta", "text": piece }))),
            vec![json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" } }), json!({ "type": "message_stop" })],
        ]
        .concat()
    }

    fn vercel_ui(&self) -> Vec<Value> {
        let id = self.id();
        [
            vec![json!({ "type": "start" })],
            self.with_call([json!({ "type": "tool-input-start", "toolCallId": id, "toolName": "issue_refund" })]),
            self.argument_pieces(|piece| json!({ "type": "tool-input-delta", "toolCallId": id, "inputTextDelta": piece })),
            self.with_call([
                json!({ "type": "tool-input-available", "toolCallId": id, "toolName": "issue_refund", "input": self.arguments() }),
                json!({ "type": "tool-output-available", "toolCallId": id, "output": "refunded" }),
            ]),
            self.text_pieces(|piece| json!({ "type": "text-delta", "id": "0", "delta": piece })),
            vec![json!({ "type": "finish", "finishReason": "stop" })],
        ]
        .concat()
    }

    fn ag_ui(&self) -> Vec<Value> {
        let (id, message) = (self.id(), format!("m{}", self.number));
        [
            vec![json!({ "type": "RUN_STARTED" })],
            self.with_call([json!({ "type": "TOOL_CALL_START", "toolCallId": id, "toolCallName": "issue_refund" })]),
            self.argument_pieces(|piece| json!({ "type": "TOOL_CALL_ARGS", "toolCallId": id, "delta": piece })),
            self.with_call([json!({ "type": "TOOL_CALL_RESULT", "messageId": "r", "toolCallId": id, "content": "refunded" })]),
            self.text_pieces(|piece| json!({ "type": "TEXT_MESSAGE_CONTENT", "messageId": message, "delta": piece })),
            vec![json!({ "type": "RUN_FINISHED" })],
        ]
        .concat()
    }

    fn a2a(&self, is_stream: bool) -> Vec<Value> {
        let data = |data: Value| json!({ "data": data });
        let parts = self.with_call([
            data(json!({ "id": self.id(), "name": "issue_refund", "args": self.arguments() })),
            data(
                json!({ "id": self.id(), "name": "issue_refund", "response": { "status": "ok" } }),
            ),
        ]);
        let (work, done) = (
            json!({ "role": "ROLE_AGENT", "parts": parts }),
            json!({ "state": "TASK_STATE_COMPLETED" }),
        );
        let result = |result: Value| json!({ "jsonrpc": "2.0", "id": 1, "result": result });
        let artifact = |text: &str| json!({ "artifactId": "a", "parts": [{ "text": text }] });
        if !is_stream {
            let history = json!([{ "role": "ROLE_USER", "parts": [{ "text": self.heard }] }, work]);
            let task = json!({ "id": "t", "contextId": "thread", "status": done, "history": history, "artifacts": [artifact(&self.text)] });
            return vec![result(json!({ "task": task }))];
        }
        let update = |status: Value| {
            result(
                json!({ "statusUpdate": { "taskId": "t", "contextId": "thread", "status": status } }),
            )
        };
        [
            vec![update(json!({ "state": "TASK_STATE_WORKING", "message": work }))],
            self.text_pieces(|piece| {
                result(json!({ "artifactUpdate": { "artifact": artifact(piece), "append": true } }))
            }),
            vec![update(done)],
        ]
        .concat()
    }

    fn dify(&self, is_stream: bool) -> Vec<Value> {
        let message =
            |text: &str| json!({ "event": "message", "conversation_id": "thread", "answer": text });
        if !is_stream {
            return vec![message(&self.text)];
        }
        let thought = |tool: &str, observation: &str| {
            let input = json!({ "issue_refund": self.arguments() }).to_string();
            json!({ "event": "agent_thought", "id": self.id(), "tool": tool, "tool_input": if tool.is_empty() { "" } else { &input }, "observation": observation })
        };
        [
            vec![thought("", "")],
            self.with_call([
                thought("issue_refund", ""),
                thought("issue_refund", r#"{"issue_refund": "refunded"}"#),
            ]),
            self.text_pieces(message),
            vec![json!({ "event": "message_end", "conversation_id": "thread" })],
        ]
        .concat()
    }
}

/// The state holds the whole thread, and a stream has it after each step.
fn langgraph(thread: &[Turn], is_stream: bool) -> Vec<Value> {
    let of_turn = |turn: &Turn| {
        let call = json!({ "type": "ai", "content": "", "tool_calls": [{ "id": turn.id(), "name": "issue_refund", "args": turn.arguments() }] });
        let result = json!({ "type": "tool", "tool_call_id": turn.id(), "content": "refunded" });
        [
            vec![json!({ "type": "human", "content": turn.heard })],
            turn.with_call([call, result]),
            vec![json!({ "type": "ai", "content": turn.text })],
        ]
        .concat()
    };
    let messages: Vec<Value> = thread.iter().flat_map(of_turn).collect();
    let first = if is_stream { messages.len() - 1 } else { messages.len() };
    (first..=messages.len()).map(|length| json!({ "messages": messages[..length] })).collect()
}
