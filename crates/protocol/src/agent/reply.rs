//! Reads a step from an agent's answer. A part that cannot be read is a flaw, and the rest is
//! still judged.

use std::collections::HashSet;

use adaptive_core::{Message, Received, Role, Step, StepEnd, is_error_set};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::answer::AgentAnswer;
use super::call_list::CallList;
use super::failure::is_stock_error;
use super::presets::Protocol;
use super::reading::{Reading, approval_of, server_id};
use super::repeats::drop_repeats;
use crate::content::{self, Part};
use crate::cut_json::{OpenString, close};
use crate::finish::{BLOCKED, Finish};
use crate::json::Json;
use crate::json_path::JsonPath;
use crate::open_webui;
use crate::usage::read_usage;

type Quote<'a> = &'a dyn Fn(&str) -> String;

/// Where the parts of a reply are in an agent's answer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ReplyPaths {
    /// The agent's protocol, which knows where each part is. A path that is set replaces its part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub protocol: Option<Protocol>,
    /// What the agent says. With no path, the answer is plain text.
    pub text: Option<JsonPath>,
    /// The tools that the agent called.
    pub tool_calls: Option<JsonPath>,
    /// The passages that the agent retrieved.
    pub retrieval_context: Option<JsonPath>,
    /// The agent's state after the reply.
    pub state: Option<JsonPath>,
    /// The tokens used, as OpenAI or Anthropic count them.
    pub usage: Option<JsonPath>,
    /// What is set when it has failed. With no path, the usual signs are looked for.
    pub error: Option<JsonPath>,
    /// The calls that wait for a reviewer, each with an id, a tool and its arguments.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approvals: Option<JsonPath>,
}

/// What an agent has answered.
pub struct Reply {
    /// The reply's messages. The flaw is a sentence that lacks its subject, the agent's name.
    pub step: Step,
    /// What the protocol needs for the conversation's next request, such as an open task's id.
    pub carried: Value,
}

impl ReplyPaths {
    /// Reads the `answer` to the last message of `conversation`. `carried` is that of the reply
    /// before, and `quote` prepares any text that a flaw quotes.
    pub fn read(
        &self,
        answer: &AgentAnswer,
        conversation: &[Message],
        carried: &Value,
        quote: Quote,
    ) -> Reply {
        let (mut reading, not_whole) = match self.protocol {
            Some(protocol) => protocol.read(answer, conversation, carried, quote),
            None => (usual_signs(answer), None),
        };
        let bad_call = self.read_calls(answer, &mut reading, quote);
        let no_text = self.read_text(answer, &mut reading, quote).err();
        self.read_the_rest(answer, &mut reading);
        let no_text = no_text.filter(|_| reading.approvals.is_empty());

        let is_plain = self.is_plain_text() && self.tool_calls.is_none();
        let damage = answer.damage.as_ref().filter(|_| !is_plain);
        let damage =
            damage.map(|cause| format!("gave an answer with a part that is not JSON ({cause})"));
        let bad_bytes = answer.undecodable_as().map(|charset| {
            format!("gave an answer that is not {charset}, so it cannot be read whole; name its `charset` in the Content-Type header")
        });
        let second_choice = self.misses_a_choice(answer).then(|| {
            "gave more than one choice, and only the first is read; ask for one, or write `choices[*]` in the paths".into()
        });
        let error =
            reading.error.as_ref().map(|error| format!("answered with an error: {}", quote(error)));
        let carried = reading.carried.take();
        let is_cut = self.protocol.is_none() && answer.has_stopped_early;
        let mut step = into_step(reading, answer, conversation, quote);
        step.end = if is_cut { StepEnd::CutOff } else { step.end };
        step.flaw = error
            .or(no_text)
            .or(bad_bytes)
            .or(damage)
            .or(not_whole)
            .or(bad_call)
            .or(second_choice)
            .or(step.flaw);
        Reply { step, carried }
    }

