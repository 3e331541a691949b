//! `not_from`: the places that an argument's value may come from.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::history::{Call, ResultReader, Text, Texts};
use crate::json::Json;
use crate::outcome::ToolOutcome;
use crate::scalar::OneOrMore;

const USER: &str = "user";

/// Each is `user`, a tool's name, or a tool's name and a path in its result.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "OneOrMore")]
#[schemars(inline, description = "")]
pub(crate) struct Sources(OneOrMore);

impl TryFrom<OneOrMore> for Sources {
    type Error = String;

    fn try_from(written: OneOrMore) -> Result<Self, String> {
        match &written {
            // A misspelt `user` would otherwise pass for a tool.
            OneOrMore::One(source) if !is_user(source) => Err(format!(
                "`not_from` takes `user` or a list; to trust a tool, write [user, {source}]"
            )),
            OneOrMore::One(_) | OneOrMore::More(_) => Ok(Self(written)),
        }
    }
}

fn is_user(source: &str) -> bool {
    source.eq_ignore_ascii_case(USER)
}

impl Sources {
    pub(crate) fn of_tools(&self) -> impl Iterator<Item = &str> {
        self.0.as_slice().iter().map(String::as_str).filter(|source| !is_user(source))
    }

    /// The first source that has `value`, in words.
    pub(crate) fn find(
        &self,
        value: &str,
        said: Option<&Texts>,
        trusted: Option<&TrustedTexts>,
    ) -> Option<&str> {
        // An empty value names nobody.
        if value.trim().is_empty() {
            return Some("nowhere, since it is empty");
        }
        self.0.as_slice().iter().find_map(|source| {
            let (texts, name) = if is_user(source) {
                (said?, "the user")
            } else {
                (trusted?.0.get(source)?, &**source)
            };
            texts.include(value).then_some(name)
        })
    }

    /// What is said of a value that no source has.
    pub(crate) fn lacking(&self) -> String {
        let tools = Vec::from_iter(self.of_tools()).join(" or ");
        match (self.0.as_slice().iter().any(|source| is_user(source)), tools.is_empty()) {
            (_, true) => "in no message of the user".into(),
            (true, false) => format!("in no message of the user, and not from {tools}"),
            (false, false) => format!("not from {tools}"),
        }
    }
}

/// What each trusted tool or field has returned so far.
#[derive(Clone, Default)]
pub(crate) struct TrustedTexts(BTreeMap<String, Texts>);

impl TrustedTexts {
    /// Takes in the result of `call`, if `source` is its tool or a field of that tool.
    pub(crate) fn add(&mut self, source: &str, call: &Call, results: &ResultReader) {
        // A tool's own name may have dots, so the path can start at any of them.
        let splits =
            source.match_indices('.').map(|(dot, _)| (&source[..dot], Some(&source[dot + 1..])));
        let mut readings = splits.chain([(source, None)]);
        let Some((_, path)) = readings.find(|(tool, _)| call.tool.is_call_of(tool)) else { return };
        let (path, call, results) = (path.map(String::from), call.clone(), results.clone());
        self.0.entry(source.into()).or_default().add_lazily(move || {
            let data =
                call.result_data().filter(|_| results.outcome(&call) != ToolOutcome::Blocked);
            let values = match (data, path) {
                (Some(data), Some(path)) => data.at(&path).unwrap_or_default(),
                (data, _) => Vec::from_iter(data),
            };
            let words = Vec::from_iter(values.into_iter().map(Json::to_lines)).join("\n");
            let given = call.arguments.parsed().map(Json::scalars).unwrap_or_default();
            Text::new(&words, &given.join("\n"))
        });
    }
}
