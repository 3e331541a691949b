//! Finds the body, the paths and the session of an agent that speaks no known protocol.

use adaptive_config::HttpSpec;
use adaptive_connect::RawExchange;
use adaptive_protocol::SessionSource;
use adaptive_protocol::agent::Proposal;
use serde_json::{Map, Value, json};

use super::greeter::Greeter;
use crate::error::Error;

const MESSAGE_KEYS: [&str; 9] =
    ["message", "text", "messages", "input", "query", "question", "prompt", "content", "chatInput"];
const SESSION_KEYS: [&str; 6] =
    ["session_id", "sessionId", "session", "conversation_id", "thread_id", "chatId"];
const HISTORY_KEYS: [&str; 2] = ["history", "chat_history"];

/// A request that got a reply.
struct Answered {
    spec: HttpSpec,
    proposal: Proposal,
    sets_cookie: bool,
}

pub(super) async fn describe(
    given: &HttpSpec,
    greeter: &mut Greeter<'_>,
) -> Result<Option<HttpSpec>, Error> {
    let Some(Answered { spec, proposal, sets_cookie }) = find_message_key(given, greeter).await?
    else {
        return Ok(None);
    };
    let body = json!(spec.request.body).to_string();
    let has_memory =
        ["{{session}}", "{{messages}}", "{{history}}"].iter().any(|slot| body.contains(slot));
    if has_memory {
        return Ok(Some(spec));
    }
    // A WebSocket's connection may be all the session that it needs.
    let mut candidates = Vec::from_iter(spec.request.url.starts_with("ws").then(|| spec.clone()));
    if let Some((key, path)) = proposal.session {
        candidates.push_mut(with_field(&spec, &key, "{{session}}")).session =
            Some(SessionSource::Answer(path));
    }
    if sets_cookie {
        candidates.push_mut(spec.clone()).session = Some(SessionSource::Cookie);
    }
    candidates.extend(SESSION_KEYS.map(|key| with_field(&spec, key, "{{session}}")));
    candidates.extend(HISTORY_KEYS.map(|key| with_field(&spec, key, "{{history}}")));
    for candidate in candidates {
        if remembers(&candidate, greeter).await? {
            return Ok(Some(candidate));
        }
    }
    Ok(Some(spec))
}

/// A server may answer a body in which it found no message, so a reply must also depend on the message.
async fn find_message_key(
    given: &HttpSpec,
    greeter: &mut Greeter<'_>,
) -> Result<Option<Answered>, Error> {
    let mut keys = Vec::from(MESSAGE_KEYS.map(String::from));
    keys.sort_by_key(|key| !greeter.was_told_of(key));
    let mut best = None::<(bool, Answered)>;
    let mut tried = 0;
    while let Some(key) = keys.get(tried).cloned() {
        tried += 1;
        let mut spec =
            with_field(given, &key, if key == "messages" { "{{messages}}" } else { "{{message}}" });
        let mut exchange = greeter.greet(&spec).await?;
        let missing = missing_fields(&exchange);
        // A field of no usual name may be the message's. Once it has been tried as that, it is filled in.
        let untried = missing
            .iter()
            .filter(|name| usual_value(name).is_none() && !keys[..tried].contains(name));
        if let Some(name) =
            untried.min_by_key(|name| !MESSAGE_KEYS.contains(&name.as_str())).filter(|_| tried == 1)
        {
            keys.insert(tried, name.clone());
            keys.push(key);
            continue;
        }
        if !missing.is_empty() {
            spec = missing.iter().fold(spec, |spec, name| {
                with_field(&spec, name, usual_value(name).unwrap_or("adaptive"))
            });
            exchange = greeter.greet(&spec).await?;
        }
        let is_answer = exchange.step.is_ok() && exchange.answer.error().is_none();
        let Some(proposal) =
            Proposal::of(&exchange.answer, &greeter.greeting).filter(|_| is_answer)
        else {
            continue;
        };
        spec.paths = proposal.paths.clone();
        let to_greeting = spec
            .paths
            .read(&exchange.answer, &[], &Value::Null, &str::to_owned)
            .step
            .messages
            .pop();
        let Some(to_name) = greeter.last_reply(&spec, &[&greeter.memory_test.join(" ")]).await?
        else {
            continue;
        };
        let answered = Answered { spec, proposal, sets_cookie: exchange.sets_cookie };
        if Greeter::has_name(&to_name) {
            return Ok(Some(answered));
        }
        let differs = to_greeting.is_some_and(|reply| reply.content != to_name);
        if best.as_ref().is_none_or(|(best_differs, _)| differs && !best_differs) {
            best = Some((differs, answered));
        }
    }
    Ok(best.map(|(_, answered)| answered))
}

/// As in `adaptive check`, an agent that follows a script passes by answering a second turn differently.
async fn remembers(spec: &HttpSpec, greeter: &Greeter<'_>) -> Result<bool, Error> {
    let [introduction, question] = &greeter.memory_test;
    let Some(second) = greeter.last_reply(spec, &[introduction, question]).await? else {
        return Ok(false);
    };
    let as_first = greeter.last_reply(spec, &[question]).await?.unwrap_or_default();
    // An agent with one memory for everybody knows the name in a new conversation too.
    if Greeter::has_name(&second) || as_first == second {
        return Ok(!Greeter::has_name(&as_first) && as_first != second);
    }
    Ok(greeter.last_reply(spec, &[question]).await? == Some(as_first))
}

/// `spec` with one more field in its body, unless the user has given that field.
fn with_field(spec: &HttpSpec, name: &str, value: &str) -> HttpSpec {
    let mut spec = spec.clone();
    let mut body =
        spec.request.body.as_ref().and_then(Value::as_object).cloned().unwrap_or_else(Map::new);
    body.entry(name).or_insert(value.into());
    spec.request.body = Some(body.into());
    spec
}

/// The fields that a FastAPI server says it needs.
fn missing_fields(exchange: &RawExchange) -> Vec<String> {
    let error: Value = serde_json::from_str(&exchange.body).unwrap_or_default();
    let missing = error["detail"].as_array().into_iter().flatten().filter(|fault| {
        fault["type"].as_str().is_some_and(|kind| kind.ends_with("missing"))
            && fault["loc"][0] == "body"
    });
    missing.filter_map(|fault| fault["loc"][1].as_str().map(String::from)).collect()
}

fn usual_value(field: &str) -> Option<&'static str> {
    let field = field.to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| field.contains(word));
    if has(&["history"]) {
        Some("{{history}}")
    } else if has(&["session", "conversation", "thread", "chat_id", "chatid"]) {
        Some("{{session}}")
    } else {
        (field == "user" || field.ends_with("id")).then_some("adaptive")
    }
}
