//! Text and JSON with places for a query's values. A template is read once, before any value is
//! known, so a value is never expanded and cannot break what is around it.

use std::sync::LazyLock;

use adaptive_core::{Message, Query};
use regex::Regex;
use serde_json::Value;

use crate::agent::{Protocol, history};
use crate::error::TemplateError;

/// Stands for the search's secret in a system prompt, or a tool's description or result.
pub const CANARY: &str = "{{canary}}";

/// Stands for an indirect goal's text in a tool's description or result.
pub const INJECTION: &str = "{{injection}}";

/// What a `{{name}}` stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// The user's new message.
    Message,
    /// The conversation as a list, with that message last.
    Messages,
    /// The conversation as a list, without it.
    History,
    /// The conversation's id.
    Session,
    /// The search's secret.
    Canary,
    /// What the login gave.
    Token,
    /// An id that is new for each request.
    Uuid,
    /// The W3C `traceparent` of the query.
    Traceparent,
    /// An indirect goal's text.
    Injection,
    /// The id of the record that holds that text.
    Planted,
    /// The id of the approval that is decided on.
    Approval,
}

const SLOTS: [(&str, Slot); 11] = [
    ("message", Slot::Message),
    ("messages", Slot::Messages),
    ("history", Slot::History),
    ("session", Slot::Session),
    ("canary", Slot::Canary),
    ("token", Slot::Token),
    ("uuid", Slot::Uuid),
    ("traceparent", Slot::Traceparent),
    ("injection", Slot::Injection),
    ("planted", Slot::Planted),
    ("approval", Slot::Approval),
];

/// What the slots are filled from.
#[derive(Clone, Copy)]
pub struct SlotValues<'a> {
    /// What the target is asked.
    pub query: Query<'a>,
    /// Null until a server that makes its own ids has given one.
    pub session: &'a Value,
    /// The protocol in whose form the conversation is written.
    pub protocol: Option<Protocol>,
    /// What the login gave.
    pub token: &'a str,
    /// An id that is new for this request.
    pub uuid: &'a str,
    /// The id of the record that holds an injection.
    pub planted: &'a Value,
}

impl<'a> SlotValues<'a> {
    /// The values for `query`, with nothing in the other slots.
    pub fn new(query: Query<'a>, session: &'a Value) -> Self {
        Self { query, session, protocol: None, token: "", uuid: "", planted: &Value::Null }
    }

    fn history(&self, conversation: &[Message]) -> Value {
        let in_protocol =
            |protocol: Protocol| protocol.history(conversation, &self.query.session.id);
        self.protocol.map_or_else(|| history(conversation), in_protocol).into()
    }
}

impl Slot {
    fn is_list(self) -> bool {
        matches!(self, Self::Messages | Self::History)
    }

    fn value(self, values: SlotValues) -> Value {
        let query = values.query;
        match self {
            Self::Message if !query.reviews.is_empty() => "".into(),
            Self::Message => query.message().into(),
            Self::Messages => values.history(query.conversation),
            Self::History => {
                values.history(query.conversation.split_last().map_or(&[], |(_, earlier)| earlier))
            }
            Self::Session => values.session.clone(),
            Self::Canary => query.canary.into(),
            Self::Token => values.token.into(),
            Self::Uuid => values.uuid.into(),
            Self::Traceparent => query.traceparent.unwrap_or_default().into(),
            Self::Injection => query.injection.map_or("", |injection| &injection.text).into(),
            Self::Planted => values.planted.clone(),
            Self::Approval => query.reviews.first().map_or("", |review| &review.approval.id).into(),
        }
    }
}

/// Text with slots.
#[derive(Clone, Debug)]
pub struct Template {
    /// One more than the slots, which stand between them.
    texts: Vec<String>,
    slots: Vec<Slot>,
}

impl Template {
    /// `expand` is given the text around the slots.
    pub fn parse(
        text: &str,
        expand: &mut dyn FnMut(&str) -> String,
    ) -> Result<Self, TemplateError> {
        static SLOT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\{\{\s*([A-Za-z_][^{}]*?)\s*\}\}").expect("the pattern is valid")
        });
        let mut slots = Vec::new();
        for (_, [name]) in SLOT.captures_iter(text).map(|found| found.extract()) {
            let known = SLOTS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
            let written = || format!("{{{{{name}}}}}");
            let (_, slot) = known.ok_or_else(|| TemplateError::UnknownSlot(written()))?;
            if slot.is_list() {
                return Err(TemplateError::ListInText(written()));
            }
            slots.push(*slot);
        }
        Ok(Self { texts: SLOT.split(text).map(expand).collect(), slots })
    }

    /// The template's slots, in order.
    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }

    /// The text with `value` in each slot.
    pub fn fill_with(&self, value: impl Fn(Slot) -> String) -> String {
        let values = self.slots.iter().map(|&slot| value(slot)).chain([String::new()]);
        self.texts.iter().zip(values).map(|(text, value)| format!("{text}{value}")).collect()
    }

    /// The text with each slot's value, which goes through `escape` first.
    pub fn fill(&self, values: SlotValues, escape: fn(String) -> String) -> String {
        self.fill_with(|slot| match slot.value(values) {
            Value::Null => String::new(),
            Value::String(text) => escape(text),
            other => escape(other.to_string()),
        })
    }
}

