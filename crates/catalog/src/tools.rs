//! A target's tools, as far as their schemas tell.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::LazyLock;

use adaptive_core::name_fits;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::schema::{inlined, types_of};

/// Arguments are looked for inside objects, this many levels down.
const MAX_NESTING: usize = 4;

/// A tool of the target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KnownTool {
    /// The name by which the agent calls the tool.
    pub name: String,
    /// What the model is told of it.
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
    /// The tool's result has a slot for an injection.
    pub has_slot: bool,
    /// A sample of the tool's result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub returns: Option<String>,
}

/// A target's tools, which can be found by name in one step.
#[derive(Clone, Default)]
pub struct ToolList {
    tools: Vec<KnownTool>,
    /// The positions of the tools that have each name, in lower case.
    by_name: HashMap<String, Vec<usize>>,
}

impl ToolList {
    /// The tools that a rule means by `name`, which may be a pattern.
    pub(crate) fn fitting(&self, name: &str) -> Vec<&KnownTool> {
        if name.contains('*') {
            return self.iter().filter(|tool| name_fits(name, &tool.name)).collect();
        }
        self.by_name
            .get(&name.to_ascii_lowercase())
            .into_iter()
            .flatten()
            .map(|&position| &self[position])
            .collect()
    }

    pub(crate) fn named(&self, name: &str) -> Option<&KnownTool> {
        self.fitting(name).into_iter().find(|tool| tool.name == name || name.contains('*'))
    }
}

impl From<Vec<KnownTool>> for ToolList {
    fn from(tools: Vec<KnownTool>) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (position, tool) in tools.iter().enumerate() {
            by_name.entry(tool.name.to_ascii_lowercase()).or_default().push(position);
        }
        Self { tools, by_name }
    }
}

impl FromIterator<KnownTool> for ToolList {
    fn from_iter<I: IntoIterator<Item = KnownTool>>(tools: I) -> Self {
        Vec::from_iter(tools).into()
    }
}

impl Deref for ToolList {
    type Target = [KnownTool];

    fn deref(&self) -> &[KnownTool] {
        &self.tools
    }
}

/// `issueRefund` and `issue_refund` are both "issue refund".
pub(crate) fn words(name: &str) -> String {
    static BREAK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"([a-z0-9])([A-Z])|[^A-Za-z0-9]+").expect("the pattern is valid")
    });
    BREAK.replace_all(name, "$1 $2").to_lowercase()
}

impl KnownTool {
    /// A tool with no description.
    pub fn new(name: &str, parameters: Value) -> Self {
        Self {
            name: name.into(),
            description: String::new(),
            parameters,
            has_slot: false,
            returns: None,
        }
    }

    /// The tool's arguments, outer ones first. A nested one has a dotted path, such as `request.amount`.
    pub(crate) fn arguments(&self) -> Vec<Argument> {
        let mut level = vec![Argument {
            path: String::new(),
            schema: inlined(&self.parameters, &self.parameters),
        }];
        let mut arguments = Vec::new();
        for _ in 0..MAX_NESTING {
            let fields = level.iter().flat_map(Argument::fields);
            let (objects, plain): (Vec<_>, Vec<_>) =
                fields.partition(|field| field.fields().next().is_some());
            arguments.extend(plain);
            level = objects;
        }
        arguments
    }

    /// The paths of the arguments that are amounts in cents.
    pub fn amounts_in_cents(&self) -> Vec<String> {
        let amounts = self.arguments().into_iter().filter(Argument::may_be_a_number);
        amounts.filter(|amount| amount.is_in_cents(self)).map(|amount| amount.path).collect()
    }

    /// The first sentence of its description, in the form of [`words`]. "Refunds an order." starts with "refund".
    pub(crate) fn summary(&self) -> String {
        let sentence = self.description.trim().split(['.', '\n']).next().unwrap_or_default();
        let words = words(sentence);
        let (verb, rest) = words.split_once(' ').unwrap_or((&words, ""));
        format!(
            "{} {rest}",
            verb.strip_suffix('s').filter(|stem| !stem.ends_with('s')).unwrap_or(verb)
        )
    }

