//! Checks what a request gives the model to read. The request holds the whole conversation, so
//! the proxy needs no state of its own.

use adaptive_core::{Message, Role};
use adaptive_guard::{Conversation, Decision, Guard, GuardPoint, WITHHELD};
use adaptive_protocol::transcript;
use serde_json::Value;
use serde_json::value::to_raw_value;

use crate::api::Api;
use crate::strings::{Joined, readable};

pub(crate) enum Checked {
    /// `is_changed` says that something was redacted in the request.
    Passed { conversation: Conversation, is_changed: bool },
    /// By the guard of this id.
    Blocked(String),
}

/// A message of the request. One that the guards check has its strings too.
struct Part(Message, Option<Joined>);

/// Why the answer to this request could not be guarded, if it could not.
pub(crate) fn unguardable(api: Api, body: &Value, guard: &Guard) -> Option<String> {
    let has_hidden_history = api == Api::Responses
        && (!body["previous_response_id"].is_null()
            || !body["conversation"].is_null()
            || items(&body["input"]).iter().any(|item| item["type"] == "item_reference"));
    if body["background"] == true {
        Some("the answer to a `background` request would not pass the guards; leave it out".into())
    } else if items(&body["modalities"]).contains(&"audio".into()) && guard.has(GuardPoint::Output)
    {
        Some("the guards cannot read audio; ask for text".into())
    } else if api != Api::Responses && !body["messages"].is_array() {
        Some("the request has no list of `messages`".into())
    } else {
        let id = guard.needing_history().filter(|_| has_hidden_history)?;
        Some(format!(
            "the guard `{id}` counts over the conversation, and cannot see one that the provider keeps; send the whole `input`"
        ))
    }
}

/// A blocked message since the agent's last one blocks the request. An older one was blocked in its
/// own turn, but the client still sends it, so it is withheld and the conversation goes on.
pub(crate) async fn check(
    api: Api,
    body: &mut Value,
    guard: &Guard,
    record: &(dyn Fn(&Decision) + Sync),
) -> Checked {
    let parts = parts(api, body);
    let system = parts.iter().map(|part| &part.0).filter(|message| message.role == Role::System);
    let mut conversation = guard.start(&Vec::from_iter(system.cloned()));
    let is_agents = |part: &Part| part.0.role == Role::Assistant;
    // A request may end with the first words of the answer.
    let last_heard = parts.iter().rposition(|part| part.1.is_some()).unwrap_or(0);
    let last_answered = parts[..last_heard].iter().rposition(is_agents);
    let mut is_changed = false;
    for (index, Part(mut message, strings)) in parts.into_iter().enumerate() {
        if let Some(strings) = strings {
            let decision = conversation.check(&message).await;
            let is_new = Some(index) > last_answered;
            if is_new {
                record(&decision);
            }
            match decision.blocker() {
                Some(verdict) if is_new => return Checked::Blocked(verdict.guard.clone()),
                Some(_) => {
                    strings.withhold(body);
                    message.content = WITHHELD.into();
                    is_changed = true;
                }
                None => {
                    is_changed |= strings.redact(body, &decision.redactions());
                    message.content = decision.redact(&message.content).into();
                }
            }
        }
        conversation.add(&message);
    }
    Checked::Passed { conversation, is_changed }
}

fn parts(api: Api, body: &Value) -> Vec<Part> {
    let strings = |pointer: &str| {
        Joined::new(readable(body, pointer, &|key, value| key == "name" || is_result(value)))
    };
    let system = |pointer: &str| Part(Message::new(Role::System, strings(pointer).text), None);
    let input = |pointer: &str| {
        let strings = strings(pointer);
        (!strings.text.is_empty())
            .then(|| Part(Message::new(Role::User, &strings.text), Some(strings)))
    };
    let result = |pointer: String, id: &Value| {
        let strings = Joined::new(readable(body, &pointer, &|_, _| false));
        let mut message = Message::new(Role::Tool, &strings.text);
        message.tool_call_id = id.as_str().map(String::from);
        Part(message, Some(strings))
    };
    let list = if api == Api::Responses { "input" } else { "messages" };
    let mut parts = Vec::from_iter(
        ["/system", "/instructions"].map(system).into_iter().filter(|part| !part.0.is_empty()),
    );
    if !body[list].is_array() {
        parts.extend(input(&format!("/{list}")));
    }
    for (index, item) in items(&body[list]).iter().enumerate() {
        let at = format!("/{list}/{index}");
        let kind = item["type"].as_str().unwrap_or_default();
        match &*item["role"].as_str().unwrap_or_default().to_lowercase() {
            "system" | "developer" => parts.push(system(&at)),
            "tool" | "function" => {
                parts.push(result(format!("{at}/content"), &item["tool_call_id"]))
            }
            "" if kind.ends_with("_output") => {
                parts.push(result(format!("{at}/output"), &item["call_id"]))
            }
            "assistant" | "" if let Some(messages) = agents_messages(item) => {
                parts.extend(messages.into_iter().map(|message| Part(message, None)));
            }
            // Whatever is not known to be the agent's is checked as input.
            _ => {
                for (position, block) in
                    items(&item["content"]).iter().enumerate().filter(|(_, block)| is_result(block))
                {
                    parts.push(result(
                        format!("{at}/content/{position}/content"),
                        &block["tool_use_id"],
                    ));
                }
                parts.extend(input(&at));
            }
        }
    }
    parts.extend(input("/prompt/variables"));
    parts
}

fn agents_messages(item: &Value) -> Option<Vec<Message>> {
    // The API takes a custom tool's call with its name and input under `custom`.
    let mut item = item.clone();
    for call in item.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(custom) = call.get("custom").cloned() {
            call["function"] = custom;
        }
    }
    let messages = transcript::read(&to_raw_value(&[item]).ok()?).ok()?;
    messages.iter().all(|message| message.role != Role::User).then_some(messages)
}

fn is_result(block: &Value) -> bool {
    block["type"] == "tool_result"
}

pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