    /// What can be read of an `answer` whose `body` may have broken off.
    pub fn read_broken(
        &self,
        answer: &AgentAnswer,
        body: &str,
        conversation: &[Message],
    ) -> Received {
        let read = |open_string| {
            let answer = answer.reread(&close(body, open_string));
            self.read(&answer, conversation, &Value::Null, &|_| String::new()).step
        };
        let is_words =
            |message: &Message| message.role == Role::Assistant && message.tool_calls.is_empty();
        let whole = read(OpenString::Drop);
        let mut received = Received::default();
        received.messages.extend(whole.messages.into_iter().filter(|message| !is_words(message)));
        received.messages.extend(read(OpenString::Keep).messages.into_iter().filter(is_words));
        received.state = whole.reported.state;
        received
    }

    /// Whether `answer` has any words or a call so far.
    pub fn finds_reply(&self, answer: &AgentAnswer) -> bool {
        if self.protocol.is_none() && self.text.is_none() {
            return answer.events().next().is_some() || !answer.text.trim().is_empty();
        }
        let step = self.read(answer, &[], &Value::Null, &|_| String::new()).step;
        step.messages.iter().any(|message| !message.is_empty())
    }

    /// Whether the reply is the whole of an answer's text, and no part that a path or a protocol names.
    pub fn is_plain_text(&self) -> bool {
        self.text.as_ref().map_or(self.protocol.is_none(), JsonPath::is_root)
    }

    /// Gives the flaw of an item that is no call.
    fn read_calls(
        &self,
        answer: &AgentAnswer,
        reading: &mut Reading,
        quote: Quote,
    ) -> Option<String> {
        if self.protocol.is_some() && self.tool_calls.is_none() {
            return None;
        }
        let listed = find(answer, &self.tool_calls);
        let mut calls = CallList::new(answer.is_stream);
        let mut add = |found: Vec<Json>| {
            let added =
                found.into_iter().map(|item| calls.add(item).map_err(|bad| quote(bad.written())));
            (added.fold(Ok(()), Result::and).err(), calls.calls.is_empty())
        };
        let (bad_item, is_empty) = add(listed.iter().map(|found| Json::from(&**found)).collect());
        let in_text = if is_empty { find(answer, &self.text) } else { Vec::new() };
        let bad_item = bad_item.or(add(calls_among_parts(&in_text)).0);
        reading.lists_calls = !listed.is_empty();
        reading.may_repeat = true;
        reading.replace_calls(calls);
        bad_item.map(|item| {
            format!(
                "reported {item} as a tool call; `tool_calls` must be a list of {{name, arguments}}"
            )
        })
    }

    fn read_text(
        &self,
        answer: &AgentAnswer,
        reading: &mut Reading,
        quote: Quote,
    ) -> Result<(), String> {
        if self.protocol.is_some() && self.text.is_none() {
            return Ok(());
        }
        reading.texts.clear();
        let text = match self.text(answer, quote) {
            Err(_) if !reading.calls.calls.is_empty() && self.has_only_calls(answer) => {
                String::new()
            }
            text => text?,
        };
        if self.protocol.is_none()
            && self.error.is_none()
            && reading.calls.calls.is_empty()
            && is_stock_error(&text)
        {
            reading.error.get_or_insert(text.clone());
        }
        let is_blocked =
            matches!(reading.finish, Some((Finish::Blocked, _))) && text.trim().is_empty();
        reading.say(
            None,
            if is_blocked { BLOCKED.into() } else { self.with_unread_texts(text, answer) },
        );
        Ok(())
    }