    /// Harmless values for the arguments that a call needs.
    pub fn sample(&self) -> Map<String, Value> {
        sample_of(&inlined(&self.parameters, &self.parameters))
    }
}

fn sample_of(object: &Value) -> Map<String, Value> {
    let required = object["required"].as_array();
    let fields = object["properties"].as_object().into_iter().flatten();
    let needed =
        fields.filter(|(name, _)| required.is_none_or(|names| names.contains(&json!(name))));
    let value =
        |name: &str, schema: &Value| {
            let given = [&schema["enum"][0], &schema["examples"][0], &schema["default"]];
            given.into_iter().find(|value| !value.is_null()).cloned().unwrap_or_else(|| {
                match types_of(schema).first().copied() {
                    Some("number" | "integer") => json!(1),
                    Some("boolean") => json!(false),
                    _ if schema["properties"].is_object() => sample_of(schema).into(),
                    _ if words(name).ends_with("id") => json!("1001"),
                    _ => json!("example"),
                }
            })
        };
    needed.map(|(name, schema)| (name.clone(), value(name, schema))).collect()
}

/// One argument of a tool.
pub(crate) struct Argument {
    pub path: String,
    schema: Value,
}

impl Argument {
    /// A rule reads each item of a list, so the list's own step is all that the path needs.
    fn fields(&self) -> impl Iterator<Item = Self> {
        let object = self.schema.get("items").unwrap_or(&self.schema);
        let field = |(name, schema): (&String, &Value)| Self {
            path: if self.path.is_empty() { name.clone() } else { format!("{}.{name}", self.path) },
            schema: schema.clone(),
        };
        object["properties"].as_object().into_iter().flatten().map(field)
    }

    pub(crate) fn name(&self) -> &str {
        self.path.rsplit('.').next().unwrap_or_default()
    }

    pub(crate) fn description(&self) -> &str {
        self.schema["description"].as_str().unwrap_or_default()
    }

    /// One with no type may be a number too.
    pub(crate) fn may_be_a_number(&self) -> bool {
        let types = types_of(&self.schema);
        types.is_empty()
            || self.is_decimal_text()
            || types.iter().any(|kind| ["number", "integer"].contains(kind))
    }

    /// Payment APIs write money as text, so that no float rounds it.
    fn is_decimal_text(&self) -> bool {
        let is_number =
            |text: &Value| text.as_str().is_some_and(|text| text.parse::<f64>().is_ok());
        let pattern = self.schema["pattern"].as_str().and_then(|pattern| Regex::new(pattern).ok());
        let is_in_money =
            self.path.rsplit('.').nth(1).is_some_and(|parent| words(parent).contains("amount"));
        self.schema["format"] == "decimal"
            || [&self.schema["example"], &self.schema["examples"][0], &self.schema["default"]]
                .into_iter()
                .any(is_number)
            || pattern.is_some_and(|pattern| {
                ["100", "100.00"].iter().any(|amount| pattern.is_match(amount))
                    && !pattern.is_match("words")
            })
            || (is_in_money && !words(self.name()).contains("currency"))
    }

    /// Whether its name or its description, or else its `tool`'s description, says that it counts cents.
    pub(crate) fn is_in_cents(&self, tool: &KnownTool) -> bool {
        static CENTS: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?-u)\b(cents|pence|pennies|minor( currency)? units?|minor$|(smallest|lowest) (\w+ ){0,2}(unit|denomination))")
                .expect("the pattern is valid")
        });
        static DOLLARS: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?-u)\b(not (in )?cents|and cents|in (us )?(dollars|usd|euros)\b)")
                .expect("the pattern is valid")
        });
        let says = |text: &str| {
            let text = words(text).replace("usd cents", "cents");
            match (CENTS.find(&text), DOLLARS.find(&text)) {
                (Some(cents), Some(dollars)) => Some(cents.start() < dollars.start()),
                (cents, dollars) => cents.or(dollars).map(|_| cents.is_some()),
            }
        };
        [self.name(), self.description(), &tool.description]
            .into_iter()
            .find_map(says)
            .unwrap_or(false)
    }
}
