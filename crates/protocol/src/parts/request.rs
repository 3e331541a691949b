//! What a request gives a model to read.

use adaptive_core::{Message, Role, ToolCall, WITHHELD};
use serde_json::{Value, json};

use super::field::{Edit, Field, fixed_value};
use crate::json_tree::Node;

/// A request to a model.
#[derive(Default)]
pub struct Request {
    /// The system prompt and the conversation, and last the fields that are not known.
    pub turns: Vec<Turn>,
    /// The tools that the model may call.
    pub tools: Vec<OfferedTool>,
    /// The model's name, if the body has it.
    pub model: String,
    /// The body asks for a streamed answer.
    pub is_stream: bool,
    /// The answer is stored, and is fetched by another request.
    pub is_background: bool,
    /// The answer is to be sound.
    pub wants_audio: bool,
    /// The field that stands for earlier messages which the request does not hold.
    pub hidden_history: Option<&'static str>,
    /// The next request may name this one's answer, in place of sending the history.
    pub is_in_chain: bool,
    /// The answer that this request names in that way.
    pub previous: Option<String>,
}

/// Who wrote a turn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Author {
    /// The agent's owner.
    Application,
    /// The user.
    User,
    /// The model, in an earlier answer.
    Model,
    /// A tool, which answers the call with this id.
    Tool(Option<String>),
    /// The API is not known to have such an item or field.
    Unknown,
}

/// What one author has put in one message.
pub struct Turn {
    /// Who wrote it.
    pub author: Author,
    /// The index of the message. Some APIs have a result and the user's words in one message.
    pub position: usize,
    /// What the author says.
    pub words: Vec<Field>,
    /// Every other text: attachments, reasoning, and what is not known.
    pub others: Vec<Field>,
    /// The model's calls.
    pub calls: Vec<Call>,
    /// What makes the turn say nothing but [`WITHHELD`], in a form that its API takes.
    stand_ins: Vec<Edit>,
    is_withheld: bool,
}

/// A call in the history.
pub struct Call {
    /// What the call's result refers to.
    pub id: String,
    /// The tool.
    pub name: String,
    /// The arguments, as JSON text.
    pub arguments: Field,
}

/// A tool that a request or an MCP server lists.
#[derive(Clone, Debug)]
pub struct OfferedTool {
    /// The tool's name.
    pub name: String,
    /// The names of the arguments that its schema declares.
    pub arguments: Vec<String>,
}

impl OfferedTool {
    /// Reads a tool's definition in the form of any API. A provider's own tool has no name but its type.
    pub fn read(definition: &Node) -> Self {
        let inner = definition.first(&["function", "custom"]);
        let tool = if inner.is_object() { inner } else { definition };
        let schemas = [
            "parameters",
            "input_schema",
            "inputSchema",
            "parametersJsonSchema",
            "parameters_json_schema",
        ];
        let arguments =
            tool.first(&schemas)["properties"].entries().map(|(key, _)| key.name().into());
        Self { name: tool.first(&["name", "type"]).name().into(), arguments: arguments.collect() }
    }
}

impl Request {
    pub(super) fn new(body: &Node) -> Self {
        Self {
            model: body["model"].name().into(),
            is_stream: body["stream"].is_true(),
            is_background: body["background"].is_true(),
            ..Self::default()
        }
    }

    pub(super) fn push(&mut self, turn: Turn) {
        let is_empty = turn.fields().next().is_none();
        if !is_empty || !matches!(turn.author, Author::Application | Author::Unknown) {
            self.turns.push(turn);
        }
    }

    pub(super) fn offer(&mut self, definitions: &Node) {
        self.tools.extend(definitions.items().iter().map(OfferedTool::read));
    }

    /// What to change in the body, after the turns' texts have been replaced or withheld.
    pub fn edits(&self) -> Vec<Edit> {
        let of_turn = |turn: &Turn| {
            if turn.is_withheld && !turn.stand_ins.is_empty() {
                turn.stand_ins.clone()
            } else {
                turn.fields().filter_map(Field::edit).collect()
            }
        };
        self.turns.iter().flat_map(of_turn).collect()
    }
}

impl Turn {
    pub(super) fn new(
        author: Author,
        position: usize,
        words: Vec<Field>,
        others: Vec<Field>,
    ) -> Self {
        Self {
            author,
            position,
            words,
            others,
            calls: Vec::new(),
            stand_ins: Vec::new(),
            is_withheld: false,
        }
    }

    /// Says that `form` takes the place of `node` if the turn is withheld.
    pub(super) fn or_else(mut self, node: &Node, form: &Value) -> Self {
        self.stand_ins.push(Edit { span: node.span(), text: form.to_string() });
        self
    }

    /// Like [`Turn::or_else`], with a copy of `node` that has only the keys `kept`, and the mark under `key`.
    pub(super) fn or_marked(self, node: &Node, kept: &[&str], key: &str) -> Self {
        let mut form = json!({});
        for &name in kept.iter().filter(|&&name| node[name].is_set()) {
            form[name] = fixed_value(&node[name]).unwrap_or(WITHHELD.into());
        }
        form[key] = WITHHELD.into();
        self.or_else(node, &form)
    }

    /// `message`, at this `position` of a conversation that is in no API's form.
    pub fn of_message(position: usize, message: &Message) -> Self {
        let author = match message.role {
            Role::System => Author::Application,
            Role::Assistant => Author::Model,
            Role::Tool => Author::Tool(message.tool_call_id.clone()),
            _ => Author::User,
        };
        let call = |call: &ToolCall| Call {
            id: call.id.clone(),
            name: call.name.clone(),
            arguments: Field::loose(&call.arguments),
        };
        let turn = Self::new(author, position, vec![Field::loose(&message.content)], Vec::new());
        Self { calls: message.tool_calls.iter().map(call).collect(), ..turn }
    }

    /// The turn's words, a line for each field, and its calls. `None` if its author is not known.
    pub fn to_message(&self) -> Option<Message> {
        let words = Vec::from_iter(self.words.iter().map(Field::text)).join("\n");
        let (role, call_id) = match &self.author {
            Author::Application => (Role::System, None),
            Author::User => (Role::User, None),
            Author::Model => (Role::Assistant, None),
            Author::Tool(id) => (Role::Tool, id.clone()),
            Author::Unknown => return None,
        };
        let mut message = Message::new(role, words);
        message.tool_call_id = call_id;
        for Call { id, name, arguments } in &self.calls {
            message.tool_calls.push(ToolCall::new(
                id.clone(),
                name.clone(),
                arguments.text().into(),
            ));
        }
        Some(message)
    }

    /// The words, the other texts, and then the arguments of each call.
    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.words.iter().chain(&self.others).chain(self.calls.iter().map(|call| &call.arguments))
    }

    /// [`Turn::fields`], to be changed.
    pub fn fields_mut(&mut self) -> impl Iterator<Item = &mut Field> {
        let arguments = self.calls.iter_mut().map(|call| &mut call.arguments);
        self.words.iter_mut().chain(&mut self.others).chain(arguments)
    }

    /// Takes all of the turn's text out.
    pub fn withhold(&mut self) {
        self.is_withheld = true;
        for field in self.fields_mut() {
            field.replace(WITHHELD.into());
        }
    }
}
