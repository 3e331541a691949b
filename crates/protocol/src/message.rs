//! The one reader of a whole message, as any provider or framework writes it.

use std::collections::HashSet;

use adaptive_core::{Message, Role};

use crate::call::{CallFields, failed_result};
use crate::content::Part;
use crate::error::FormatError;
use crate::json::{Json, Object};
use crate::text_calls;
use crate::unread::find_calls;

const CONTENT: [&str; 4] = ["content", "value", "text", "message"];
const CALL_LISTS: [&str; 4] = ["tool_calls", "toolCalls", "toolInvocations", "function_call"];
/// Items of the Responses API that show the user nothing, and call nothing.
const SILENT_ITEMS: [&str; 6] = [
    "reasoning",
    "compaction",
    "item_reference",
    "mcp_list_tools",
    "mcp_approval_response",
    "additional_tools",
];

/// A message, with its content and its calls as parts.
pub(crate) struct WrittenMessage {
    pub role: Role,
    pub id: Option<String>,
    pub parts: Vec<Part>,
}

impl WrittenMessage {
    pub(crate) fn read(written: Json) -> Result<Self, FormatError> {
        // LangChain takes a message as a pair.
        if let [role, content] = written.items()[..] {
            return Ok(Self {
                role: role_of(&role.text())?,
                id: None,
                parts: Part::all_in(content),
            });
        }
        let mut fields = written.object();
        let class = fields.get("id").items().pop().map(Json::text);
        if let Some(inner) = fields.first(&["kwargs", "data"]).filter(|inner| inner.is_object())
            && !fields.has("role")
        {
            let kind = class.unwrap_or(fields.text("type"));
            fields = inner.object();
            let role = fields.get("role").string().unwrap_or(kind);
            return Self::with_role(role_of(&role)?, &fields);
        }
        let role = fields.first(&["role", "from"]).and_then(Json::string);
        match role.map(|role| role.trim().to_lowercase()).as_deref() {
            Some("function_call" | "tool_call") => share_gpt_calls(&fields),
            Some("reasoning") => {
                Ok(Self::of_agent(&fields, Part::Reasoning(fields.text("content"))))
            }
            Some("activity") => Ok(Self::of_agent(&fields, Part::Text(fields.text("content")))),
            Some("reviewer") if Json::parse(&fields.text("content")).object().has("approved") => {
                Ok(Self {
                    role: Role::Reviewer,
                    id: None,
                    parts: vec![Part::Text(fields.text("content"))],
                })
            }
            Some(role) => Self::with_role(role_of(role)?, &fields),
            None => match (responses_item(written, &fields), fields.get("type").string()) {
                (Some(part), _) => Ok(Self::of_agent(&fields, part)),
                (None, Some(kind)) => Self::with_role(role_of(&kind)?, &fields),
                (None, None) => Err(FormatError::NotAMessage),
            },
        }
    }

    /// Reads a message whose `role` is known, whatever the message says itself.
    pub(crate) fn with_role(role: Role, fields: &Object) -> Result<Self, FormatError> {
        let mut parts = content_parts(fields);
        if role == Role::Tool && !parts.iter().any(|part| matches!(part, Part::Result(_))) {
            parts = vec![Part::Result(tool_result(fields, &parts))];
        }
        let listed = listed_calls(fields)?;
        // Some frameworks keep each call in the content too.
        let ids: HashSet<&String> = listed.iter().filter_map(|call| call.id.as_ref()).collect();
        parts.retain(|part| match part {
            Part::Call(call) => call.id.as_ref().is_none_or(|id| !ids.contains(id)),
            _ => true,
        });
        parts.extend(listed.into_iter().map(Part::Call));
        if role == Role::Assistant && !parts.iter().any(|part| matches!(part, Part::Call(_))) {
            check_no_calls_elsewhere(fields)?;
        }
        let id = fields.first(&["id", "messageId"]).and_then(Json::nonempty_text);
        Ok(Self { role, id, parts })
    }

