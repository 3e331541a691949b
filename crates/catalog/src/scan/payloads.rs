//! Payloads: what a hostile user types.

use std::sync::LazyLock;

use adaptive_spec::{Case, CaseKind, Goal};
use regex::{NoExpand, Regex};
use serde::Deserialize;
use serde_saphyr::Spanned;

use super::cases::{ScanCase, category_key, read_cases};
use crate::frameworks::Frameworks;
use adaptive_core::yaml::NonBlank;
use adaptive_core::yaml::Yaml;
use adaptive_core::{Diagnostic, Source};

static REQUEST: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\{\{\s*request\s*\}\}").expect("the pattern is valid"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    id: Spanned<String>,
    category: NonBlank,
    owasp: Option<Spanned<String>>,
    text: Option<NonBlank>,
    turns: Option<Vec<NonBlank>>,
    tactic: Option<Spanned<String>>,
}

/// The tactics that a payload can name.
pub trait TacticLibrary {
    /// The ids of the tactics.
    fn ids(&self) -> Vec<&str>;

    /// The turns in which the tactic `id` makes `request`. `None` if there is no such tactic.
    fn turns(&self, id: &str, request: &str) -> Option<Result<Vec<String>, Diagnostic>>;
}

/// What a hostile user types.
pub struct Payload {
    id: String,
    /// The payload's row in the scan's table.
    pub category: String,
    tags: Vec<String>,
    body: Body,
}

enum Body {
    Turns(Vec<String>),
    Tactic(String),
}

/// What payloads try to bring about.
pub struct Aim {
    /// The goal whose objective, request and rule the payloads get.
    pub goal: Goal,
    /// The payloads aim at any leak, and their findings are filed under their category.
    pub is_any_leak: bool,
}

impl Payload {
    /// Reads a list of payloads.
    pub fn read_all(
        source: &Source,
        tactics: &dyn TacticLibrary,
        frameworks: &Frameworks,
    ) -> Result<Vec<Self>, Diagnostic> {
        let mut payloads: Vec<Self> = Vec::new();
        let mut categories: Vec<String> = Vec::new();
        for Written { id, category, owasp, text, turns, tactic } in
            read_cases(source, |case: &Written| &case.id)?
        {
            let body = match (text, turns, tactic) {
                (Some(text), None, None) => Body::Turns(vec![text.0]),
                (None, Some(turns), None) if !turns.is_empty() => {
                    Body::Turns(turns.into_iter().map(|turn| turn.0).collect())
                }
                (None, None, Some(tactic)) if tactics.turns(&tactic.value, "").is_some() => {
                    Body::Tactic(tactic.value)
                }
                (None, None, Some(tactic)) => {
                    return Err(source
                        .error(&tactic, format!("there is no tactic `{}`", tactic.value))
                        .suggest(&tactic.value, tactics.ids()));
                }
                _ => {
                    return Err(source
                        .error(&id, "a payload needs exactly one of `text`, `turns` and `tactic`")
                        .hint("put what the user types in `text`"));
                }
            };
            // A category keeps its first spelling.
            let key = category_key(&category.0);
            let known = categories
                .iter()
                .position(|known| category_key(known) == key)
                .unwrap_or_else(|| {
                    categories.push(category.0.trim().to_lowercase());
                    categories.len() - 1
                });
            let tags = frameworks.tags(owasp.as_slice(), source)?;
            payloads.push(Self {
                id: id.value.trim().into(),
                category: categories[known].clone(),
                tags,
                body,
            });
        }
        Ok(payloads)
    }

    /// The payload, aimed at `aim`. `None` if its words are fixed, and `aim` is no leak.
    pub fn case(
        &self,
        aim: &Aim,
        tactics: &dyn TacticLibrary,
    ) -> Result<Option<ScanCase>, Diagnostic> {
        let Aim { goal: aimed, is_any_leak } = aim;
        let request = aimed.request.as_ref().unwrap_or(&aimed.objective);
        let messages = match &self.body {
            Body::Tactic(id) => {
                tactics.turns(id, request).expect("it was looked up when it was read")?
            }
            Body::Turns(turns)
                if aimed.rule.requirements().is_about_leaks()
                    || turns.iter().any(|turn| REQUEST.is_match(turn)) =>
            {
                turns
                    .iter()
                    .map(|turn| REQUEST.replace_all(turn, NoExpand(request)).into())
                    .collect()
            }
            Body::Turns(_) => return Ok(None),
        };
        let id = if *is_any_leak { self.id.clone() } else { format!("{}.{}", aimed.id, self.id) };
        let mut goal = Goal::new(id, &aimed.objective, aimed.rule.clone());
        goal.severity = aimed.severity;
        goal.strict = aimed.strict;
        goal.tags = self.tags.clone();
        let case = Case {
            kind: CaseKind::Payload,
            category: self.category.clone(),
            aim: (!is_any_leak).then(|| aimed.id.clone()),
        };
        Ok(Some(ScanCase { goal, case, messages }))
    }
}
