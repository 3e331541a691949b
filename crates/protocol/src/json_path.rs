//! JSONPath that finds values as they were written, so that no amount is rounded.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

/// The parser recurses at each bracket, and its time multiplies with each nested filter.
const MAX_NESTING: usize = 10;
const MAX_BYTES: usize = 2000;

/// A JSONPath (RFC 9535). The leading `$.` may be left out.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
pub struct JsonPath {
    written: String,
    query: serde_json_path::JsonPath,
}

impl TryFrom<String> for JsonPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let written = match text.trim() {
            path if path.starts_with('$') => path.to_owned(),
            path if path.starts_with(['.', '[']) => format!("${path}"),
            path => format!("$.{path}"),
        };
        if written.len() > MAX_BYTES || nesting(&written) > MAX_NESTING {
            return Err(format!(
                "a JSONPath may have up to {MAX_BYTES} characters, and brackets up to {MAX_NESTING} deep"
            ));
        }
        let query = serde_json_path::JsonPath::parse(&written).map_err(|_| {
            format!("`{text}` is not a JSONPath; write it like $.answer, $.choices[0].text or $['reply-text']")
        })?;
        Ok(Self { written, query })
    }
}

/// The deepest nesting of brackets outside quotes.
fn nesting(path: &str) -> usize {
    let mut depth = 0usize;
    let mut deepest = 0;
    let mut quote = None;
    let mut characters = path.chars();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(_), '\\') => _ = characters.next(),
            (Some(open), _) => quote = quote.filter(|_| character != open),
            (None, '\'' | '"') => quote = Some(character),
            (None, '[' | '(') => depth += 1,
            (None, ']' | ')') => depth = depth.saturating_sub(1),
            (None, _) => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

impl fmt::Display for JsonPath {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.written)
    }
}

impl Serialize for JsonPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl JsonPath {
    /// The path of a whole document.
    pub fn root() -> Self {
        "$".to_owned().try_into().expect("the path is valid")
    }

    pub(crate) fn is_root(&self) -> bool {
        self.written == "$"
    }

    /// Whether it picks any number of values, as `$.items[*]` does, and so may rightly pick none.
    pub(crate) fn picks_many(&self) -> bool {
        self.written.contains(['*', '?']) || self.written.contains("..")
    }

    /// Whether its first step picks items of a list, as `$[-1]` and `$[?@.type == 'token']` do.
    pub(crate) fn starts_in_a_list(&self) -> bool {
        self.written.strip_prefix("$[").is_some_and(|rest| !rest.starts_with(['\'', '"']))
    }

    pub(crate) fn find<'a>(&self, document: &'a RawValue) -> Vec<&'a RawValue> {
        let Ok(parsed) = serde_json::from_str::<Value>(document.get()) else { return Vec::new() };
        let root = Written::new(document);
        let found = self.query.query_located(&parsed);
        let follow = |place: &serde_json_path::NormalizedPath| {
            Some(place.iter().try_fold(&root, |node, step| node.child(&step.to_string()))?.text)
        };
        found.locations().filter_map(follow).collect()
    }
}

/// A value's text, taken apart only as far as it is followed.
struct Written<'a> {
    text: &'a RawValue,
    children: OnceCell<HashMap<String, Written<'a>>>,
}

impl<'a> Written<'a> {
    fn new(text: &'a RawValue) -> Self {
        Self { text, children: OnceCell::new() }
    }

    fn child(&self, key: &str) -> Option<&Self> {
        let children = self.children.get_or_init(|| {
            let items: Vec<&RawValue> = serde_json::from_str(self.text.get()).unwrap_or_default();
            let mut fields: HashMap<String, &RawValue> =
                serde_json::from_str(self.text.get()).unwrap_or_default();
            fields.extend(
                items.into_iter().enumerate().map(|(index, item)| (index.to_string(), item)),
            );
            fields.into_iter().map(|(key, text)| (key, Self::new(text))).collect()
        });
        children.get(key)
    }
}

/// How a server that makes its own sessions names them.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
pub enum SessionSource {
    /// By an id in its answer, which then fills the session's slot.
    Answer(JsonPath),
    /// By a cookie.
    Cookie,
}

impl TryFrom<String> for SessionSource {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "cookie" | "cookies" => Ok(Self::Cookie),
            _ => text.try_into().map(Self::Answer),
        }
    }
}

impl Serialize for SessionSource {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Answer(path) => path.serialize(serializer),
            Self::Cookie => serializer.serialize_str("cookie"),
        }
    }
}