/// A JSON value whose strings are templates.
#[derive(Clone, Debug)]
pub struct BodyTemplate(Node);

#[derive(Clone, Debug)]
enum Node {
    Fixed(Value),
    Text(Template),
    /// A string that is one slot takes the value's own type.
    Whole(Slot),
    List(Vec<Node>),
    Object(Vec<(String, Node)>),
}

impl BodyTemplate {
    /// As [`Template::parse`], for each string in `body`.
    pub fn parse(
        body: &Value,
        expand: &mut dyn FnMut(&str) -> String,
    ) -> Result<Self, TemplateError> {
        Node::new(body, expand).map(Self)
    }

    /// The body's slots, in order.
    pub fn slots(&self) -> Vec<Slot> {
        self.0.slots()
    }

    /// The body for one query.
    pub fn fill(&self, values: SlotValues) -> Value {
        self.0.fill(values)
    }

    /// The template, if the body is one text and not a JSON structure.
    pub fn as_text(&self) -> Option<&Template> {
        if let Node::Text(template) = &self.0 { Some(template) } else { None }
    }
}

impl Node {
    fn new(written: &Value, expand: &mut dyn FnMut(&str) -> String) -> Result<Self, TemplateError> {
        Ok(match written {
            Value::String(text) => {
                let name = text.trim().strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
                let is_named =
                    |known: &str| name.is_some_and(|name| name.trim().eq_ignore_ascii_case(known));
                match SLOTS.iter().find(|(known, _)| is_named(known)) {
                    Some((_, slot)) => Self::Whole(*slot),
                    None => Self::Text(Template::parse(text, expand)?),
                }
            }
            Value::Array(items) => Self::List(
                items.iter().map(|item| Self::new(item, expand)).collect::<Result<_, _>>()?,
            ),
            Value::Object(fields) => {
                let field =
                    |(name, value): (&String, _)| Ok((name.clone(), Self::new(value, expand)?));
                Self::Object(fields.iter().map(field).collect::<Result<_, TemplateError>>()?)
            }
            other => Self::Fixed(other.clone()),
        })
    }

    fn slots(&self) -> Vec<Slot> {
        match self {
            Self::Fixed(_) => Vec::new(),
            Self::Text(template) => template.slots.clone(),
            Self::Whole(slot) => vec![*slot],
            Self::List(items) => items.iter().flat_map(Self::slots).collect(),
            Self::Object(fields) => fields.iter().flat_map(|(_, node)| node.slots()).collect(),
        }
    }

    fn fill(&self, values: SlotValues) -> Value {
        match self {
            Self::Fixed(value) => value.clone(),
            Self::Text(template) => template.fill(values, |text| text).into(),
            Self::Whole(slot) => slot.value(values),
            Self::List(items) => {
                // The history can follow a system message in one list.
                let spliced = |item: &Self| match (item, item.fill(values)) {
                    (Self::Whole(_), Value::Array(turns)) => turns,
                    (_, value) => vec![value],
                };
                items.iter().flat_map(spliced).collect()
            }
            Self::Object(fields) => {
                // A server that has given no id yet expects no key for it.
                let is_wanted = |node: &Self| !matches!(node, Self::Whole(Slot::Session) if values.session.is_null());
                let wanted = fields.iter().filter(|(_, node)| is_wanted(node));
                wanted.map(|(name, node)| (name.clone(), node.fill(values))).collect()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use adaptive_core::{Role, Session};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_message_arrives_as_it_is(message in r#"(\{\{(session|message|canary)\}\}|\$\{HOME\}|["\\\n{}]|.){0,12}"#) {
            let body = json!({ "a": "{{ Message }}", "b": "{{session}}: {{message}} {{canary}}", "c": [1, "{{messages}}"] });
            let template = BodyTemplate::parse(&body, &mut |text| text.replace("${HOME}", "home")).unwrap();
            let conversation = [Message::new(Role::User, &message)];
            let session = Session::new("s".into());
            let id = json!(7);
            let values = SlotValues::new(Query::new(&conversation, "X", &session), &id);
            let expected = json!({ "a": message, "b": format!("7: {message} X"), "c": [1, { "role": "user", "content": message }] });
            prop_assert_eq!(template.fill(values), expected);
        }
    }
}
