use std::borrow::Cow;

use adaptive_core::{Message, ToolCall};

use crate::json::Json;
use crate::outcome::Location;
use crate::text::Span;

/// A text that a rule reads: a message's content, or the name and arguments of one of its calls.
pub(crate) struct Passage<'a> {
    /// The index of the message in its conversation.
    pub message: usize,
    pub call: Option<usize>,
    pub text: Cow<'a, str>,
}

impl<'a> Passage<'a> {
    pub(crate) fn content_of(index: usize, message: &'a Message) -> Self {
        Self { message: index, call: None, text: Cow::Borrowed(&message.content) }
    }

    /// The message's content, and what it passes to tools.
    pub(crate) fn all_of(index: usize, message: &'a Message) -> impl Iterator<Item = Self> {
        let calls = message.tool_calls.iter().enumerate();
        let arguments = calls.map(move |(position, call)| {
            let arguments = Json::arguments(&call.arguments)
                .map_or_else(|| call.arguments.clone(), |json| json.to_lines());
            // A small model may put a secret where the tool's name belongs.
            let text = format!("{}\n{arguments}", call.name).into();
            Self { message: index, call: Some(position), text }
        });
        [Self::content_of(index, message)].into_iter().chain(arguments)
    }

    /// The call that the passage is of. `message` is the passage's own.
    pub(crate) fn call_in<'m>(&self, message: &'m Message) -> Option<&'m ToolCall> {
        message.tool_calls.get(self.call?)
    }

    pub(crate) fn location(&self, span: Span) -> Location {
        let bytes = self.call.is_none().then_some(span);
        Location { message: self.message, call: self.call, bytes }
    }
}