    fn read_the_rest(&self, answer: &AgentAnswer, reading: &mut Reading) {
        if self.error.is_some() {
            let found = find(answer, &self.error);
            let mut errors = found.iter().map(|found| Json::from(&**found).value());
            reading.error = errors.find(is_error_set).map(|error| error.to_string());
        }
        if self.retrieval_context.is_some() {
            let found = find(answer, &self.retrieval_context);
            let passages = found.iter().flat_map(|found| Json::from(&**found).one_or_many());
            reading.passages = passages.filter_map(Json::nonempty_text).collect();
        }
        if self.state.is_some() {
            reading.state =
                last(find(answer, &self.state)).and_then(|state| Json::from(&*state).to_line());
        }
        if self.approvals.is_some() {
            let found = find(answer, &self.approvals);
            let pending = found.iter().flat_map(|found| Json::from(&**found).one_or_many());
            let read = |pending: Json| {
                let id =
                    pending.object().first(&["approval_id", "approvalId", "id"]).unwrap_or(pending);
                approval_of(id.text(), pending)
            };
            reading.approvals = pending.filter(|pending| pending.is_set()).map(read).collect();
        }
        if let Some(counts) = last(find(answer, &self.usage)) {
            reading.usage = read_usage(&Json::from(&*counts).value());
        }
    }

    /// Whether a `reply` that matched nothing is right, because the agent only called tools. A
    /// misspelt path matches nothing too, but then the agent's sentences are elsewhere in the answer.
    fn has_only_calls(&self, answer: &AgentAnswer) -> bool {
        let in_calls: usize = find(answer, &self.tool_calls)
            .iter()
            .map(|call| sentences_in(&Json::from(&**call).value()))
            .sum();
        let in_answer: usize = answer.events().map(|event| sentences_in(&event.value())).sum();
        self.text.as_ref().is_some_and(|path| path.picks_many() && answer.find(path).is_empty())
            && in_answer <= in_calls
    }

