//! The tool calls that an agent reports, in one list or over the events of a stream.

use std::collections::{HashMap, VecDeque};

use crate::call::{ARGUMENTS, CallFields, RESULT};
use crate::json::Json;

const CALL_LISTS: [&str; 3] = ["tool_calls", "toolCalls", "intermediate_steps"];
/// How far inside a call the list of another agent's calls is looked for.
const MOST_LEVELS: u32 = 4;

#[derive(Default)]
pub(super) struct CallList {
    pub calls: Vec<Call>,
    /// Results of calls that are not in the list, by the call's id. The call may be an earlier reply's.
    pub other_results: HashMap<String, String>,
    /// For each `index` of OpenAI's stream, the call that its next fragment belongs to.
    by_index: HashMap<String, usize>,
    /// The latest call with each id.
    by_id: HashMap<String, usize>,
    /// For a result that names only its tool.
    unanswered: HashMap<String, VecDeque<usize>>,
    /// A stream may repeat a call as it goes on. In one list, each call stands once.
    is_stream: bool,
}

#[derive(Default)]
pub(super) struct Call {
    /// The server's id for it.
    pub id: Option<String>,
    /// The server's id for the message that made it.
    pub message_id: Option<String>,
    pub name: String,
    pub arguments: Option<String>,
    pub result: Option<String>,
    is_in_pieces: bool,
}

impl CallList {
    pub(super) fn new(is_stream: bool) -> Self {
        Self { is_stream, ..Self::default() }
    }

    pub(super) fn with_id(&mut self, id: &str) -> Option<&mut Call> {
        self.calls.get_mut(*self.by_id.get(id)?)
    }

    /// Takes in a call, a list of them or null. The error is an item that is none of those.
    pub(super) fn add<'a>(&mut self, found: Json<'a>) -> Result<(), Json<'a>> {
        let waiting = self.calls.last_mut().filter(|call| call.result.is_none());
        if let Some((call, result)) = waiting.zip(bedrock_output(found)) {
            call.result = Some(result);
            return Ok(());
        }
        if found.is_object() {
            let parts = CallFields::read(found).split_joined();
            let added = parts.into_iter().map(|fields| self.add_fields(fields));
            let own = added.fold(Some(()), Option::and).ok_or(found);
            let mut nested = Vec::new();
            find_nested(found, MOST_LEVELS, &mut nested);
            return nested.into_iter().map(|call| self.add(call)).fold(own, Result::and);
        }
        if let Some(fields) = langchain_step(found) {
            return self.add_fields(fields).ok_or(found);
        }
        if found.is_list() || !found.is_set() {
            // The calls after a bad item are still read: one of them may be the breach.
            return found.items().into_iter().map(|item| self.add(item)).fold(Ok(()), Result::and);
        }
        let is_name = |text: &String| {
            !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
        };
        let name = found.string().filter(is_name).ok_or(found)?;
        self.start(CallFields { name: Some(name), ..CallFields::default() }).ok_or(found)
    }

    /// Takes in a new call, or more of a known one. `None` if `fields` are neither.
    pub(super) fn add_fields(&mut self, mut fields: CallFields) -> Option<()> {
        let open = fields.index.as_ref().and_then(|index| self.by_index.get(index).copied());
        // Some servers repeat the id and the name with each piece.
        let is_same = |open: &usize| fields.id.is_some() && fields.id == self.calls[*open].id;
        let is_piece = |open: &usize| {
            fields.name.is_none()
                || (self.is_stream && is_same(open) && !self.calls[*open].is_whole())
        };
        if let Some(open) = open.filter(is_piece) {
            self.calls[open].arguments.get_or_insert_default().extend(fields.arguments);
        } else if let Some(known) = self.known(&fields) {
            self.calls[known].update(fields);
        } else if fields.name.is_some() {
            return self.start(fields);
        } else if let Some((id, result)) = fields.id.take().zip(fields.result.take()) {
            self.other_results.insert(id, result);
        } else if !fields.has_name_key || fields.arguments.is_some_and(|text| !text.is_empty()) {
            // A blank name with no arguments is a step that called nothing.
            return None;
        }
        Some(())
    }

    /// Takes in a new call, even if an earlier one had its id. `None` if it has no name.
    pub(super) fn start(&mut self, fields: CallFields) -> Option<()> {
        let name = fields.name.clone()?;
        let position = self.calls.len();
        self.by_index.extend(fields.index.clone().map(|index| (index, position)));
        self.by_id.extend(fields.id.clone().map(|id| (id, position)));
        if fields.result.is_none() {
            self.unanswered.entry(name.clone()).or_default().push_back(position);
        }
        self.calls.push_mut(Call { id: fields.id.clone(), name, ..Call::default() }).update(fields);
        Some(())
    }

    /// The call that `fields` say more of.
    fn known(&mut self, fields: &CallFields) -> Option<usize> {
        if let Some(id) = &fields.id {
            let known = *self.by_id.get(id)?;
            let may_repeat = self.is_stream || fields.arguments.is_none();
            return (may_repeat && self.calls[known].agrees(fields)).then_some(known);
        }
        let is_result_alone = fields.arguments.is_none() && fields.result.is_some();
        let waiting = self.unanswered.get_mut(fields.name.as_ref().filter(|_| is_result_alone)?)?;
        std::iter::from_fn(|| waiting.pop_front()).find(|&call| self.calls[call].result.is_none())
    }
}

