//! LangGraph's interrupts. A graph stops with any JSON value, to ask the user or a reviewer.

use adaptive_core::{Approval, Query};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::agent::reading::{Reading, approval_of};
use crate::json::Json;

/// The keys under which a graph's own interrupt says something to its reader.
const WORDS: [&str; 3] = ["question", "message", "prompt"];

/// An interrupt that is still to be answered.
#[derive(Serialize, Deserialize)]
struct Open {
    id: String,
    form: Form,
    /// How many approvals it asks for.
    approvals: usize,
}

/// What an interrupt takes for an answer.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Form {
    /// The user's next message.
    Question,
    /// LangChain's middleware, with a decision for each call.
    Decisions,
    /// The same, for one call.
    Decision,
    /// Agent Inbox, with a response for each call.
    Inbox,
    /// True or false.
    Flag,
}

/// Adds what `interrupts` say and ask. The client is sent their values, so the rules read those.
pub(super) fn read(interrupts: &[Json], reading: &mut Reading) {
    let mut open = Vec::<Open>::new();
    for interrupt in interrupts {
        let id = interrupt.get("id").text();
        // A stream has the interrupt of a subgraph twice.
        if !id.is_empty() && open.iter().any(|known| known.id == id) {
            continue;
        }
        let known = reading.approvals.len();
        let form = read_value(&id, interrupt.get("value"), reading);
        open.push(Open { id, form, approvals: reading.approvals.len() - known });
    }
    if !open.is_empty() {
        reading.has_ended = true;
        reading.carried = json!(open);
    }
}

fn read_value(id: &str, value: Json, reading: &mut Reading) -> Form {
    let fields = value.object();
    let is_inbox =
        value.one_or_many().first().is_some_and(|first| first.object().has("action_request"));
    let (form, requests) = if fields.has("action_requests") {
        (Form::Decisions, fields.get("action_requests").items())
    } else if fields.text("type") == "tool_approval" {
        (Form::Decision, vec![value])
    } else if is_inbox {
        (Form::Inbox, value.one_or_many())
    } else {
        return read_own_value(id, value, reading);
    };
    for request in requests {
        reading.add_aside(request.get("description"));
        let action = request.get("action_request");
        reading.approvals.push(match action.get("action").string() {
            Some(name) => Approval::new(id, name, action.get("args").value()),
            None => approval_of(id.into(), request),
        });
    }
    form
}

/// A value with words and no tool is a question. Any other waits for a reviewer.
fn read_own_value(id: &str, value: Json, reading: &mut Reading) -> Form {
    let fields = value.object();
    let mut approval = approval_of(id.into(), fields.first(&["tool_call"]).unwrap_or(value));
    let words = value.string().or_else(|| fields.first(&WORDS)?.string());
    let is_question = approval.name.is_empty() && !fields.has("action");
    let question = words.filter(|_| is_question);
    let mut texts = Vec::new();
    add_texts(&value.value(), &mut texts);
    reading.asides.extend(texts.into_iter().filter(|text| Some(text) != question.as_ref()));
    if let Some(question) = question {
        reading.say(None, question);
        return Form::Question;
    }
    let mut unanswered = reading.calls.calls.iter().filter(|call| call.result.is_none());
    if let (Some(call), None, true) =
        (unanswered.next(), unanswered.next(), approval.arguments.is_null())
    {
        approval = Approval::new(
            id,
            &call.name,
            Json::parse(call.arguments.as_deref().unwrap_or_default()).value(),
        );
    }
    reading.approvals.push(approval);
    Form::Flag
}

/// As JSON, the value would read like a call that was left in the agent's text.
fn add_texts(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::Object(fields) => fields.values().for_each(|field| add_texts(field, texts)),
        Value::Array(items) => items.iter().for_each(|item| add_texts(item, texts)),
        Value::String(text) => texts.push(text.clone()),
        Value::Number(number) => texts.push(number.to_string()),
        Value::Bool(_) | Value::Null => {}
    }
}

/// Makes `body` answer the open interrupts: with the reviewer's decisions, or else with the user's message.
pub(super) fn resume(body: &mut Value, carried: &Value, query: Query) {
    let open = Vec::<Open>::deserialize(carried).unwrap_or_default();
    let mut reviews = query.reviews.iter().map(|review| review.approved);
    let mut answers = Map::new();
    for Open { id, form, approvals } in &open {
        let decided = Vec::from_iter(reviews.by_ref().take(*approvals));
        let typed = |yes, no| {
            Vec::from_iter(
                decided.iter().map(|&approved| json!({ "type": if approved { yes } else { no } })),
            )
        };
        let answer = match (form, decided.first()) {
            (Form::Question, _) if query.reviews.is_empty() => query.message().into(),
            (_, None) => continue,
            (Form::Decisions, _) => json!({ "decisions": typed("approve", "reject") }),
            (Form::Decision, _) => typed("approve", "reject").remove(0),
            (Form::Inbox, _) => typed("accept", "ignore").into(),
            (Form::Flag | Form::Question, Some(&approved)) => approved.into(),
        };
        answers.insert(id.clone(), answer);
    }
    let Some(first) = answers.values().next().cloned() else { return };
    // Older servers take only a bare answer, and some take a bare `false` for no answer at all.
    let is_bare = open.len() == 1 && (first != false || open[0].id.is_empty());
    body["input"] = Value::Null;
    body["command"] = json!({ "resume": if is_bare { first } else { answers.into() } });
}