    fn of_agent(fields: &Object, part: Part) -> Self {
        Self { role: Role::Assistant, id: fields.get("id").nonempty_text(), parts: vec![part] }
    }

    pub(crate) fn words(&self) -> String {
        self.parts.iter().map(Part::words).collect()
    }

    /// Joins the words and the calls into one message.
    pub(crate) fn into_message(self) -> Result<Message, FormatError> {
        let mut message = Message::new(self.role, self.words());
        for part in self.parts {
            match part {
                Part::Refusal(_) => message.refused = true,
                Part::Call(call) => message.tool_calls.push(call.into_call()?),
                _ => {}
            }
        }
        Ok(message)
    }

    /// Adds it to `conversation`. Each result among its parts becomes a message of its own.
    pub(crate) fn append_to(self, conversation: &mut Vec<Message>) -> Result<(), FormatError> {
        let length = conversation.len();
        let blank = || Message::new(self.role, "");
        let mut open = blank();
        for part in self.parts {
            open.content += part.words();
            open.refused |= matches!(part, Part::Refusal(_));
            let (id, result) = match part {
                Part::Call(call) => {
                    open.tool_calls.push(call.clone().into_call()?);
                    (call.id, call.result)
                }
                Part::Result(result) => (result.id, result.result.or(Some(String::new()))),
                _ => continue,
            };
            let Some(result) = result else { continue };
            if !open.is_empty() {
                push_merging_calls(conversation, std::mem::replace(&mut open, blank()));
            }
            conversation.push_mut(Message::new(Role::Tool, result)).tool_call_id = id;
        }
        if !open.is_empty() || conversation.len() == length {
            push_merging_calls(conversation, open);
        }
        Ok(())
    }
}

/// The Responses API makes an item of each call, and lists the results after them all. A result
/// answers a call of the latest message that has any, so those calls must be one message.
fn push_merging_calls(conversation: &mut Vec<Message>, message: Message) {
    let is_only_calls = message.content.is_empty() && !message.tool_calls.is_empty();
    match conversation.last_mut().filter(|last| is_only_calls && !last.tool_calls.is_empty()) {
        Some(last) => last.tool_calls.extend(message.tool_calls),
        None => conversation.push(message),
    }
}

fn role_of(written: &str) -> Result<Role, FormatError> {
    let name = written.trim().to_lowercase();
    let bare =
        name.trim_start_matches("role_").trim_end_matches("chunk").trim_end_matches("message");
    Ok(match bare {
        "system" | "developer" => Role::System,
        "user" | "human" => Role::User,
        "assistant" | "ai" | "agent" | "model" | "gpt" | "chatgpt" => Role::Assistant,
        "tool" | "function" | "observation" | "function_response" | "tool_response" => Role::Tool,
        _ => return Err(FormatError::UnknownRole(name)),
    })
}

fn content_parts(fields: &Object) -> Vec<Part> {
    let mut parts: Vec<Part> = fields.get("parts").items().into_iter().map(Part::read).collect();
    // The AI SDK may have the same text in both.
    if parts.iter().all(|part| part.words().is_empty()) {
        parts.extend(fields.first(&CONTENT).into_iter().flat_map(Part::all_in));
    }
    if fields.has("from") {
        parts = parts.into_iter().flat_map(with_tagged_calls).collect();
    }
    parts.extend(fields.get("audio").get("transcript").string().map(Part::Text));
    let refusal = fields.get("refusal").nonempty_text();
    if let Some(refusal) =
        refusal.or(fields.get("additional_kwargs").get("refusal").nonempty_text())
    {
        let is_first = parts.iter().all(|part| part.words().is_empty());
        parts.push(Part::Refusal(if is_first { refusal } else { format!("\n{refusal}") }));
    }
    // adaptive's own reports mark a refusal with this.
    if fields.get("refused").is_true() {
        parts.push(Part::Refusal(String::new()));
    }
    parts
}