impl Call {
    /// Some agents give every call one id, so a call that differs is another.
    fn agrees(&self, fields: &CallFields) -> bool {
        let is_open = self.arguments.as_deref().is_none_or(|known| ["", "{}"].contains(&known));
        let is_same = |new: &String| {
            let known = self.arguments.as_deref().unwrap_or_default();
            let value = Json::parse(new).value();
            // The pieces were the model's own text, and the whole is the server's.
            new == known
                || (self.is_in_pieces && !value.is_null() && value == Json::parse(known).value())
        };
        fields.name.as_ref().is_none_or(|name| *name == self.name)
            && (is_open || fields.arguments.as_ref().is_none_or(is_same))
    }

    fn is_whole(&self) -> bool {
        let arguments = self.arguments.as_deref().unwrap_or_default();
        arguments.trim_end().ends_with('}') && Json::parse(arguments).is_set()
    }

    pub(super) fn update(&mut self, fields: CallFields) {
        self.arguments = fields.arguments.or(self.arguments.take());
        self.result = fields.result.or(self.result.take());
        if let Some(piece) = &fields.piece {
            self.add_piece(piece);
        }
    }

    /// The first piece replaces the `{}` with which some streams open a call.
    pub(super) fn add_piece(&mut self, piece: &str) {
        if !piece.is_empty() && !std::mem::replace(&mut self.is_in_pieces, true) {
            self.arguments = Some(String::new());
        }
        if let Some(arguments) = &mut self.arguments {
            *arguments += piece;
        }
    }
}

/// A sub-agent's calls may be listed inside the call that handed it the task. A result may hold any
/// record, so only a list under a known key counts there.
fn find_nested<'a>(holder: Json<'a>, levels: u32, found: &mut Vec<Json<'a>>) {
    let fields = holder.object();
    let mut entries =
        Vec::from_iter(fields.iter().filter(|(key, _)| levels > 0 && !ARGUMENTS.contains(key)));
    entries.sort_by_key(|(key, _)| *key);
    for (key, value) in entries {
        let is_known = CALL_LISTS.contains(&key);
        let may_hold_calls =
            is_known || (levels == MOST_LEVELS && value.is_list() && !RESULT.contains(&key));
        for item in value.one_or_many().into_iter().filter(|item| item.is_object() || is_known) {
            let call = CallFields::read(item);
            if value.is_list()
                && (is_known || (may_hold_calls && call.name.is_some() && call.arguments.is_some()))
            {
                found.push(item);
            } else {
                find_nested(item, levels - 1, found);
            }
        }
    }
}

/// LangChain's `intermediate_steps` are pairs of an action and its result.
fn langchain_step(found: Json) -> Option<CallFields> {
    let [action, result] = found.items()[..] else { return None };
    let is_action = |item: Json| {
        let fields = item.object();
        [&fields, &fields.get("kwargs").object()]
            .iter()
            .any(|fields| fields.first(&["tool_input", "toolInput"]).is_some())
    };
    let call = (is_action(action) && !is_action(result)).then(|| CallFields::read(action))?;
    Some(CallFields { result: Some(result.text()), ..call })
}

/// A Bedrock agent's `actionGroupInvocationOutput` follows its call, and does not name it.
fn bedrock_output(found: Json) -> Option<String> {
    let fields = found.object();
    let has_only_text = fields.iter().all(|(key, _)| ["text", "metadata"].contains(&key));
    fields.get("text").string().filter(|_| has_only_text)
}
