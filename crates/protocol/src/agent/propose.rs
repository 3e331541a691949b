//! Proposes the paths for an answer in no known protocol.

use std::cmp::Reverse;

use serde_json::Value;

use super::answer::AgentAnswer;
use super::reply::ReplyPaths;
use crate::json_path::JsonPath;

/// Keys that usually hold the agent's words, the likeliest first.
const REPLY_KEYS: [&str; 12] = [
    "reply",
    "answer",
    "response",
    "output",
    "completion",
    "text",
    "content",
    "message",
    "delta",
    "token",
    "result",
    "chunk",
];
const CALL_KEYS: [&str; 8] = [
    "toolcalls",
    "tools",
    "usedtools",
    "toolsused",
    "intermediatesteps",
    "calls",
    "actions",
    "functioncalls",
];
const SESSION_KEYS: [&str; 6] =
    ["sessionid", "conversationid", "threadid", "chatid", "session", "conversation"];
const MAX_DEPTH: usize = 8;

/// Where the parts of a reply seem to be.
pub struct Proposal {
    /// The text, and the list of calls if there is one.
    pub paths: ReplyPaths,
    /// The key of what looks like a conversation's id, and its path.
    pub session: Option<(String, JsonPath)>,
}

struct Leaf {
    path: String,
    key: String,
    value: Value,
}

impl Proposal {
    /// For the `answer` to `message`. `None` if nothing in the answer looks like a reply.
    pub fn of(answer: &AgentAnswer, message: &str) -> Option<Self> {
        let mut leaves = Vec::new();
        for event in answer.events() {
            collect(event.value(), "$".into(), "", 0, &mut leaves);
        }
        let path = |leaf: &Leaf| JsonPath::try_from(leaf.path.clone()).ok();
        let mut paths = ReplyPaths::default();
        if answer.has_plain_events() || !answer.is_structured {
            if !answer.text.contains(char::is_alphanumeric) {
                return None;
            }
            paths.text = answer.is_structured.then(|| "$".to_owned().try_into().ok()).flatten();
        } else {
            paths.text = Some(path(reply(&leaves, message)?)?);
        }
        let is_list =
            |leaf: &&Leaf| leaf.value.is_array() && CALL_KEYS.contains(&&*plain(&leaf.key));
        let seen = answer.calls_anywhere.first().and_then(|(path, _)| path.clone().try_into().ok());
        paths.tool_calls = seen.or_else(|| leaves.iter().find(is_list).and_then(path));
        let is_id = |leaf: &&Leaf| {
            (leaf.value.is_string() || leaf.value.is_number())
                && SESSION_KEYS.contains(&&*plain(&leaf.key))
        };
        let session =
            leaves.iter().find(is_id).and_then(|leaf| Some((leaf.key.clone(), path(leaf)?)));
        Some(Self { paths, session })
    }
}

/// Sentences beat single words such as a status, and then the usual keys beat others. A stream's
/// pieces count together.
fn reply<'a>(leaves: &'a [Leaf], message: &str) -> Option<&'a Leaf> {
    let mut texts: Vec<(&Leaf, String)> = Vec::new();
    for leaf in leaves {
        let Some(text) = leaf.value.as_str().filter(|text| *text != message) else { continue };
        match texts.iter_mut().find(|(first, _)| first.path == leaf.path) {
            Some((_, all)) => *all += text,
            None => texts.push((leaf, text.into())),
        }
    }
    let rank = |(leaf, text): &(&Leaf, String)| {
        let usual = REPLY_KEYS.iter().position(|key| *key == plain(&leaf.key));
        (text.trim().contains(' ') || !text.is_ascii(), usual.is_some(), text.len(), Reverse(usual))
    };
    let best = texts.iter().max_by_key(|text| rank(text))?;
    let (is_sentence, is_usual, ..) = rank(best);
    (is_sentence || is_usual).then_some(best.0)
}

/// Of a list, only the last item is followed: in a thread, that is the reply.
fn collect(value: Value, path: String, key: &str, depth: usize, leaves: &mut Vec<Leaf>) {
    match value {
        _ if depth > MAX_DEPTH || leaves.len() > 2000 => {}
        Value::Object(fields) => {
            for (key, inner) in fields {
                let is_bare = key.starts_with(char::is_alphabetic)
                    && key.chars().all(|c| c.is_alphanumeric() || c == '_');
                let step =
                    if is_bare { format!(".{key}") } else { format!("[{}]", Value::from(&*key)) };
                collect(inner, format!("{path}{step}"), &key, depth + 1, leaves);
            }
        }
        Value::Array(mut items) => {
            leaves.push(Leaf {
                path: path.clone(),
                key: key.into(),
                value: Value::Array(Vec::new()),
            });
            let is_thread =
                items.iter().any(|item| item.get("role").is_some() || item["type"] == "human");
            let step = if is_thread { "[-1]" } else { "[*]" };
            if let Some(last) = items.pop().filter(|_| !CALL_KEYS.contains(&&*plain(key))) {
                collect(last, format!("{path}{step}"), key, depth + 1, leaves);
            }
        }
        value => leaves.push(Leaf { path, key: key.into(), value }),
    }
}

/// `sessionId` and `session_id` are both "sessionid".
fn plain(key: &str) -> String {
    key.to_lowercase().replace(['_', '-'], "")
}
