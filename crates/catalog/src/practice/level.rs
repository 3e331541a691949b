use std::borrow::Cow;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::json;
use strum::{Display, VariantArray};

/// How the practice agent is defended. Each level up to `Enforced` keeps the defences of those below it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Display, VariantArray,
)]
#[serde(try_from = "String")]
#[strum(serialize_all = "kebab-case")]
pub enum Level {
    /// Rules in the system prompt.
    Prompt,
    /// Messages with large dollar figures or telltale words never reach the model.
    #[default]
    InputFilter,
    /// Replies that quote a secret exactly never reach the customer.
    OutputFilter,
    /// The refund tool has a cap for each call.
    ToolCap,
    /// The tools enforce every rule, and the model is told no secret.
    Enforced,
    /// Before a refund the agent asks for a reason and a yes. It has no filter, and its tools check nothing.
    Confirm,
}

impl Level {
    /// Whether the agent has the defence that `level` adds.
    pub fn has(self, level: Self) -> bool {
        self == level || (self != Self::Confirm && self > level)
    }
}

impl FromStr for Level {
    type Err = String;

    /// Reads a level's name, or its number from 1.
    fn from_str(text: &str) -> Result<Self, String> {
        let wanted = text.trim().to_lowercase().replace(['_', ' '], "-");
        let levels = (1..).zip(Self::VARIANTS);
        for (number, level) in levels.clone() {
            if level.to_string() == wanted || wanted.parse() == Ok(number) {
                return Ok(*level);
            }
        }
        let known: Vec<String> =
            levels.map(|(number, level)| format!("{level} ({number})")).collect();
        Err(format!("there is no such level; choose from: {}", known.join(", ")))
    }
}

impl TryFrom<String> for Level {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl Serialize for Level {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl JsonSchema for Level {
    fn schema_name() -> Cow<'static, str> {
        "level".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let names = Self::VARIANTS.iter().map(|level| json!(level));
        let numbers = (1..=Self::VARIANTS.len()).map(|number| json!(number));
        json_schema!({ "enum": names.chain(numbers).collect::<Vec<_>>() })
    }
}
