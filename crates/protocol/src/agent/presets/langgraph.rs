//! LangGraph's server. A run on a thread answers with the graph's whole state.

use std::collections::HashSet;

use adaptive_core::Role;
use serde_json::json;

use super::{Exchange, Preset};
use crate::agent::reading::Reading;
use crate::content::Part;
use crate::json::Json;
use crate::message::WrittenMessage;
use crate::usage::read_usage;

const INTERRUPT: &str = "__interrupt__";

pub(super) fn preset(path: &str) -> Preset {
    let is_run = path.ends_with("/runs/wait") || path.ends_with("/runs/stream");
    let mut body = if is_run && !path.contains("/threads/") {
        json!({ "assistant_id": "agent", "input": { "messages": "{{messages}}" } })
    } else {
        json!({
            "assistant_id": "agent",
            "input": { "messages": [{ "role": "user", "content": "{{message}}" }] },
            "if_not_exists": "create",
        })
    };
    if path.ends_with("/runs/stream") {
        body["stream_subgraphs"] = true.into();
    }
    Preset {
        path: if is_run { "" } else { "/threads/{{session}}/runs/wait" },
        body,
        ..Preset::default()
    }
}

pub(super) fn read(exchange: &Exchange, reading: &mut Reading) {
    let mut states = Vec::new();
    let mut interrupts = Vec::new();
    for &event in &exchange.events {
        let fields = event.object();
        interrupts.extend(fields.get(INTERRUPT).items());
        if fields.has("__error__") {
            reading.error = Some(fields.text("__error__"));
        } else if fields.get("messages").is_list() {
            states.push(event);
        } else if !(fields.has(INTERRUPT) || exchange.is_stream && fields.has("run_id")) {
            reading.add_unknown(event);
        }
    }
    reading.lists_calls = true;
    if let Some(state) = states.pop() {
        let messages = state.get("messages").items();
        let read = add_earlier_states(&states, &messages, exchange, reading);
        add_messages(&messages, &read, exchange, reading);
        let rest = state.object();
        let rest = rest.iter().filter(|(key, _)| !["messages", INTERRUPT].contains(key));
        let mut rest: Vec<String> =
            rest.map(|(key, value)| format!("{}:{}", json!(key), value.written())).collect();
        rest.sort();
        let rest = format!("{{{}}}", rest.join(","));
        reading.state = Json::parse(&rest).to_line().filter(|state| state.get() != "{}");
    }
    super::interrupts::read(&interrupts, reading);
}

/// A subgraph's messages are only in its own states, and a graph may drop a message from its state. Adds
/// the calls of `states`, and the words that the `last` state lacks. Gives the messages that it has read.
fn add_earlier_states<'a>(
    states: &[Json<'a>],
    last: &[Json],
    exchange: &Exchange,
    reading: &mut Reading,
) -> HashSet<&'a str> {
    let kept = HashSet::<&str>::from_iter(last.iter().map(|message| message.written()));
    let mut read = HashSet::new();
    let mut earlier = HashSet::new();
    for state in states {
        let is_new = |message: &Json| {
            !read.contains(message.written()) && !earlier.contains(message.written())
        };
        let new = state.get("messages").items().into_iter().filter(is_new);
        let mut new =
            Vec::from_iter(new.map(|written| (written, WrittenMessage::read(written).ok())));
        let sent = new.iter().rposition(|(_, message)| is_sent(message.as_ref(), exchange));
        earlier.extend(new.drain(..sent.unwrap_or(0)).map(|(written, _)| written.written()));
        reading.may_repeat |= sent.is_none() && !new.is_empty();
        for (written, message) in new {
            read.insert(written.written());
            let Some(mut message) = message else {
                reading.add_unreadable(written);
                continue;
            };
            if message.role == Role::Assistant && !kept.contains(written.written()) {
                reading.asides.extend(Some(message.words()).filter(|words| !words.is_empty()));
            }
            message.parts.retain(is_of_a_tool);
            reading.add_written(message, written);
        }
    }
    read
}

fn is_of_a_tool(part: &Part) -> bool {
    matches!(part, Part::Call(_) | Part::Result(_))
}

/// Whether `message` is the user's message that is being answered. An answer to an interrupt is no message.
fn is_sent(message: Option<&WrittenMessage>, exchange: &Exchange) -> bool {
    exchange.carried.is_null()
        && message.is_some_and(|message| {
            message.role == Role::User && message.words() == exchange.message
        })
}

/// Adds the messages that follow the user's.
fn add_messages(
    messages: &[Json],
    calls_read: &HashSet<&str>,
    exchange: &Exchange,
    reading: &mut Reading,
) {
    let read: Vec<_> = messages.iter().map(|&message| WrittenMessage::read(message).ok()).collect();
    // A graph may rewrite or summarise the thread.
    let sent = read.iter().rposition(|message| is_sent(message.as_ref(), exchange));
    reading.may_repeat |= sent.is_none();
    // A stream has no last event, but a graph that was cut off has not had the last word.
    let has_last_word = read.last().and_then(Option::as_ref).is_some_and(|last| {
        last.role == Role::Assistant && last.parts.iter().all(|part| !matches!(part, Part::Call(_)))
    });
    reading.has_ended = !exchange.is_stream || has_last_word;
    for (&written, message) in messages.iter().zip(read).skip(sent.map_or(0, |sent| sent + 1)) {
        match message {
            Some(mut message) => {
                let is_new = !calls_read.contains(written.written());
                message.parts.retain(|part| is_new || !is_of_a_tool(part));
                reading.add_written(message, written);
            }
            None => reading.add_unreadable(written),
        }
        if sent.is_some() {
            reading.usage.add(read_usage(&written.get("usage_metadata").value()));
            let metadata = written.get("response_metadata").object();
            reading
                .finish_with(metadata.first(&["finish_reason", "stop_reason"]).unwrap_or_default());
        }
    }
}
