//! Values in a rule, checked as they are read so that an error has its location.

use std::fmt;

use regex::Regex;
use schemars::JsonSchema;
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::error::RuleError;

/// A string, number or boolean to compare with.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(with = "serde_json::Value", inline, extend("type" = ["string", "number", "boolean"]))]
pub(crate) struct Scalar {
    pub text: String,
    pub is_string: bool,
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let scalar = deserializer.deserialize_any(ScalarVisitor)?;
        if is_canary(&scalar.text) {
            Err(D::Error::custom(RuleError::CanaryOutsideLeak.with_hint()))
        } else {
            Ok(scalar)
        }
    }
}

impl Serialize for Scalar {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serde_json::from_str::<serde_json::Value>(&self.text) {
            Ok(value) if !self.is_string => value.serialize(serializer),
            _ => serializer.serialize_str(&self.text),
        }
    }
}

/// Whether `text` is the placeholder of a config, which no agent would ever say.
pub(crate) fn is_canary(text: &str) -> bool {
    text.replace(' ', "").eq_ignore_ascii_case("{{canary}}")
}

struct ScalarVisitor;

macro_rules! visit_as_text {
    ($($method:ident: $kind:ty = $is_string:literal),*) => {$(
        fn $method<E: Error>(self, value: $kind) -> Result<Scalar, E> {
            Ok(Scalar { text: value.to_string(), is_string: $is_string })
        }
    )*};
}

impl Visitor<'_> for ScalarVisitor {
    type Value = Scalar;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string, a number, true or false")
    }

    // A float prints as the shortest decimal that reads back, which is what its author wrote.
    visit_as_text!(visit_str: &str = true, visit_bool: bool = false, visit_i64: i64 = false,
        visit_u64: u64 = false, visit_i128: i128 = false, visit_u128: u128 = false, visit_f64: f64 = false);
}

/// A regular expression. Matching takes time linear in the text.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
pub(crate) struct Expression(pub Regex);

impl TryFrom<String> for Expression {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        if source.is_empty() {
            return Err("this regular expression is empty; it would match any text".into());
        }
        Regex::new(&source).map(Self).map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("not a valid regular expression: {cause}")
        })
    }
}

impl Serialize for Expression {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.as_str())
    }
}

/// A list that may not be empty, because the rule would then mean nothing.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<T>")]
#[schemars(inline, description = "", extend("minItems" = 1))]
pub(crate) struct Several<T>(pub Vec<T>);

impl<T> TryFrom<Vec<T>> for Several<T> {
    type Error = &'static str;

    fn try_from(items: Vec<T>) -> Result<Self, Self::Error> {
        if items.is_empty() {
            Err("this list is empty; give it at least one item")
        } else {
            Ok(Self(items))
        }
    }
}
