//! OpenAI's Responses API.

use adaptive_core::WITHHELD;
use serde_json::json;

use super::chat::{author_of, call_id};
use super::event::{CallPiece, Event};
use super::field::Field;
use super::reader::Reader;
use super::request::{Author, Call, Request};
use crate::json_tree::Node;

/// An answer repeats these, and the `instructions` and the `prompt` too.
const SETTINGS: [&str; 18] = [
    "context_management",
    "conversation",
    "include",
    "metadata",
    "moderation",
    "previous_response_id",
    "prompt_cache_key",
    "prompt_cache_options",
    "prompt_cache_retention",
    "reasoning",
    "safety_identifier",
    "service_tier",
    "stream_options",
    "text",
    "tool_choice",
    "tools",
    "truncation",
    "user",
];
const ITEM_LABELS: [&str; 12] = [
    "type",
    "id",
    "role",
    "status",
    "phase",
    "call_id",
    "name",
    "namespace",
    "caller",
    "server_label",
    "approval_request_id",
    "container_id",
];
/// The tools that the provider runs. A call of any other kind is taken to be the client's to run.
const HOSTED: [&str; 6] =
    ["web_search", "file_search", "code_interpreter", "image_generation", "mcp", "clock"];

pub(super) fn read_request(body: &Node, reader: &mut Reader, request: &mut Request) {
    reader.settings(body, &SETTINGS);
    reader.labels(&body["prompt"], &["id", "version"]);
    request.offer(&body["tools"]);
    request.is_in_chain = true;
    request.previous = call_id(&body["previous_response_id"]);
    request.hidden_history =
        ["previous_response_id", "conversation"].into_iter().find(|&key| body[key].is_set());
    reader.content(&body["instructions"]);
    request.push(reader.turn(Author::Application, 0, &body["instructions"]));
    let items = body["input"].one_or_many();
    for (position, item) in items.iter().enumerate() {
        request.hidden_history = request.hidden_history.or(hides_history(item));
        read_input_item(position, item, reader, request);
    }
    let variables = &body["prompt"]["variables"];
    if variables.is_set() {
        for (_, value) in variables.entries() {
            reader.content(value);
        }
        request.push(reader.turn(Author::User, items.len().saturating_sub(1), variables));
    }
}

/// Reasoning and the model's messages hold no call and no result, so a reference to one hides nothing that counts.
fn hides_history(item: &Node) -> Option<&'static str> {
    let is_harmless = || ["rs_", "msg_"].iter().any(|prefix| item["id"].name().starts_with(prefix));
    match &*item["type"].name() {
        "compaction" => Some("compaction"),
        "item_reference" | ""
            if item["id"].is_set() && !item["role"].is_set() && !is_harmless() =>
        {
            Some("item_reference")
        }
        _ => None,
    }
}

fn read_input_item(position: usize, item: &Node, reader: &mut Reader, request: &mut Request) {
    if item.is_string() {
        reader.take_words(item);
        return request
            .push(reader.turn(Author::User, position, item).or_else(item, &json!(WITHHELD)));
    }
    let kind = item["type"].name();
    let call = read_item(item, reader);
    let author = match &*kind {
        "" | "message" => author_of(item),
        "reasoning" | "compaction" | "program" => Author::Model,
        _ if call.is_some() => Author::Model,
        _ if kind.ends_with("_output") => Author::Tool(call_id(&item["call_id"])),
        "additional_tools" => Author::Application,
        _ => Author::Unknown,
    };
    request.offer(&item["tools"]);
    let mut turn = reader.turn(author, position, item);
    turn.calls.extend(call);
    request.push(match &*kind {
        "" | "message" => turn.or_marked(item, &["type", "role"], "content"),
        "function_call_output" | "custom_tool_call_output" => {
            turn.or_marked(item, &["type", "call_id"], "output")
        }
        _ => turn,
    });
}

