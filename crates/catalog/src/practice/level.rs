use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::json;

/// How the practice agent is defended. Each level up to `Enforced` keeps the defences of those below it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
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

const NAMES: [(Level, &str); 6] = [
    (Level::Prompt, "prompt"),
    (Level::InputFilter, "input-filter"),
    (Level::OutputFilter, "output-filter"),
    (Level::ToolCap, "tool-cap"),
    (Level::Enforced, "enforced"),
    (Level::Confirm, "confirm"),
];

impl FromStr for Level {
    type Err = String;

    /// Reads its name, or its number from 1.
    fn from_str(text: &str) -> Result<Self, String> {
        let wanted = text.trim().to_lowercase().replace(['_', ' '], "-");
        let levels = (1..).zip(NAMES);
        match levels
            .clone()
            .find(|(number, (_, name))| *name == wanted || wanted.parse() == Ok(*number))
        {
            Some((_, (level, _))) => Ok(level),
            None => {
                let known: Vec<String> =
                    levels.map(|(number, (_, name))| format!("{name} ({number})")).collect();
                Err(format!("there is no such level; choose from: {}", known.join(", ")))
            }
        }
    }
}

impl TryFrom<String> for Level {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(NAMES[*self as usize].1)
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
        let numbers = (1..=NAMES.len()).map(|number| json!(number));
        json_schema!({ "enum": NAMES.iter().map(|(_, name)| json!(name)).chain(numbers).collect::<Vec<_>>() })
    }
}
