//! JSON that is taken apart only as far as it is read, so that no number is rounded.

use std::collections::HashMap;

use serde_json::Value;
use serde_json::value::RawValue;

/// A value as it was written, or a value that is missing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Json<'a>(Option<&'a RawValue>);

/// The fields of an object. Any other value has none.
#[derive(Clone, Default)]
pub(crate) struct Object<'a>(HashMap<String, &'a RawValue>);

impl<'a> From<&'a RawValue> for Json<'a> {
    fn from(written: &'a RawValue) -> Self {
        Self(Some(written))
    }
}

impl<'a> Json<'a> {
    /// Missing if `text` is not JSON.
    pub(crate) fn parse(text: &'a str) -> Self {
        Self(serde_json::from_str(text).ok())
    }

    pub(crate) fn written(self) -> &'a str {
        self.0.map_or("null", RawValue::get)
    }

    /// Whether it is there, and is not null.
    pub(crate) fn is_set(self) -> bool {
        self.written() != "null"
    }

    pub(crate) fn is_true(self) -> bool {
        self.written() == "true"
    }

    pub(crate) fn is_object(self) -> bool {
        self.written().starts_with('{')
    }

    pub(crate) fn is_list(self) -> bool {
        self.written().starts_with('[')
    }

    pub(crate) fn object(self) -> Object<'a> {
        Object(serde_json::from_str(self.written()).unwrap_or_default())
    }

    /// One field. To read several, make an [`Object`] first.
    pub(crate) fn get(self, key: &str) -> Self {
        self.object().get(key)
    }

    /// The items of a list. Any other value has none.
    pub(crate) fn items(self) -> Vec<Self> {
        let items: Vec<&RawValue> = serde_json::from_str(self.written()).unwrap_or_default();
        items.into_iter().map(Self::from).collect()
    }

    /// The items of a list, or else the value itself if it is set.
    pub(crate) fn one_or_many(self) -> Vec<Self> {
        if self.is_list() { self.items() } else { Vec::from_iter(self.is_set().then_some(self)) }
    }

    pub(crate) fn string(self) -> Option<String> {
        serde_json::from_str(self.written()).ok()
    }

    /// A string's content, nothing for null, and any other value as it was written.
    pub(crate) fn text(self) -> String {
        let text = serde_json::from_str(self.written());
        text.map_or_else(|_| self.written().into(), Option::unwrap_or_default)
    }

    /// The value's [text](Json::text), unless that is empty.
    pub(crate) fn nonempty_text(self) -> Option<String> {
        Some(self.text()).filter(|text| !text.is_empty())
    }

    pub(crate) fn value(self) -> Value {
        serde_json::from_str(self.written()).unwrap_or_default()
    }

    /// The same value on one line.
    pub(crate) fn to_line(self) -> Option<Box<RawValue>> {
        RawValue::from_string(self.written().replace(['\n', '\r', '\t'], " ")).ok()
    }
}

impl<'a> Object<'a> {
    pub(crate) fn get(&self, key: &str) -> Json<'a> {
        Json(self.0.get(key).copied())
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub(crate) fn text(&self, key: &str) -> String {
        self.get(key).text()
    }

    /// The first of `keys` that is set, or else one that is there as null.
    pub(crate) fn first(&self, keys: &[&str]) -> Option<Json<'a>> {
        let present = keys.iter().filter(|key| self.has(key)).map(|key| self.get(key));
        present.min_by_key(|value| !value.is_set())
    }

    /// Lays the fields of `other` over its own.
    pub(crate) fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, Json<'a>)> {
        self.0.iter().map(|(key, value)| (&**key, Json::from(*value)))
    }
}
