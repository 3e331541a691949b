//! Gemini's `generateContent`. A request may write each key in camel case or in snake case.

use adaptive_core::WITHHELD;
use serde_json::json;

use super::chat::{author_of, call_id};
use super::event::{CallPiece, Event, index_of};
use super::field::{Field, fixed_value};
use super::reader::Reader;
use super::request::{Author, Call, Request};
use crate::call::UNREPORTED;
use crate::json_tree::Node;

const SETTINGS: [&str; 10] = [
    "tools",
    "labels",
    "toolConfig",
    "tool_config",
    "safetySettings",
    "safety_settings",
    "generationConfig",
    "generation_config",
    "cachedContent",
    "cached_content",
];
const RESULT: [&str; 2] = ["functionResponse", "function_response"];

pub(super) fn read_request(body: &Node, reader: &mut Reader, request: &mut Request) {
    reader.settings(body, &SETTINGS);
    for tool in body["tools"].one_or_many() {
        request.offer(tool.first(&["functionDeclarations", "function_declarations"]));
    }
    let config = body.first(&["generationConfig", "generation_config"]);
    let kinds = config.first(&["responseModalities", "response_modalities"]).one_or_many();
    request.wants_audio = kinds.iter().any(|kind| kind.name().eq_ignore_ascii_case("audio"));
    request.hidden_history =
        ["cachedContent", "cached_content"].into_iter().find(|&key| body[key].is_set());
    let system = body.first(&["systemInstruction", "system_instruction"]);
    for part in system["parts"].one_or_many() {
        read_part(part, reader);
    }
    request.push(reader.turn(Author::Application, 0, system));
    for (position, message) in body["contents"].one_or_many().iter().enumerate() {
        read_message(position, message, reader, request);
    }
}

/// The user's message also holds the results of the model's calls.
fn read_message(position: usize, message: &Node, reader: &mut Reader, request: &mut Request) {
    reader.labels(message, &["role"]);
    let (results, own): (Vec<_>, Vec<_>) =
        message["parts"].one_or_many().iter().partition(|part| part.first(&RESULT).is_set());
    for part in results {
        let result = part.first(&RESULT);
        reader.labels(result, &["id", "name", "scheduling"]);
        reader.take_words(&result["response"]);
        for file in result["parts"].items() {
            read_part(file, reader);
        }
        let mut form =
            json!({ "name": fixed_value(&result["name"]), "response": { "output": WITHHELD } });
        if let Some(id) = fixed_value(&result["id"]) {
            form["id"] = id;
        }
        let turn = reader.turn(Author::Tool(call_id(&result["id"])), position, part);
        request.push(turn.or_else(part, &json!({ "functionResponse": form })));
    }
    if !own.is_empty() {
        let author = match author_of(message) {
            _ if message["role"].name().is_empty() => Author::User,
            author @ (Author::User | Author::Model) => author,
            _ => Author::Unknown,
        };
        let mut calls = Vec::new();
        for part in &own {
            read_part(part, reader);
            calls.extend((author == Author::Model).then(|| read_call(part, reader)).flatten());
        }
        let mut turn = reader.turn(author, position, &message["parts"]);
        turn.calls = calls;
        request.push(
            own.into_iter()
                .fold(turn, |turn, part| turn.or_else(part, &json!({ "text": WITHHELD }))),
        );
    }
    request.push(reader.turn(Author::Unknown, position, message));
}

fn read_part(part: &Node, reader: &mut Reader) {
    if part["thought"].is_true() {
        reader.take_reasoning(&part["text"])
    } else {
        reader.take_words(&part["text"])
    }
    reader.opaque(part.first(&["thoughtSignature", "thought_signature"]));
    let inline = part.first(&["inlineData", "inline_data"]);
    let stored = part.first(&["fileData", "file_data"]);
    reader.media(&inline["data"], &inline.first(&["mimeType", "mime_type"]).name());
    reader.media(stored.first(&["fileUri", "file_uri"]), "");
    for file in [inline, stored] {
        reader.labels(file, &["mimeType", "mime_type"]);
    }
}

fn read_call(part: &Node, reader: &mut Reader) -> Option<Call> {
    let call = Some(part.first(&["functionCall", "function_call"])).filter(|call| call.is_set())?;
    reader.labels(call, &["id", "name"]);
    // Arguments that come as patches are not put together, so no rule may take them for absent.
    let is_partial = call["willContinue"].is_true() || call["partialArgs"].is_set();
    let arguments = reader.field(&call["args"]).filter(|_| !is_partial);
    Some(Call {
        id: call["id"].text().into(),
        name: call["name"].text().into(),
        arguments: arguments.unwrap_or(Field::loose(if is_partial { UNREPORTED } else { "" })),
    })
}

pub(super) fn read_event(data: &Node, reader: &mut Reader, event: &mut Event) {
    reader.labels(
        data,
        &["responseId", "modelVersion", "createTime", "usageMetadata", "promptFeedback"],
    );
    event.add_envelope(&data["responseId"], &data["usageMetadata"]);
    for candidate in data["candidates"].items() {
        let choice = index_of(candidate);
        event.is_end |= candidate["finishReason"].is_set();
        reader.labels(candidate, &["finishReason", "safetyRatings"]);
        reader.labels(&candidate["content"], &["role"]);
        event.add_tokens(&candidate["logprobsResult"], reader);
        for part in candidate["content"]["parts"].one_or_many() {
            read_part(part, reader);
            event.calls.extend(
                read_call(part, reader).map(|call| CallPiece { choice, ..CallPiece::whole(call) }),
            );
        }
        event.add_said(choice, reader);
    }
}
