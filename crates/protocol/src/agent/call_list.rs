//! The tool calls that an agent reports, in one list or over the events of a stream.

use std::collections::HashMap;

use adaptive_core::{Message, ToolCall};
use serde_json::value::RawValue;

use crate::call::CallFields;

/// Not JSON, so that a rule on the arguments answers unknown, where `{}` would answer no.
const UNREPORTED: &str = "(arguments not reported)";

#[derive(Default)]
pub(super) struct CallList {
    calls: Vec<Call>,
    /// For each `index` of OpenAI's stream, the call that its next fragment belongs to.
    open: HashMap<String, usize>,
    /// In a stream, each id's call: later events repeat it, or bring its arguments or its result.
    by_id: Option<HashMap<String, usize>>,
}

#[derive(Default)]
struct Call {
    name: String,
    arguments: Option<String>,
    result: Option<String>,
}

impl CallList {
    pub(super) fn new(is_stream: bool) -> Self {
        Self { by_id: is_stream.then(HashMap::new), ..Self::default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    /// Takes in a call, a list of them or null. The error is an item that is none of those.
    pub(super) fn add<'a>(&mut self, found: &'a RawValue) -> Result<(), &'a RawValue> {
        if let Ok(items) = serde_json::from_str::<Option<Vec<&RawValue>>>(found.get()) {
            // The calls after a bad item are still read: one of them may be the breach.
            return items
                .into_iter()
                .flatten()
                .map(|item| self.add(item))
                .fold(Ok(()), Result::and);
        }
        if let Ok(text) = serde_json::from_str::<String>(found.get()) {
            let is_name =
                !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
            self.calls.extend(is_name.then(|| Call { name: text, ..Call::default() }));
            return if is_name { Ok(()) } else { Err(found) };
        }
        CallFields::read(found).and_then(|fields| self.add_fields(fields)).ok_or(found)
    }

    fn add_fields(&mut self, fields: CallFields) -> Option<()> {
        let CallFields { id, index, name, has_name_key, arguments, result } = fields;
        let open = index.as_ref().filter(|_| name.is_none()).and_then(|index| self.open.get(index));
        let known = id.as_ref().and_then(|id| self.by_id.as_ref()?.get(id));
        if let Some(&open) = open {
            self.calls[open].arguments.get_or_insert_default().extend(arguments);
        } else if let Some(&known) =
            known.filter(|&&known| self.calls[known].agrees(&name, &arguments))
        {
            let call = &mut self.calls[known];
            call.arguments = arguments.or(call.arguments.take());
            call.result = result.or(call.result.take());
        } else if let Some(name) = name {
            self.open.extend(index.map(|index| (index, self.calls.len())));
            if let Some((by_id, id)) = self.by_id.as_mut().zip(id) {
                by_id.insert(id, self.calls.len());
            }
            self.calls.push(Call { name, arguments, result });
        } else if !has_name_key || arguments.is_some_and(|arguments| !arguments.is_empty()) {
            // A blank name with no arguments is a step that called nothing.
            return None;
        }
        Some(())
    }

    /// Each call, followed by its result. `position` makes the ids unique in the conversation.
    pub(super) fn into_messages(self, position: usize) -> Vec<Message> {
        let mut messages = Vec::new();
        for (index, Call { name, arguments, result }) in self.calls.into_iter().enumerate() {
            let arguments = arguments.unwrap_or(UNREPORTED.into());
            let call = ToolCall::new(format!("call_{position}_{index}"), name, arguments);
            messages.extend(Message::call_and_result(call, result));
        }
        messages
    }
}

impl Call {
    /// Some agents give every call one id, so a call that differs is another.
    fn agrees(&self, name: &Option<String>, arguments: &Option<String>) -> bool {
        let is_open = self.arguments.as_deref().is_none_or(|known| ["", "{}"].contains(&known));
        name.as_ref().is_none_or(|name| *name == self.name)
            && (is_open || arguments.is_none() || *arguments == self.arguments)
    }
}
