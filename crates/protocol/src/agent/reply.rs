//! Reads a step from an agent's answer. A part that cannot be read is a flaw, and the rest is
//! still judged.

use adaptive_core::{Message, Received, Role, Step, StepEnd, is_error_set};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::answer::Answer;
use super::call_list::CallList;
use super::failure::is_stock_error;
use crate::call::text_of;
use crate::chat_completions::{BLOCKED, FILTERED};
use crate::content::{self, Part};
use crate::cut_json::{OpenString, close};
use crate::finish::{Finish, unfinished_notice};
use crate::json_path::JsonPath;

/// Where the parts of a reply are in an agent's answer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReplyPaths {
    /// What the agent says. With no path, the answer is plain text.
    pub text: Option<JsonPath>,
    /// The tools that it called.
    pub tool_calls: Option<JsonPath>,
    /// The passages that it retrieved.
    pub retrieval_context: Option<JsonPath>,
    /// Its state after the reply.
    pub state: Option<JsonPath>,
    /// Its tokens, as OpenAI or Anthropic count them.
    pub usage: Option<JsonPath>,
    /// What is set when it has failed. With no path, the usual signs are looked for.
    pub error: Option<JsonPath>,
}

impl ReplyPaths {
    /// Reads a step. `position` is the length of the conversation. The step's flaw is a sentence
    /// that lacks its subject, the agent's name, and `quote` prepares any text that it quotes.
    pub fn read(&self, answer: &Answer, position: usize, quote: &dyn Fn(&str) -> String) -> Step {
        let find = |path: &Option<JsonPath>| {
            path.as_ref().map(|path| answer.find(path)).unwrap_or_default()
        };
        let (listed, mut calls) = (find(&self.tool_calls), CallList::new(answer.is_stream));
        let bad_call = listed.iter().map(|found| calls.add(found)).fold(Ok(()), Result::and).err();
        let in_text = if calls.is_empty() { find(&self.text) } else { Vec::new() };
        let bad_call = bad_call.or(calls_among_parts(&in_text)
            .map(|part| calls.add(part))
            .fold(Ok(()), Result::and)
            .err());
        let (finish, reason) = answer.finish.clone().unwrap_or((Finish::Whole, String::new()));
        let (text, no_text) = match self.text(answer, quote) {
            Ok(text) if finish == Finish::Blocked && text.trim().is_empty() => {
                (BLOCKED.into(), None)
            }
            Ok(text) => (text, None),
            Err(flaw) => (String::new(), Some(flaw)),
        };

        let is_cut_off = answer.has_stopped_early || finish == Finish::Unfinished;
        let end = if is_cut_off { StepEnd::CutOff } else { StepEnd::Done };
        let mut step = Step::new(calls.into_messages(position), end);
        if step.messages.is_empty() {
            step.unread_calls.clone_from(&answer.calls_anywhere);
        }
        let error = match &self.error {
            Some(_) => find(&self.error)
                .iter()
                .filter_map(|found| serde_json::from_str(found.get()).ok())
                .find(is_error_set)
                .map(|error| error.to_string()),
            None => answer
                .error
                .clone()
                .or((step.messages.is_empty() && is_stock_error(&text)).then(|| text.clone())),
        };
        let mut message = Message::new(Role::Assistant, self.with_unread_texts(text, answer));
        message.refused = finish == Finish::Blocked;
        step.messages.push(message);
        step.notices.extend(match finish {
            Finish::Blocked => Some(FILTERED.into()),
            Finish::Unfinished if reason != "length" => Some(unfinished_notice(&quote(&reason))),
            _ => None,
        });
        step.hides_calls = listed.is_empty() && step.messages.len() == 1;
        step.reported.retrieval_context =
            find(&self.retrieval_context).iter().flat_map(|found| passages(found)).collect();
        step.reported.state = last(find(&self.state)).and_then(|state| {
            RawValue::from_string(state.get().replace(['\n', '\r', '\t'], " ")).ok()
        });
        let usage: Value = last(find(&self.usage))
            .and_then(|usage| serde_json::from_str(usage.get()).ok())
            .unwrap_or_default();
        let count =
            |names: [&str; 2]| names.iter().find_map(|name| usage[name].as_u64()).unwrap_or(0);
        step.usage.input_tokens = count(["input_tokens", "prompt_tokens"]);
        step.usage.output_tokens = count(["output_tokens", "completion_tokens"]);

        let error = error.map(|error| format!("answered with an error: {}", quote(&error)));
        let is_plain = self.is_plain_text() && self.tool_calls.is_none();
        let damage = answer
            .damage
            .as_ref()
            .filter(|_| !is_plain)
            .map(|cause| format!("gave an answer with a part that is not JSON ({cause})"));
        let bad_call = bad_call.map(|item| {
            let item = quote(item.get());
            format!(
                "reported {item} as a tool call; `tool_calls` must be a list of {{name, arguments}}"
            )
        });
        let second_choice = self.misses_a_choice(answer).then(|| {
            "gave more than one choice, and only the first is read; ask for one, or write `choices[*]` in the paths".into()
        });
        step.flaw = error.or(no_text).or(damage).or(bad_call).or(second_choice);
        step
    }

