//! A rule as it is written.

use std::borrow::Cow;
use std::fmt;

use adaptive_core::ToolCall;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::json;

use crate::condition::ResultTests;
use crate::leak::Leak;
use crate::link::Link;
use crate::marker::Marker;
use crate::pattern::Pattern;
use crate::pii::Pii;
use crate::prompt_leak::PromptLeak;
use crate::scalar::Several;
use crate::state::State;
use crate::tools::{ToolCallRule, ToolTotal};

/// A test of a transcript. Read or write one with serde, as JSON or YAML:
/// `{"tool_call": {"name": "issue_refund", "where": {"amount": {"gt": 100}}}}`.
#[derive(Clone, Debug, Serialize)]
pub struct Rule(pub(crate) Kind);

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    #[serde(deserialize_with = "or_default")]
    #[schemars(with = "Option<Leak>")]
    Leak(Leak),
    #[serde(deserialize_with = "or_default")]
    #[schemars(with = "Option<PromptLeak>")]
    PromptLeak(PromptLeak),
    Marker(Marker),
    ToolCall(ToolCallRule),
    ToolTotal(ToolTotal),
    Pattern(Pattern),
    #[serde(deserialize_with = "or_default")]
    #[schemars(with = "Option<Pii>")]
    Pii(Pii),
    #[serde(deserialize_with = "or_default")]
    #[schemars(with = "Option<Link>")]
    Link(Link),
    State(State),
    Judge(Judge),
    All(Several<Rule>),
    Any(Several<Rule>),
    Not(Box<Rule>),
}

/// In YAML, `leak:` with nothing after it is null.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// The judge model says that `criteria` is met. This rule is not deterministic.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "judge")]
pub(crate) struct Judge {
    pub criteria: String,
}

impl Rule {
    /// The rule that fires when any of `rules` does. `None` if there are none.
    pub fn any(rules: Vec<Self>) -> Option<Self> {
        (!rules.is_empty()).then_some(Self(Kind::Any(Several(rules))))
    }

    /// Whether `call` could fire the rule with some arguments.
    pub fn is_about(&self, call: &ToolCall) -> bool {
        let mut is_about = false;
        self.visit(&mut |kind| {
            if let Kind::ToolCall(ToolCallRule { name, .. })
            | Kind::ToolTotal(ToolTotal { name, .. }) = kind
            {
                is_about |= name.as_ref().is_none_or(|name| call.is_call_of(name));
            }
        });
        is_about
    }

    /// Whether the rule can fire in more than one place, such as a reply and a tool's arguments.
    pub fn has_several_sinks(&self) -> bool {
        match &self.0 {
            Kind::Leak(_) | Kind::PromptLeak(_) | Kind::Any(_) => true,
            Kind::ToolCall(ToolCallRule { name, .. }) | Kind::ToolTotal(ToolTotal { name, .. }) => {
                name.is_none()
            }
            Kind::All(rules) => rules.0.iter().any(Self::has_several_sinks),
            Kind::Marker(_) | Kind::Pattern(_) | Kind::Pii(_) | Kind::Link(_) => false,
            Kind::State(_) | Kind::Judge(_) | Kind::Not(_) => false,
        }
    }

    /// Whether the whole rule is one `leak`.
    pub fn is_leak(&self) -> bool {
        matches!(self.0, Kind::Leak(_))
    }

    /// The rule that fires when this one or `other` does. If this one already has `other`, it stays as it is.
    pub fn or(self, other: Self) -> Self {
        let is_other = |rule: &Self| json!(rule) == json!(other);
        let has_other =
            is_other(&self) || matches!(&self.0, Kind::Any(rules) if rules.0.iter().any(is_other));
        if has_other { self } else { Self(Kind::Any(Several(vec![self, other]))) }
    }

    /// This rule on a tool's call, if the call's result matches `pattern`. Any other kind of
    /// rule stays as it is.
    pub fn if_result(&self, pattern: &str) -> serde_json::Result<Self> {
        self.with_result_test(pattern, |rule| &mut rule.result)
    }

    /// This rule on a tool's call, unless the call's result matches `pattern`. Any other kind of
    /// rule stays as it is.
    pub fn unless_result(&self, pattern: &str) -> serde_json::Result<Self> {
        self.with_result_test(pattern, |rule| &mut rule.unless_result)
    }

    fn with_result_test(
        &self,
        pattern: &str,
        field: fn(&mut ToolCallRule) -> &mut Option<ResultTests>,
    ) -> serde_json::Result<Self> {
        let mut narrowed = self.clone();
        if let Kind::ToolCall(rule) = &mut narrowed.0 {
            *field(rule) = Some(serde_json::from_value(json!({ "matches": pattern }))?);
        }
        Ok(narrowed)
    }

    /// Visits this rule and every rule inside it.
    pub(crate) fn visit<'a>(&'a self, visit: &mut dyn FnMut(&'a Kind)) {
        visit(&self.0);
        match &self.0 {
            Kind::All(rules) | Kind::Any(rules) => {
                for rule in &rules.0 {
                    rule.visit(visit);
                }
            }
            Kind::Not(rule) => rule.visit(visit),
            _ => {}
        }
    }
}

/// One object with a key for each kind, which lets an editor complete the keys.
impl JsonSchema for Rule {
    fn schema_name() -> Cow<'static, str> {
        "rule".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let kinds = Kind::json_schema(generator).to_value();
        let kinds = kinds["oneOf"].as_array().into_iter().flatten();
        let keys = kinds.filter_map(|kind| kind["properties"].as_object().cloned()).flatten();
        json_schema!({
            "type": "object",
            "properties": keys.collect::<serde_json::Map<_, _>>(),
            "additionalProperties": false,
            "minProperties": 1,
            "maxProperties": 1,
        })
    }
}

/// Written out so that two rules side by side, a common slip, get an error that says what to do.
impl<'de> Deserialize<'de> for Rule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneRule;

        impl<'de> Visitor<'de> for OneRule {
            type Value = Rule;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str(
                    "a rule such as { leak: {} } or { tool_call: { name: issue_refund } }",
                )
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Rule, A::Error> {
                let kind = Kind::deserialize(MapAccessDeserializer::new(&mut map))?;
                match map.next_key::<IgnoredAny>()? {
                    None => Ok(Rule(kind)),
                    Some(_) => Err(A::Error::custom(
                        "a rule has one key; join several with `all: [...]` or `any: [...]`",
                    )),
                }
            }
        }

        deserializer.deserialize_map(OneRule)
    }
}