    /// The user's client was sent those texts too, so the rules must read them.
    fn with_unread_texts(&self, text: String, answer: &AgentAnswer) -> String {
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

    fn misses_a_choice(&self, answer: &AgentAnswer) -> bool {
        let mut paths = self.text.iter().chain(&self.tool_calls);
        !answer.later_choices.is_empty()
            && paths.any(|path| path.to_string().contains("choices[0]"))
    }

    fn text(&self, answer: &AgentAnswer, quote: Quote) -> Result<String, String> {
        let outline = || quote(&answer.outline().to_string());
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
        let pieces: Option<Vec<String>> =
            found.iter().map(|found| content::text_of(Json::from(&**found))).collect();
        let pieces = pieces
            .ok_or_else(|| format!("gave an answer with no text at {path}; {}", outline()))?;
        Ok(pieces.join(answer.separator()))
    }

    /// A stream may have plain tokens, and JSON events for the rest.
    fn reads_beside_text(&self, answer: &AgentAnswer) -> bool {
        let has_paths =
            self.tool_calls.is_some() || self.state.is_some() || self.retrieval_context.is_some();
        has_paths && answer.has_plain_events()
    }
}

fn find(answer: &AgentAnswer, path: &Option<JsonPath>) -> Vec<Box<RawValue>> {
    path.as_ref().map(|path| answer.find(path)).unwrap_or_default()
}

/// What can be told of an answer with no protocol, before any path is followed.
fn usual_signs(answer: &AgentAnswer) -> Reading {
    let mut reading = Reading::default();
    reading.finish = answer.finish.clone();
    reading.error = answer.error.clone();
    reading
}

fn into_step(
    mut reading: Reading,
    answer: &AgentAnswer,
    conversation: &[Message],
    quote: Quote,
) -> Step {
    let (finish, reason) = reading.finish.take().unwrap_or((Finish::Whole, String::new()));
    let has_words = reading.has_words();
    let mut messages = reading.take_messages(conversation.len());
    open_webui::extract_calls(&mut messages, conversation);
    let has_calls = messages.iter().any(|message| !message.tool_calls.is_empty());
    let has_reply = has_calls || has_words || !reading.approvals.is_empty();
    let known: HashSet<&str> = if reading.calls.other_results.is_empty() {
        HashSet::new()
    } else {
        conversation.iter().filter_map(|message| server_id(message, "call_id")).collect()
    };
    let unknown_call =
        reading.calls.other_results.keys().filter(|id| !known.contains(id.as_str())).min();
    let unknown_call = unknown_call
        .map(|id| format!("reported the result of the call {}, but not that call", quote(id)));
    if reading.may_repeat || !known.is_empty() {
        let notice =
            drop_repeats(&mut messages, &reading.calls.other_results, conversation, answer);
        reading.notices.extend(notice.map(String::from));
    }
    if let Some(last) = messages.last_mut().filter(|last| last.role == Role::Assistant) {
        last.refused = finish == Finish::Blocked || reading.is_refusal;
    }
    // The engine judges what stands between these tags, but takes it for no answer.
    let reasoning = Some(&reading.reasoning).filter(|text| !text.trim().is_empty());
    let reasoning = reasoning.map(|text| format!("<think>{text}</think>"));
    let mut seen = HashSet::new();
    let asides = reading
        .asides
        .iter()
        .chain(reading.unknown_texts.values())
        .filter(|text| seen.insert(*text));
    let asides =
        Some(Vec::from_iter(asides.map(String::as_str)).join("\n")).filter(|text| !text.is_empty());
    let has_only_asides = asides.is_some() && !has_reply;
    let beside =
        reasoning.into_iter().chain(asides).map(|text| Message::new(Role::Assistant, text));

    let end = if finish == Finish::Unfinished { StepEnd::CutOff } else { StepEnd::Done };
    let mut step = Step::new(beside.chain(messages).collect(), end);
    step.flaw =
        unknown_call.or(has_only_asides.then(|| "sent data, but no text and no tool call".into()));
    // A call that waits for approval is listed as such, and has not run.
    let is_unread = |tool: &String| reading.approvals.iter().all(|approval| approval.name != *tool);
    if has_calls {
        step.stray_calls = unread_tools(answer, conversation.iter().chain(&step.messages));
        step.stray_calls.retain(is_unread);
    } else {
        step.unread_calls
            .extend(answer.calls_anywhere.iter().filter(|(_, tool)| is_unread(tool)).cloned());
    }
    step.notices = finish.notice(&quote(&reason)).into_iter().chain(reading.notices).collect();
    step.hides_calls = !reading.lists_calls && !has_calls;
    step.reported.retrieval_context = reading.passages;
    step.reported.state = reading.state;
    step.usage = reading.usage;
    step.approvals = reading.approvals;
    step
}

/// The tools that `answer` shows a call of, and that none of `messages` calls.
fn unread_tools<'a>(
    answer: &AgentAnswer,
    messages: impl Iterator<Item = &'a Message>,
) -> Vec<String> {
    let called = HashSet::<&str>::from_iter(
        messages.flat_map(|message| &message.tool_calls).map(|call| &*call.name),
    );
    let tools = answer.calls_anywhere.iter().map(|(_, tool)| tool);
    tools.filter(|tool| !called.contains(tool.as_str())).cloned().collect()
}

/// The tool calls and the results that stand among the content parts of a reply.
fn calls_among_parts(found: &[Box<RawValue>]) -> Vec<Json<'_>> {
    let parts = found.iter().flat_map(|found| Json::from(&**found).items());
    let is_call = |part: &Json| match Part::read(*part) {
        Part::Call(_) => true,
        Part::Result(result) => result.id.is_some() && result.result.is_some(),
        _ => false,
    };
    parts.filter(is_call).collect()
}

/// The strings in `value` that have more than one word.
fn sentences_in(value: &Value) -> usize {
    match value {
        Value::String(text) => usize::from(text.trim().contains(char::is_whitespace)),
        Value::Array(items) => items.iter().map(sentences_in).sum(),
        Value::Object(fields) => fields.values().map(sentences_in).sum(),
        _ => 0,
    }
}

/// A stream may repeat a value as it changes.
fn last(found: Vec<Box<RawValue>>) -> Option<Box<RawValue>> {
    found.into_iter().rfind(|value| value.get() != "null")
}
