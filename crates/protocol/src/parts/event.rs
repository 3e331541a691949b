//! What a whole answer, or one event of a streamed answer, holds.

use serde_json::Value;

use super::field::{Edit, Field, fixed_value};
use super::reader::Reader;
use super::request::Call;
use crate::json_tree::Node;

/// A text that an answer builds up piece by piece. Pieces of different texts may come in any order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Channel {
    /// The index of the choice.
    pub choice: u64,
    /// `None` for the words to the user. Reasoning, or a text that is not known, has its field's name.
    pub aside: Option<String>,
}

/// A whole answer, or one event of a streamed answer.
#[derive(Default)]
pub struct Event {
    /// The next piece of each text.
    pub pieces: Vec<(Channel, Field)>,
    /// The pieces may be whole texts that earlier events have spelled out.
    pub may_repeat: bool,
    /// Every other text, such as a citation or a field that is not known. Each is whole.
    pub notes: Vec<Field>,
    /// The notes that a client shows beside the words.
    pub(crate) citations: Vec<String>,
    /// What empties the lists of tokens, which would spell a redacted text out.
    pub without_tokens: Vec<Edit>,
    /// The event says why the answer ends.
    pub is_end: bool,
    /// No event follows.
    pub is_last: bool,
    /// The event reports an error.
    pub is_error: bool,
    /// The answer's id.
    pub id: Option<String>,
    /// The provider's token counts.
    pub usage: Option<Value>,
    pub(super) calls: Vec<CallPiece>,
}

/// What one event says of one call.
pub(super) struct CallPiece {
    pub choice: u64,
    /// What the pieces of one call have in common. With none, the piece is a call of its own.
    pub position: Option<String>,
    pub id: String,
    pub name: String,
    pub arguments: Option<Field>,
    /// The arguments are all there, and are not the next characters.
    pub is_whole: bool,
    /// The provider runs the tool itself, so the client cannot stop the call.
    pub is_hosted: bool,
}

impl CallPiece {
    pub(super) fn whole(Call { id, name, arguments }: Call) -> Self {
        Self {
            choice: 0,
            position: None,
            id,
            name,
            arguments: Some(arguments),
            is_whole: true,
            is_hosted: false,
        }
    }

    /// More of the arguments of the call at `position`.
    pub(super) fn more(position: String, arguments: Option<Field>) -> Self {
        let call = Call { id: String::new(), name: String::new(), arguments: Field::loose("") };
        Self { position: Some(position), arguments, is_whole: false, ..Self::whole(call) }
    }
}

impl Event {
    /// Moves the words and the reasoning that `reader` has taken into the texts of `choice`.
    pub(super) fn add_said(&mut self, choice: u64, reader: &mut Reader) {
        self.add_aside(choice, "reasoning", std::mem::take(&mut reader.reasoning));
        self.pieces
            .extend(reader.words.drain(..).map(|field| (Channel { choice, aside: None }, field)));
    }

    pub(super) fn add_aside(&mut self, choice: u64, name: &str, fields: Vec<Field>) {
        let channel = || Channel { choice, aside: Some(name.into()) };
        self.pieces.extend(fields.into_iter().map(|field| (channel(), field)));
    }

    /// What is left of a `delta` may be a piece of some text, so each key gets a text of its own.
    pub(super) fn add_unknown_pieces(&mut self, choice: u64, delta: &Node, reader: &mut Reader) {
        for (key, value) in delta.entries() {
            self.add_aside(choice, &format!("delta.{}", key.name()), reader.rest(value));
        }
    }

    pub(super) fn add_tokens(&mut self, tokens: &Node, reader: &mut Reader) {
        if tokens.is_list() || tokens.is_object() {
            reader.take(tokens);
            let text = if tokens.is_list() { "[]" } else { "null" }.into();
            self.without_tokens.push(Edit { span: tokens.span(), text });
        }
    }

    pub(super) fn add_envelope(&mut self, id: &Node, usage: &Node) {
        if fixed_value(id).is_some() && !id.name().is_empty() {
            self.id = Some(id.name().into());
        }
        self.usage = fixed_value(usage).filter(Value::is_object).or(self.usage.take());
    }
}

/// The `index` of a choice or a candidate.
pub(super) fn index_of(choice: &Node) -> u64 {
    choice["index"].text().parse().unwrap_or(0)
}
