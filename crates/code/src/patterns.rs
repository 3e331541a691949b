//! The files in prompts/code, whose comments describe each key.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::hazard::{Hazard, Hazards};
use crate::names::{Globs, Pattern, Row, Table};

pub(crate) static TOOLS: LazyLock<Tools> =
    LazyLock::new(|| read(const { adaptive_prompts::text("code/tools.yaml") }));
pub(crate) static SINKS: LazyLock<Sinks> =
    LazyLock::new(|| read(const { adaptive_prompts::text("code/sinks.yaml") }));
pub(crate) static CHECKS: LazyLock<Checks> =
    LazyLock::new(|| read(const { adaptive_prompts::text("code/checks.yaml") }));

pub(crate) fn read<T: DeserializeOwned>(yaml: &str) -> T {
    serde_saphyr::from_str(yaml).expect("the built-in file is valid")
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tools {
    pub makers: Globs,
    pub likely_makers: Pattern,
    pub builders: Globs,
    pub name: Vec<String>,
    pub description: Vec<String>,
    pub schema: Vec<String>,
    pub function: Vec<String>,
    pub approval: Vec<String>,
    pub plain_schema: Vec<String>,
    pub bases: Globs,
    pub lists_its_methods: String,
    pub takes_tools: Globs,
    pub ready_made: Table<ReadyMade>,
    pub dispatch: Dispatch,
    pub framework_types: Pattern,
    pub framework_names: Pattern,
    pub signs: Pattern,
    pub other_languages: Vec<String>,
    pub vendored: Globs,
    pub tests: Globs,
    pub types: BTreeMap<String, String>,
    pub formats: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReadyMade {
    calls: Vec<String>,
    pub name: String,
    pub argument: String,
    pub kind: String,
    pub unless: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Dispatch {
    pub decorators: Globs,
    pub function: Pattern,
    pub name: Pattern,
    pub arguments: Pattern,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sinks {
    pub sinks: Table<Sink>,
    pub programs: Programs,
    pub owner: Owner,
    pub prompts: Prompts,
    pub exposure: Exposure,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sink {
    pub kind: String,
    pub hazards: Hazards,
    pub takes: Vec<Place>,
    calls: Vec<String>,
    pub with: Option<String>,
    pub text: Option<Pattern>,
    pub argument: Option<Pattern>,
    pub tool: Option<Pattern>,
    pub subject: Option<Pattern>,
}

/// Where in a call a value is.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Place {
    Receiver,
    Any,
    #[serde(untagged)]
    Position(usize),
    #[serde(untagged)]
    Key(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Programs {
    pub calls: Globs,
    pub command_lines: Globs,
    pub shells: Pattern,
    pub remote_shells: Pattern,
    pub interpreters: Pattern,
    pub code_flags: Pattern,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Owner {
    pub callers: Pattern,
    pub fields: Pattern,
    pub columns: Pattern,
    pub checks: Pattern,
    pub sign_in_tools: Pattern,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Prompts {
    pub keys: Vec<String>,
    pub calls: Globs,
    pub messages: Globs,
    pub decorators: Globs,
    pub roles: Vec<String>,
    pub user_parameters: Pattern,
    pub routes: Globs,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Exposure {
    pub private: Pattern,
    pub untrusted: Pattern,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Checks {
    #[serde(rename = "hazards")]
    _anchors: IgnoredAny,
    pub calls: Table<Behaviour>,
    pub fields: Table<Behaviour>,
    pub wrappers: Vec<String>,
    pub properties: Globs,
    pub validators: Globs,
    pub recipients: Pattern,
    pub needs: BTreeMap<Hazard, Vec<Vec<String>>>,
    pub secret_names: Pattern,
    pub key_names: Pattern,
    pub secret_texts: Vec<String>,
    pub secret_assignments: Vec<String>,
}

/// What a library's call or field does.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Behaviour {
    pub does: Action,
    calls: Vec<String>,
    #[serde(default = "everything")]
    pub takes: Vec<Place>,
    #[serde(default)]
    pub clears: Hazards,
    pub marks: Option<Form>,
    pub needs: Option<Form>,
}

fn everything() -> Vec<Place> {
    vec![Place::Receiver, Place::Any]
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    ReadsEnvironment,
    ReadsUser,
    ReadsToolName,
    ReadsToolArguments,
    AsksModel,
    /// Returns the value that it takes.
    Returns,
    /// Returns a value that is made from those that it takes.
    Derives,
    /// Returns a value that an attacker cannot shape.
    Drops,
    Concatenates,
    Formats,
    Joins,
    Gets,
    ListsValues,
    ListsEntries,
    Maps,
    Filters,
    Replaces,
    Stores,
    Extends,
    /// Writes a file, which an interpreter may then run.
    WritesFile,
    /// Calls the function that it is given, with the arguments after it.
    Forwards,
    /// Runs the function that it is given elsewhere, with a list of arguments and a map of them.
    Starts,
    Imports,
    ListsGlobals,
    Exits,
    StartsWith,
    EndsWith,
    Contains,
    Any,
    All,
    MatchesWhole,
    MatchesStart,
    MatchesAnywhere,
    TrueIfSafe,
    FalseIfSafe,
    RaisesIfUnsafe,
}

/// How a value relates to what the attacker wrote. It decides what a check on the value shows.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Form {
    /// The very value, whose fields are arguments of their own.
    Unchanged,
    /// A value that holds all of it.
    Whole,
    /// A path with no `..` left in it.
    Normalised,
    /// A URL's host.
    Host,
    /// A piece, such as the first word. A check on it says nothing of the rest.
    Part,
}

impl Row for Sink {
    fn globs(&self) -> &[String] {
        &self.calls
    }
}

impl Row for Behaviour {
    fn globs(&self) -> &[String] {
        &self.calls
    }
}

impl Row for ReadyMade {
    fn globs(&self) -> &[String] {
        &self.calls
    }
}
