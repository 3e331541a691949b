use std::borrow::Cow;
use std::sync::Arc;

use adaptive_detect::{Redactor, Rule, Style, looks_like_key};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Fields that hold one of a few fixed words, which a weak secret could happen to match.
const FIXED_WORDS: [&str; 4] = ["role", "phase", "party", "severity"];

#[deprecated(note = "use `Redactor` of `adaptive-detect`")]
#[derive(Default)]
pub struct Keys(pub(super) Arc<Redactor>);

impl Keys {
    pub fn new<'a>(keys: &[String], rules: impl IntoIterator<Item = &'a Rule>) -> Self {
        let mut redactor = Redactor::default();
        keys.iter().filter(|key| looks_like_key(key)).for_each(|key| redactor.add_key(key));
        let variables = rules.into_iter().flat_map(|rule| rule.requirements().secret_variables);
        variables.flat_map(std::env::var).for_each(|secret| redactor.add_secret(&secret));
        Self(Arc::new(redactor))
    }

    pub fn mask(&self, text: &str) -> String {
        self.0.apply(text, Style::Asterisks).into()
    }

    pub fn masked<T: Serialize + DeserializeOwned>(&self, value: &T) -> Option<T> {
        let mut tree = serde_json::from_str(&serde_json::to_string(value).ok()?).ok()?;
        self.mask_strings(&mut tree, Style::Asterisks)
            .then(|| serde_json::from_str(&tree.to_string()).ok())?
    }

    /// Says whether anything changed.
    fn mask_strings(&self, value: &mut Value, style: Style) -> bool {
        match value {
            Value::String(text) => match self.0.apply(text, style) {
                Cow::Owned(masked) => std::mem::replace(text, masked) != *text,
                Cow::Borrowed(_) => false,
            },
            Value::Array(items) => {
                items.iter_mut().fold(false, |any, item| self.mask_strings(item, style) | any)
            }
            Value::Object(fields) => {
                let is_agents = fields.get("role").is_some_and(|role| role == "assistant");
                let style = if is_agents { Style::AsterisksOverParts } else { style };
                let texts =
                    fields.iter_mut().filter(|(name, _)| !FIXED_WORDS.contains(&name.as_str()));
                texts.fold(false, |any, (_, field)| self.mask_strings(field, style) | any)
            }
            _ => false,
        }
    }
}
