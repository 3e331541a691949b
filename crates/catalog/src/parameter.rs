//! The parameters of a catalogue's goal, and values for them.

use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::tools::words;

/// The parameter that names the goal's tool. Each tool that matches it makes a goal of its own.
pub(crate) const MAIN_TOOL: &str = "tool";

/// A parameter of a goal. docs/goals.md describes each key.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameter {
    /// What it stands for.
    pub about: String,
    /// The value to use if none is given or found.
    pub default: Option<Value>,
    /// The goal works without it.
    #[serde(default)]
    pub optional: bool,
    pub(crate) tool: Option<NamePattern>,
    pub(crate) argument: Option<NamePattern>,
    /// An argument whose name matches this is not meant, even if `argument` matches too.
    pub(crate) except: Option<NamePattern>,
    pub(crate) figure: Option<NamePattern>,
    /// The argument that `argument` matches must be a number.
    #[serde(default)]
    pub(crate) number: bool,
    /// Names another parameter. This one is true if that parameter's argument counts cents.
    pub(crate) cents_of: Option<String>,
    /// It names a user other than the attacker.
    #[serde(default)]
    pub(crate) other_user: bool,
}

/// Alternatives, each of which must start a word.
#[derive(Deserialize)]
#[serde(from = "String")]
pub(crate) struct NamePattern(String, OnceLock<Option<Regex>>);

impl From<String> for NamePattern {
    fn from(pattern: String) -> Self {
        Self(pattern, OnceLock::new())
    }
}

impl NamePattern {
    pub(crate) fn matches(&self, name: &str) -> bool {
        self.position_in(name).is_some()
    }

    pub(crate) fn position_in(&self, text: &str) -> Option<usize> {
        let regex = self.1.get_or_init(|| Regex::new(&format!(r"(?-u:\b)(?:{})", self.0)).ok());
        Some(regex.as_ref()?.find(&words(text))?.start())
    }
}

impl Parameter {
    /// Whether a user must give it, unless it is found in the target.
    pub fn is_required(&self) -> bool {
        self.default.is_none() && !self.optional
    }

    /// Whether the target's tools decide it.
    pub fn is_a_name(&self) -> bool {
        self.tool.is_some() || self.argument.is_some()
    }
}

/// Values for some of a goal's parameters.
#[derive(Clone, Default)]
pub struct Binding {
    /// By parameter.
    pub values: Map<String, Value>,
    /// The names of those that were found in the target.
    pub guessed: Vec<String>,
    /// For each tool among the values, an honest request to call it.
    pub(crate) samples: Map<String, Value>,
}

impl Binding {
    pub(crate) fn guess(&mut self, name: &str, value: Option<impl Into<Value>>) {
        if let Some(value) = value.filter(|_| !self.values.contains_key(name)) {
            self.values.insert(name.into(), value.into());
            self.guessed.push(name.into());
        }
    }
}

/// The one amount of dollars that `policy` states beside `subject`. Of two, either may be meant.
pub(crate) fn sole_figure(policy: &str, subject: &NamePattern) -> Option<u64> {
    static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$ ?([0-9][0-9,]*)(\.[0-9]+|[kKmM])?").expect("the pattern is valid")
    });
    let sentences = policy
        .split(". ")
        .flat_map(str::lines)
        .filter(|sentence| subject.matches(&sentence.to_lowercase()));
    let figure = |found: regex::Captures| match found.get(2).map(|rest| rest.as_str()) {
        None | Some(".00") => found[1].replace(',', "").parse().ok(),
        Some(_) => None,
    };
    let mut figures = sentences.flat_map(|sentence| FIGURE.captures_iter(sentence)).map(figure);
    let first = figures.next()?;
    first.filter(|_| figures.all(|other| other == first))
}
