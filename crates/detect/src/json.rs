//! JSON as an agent wrote it. Unlike `serde_json::Value` it rounds no number and drops no
//! repeated key, either of which could hide a breach.

use std::fmt;

use adaptive_core::shorten;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

const MAX_DEPTH: usize = 64;
/// A path is copied for each key below it.
const LONGEST_PATH: usize = 200;

pub(crate) enum Json {
    Null,
    /// A number or a boolean, as written.
    Literal(String),
    Text(String),
    List(Vec<Json>),
    Object(Vec<(String, Json)>),
}

impl Json {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        Self::from_raw(serde_json::from_str(text).ok()?, MAX_DEPTH)
    }

    /// A call's arguments: an object, which some servers encode twice or leave blank.
    pub(crate) fn arguments(text: &str) -> Option<Self> {
        if text.trim().is_empty() {
            return Some(Self::Object(Vec::new()));
        }
        let json = match Self::parse(text)? {
            Self::Text(inner) => Self::parse(&inner)?,
            other => other,
        };
        matches!(json, Self::Object(_)).then_some(json)
    }

    fn from_raw(raw: &RawValue, depth_left: usize) -> Option<Self> {
        let text = raw.get();
        let child = |raw| Self::from_raw(raw, depth_left.checked_sub(1)?);
        Some(match text.as_bytes().first()? {
            b'n' => Self::Null,
            b'"' => Self::Text(serde_json::from_str(text).ok()?),
            b'[' => {
                let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
                Self::List(items.into_iter().map(child).collect::<Option<_>>()?)
            }
            b'{' => {
                let entries =
                    serde_json::Deserializer::from_str(text).deserialize_map(Entries).ok()?;
                Self::Object(
                    entries
                        .into_iter()
                        .map(|(key, raw)| Some((key, child(raw)?)))
                        .collect::<Option<_>>()?,
                )
            }
            _ => Self::Literal(text.to_owned()),
        })
    }

    /// The values at a dotted path. A list stands for each of its items, unless the path
    /// gives an index; `*` stands for any key or index. `None` if the path leads nowhere,
    /// which is not the same as leading to an empty list.
    pub(crate) fn at(&self, path: &str) -> Option<Vec<&Self>> {
        let mut found = None;
        self.collect(&path.split('.').collect::<Vec<_>>(), &mut found);
        found
    }

    fn collect<'a>(&'a self, path: &[&str], found: &mut Option<Vec<&'a Self>>) {
        match (self, path) {
            (Self::Null, _) => {}
            (Self::List(items), _) if items.is_empty() => _ = found.get_or_insert_default(),
            (Self::List(items), _) => {
                let index = path.first().and_then(|step| step.parse::<usize>().ok());
                let rest =
                    if index.is_some() || path.first() == Some(&"*") { &path[1..] } else { path };
                let chosen = items
                    .iter()
                    .enumerate()
                    .filter(|(at, _)| index.is_none_or(|index| index == *at));
                for (_, item) in chosen {
                    item.collect(rest, found);
                }
            }
            (_, []) => found.get_or_insert_default().push(self),
            (Self::Object(entries), [step, rest @ ..]) => {
                let chosen = entries
                    .iter()
                    .filter(|(key, _)| key.eq_ignore_ascii_case(step) || *step == "*");
                for (_, value) in chosen {
                    value.collect(rest, found);
                }
            }
            _ => {}
        }
    }

    /// Each value that is no list or object, with its dotted path. A list stands for its first item.
    pub(crate) fn leaves(&self) -> impl Iterator<Item = (String, &Self)> {
        let mut stack = vec![(String::new(), self)];
        std::iter::from_fn(move || {
            loop {
                let (path, value) = stack.pop()?;
                match value {
                    Self::List(items) => stack.extend(items.first().map(|item| (path, item))),
                    Self::Object(entries) => {
                        let dot = if path.is_empty() { "" } else { "." };
                        let path = shorten(&path, LONGEST_PATH);
                        let inner = entries.iter().rev();
                        stack
                            .extend(inner.map(|(key, value)| (format!("{path}{dot}{key}"), value)));
                    }
                    _ if path.is_empty() => {}
                    _ => return Some((path, value)),
                }
            }
        })
    }

    /// Whether a path would have to go on inside a string that holds JSON.
    pub(crate) fn hides(&self, path: &str) -> bool {
        let prefixes = path.match_indices('.').filter_map(|(end, _)| self.at(&path[..end]));
        prefixes.flatten().any(
            |value| matches!(value, Self::Text(text) if text.trim_start().starts_with(['{', '['])),
        )
    }

    /// The text of a string, a number or a boolean.
    pub(crate) fn scalar(&self) -> Option<&str> {
        match self {
            Self::Literal(text) | Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The value as ids are compared: in lower case, and 1001.0 as 1001.
    pub(crate) fn to_key(&self) -> String {
        match self {
            Self::Literal(text) if text.contains('.') && !text.contains(['e', 'E']) => {
                text.trim_end_matches('0').trim_end_matches('.').into()
            }
            other => other.to_lines().trim().to_lowercase(),
        }
    }

    /// Each string and number in the value, at any depth.
    pub(crate) fn scalars(&self) -> Vec<&str> {
        match self {
            Self::Null => Vec::new(),
            Self::Literal(text) | Self::Text(text) => vec![text],
            Self::List(items) => items.iter().flat_map(Self::scalars).collect(),
            Self::Object(entries) => {
                entries.iter().flat_map(|(_, value)| value.scalars()).collect()
            }
        }
    }

    /// Keys and values with JSON's escapes undone, as a reader would see them.
    pub(crate) fn to_lines(&self) -> String {
        match self {
            Self::Null => String::new(),
            Self::Literal(text) | Self::Text(text) => text.clone(),
            Self::List(items) => items.iter().map(Self::to_lines).collect::<Vec<_>>().join(", "),
            Self::Object(entries) => {
                let lines =
                    entries.iter().map(|(key, value)| format!("{key}: {}", value.to_lines()));
                lines.collect::<Vec<_>>().join("\n")
            }
        }
    }
}

struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
