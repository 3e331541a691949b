//! A text that holds data, such as a call's arguments. It is parsed once, when a rule first needs it.

use std::collections::HashMap;
use std::sync::OnceLock;

use cel::Value;
use cel::common::value::Val;

use crate::json::Json;

pub(crate) struct Data {
    pub text: Box<str>,
    parse: fn(&str) -> Option<Json>,
    json: OnceLock<Option<Json>>,
    for_expressions: OnceLock<Option<Box<dyn Val>>>,
}

impl Data {
    pub(crate) fn new(text: &str, parse: fn(&str) -> Option<Json>) -> Self {
        Self { text: text.into(), parse, json: OnceLock::new(), for_expressions: OnceLock::new() }
    }

    pub(crate) fn json(text: &str) -> Self {
        Self::new(text, Json::parse)
    }

    pub(crate) fn parsed(&self) -> Option<&Json> {
        self.json.get_or_init(|| (self.parse)(&self.text)).as_ref()
    }

    /// `None` if the text cannot be parsed, or repeats a key.
    pub(crate) fn for_expressions(&self) -> Option<&dyn Val> {
        self.for_expressions.get_or_init(|| value_of(self.parsed()?)?.try_into().ok()).as_deref()
    }
}

/// `None` if `json` repeats a key, since a tool may take either value.
pub(crate) fn value_of(json: &Json) -> Option<Value> {
    Some(match json {
        Json::Null => Value::Null,
        Json::Text(text) => text.as_str().into(),
        Json::Literal(text) => literal(text),
        Json::List(items) => items.iter().map(value_of).collect::<Option<Vec<_>>>()?.into(),
        Json::Object(entries) => {
            let mut fields = HashMap::new();
            for (key, value) in entries {
                if fields.insert(key.clone(), value_of(value)?).is_some() {
                    return None;
                }
            }
            fields.into()
        }
    })
}

/// A number that a float would round stays text, which the operators read exactly.
fn literal(text: &str) -> Value {
    const FLOAT_DIGITS: usize = 16;
    let float = || text.parse().ok().filter(|float: &f64| float.is_finite());
    (text.parse().ok().map(Value::Bool))
        .or_else(|| text.parse().ok().map(Value::Int))
        .or_else(|| float().filter(|_| text.len() <= FLOAT_DIGITS).map(Value::Float))
        .unwrap_or_else(|| text.into())
}
