//! The policy's `user`: where the attributes of the caller come from.

use std::collections::BTreeMap;

use adaptive_core::Environment;
use adaptive_core::yaml::NonBlank;
use adaptive_detect::Situation;
use serde::Deserialize;
use serde_json::{Map, Value};

/// For each attribute, its source.
#[derive(Clone, Default, Deserialize)]
pub(crate) struct Caller(BTreeMap<String, Attribute>);

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a source such as { header: x-user-id }")]
struct Attribute {
    /// The header of a request to the proxy that has the value.
    header: Option<NonBlank>,
    /// The variable that has the value, where one process serves one user.
    env: Option<NonBlank>,
    /// The value is a list, with commas between its items.
    #[serde(default)]
    list: bool,
}

impl Caller {
    pub(crate) fn has(&self, attribute: &str) -> bool {
        self.0.get(attribute).is_some_and(|source| source.header.is_some() || source.env.is_some())
    }

    /// Whether `attribute` is known with no request.
    pub(crate) fn has_variable_for(&self, attribute: &str) -> bool {
        self.0.get(attribute).is_some_and(|source| source.env.is_some())
    }

    /// An attribute with no value is left out, so a rule that needs it cannot tell, and blocks.
    pub(crate) fn situation(
        &self,
        environment: &Environment,
        header: &dyn Fn(&str) -> Option<String>,
    ) -> Situation {
        let mut attributes = Map::new();
        for (name, source) in &self.0 {
            let of_variable = || environment.get(source.env.as_ref()?.0.trim()).map(String::from);
            let text =
                source.header.as_ref().and_then(|name| header(name.0.trim())).or_else(of_variable);
            let Some(text) = text.filter(|text| !text.trim().is_empty()) else { continue };
            let value = if source.list {
                Value::from_iter(text.split(',').map(str::trim))
            } else {
                text.trim().into()
            };
            attributes.insert(name.clone(), value);
        }
        let mut situation = Situation::default();
        if !attributes.is_empty() {
            situation.set_user(&attributes);
        }
        situation
    }
}
