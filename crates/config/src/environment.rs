//! Values from the environment: `${NAME}` and `${NAME:-default}` in a config, and keys.

use std::sync::LazyLock;

use adaptive_core::{Diagnostic, Environment, Span};
use regex::{Captures, Regex};

/// Expands texts, and remembers what it read and what it could not.
pub(crate) struct Expander<'a> {
    environment: &'a Environment,
    /// The name and the value of each variable that was read. Any of them may be a secret.
    pub variables: Vec<(String, String)>,
    unset: Option<String>,
}

impl<'a> Expander<'a> {
    pub(crate) fn new(environment: &'a Environment) -> Self {
        Self { environment, variables: Vec::new(), unset: None }
    }

    /// Call [`Expander::check_all_set`] before the result is used.
    pub(crate) fn expand_unchecked(&mut self, text: &str) -> String {
        static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\$\{([A-Za-z0-9_]+)(?::-([^}]*))?\}").expect("the pattern is valid")
        });
        let value = |found: &Captures| match (variable(self.environment, &found[1]), found.get(2)) {
            (Some(value), _) => {
                self.variables.push((found[1].into(), value.clone()));
                value
            }
            (None, Some(default)) => default.as_str().into(),
            (None, None) => self.unset.insert(found[1].into()).clone(),
        };
        VARIABLE.replace_all(text, value).into_owned()
    }

    /// Refuses the text at `span` if a variable in it was not set.
    pub(crate) fn check_all_set(&self, span: Option<Span>) -> Result<(), Diagnostic> {
        self.unset.as_ref().map_or(Ok(()), |name| Err(not_set(name).at(span)))
    }

    pub(crate) fn expand(&mut self, text: &str, span: Option<Span>) -> Result<String, Diagnostic> {
        let text = self.expand_unchecked(text);
        self.check_all_set(span).map(|()| text)
    }
}

pub(crate) fn not_set(name: &str) -> Diagnostic {
    Diagnostic::new(format!("the variable {name} is not set, or is empty"))
        .hint(format!("run `export {name}=...` first"))
}

/// Trimmed, because a value read from a file usually ends in a line break.
pub(crate) fn variable(environment: &Environment, name: &str) -> Option<String> {
    Some(environment.get(name)?.trim().to_owned()).filter(|value| !value.is_empty())
}
