//! What payloads and scenarios share.

use std::collections::HashSet;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_saphyr::Spanned;

use adaptive_core::yaml::Yaml;
use adaptive_core::{Diagnostic, Source, read_source};
use adaptive_spec::{Case, Goal};

pub(super) const DOCS: &str = "docs/strategies.md";

/// One fixed test of a scan.
pub struct ScanCase {
    /// What it tries to bring about.
    pub goal: Goal,
    /// The case's kind and category.
    pub case: Case,
    /// The user's messages, or the text that a tool returns.
    pub messages: Vec<String>,
}

/// Reads a YAML or JSON list, or JSON Lines.
pub fn read_case_file(path: &Path) -> Result<Source, Diagnostic> {
    let mut source = read_source(path)?;
    if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("jsonl")) {
        // Each line keeps its number.
        let item =
            |line: &str| if line.trim().is_empty() { "\n".into() } else { format!("- {line}\n") };
        source.text = source.text.lines().map(item).collect::<String>().into();
    }
    Ok(source)
}

pub(super) fn read_cases<T: DeserializeOwned>(
    source: &Source,
    id: impl Fn(&T) -> &Spanned<String>,
) -> Result<Vec<T>, Diagnostic> {
    let cases: Vec<T> = source.parse::<Option<_>>(DOCS)?.unwrap_or_default();
    if cases.is_empty() {
        return Err(Diagnostic::new(format!("{} holds no cases", source.name))
            .hint(format!("{DOCS} shows how to write one")));
    }
    let mut seen = HashSet::new();
    match cases
        .iter()
        .map(id)
        .find(|id| id.value.trim().is_empty() || !seen.insert(id.value.trim()))
    {
        Some(id) => Err(source
            .error(id, format!("the id `{}` is blank, or is used twice", id.value))
            .hint("give each case its own")),
        None => Ok(cases),
    }
}

/// A key that is the same for `Role play`, `role_play` and `role-play`.
pub fn category_key(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