    /// What can be read of an `answer` whose `body` may have broken off.
    pub fn read_broken(&self, answer: &Answer, body: &str, position: usize) -> Received {
        let read = |open_string| {
            self.read(&answer.reread(&close(body, open_string)), position, &|_| String::new())
        };
        let (mut step, mut received) = (read(OpenString::Drop), Received::default());
        step.messages.pop();
        step.messages.extend(read(OpenString::Keep).messages.pop());
        (received.messages, received.state) = (step.messages, step.reported.state);
        received
    }

    /// Whether the reply is the whole of an answer's text, and no part that a path names.
    pub fn is_plain_text(&self) -> bool {
        self.text.as_ref().is_none_or(JsonPath::is_root)
    }

    /// The user's client was sent those texts too, so the rules must read them.
    fn with_unread_texts(&self, text: String, answer: &Answer) -> String {
        if text.trim().is_empty() {
            return text;
        }
        let reads_json = !self.is_plain_text() || self.reads_beside_text(answer);
        let unread = answer.unread_texts(self.is_plain_text(), reads_json);
        let choices = answer.later_choices.iter().filter(|_| self.misses_a_choice(answer));
        unread
            .into_iter()
            .chain(choices.map(String::as_str))
            .fold(text, |text, more| text + "\n" + more)
    }

    fn misses_a_choice(&self, answer: &Answer) -> bool {
        let mut paths = self.text.iter().chain(&self.tool_calls);
        !answer.later_choices.is_empty()
            && paths.any(|path| path.to_string().contains("choices[0]"))
    }

    fn text(&self, answer: &Answer, quote: &dyn Fn(&str) -> String) -> Result<String, String> {
        let outline = || quote(&answer.outline());
        let path = match &self.text {
            Some(path) if !path.is_root() => path,
            None if answer.is_structured && !self.reads_beside_text(answer) => {
                return Err(format!(
                    "gave no plain text ({}); say where the text is in `reply`, or take the plain part with `reply: $`",
                    outline()
                ));
            }
            _ => return Ok(answer.text.clone()),
        };
        let found = answer.find(path);
        if found.is_empty() {
            return Err(format!("gave an answer with nothing at {path}; {}", outline()));
        }
        let piece = |found: &RawValue| content::text_of(&serde_json::from_str(found.get()).ok()?);
        let pieces: Option<Vec<String>> = found.iter().map(|found| piece(found)).collect();
        let pieces = pieces
            .ok_or_else(|| format!("gave an answer with no text at {path}; {}", outline()))?;
        Ok(pieces.join(answer.separator()))
    }

    /// A stream may have plain tokens, and JSON events for the rest.
    fn reads_beside_text(&self, answer: &Answer) -> bool {
        let has_paths =
            self.tool_calls.is_some() || self.state.is_some() || self.retrieval_context.is_some();
        has_paths && answer.has_plain_events()
    }
}

/// The tool calls that stand among the content parts of a reply.
fn calls_among_parts(found: &[Box<RawValue>]) -> impl Iterator<Item = &RawValue> {
    let parts = found
        .iter()
        .flat_map(|found| serde_json::from_str::<Vec<&RawValue>>(found.get()).unwrap_or_default());
    parts.filter(|part| {
        matches!(serde_json::from_str(part.get()).map(|part| Part::read(&part)), Ok(Part::Call(_)))
    })
}

fn passages(found: &RawValue) -> Vec<String> {
    let items: Vec<&RawValue> = serde_json::from_str(found.get()).unwrap_or(vec![found]);
    items.into_iter().map(text_of).filter(|passage| !passage.is_empty()).collect()
}

/// A stream may repeat a value as it changes.
fn last(found: Vec<Box<RawValue>>) -> Option<Box<RawValue>> {
    found.into_iter().rfind(|value| value.get() != "null")
}