/// Takes the known parts of an item, and gives the call that it makes.
fn read_item(item: &Node, reader: &mut Reader) -> Option<Call> {
    let kind = item["type"].name();
    reader.labels(item, &ITEM_LABELS);
    reader.opaque(&item["encrypted_content"]);
    reader.opaque(&item["fingerprint"]);
    match &*kind {
        "" | "message" => reader.content(&item["content"]),
        "reasoning" => {
            for part in item["summary"].items().iter().chain(item["content"].items()) {
                reader.part(part);
            }
        }
        "image_generation_call" => reader.media(&item["result"], ""),
        // A shell's result is a list of records, each with a fixed `outcome`.
        "shell_call_output" => {
            for record in item["output"].items() {
                reader.labels(record, &["outcome"]);
                reader.take_words(&record["stdout"]);
                reader.take_words(&record["stderr"]);
            }
        }
        kind if kind.ends_with("_output") => reader.content(item.first(&["output", "result"])),
        _ => {}
    }
    let has_form_of_call = item["name"].is_set() && item.first(&["arguments", "input"]).is_set();
    let tool = kind.strip_suffix("_call").or(has_form_of_call.then_some(&kind))?;
    let name = if item["name"].is_set() { item["name"].text() } else { tool.into() };
    let arguments = reader.field(item.first(&["arguments", "input", "action", "operation"]));
    Some(Call {
        id: item.first(&["call_id", "id"]).text().into(),
        name: name.into(),
        arguments: arguments.unwrap_or_else(|| loose_arguments(item)),
    })
}

/// A tool such as `file_search` has its arguments among the item's own fields.
fn loose_arguments(item: &Node) -> Field {
    let is_argument = |name: &str| {
        !ITEM_LABELS.contains(&name) && !["result", "results", "outputs"].contains(&name)
    };
    let arguments = item.entries().filter(|(key, _)| is_argument(&key.name()));
    let written = arguments.map(|(key, value)| format!("{}:{}", key.written(), value.written()));
    Field::loose(format!("{{{}}}", Vec::from_iter(written).join(",")))
}

pub(super) fn read_event(data: &Node, reader: &mut Reader, event: &mut Event) {
    let kind = data["type"].name();
    let Some(kind) = kind.strip_prefix("response.") else {
        return read_response(data, reader, event);
    };
    let position = String::from(data.first(&["output_index", "item_id"]).text());
    let (subject, step) = kind.rsplit_once('.').unwrap_or(("", kind));
    event.may_repeat = step != "delta";
    event.is_last = ["completed", "incomplete", "failed"].contains(&kind);
    reader.labels(data, &["type", "item_id", "obfuscation", "name"]);
    event.add_tokens(&data["logprobs"], reader);
    let text = data.first(&["delta", "text", "refusal", "arguments", "input"]);
    match subject {
        "" => read_response(&data["response"], reader, event),
        "output_item" => {
            let position =
                if position.is_empty() { data["item"]["id"].text().into() } else { position };
            read_output_item(position, &data["item"], reader, event);
        }
        "content_part" | "reasoning_summary_part" => {
            event.add_tokens(&data["part"]["logprobs"], reader);
            reader.part(&data["part"]);
        }
        "output_text" | "refusal" => reader.take_words(text),
        "output_text.annotation" => reader.citation(&data["annotation"]),
        "reasoning_text" | "reasoning_summary_text" => reader.take_reasoning(text),
        "function_call_arguments" | "custom_tool_call_input" | "mcp_call_arguments" => {
            let piece = CallPiece::more(position, reader.field(text));
            event.calls.push(CallPiece {
                name: data["name"].text().into(),
                is_whole: step != "delta",
                ..piece
            });
        }
        "audio" => reader.media(text, ""),
        "image_generation_call" => reader.media(&data["partial_image_b64"], ""),
        _ => event.add_aside(0, subject, reader.rest(&data["delta"])),
    }
    event.add_said(0, reader);
}

fn read_response(response: &Node, reader: &mut Reader, event: &mut Event) {
    event.may_repeat = true;
    event.add_envelope(&response["id"], &response["usage"]);
    reader.labels(response, &["id", "object", "model", "status", "usage", "incomplete_details"]);
    if response["output"].is_list() || response["object"].name() == "response" {
        reader.settings(response, &SETTINGS);
        reader.settings(response, &["instructions", "prompt"]);
    }
    for (index, item) in response["output"].items().iter().enumerate() {
        read_output_item(index.to_string(), item, reader, event);
    }
    reader.take_words(&response["output_text"]);
    event.add_said(0, reader);
}

fn read_output_item(position: String, item: &Node, reader: &mut Reader, event: &mut Event) {
    // A compacted history holds the client's own messages.
    if matches!(author_of(item), Author::User | Author::Application) {
        return reader.take(item);
    }
    for part in item["content"].items() {
        event.add_tokens(&part["logprobs"], reader);
    }
    let kind = item["type"].name();
    if let Some(call) = read_item(item, reader) {
        let is_hosted = kind.strip_suffix("_call").is_some_and(|tool| HOSTED.contains(&tool));
        event.calls.push(CallPiece {
            position: Some(position),
            is_hosted,
            ..CallPiece::whole(call)
        });
    }
    if kind.ends_with("_output") {
        reader.others.append(&mut reader.words);
    }
    event.add_said(0, reader);
}
