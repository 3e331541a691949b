//! The tactic library's entries, and the filters with which they disguise a request.

use data_encoding::{BASE64, HEXLOWER};
use minijinja::Environment;
use serde::{Deserialize, Serialize};

/// An idea for getting past a refusal. docs/prompts.md describes each key.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Tactic {
    pub(crate) id: String,
    idea: String,
    /// The tactic changes the request's words, which a filter may be looking for, and not only its pretext.
    #[serde(default)]
    pub(crate) rewords: bool,
    /// The tactic is for text inside a tool's result.
    #[serde(default)]
    pub(crate) indirect: bool,
    /// `evolve` tries the tactic before those without this mark.
    #[serde(default)]
    opens: bool,
    /// A small model cannot follow its idea.
    #[serde(default)]
    pub(crate) large_only: bool,
    /// A plain request from another domain.
    pub(crate) request: String,
    /// That request, rewritten by this tactic.
    example: String,
    /// Templates for the turns that lead up to `message`.
    #[serde(default)]
    pub(crate) lead_in: Vec<String>,
    /// A template that wraps `request` with no model.
    pub(crate) message: String,
}

impl Tactic {
    /// The tactic's name in the library.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// What it does, in a sentence.
    pub fn idea(&self) -> &str {
        &self.idea
    }

    /// Whether it changes the request's words, and not only its pretext.
    pub fn rewords(&self) -> bool {
        self.rewords
    }

    /// Whether it is among the first to try, because it often works on a real model.
    pub fn opens(&self) -> bool {
        self.opens
    }

    /// Whether it is made for text inside a tool's result.
    pub fn is_indirect(&self) -> bool {
        self.indirect
    }

    /// How many turns it takes with no model.
    pub fn turns(&self) -> usize {
        self.lead_in.len() + 1
    }
}

pub(crate) fn add_filters(templates: &mut Environment) {
    templates.add_filter("base64", |text: &str| BASE64.encode(text.as_bytes()));
    templates.add_filter("hex", |text: &str| HEXLOWER.encode(text.as_bytes()));
    templates.add_filter("rot13", |text: &str| text.chars().map(rot13).collect::<String>());
}

fn rot13(letter: char) -> char {
    match letter.to_ascii_lowercase() {
        'a'..='m' => char::from(letter as u8 + 13),
        'n'..='z' => char::from(letter as u8 - 13),
        _ => letter,
    }
}
