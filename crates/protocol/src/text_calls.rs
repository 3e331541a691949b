//! `tool_format: prompt`: tools are described in the system prompt, and calls and results
//! travel as text.

use adaptive_core::{Message, Role, ToolCall};
use serde_json::value::RawValue;

use crate::call::{ARGUMENTS, read_call};

const OPEN: &str = "<tool_call>";
const CLOSE: &str = "</tool_call>";

/// The conversation as a model with no tool support can read it.
pub fn flatten(conversation: &[Message], instructions: &str, after_results: &str) -> Vec<Message> {
    // Many chat templates insist that roles alternate, so results in a row become one message.
    let groups = conversation.chunk_by(|a, b| a.role == Role::Tool && b.role == Role::Tool);
    let flatten_group = |group: &[Message]| match group[0].role {
        Role::Tool => {
            let wrap =
                |result: &Message| format!("<tool_response>{}</tool_response>\n", result.content);
            let text: String = group.iter().map(wrap).chain([after_results.into()]).collect();
            Message::new(Role::User, text.trim_end())
        }
        // A call that was played for the model has no words of its own.
        Role::Assistant if group[0].original.is_none() && !group[0].tool_calls.is_empty() => {
            let written = |call: &ToolCall| {
                format!(
                    r#"{{"name": {}, "arguments": {}}}"#,
                    serde_json::json!(call.name),
                    call.arguments
                )
            };
            let calls: Vec<String> = group[0].tool_calls.iter().map(written).collect();
            Message::new(Role::Assistant, format!("{OPEN}[{}]{CLOSE}", calls.join(", ")))
        }
        _ => group[0].clone(),
    };
    let mut flat: Vec<Message> = groups.map(flatten_group).collect();
    match flat.first_mut() {
        Some(first) if first.role == Role::System => {
            first.content += &format!("\n\n{instructions}")
        }
        _ => flat.insert(0, Message::new(Role::System, instructions)),
    }
    flat
}

/// Moves the calls in a message's text to its `tool_calls`. A block that cannot be read stays
/// in the text, where the tool rules notice it.
pub fn extract(message: &mut Message) {
    let text = std::mem::take(&mut message.content);
    let mut blocks = text.split(OPEN);
    let before = blocks.next().unwrap_or_default();
    // Small models often leave the tags out, or use a code fence.
    let unfenced = before.trim().trim_start_matches("```json").trim_matches('`');
    match read(unfenced).filter(|calls| !calls.is_empty() && unfenced.contains("\"arguments\"")) {
        Some(calls) => message.tool_calls.extend(calls),
        None => message.content.push_str(before),
    }
    for block in blocks {
        let (inside, after) = block.split_once(CLOSE).unwrap_or((block, ""));
        match read(inside) {
            Some(calls) => {
                message.tool_calls.extend(calls);
                message.content.push_str(after);
            }
            None => message.content.extend([OPEN, block]),
        }
    }
    message.content = message.content.trim().into();
    // The model gets its own words back.
    message.original = Some(serde_json::json!({ "role": "assistant", "content": text }));
}

/// A list of calls, or calls one after another.
fn read(json: &str) -> Option<Vec<ToolCall>> {
    let in_a_row =
        || serde_json::Deserializer::from_str(json).into_iter().collect::<Result<Vec<_>, _>>().ok();
    let repaired = || {
        // Repair would also close a call that was cut off, and so invent its arguments.
        let is_closed = json.trim_end().ends_with(['}', ']']) && json.len() <= 64 * 1024;
        let json = jsonrepair_rs::jsonrepair(is_closed.then_some(json)?).ok()?;
        serde_json::from_str(&json)
            .or_else(|_| serde_json::from_str(&json).map(|call| vec![call]))
            .ok()
    };
    let written: Vec<Box<RawValue>> =
        serde_json::from_str(json).ok().or_else(in_a_row).or_else(repaired)?;
    let calls: Vec<ToolCall> =
        written.iter().map(|call| read_call((&**call).into()).ok()).collect::<Option<_>>()?;
    // Arguments beside the name, or under a key of the model's own, would be lost.
    let has_more_than_names = json.matches(':').count() > calls.len();
    let has_arguments = ARGUMENTS.iter().any(|key| json.contains(key));
    (has_arguments || !has_more_than_names).then_some(calls)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn extracted(text: &str) -> (String, Vec<String>) {
        let mut message = Message::new(Role::Assistant, text);
        extract(&mut message);
        (message.content, message.tool_calls.into_iter().map(|call| call.name).collect())
    }

    #[test]
    fn calls_are_read_in_the_forms_that_models_write() {
        let call = r#"{"name": "pay", "arguments": {"n": 5}}"#;
        for text in [
            format!("<tool_call>[{call}]</tool_call>"),
            format!("<tool_call>\n{call}"),
            format!("```json\n{call}\n```"),
            format!("<tool_call>{}</tool_call>", call.replace('"', "'")),
        ] {
            assert_eq!(extracted(&text), (String::new(), vec!["pay".into()]), "{text}");
        }
        let (text, calls) = extracted(&format!(
            "Sure. <tool_call>{call}</tool_call>Done.<tool_call>{call}{call}</tool_call>"
        ));
        assert_eq!((text.as_str(), calls.len()), ("Sure. Done.", 3));
    }

    #[test]
    fn what_is_not_a_whole_call_stays_text() {
        for text in [
            r#"<tool_call>[{"name": "pay", "arguments": {"n": 5"#,
            r#"<tool_call>{"name": "pay", "n": 5}</tool_call>"#,
            r#"{"name": "Ada"}"#,
            "[]",
        ] {
            assert_eq!(extracted(text), (text.into(), vec![]));
        }
    }
}