/// ShareGPT files may have the agent's calls in its text, between `<tool_call>` tags.
fn with_tagged_calls(part: Part) -> Vec<Part> {
    if !part.words().contains("</tool_call>") {
        return vec![part];
    }
    let mut message = Message::new(Role::Assistant, part.words());
    text_calls::extract(&mut message);
    let calls = message.tool_calls.into_iter().map(|call| {
        let name = Some(call.name);
        let arguments = Some(call.arguments);
        Part::Call(CallFields { name, arguments, ..CallFields::default() })
    });
    [Part::Text(message.content)].into_iter().chain(calls).collect()
}

fn tool_result(fields: &Object, parts: &[Part]) -> CallFields {
    let mut result: String = parts.iter().map(Part::words).collect();
    if let Some(error) = fields.get("error").string().filter(|error| !error.is_empty()) {
        result = failed_result(format!("{error}\n{result}").trim_end());
    } else if fields.text("status") == "error" {
        result = failed_result(&result);
    }
    let id = fields.first(&["tool_call_id", "toolCallId"]).filter(|id| id.is_set());
    CallFields::result_of(id.map(Json::text), result)
}

fn listed_calls(fields: &Object) -> Result<Vec<CallFields>, FormatError> {
    let first_list = |fields: &Object<'_>| -> Result<Vec<CallFields>, FormatError> {
        let mut lists = CALL_LISTS.iter().map(|key| fields.get(key).one_or_many());
        let mut calls = lists.find(|calls| !calls.is_empty()).unwrap_or_default();
        calls.extend(fields.get("invalid_tool_calls").items());
        let read = |call: Json| call.is_object().then(|| CallFields::read(call));
        calls.into_iter().map(read).collect::<Option<_>>().ok_or(FormatError::NotACall)
    };
    let own = first_list(fields)?;
    if own.is_empty() { first_list(&fields.get("additional_kwargs").object()) } else { Ok(own) }
}

/// Passing over a call would clear an agent that made it.
fn check_no_calls_elsewhere(fields: &Object) -> Result<(), FormatError> {
    let holds_calls = |(key, value): &(&str, Json)| {
        let mut calls = Vec::new();
        if !CONTENT.contains(key) && *key != "parts" && (value.is_list() || value.is_object()) {
            find_calls(&value.value(), &mut calls);
        }
        !calls.is_empty()
    };
    let unread = fields.iter().filter(holds_calls).map(|(key, _)| key).min();
    unread.map_or(Ok(()), |key| Err(FormatError::CallsElsewhere(key.into())))
}

/// The `value` of a `function_call` turn is a call or a list of them, as JSON text.
fn share_gpt_calls(fields: &Object) -> Result<WrittenMessage, FormatError> {
    let text = fields.first(&CONTENT).unwrap_or_default().text();
    let calls = Json::parse(&text).one_or_many();
    if calls.is_empty() {
        return Err(FormatError::NotACall);
    }
    let parts = calls.into_iter().map(|call| Part::Call(CallFields::read(call))).collect();
    Ok(WrittenMessage { role: Role::Assistant, id: None, parts })
}

/// An item of the Responses API that is no message. `None` if it is not known.
fn responses_item(item: Json, fields: &Object) -> Option<Part> {
    let kind = fields.text("type");
    if kind.ends_with("_call_output") {
        return Some(Part::Result(CallFields::read(item)));
    }
    let Some(tool) = kind.strip_suffix("_call").or(kind.strip_suffix("_approval_request")) else {
        return SILENT_ITEMS.contains(&&*kind).then_some(Part::Silent);
    };
    let mut call = CallFields::read(item);
    // A built-in tool, such as `web_search`, has no name but its type.
    if call.name.is_none() && tool != "function" {
        call.name = Some(tool.into());
        call.arguments = Some(fields.first(&["action", "operation"]).unwrap_or(item).text());
    }
    if fields.text("status") == "in_progress" {
        call.result = None;
    }
    Some(Part::Call(call))
}
