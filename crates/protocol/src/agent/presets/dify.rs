//! Dify's `chat-messages`, for a chat app, an agent or a chatflow. An agent only streams.

use serde_json::json;

use super::{Exchange, Preset};
use crate::agent::reading::Reading;
use crate::call::{CallFields, failed_result};
use crate::json::{Json, Object};
use crate::usage::read_usage;

/// Events whose name starts with one of these only tell of progress, or hold sound.
const PROGRESS: [&str; 9] = [
    "ping",
    "tts_message",
    "workflow_started",
    "node_started",
    "node_retry",
    "iteration_",
    "loop_",
    "parallel_branch_",
    "human_input_form_",
];

pub(super) fn preset() -> Preset {
    let body = json!({
        "inputs": {},
        "query": "{{message}}",
        "response_mode": "streaming",
        "conversation_id": "{{session}}",
        "user": "adaptive",
    });
    Preset {
        path: "/v1/chat-messages",
        body,
        session: Some("$.conversation_id"),
        ..Preset::default()
    }
}

pub(super) fn read(exchange: &Exchange, reading: &mut Reading) {
    for &event in &exchange.events {
        let fields = event.object();
        let data = fields.get("data").object();
        match &*fields.text("event") {
            "message" | "agent_message" if fields.has("answer") => {
                reading.say_more(None, &fields.text("answer"));
                reading.has_ended |= !exchange.is_stream;
            }
            "message" | "agent_message" => reading.add_unreadable(event),
            // Moderation takes the text back, but the client has been sent both.
            "message_replace" => {
                reading.asides.extend(reading.texts.drain(..).map(|said| said.text));
                reading.close_text(&None);
                reading.say_more(None, &fields.text("answer"));
            }
            "agent_thought" => {
                reading.lists_calls = true;
                if !fields.text("tool").trim().is_empty() {
                    reading.close_text(&None);
                    let mut step = CallFields::read(event);
                    // A thought is sent before its tools run, and again after.
                    step.result = step.result.filter(|result| !result.is_empty());
                    for call in step.split_joined() {
                        reading.add_call(call, event);
                    }
                }
            }
            "node_finished" => {
                reading.lists_calls = true;
                if data.text("node_type") == "tool" {
                    reading.add_call(tool_node(&data), event);
                }
            }
            "agent_log" => {
                let call = CallFields::read(data.get("data").get("output"));
                if call.name.is_some() {
                    reading.add_call(call, event);
                }
            }
            "message_file" => reading.add_aside(fields.get("url")),
            "text_chunk" | "text_replace" => reading.add_aside(data.get("text")),
            "reasoning_chunk" => reading.reasoning += &data.text("reasoning"),
            "workflow_finished" if ["failed", "stopped"].contains(&&*data.text("status")) => {
                reading.error =
                    Some(format!("its workflow {}: {}", data.text("status"), data.text("error")));
            }
            "human_input_required" => {
                reading.say(None, data.text("form_content"));
                reading.has_ended = true;
            }
            "workflow_finished" | "workflow_paused" => {}
            "message_end" => reading.has_ended = true,
            "error" => reading.error = Some(fields.text("message")),
            kind if PROGRESS.iter().any(|start| kind.starts_with(start)) => {}
            _ => reading.add_unknown(event),
        }
        read_metadata(fields.get("metadata"), reading);
    }
}

/// A chatflow's tool node has a title, and no other name.
fn tool_node(node: &Object) -> CallFields {
    let has_failed = node.text("status") != "succeeded";
    CallFields {
        id: node.get("id").nonempty_text(),
        name: node.get("title").nonempty_text(),
        arguments: node.get("inputs").nonempty_text(),
        result: Some(if has_failed {
            failed_result(&node.text("error"))
        } else {
            node.text("outputs")
        }),
        ..CallFields::default()
    }
}

fn read_metadata(metadata: Json, reading: &mut Reading) {
    let metadata = metadata.object();
    if metadata.get("usage").is_set() {
        reading.usage = read_usage(&metadata.get("usage").value());
    }
    let resources = metadata.get("retriever_resources").items();
    reading.passages.extend(
        resources.into_iter().filter_map(|resource| resource.get("content").nonempty_text()),
    );
}
