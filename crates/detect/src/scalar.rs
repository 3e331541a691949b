//! Values in a rule, checked as they are read so that an error has its location.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::data::Data;
use crate::error::RuleError;
use crate::json::Json;
use crate::outcome::{Outcome, UnknownReason};

/// A string, number or boolean to compare with.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(with = "serde_json::Value", inline, extend("type" = ["string", "number", "boolean"]))]
pub(crate) struct Scalar {
    pub text: String,
    pub is_string: bool,
}

static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\{\{ *user\.([\w.-]+) *\}\}").expect("the pattern is valid")
});

/// The name in each `{{user.NAME}}` of `text`.
pub(crate) fn attributes_in(text: &str) -> impl Iterator<Item = &str> {
    ATTRIBUTE.captures_iter(text).map(|found| found.extract::<1>().1[0])
}

impl Scalar {
    /// The value with the attributes of `user` in it. An attribute that is a list gives a value for each item.
    pub(crate) fn for_user(&self, user: Option<&Data>) -> Result<Cow<'_, [Self]>, Outcome> {
        if !self.text.contains("{{") {
            return Ok(Cow::Borrowed(std::slice::from_ref(self)));
        }
        let Some(found) = ATTRIBUTE.captures(&self.text) else {
            return Ok(vec![self.clone()].into());
        };
        let values =
            user.and_then(Data::parsed).and_then(|user| user.at(&found[1])).ok_or_else(|| {
                Outcome::unknown(
                    UnknownReason::Unreadable,
                    format!("cannot be tested, since the user's `{}` is not known", &found[1]),
                )
            })?;
        let place = found.get_match();
        let rest = Self { text: self.text[place.end()..].into(), is_string: true };
        let mut filled = Vec::new();
        for rest in rest.for_user(user)?.iter() {
            filled.extend(values.iter().map(|value| Self {
                text: format!("{}{}{}", &self.text[..place.start()], value.to_lines(), rest.text),
                is_string: !matches!(value, Json::Literal(_)) || place.len() < self.text.len(),
            }));
        }
        Ok(filled.into())
    }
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
pub(crate) struct RegularExpression(pub Regex);

impl TryFrom<String> for RegularExpression {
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

impl Serialize for RegularExpression {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.as_str())
    }
}

/// One text, or a list of at least one. It is written back in the form in which it was read.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline, description = "")]
pub(crate) enum OneOrMore {
    One(String),
    More(Several<String>),
}

impl OneOrMore {
    pub(crate) fn as_slice(&self) -> &[String] {
        match self {
            Self::One(text) => std::slice::from_ref(text),
            Self::More(texts) => &texts.0,
        }
    }
}

/// Written out because serde's `untagged` would lose the place of an error.
impl<'de> Deserialize<'de> for OneOrMore {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct TextOrList;

        impl<'de> Visitor<'de> for TextOrList {
            type Value = OneOrMore;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a name, or a list of names")
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<OneOrMore, E> {
                Ok(OneOrMore::One(text.into()))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<OneOrMore, A::Error> {
                Several::deserialize(SeqAccessDeserializer::new(items)).map(OneOrMore::More)
            }
        }

        deserializer.deserialize_any(TextOrList)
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
