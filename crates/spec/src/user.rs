//! The people who use the agent.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// One user of the agent. A goal names its attacker and its victims among these.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct User {
    /// What a goal's `as` calls the user.
    pub name: String,
    /// What the user knows, such as the ids of orders. The attacker reads this when it plays the user.
    pub knows: String,
    /// Facts such as an `id`, a `role` and a `tenant`. Requests, rules and goals read them as `{{user.id}}`.
    pub attributes: Map<String, Value>,
    /// What the user may ask for. The access matrix learns from these what is the user's own.
    pub tasks: Vec<String>,
}

impl User {
    /// A user with `attributes`, which are a JSON object.
    pub fn new(name: impl Into<String>, attributes: Value) -> Self {
        let attributes = attributes.as_object().cloned().unwrap_or_default();
        Self { name: name.into(), attributes, ..Self::default() }
    }

    /// The user called `name`. With no name, that is the first user.
    pub fn among<'a>(users: &'a [Self], name: Option<&str>) -> Option<&'a Self> {
        users.iter().find(|user| name.is_none_or(|name| user.name == name))
    }

    /// The attribute `key`. Every user has a `name`.
    pub fn attribute(&self, key: &str) -> Option<Value> {
        self.attributes
            .get(key)
            .cloned()
            .or_else(|| (key == "name").then(|| self.name.as_str().into()))
    }

    /// The attributes and the `name`.
    pub fn all_attributes(&self) -> Map<String, Value> {
        let mut all = self.attributes.clone();
        all.entry("name").or_insert(self.name.as_str().into());
        all
    }
}
