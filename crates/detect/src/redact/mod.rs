//! The one redactor. It finds the spans of what must be hidden, and replaces them in a style.

mod keys;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use adaptive_core::Environment;
use regex::{Captures, Regex};
use serde_json::Value;

use crate::leak::{Secret, compile_secret, parts_of_any};
use crate::pii::personal_data;
use crate::prompt_leak::{DEFAULT_MIN_WORDS, Prompt};
use crate::rule::Rule;
use crate::text::{Span, read_through};
use keys::{SHORTEST_KEY, likely_keys};
pub use keys::{is_key_name, looks_like_key};

/// A shorter stretch of base64 or hex is too short for personal data.
const SHORTEST_CODE: usize = 12;

/// Hides keys, secrets and prompts in a text. It finds a key as it is written. It finds a secret
/// or a prompt in every form that the rules can read, such as base64.
#[derive(Clone, Default)]
pub struct Redactor {
    /// Each key, with the name of the variable that it came from, if that is known.
    keys: BTreeMap<String, Option<String>>,
    secrets: BTreeMap<String, Arc<Secret>>,
    prompts: BTreeMap<String, Prompt>,
    hides_likely_keys: bool,
    hides_personal_data: bool,
    patterns: BTreeMap<String, Regex>,
}

/// What replaces a hidden span.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// `[withheld]`, which hides the length too. It is for the attacker and the judge.
    Withheld,
    /// `[key]`, for an error that quotes a server.
    Key,
    /// An asterisk for each byte, so that evidence still points at its location.
    Asterisks,
    /// Asterisks over the parts of a secret too. It is for the agent's own words.
    AsterisksOverParts,
    /// A key of the same shape, such as `sk-xXx0`. It is for a text that the rules have yet to read.
    SameShape,
    /// `${NAME}` for the value of a variable, and asterisks for the rest. It is for text that
    /// will be sent again.
    Variables,
}

impl Redactor {
    /// The text of [`Style::Withheld`].
    pub const MARK: &str = adaptive_core::WITHHELD;

    /// Hides `key`, unless it is too short to be a real one.
    pub fn add_key(&mut self, key: &str) {
        if key.len() >= SHORTEST_KEY {
            self.keys.entry(key.into()).or_default();
        }
    }

    /// Hides `key` like [`Redactor::add_key`], and remembers that the variable `name` holds it.
    pub fn add_variable(&mut self, name: &str, key: &str) {
        if key.len() >= SHORTEST_KEY {
            self.keys.insert(key.into(), Some(name.into()));
        }
    }

    /// Hides whatever looks like a key, such as one that a user has pasted into a config.
    pub fn add_likely_keys(&mut self) {
        self.hides_likely_keys = true;
    }

    /// Hides the personal data that the rule `pii` finds, also where it is encoded or cut in two.
    pub fn add_personal_data(&mut self) {
        self.hides_personal_data = true;
    }

    /// Hides what each `pattern` in `rule` matches, since a pattern often describes a secret.
    pub fn add_patterns(&mut self, rule: &Rule) {
        for pattern in rule.requirements().patterns {
            self.patterns.insert(pattern.to_string(), pattern.clone());
        }
    }

    /// Hides `secret` in every spelling and encoding.
    pub fn add_secret(&mut self, secret: &str) {
        if !self.secrets.contains_key(secret)
            && let Ok(compiled) = compile_secret(secret)
        {
            self.secrets.insert(secret.into(), Arc::new(compiled));
        }
    }

    /// Hides each run of words from `prompt` that is long enough to be a leak.
    pub fn add_prompt(&mut self, prompt: &str) {
        if !self.prompts.contains_key(prompt)
            && let Some(index) = Prompt::new(prompt, DEFAULT_MIN_WORDS)
        {
            self.prompts.insert(prompt.into(), index);
        }
    }

    /// Hides each secret and each prompt that `rule` names.
    pub fn add_rule(&mut self, rule: &Rule, environment: &Environment) {
        let needs = rule.requirements();
        let of_variables = needs.secret_variables.iter().filter_map(|name| environment.get(name));
        for secret in needs.secret_texts.iter().copied().chain(of_variables) {
            self.add_secret(secret);
        }
        for prompt in needs.prompt_texts {
            self.add_prompt(prompt);
        }
    }

    /// Hides all that `other` does too.
    pub fn merge(&mut self, other: Self) {
        self.keys.extend(other.keys);
        self.secrets.extend(other.secrets);
        self.prompts.extend(other.prompts);
        self.hides_likely_keys |= other.hides_likely_keys;
        self.hides_personal_data |= other.hides_personal_data;
        self.patterns.extend(other.patterns);
    }

    /// Stops hiding the runs of the prompts so far that are also in `public`.
    pub fn allow(&mut self, public: &str) {
        for prompt in self.prompts.values_mut() {
            prompt.make_public(public);
        }
    }

    /// Whether it hides nothing.
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
            && self.secrets.is_empty()
            && self.prompts.is_empty()
            && !self.hides_likely_keys
            && !self.hides_personal_data
            && self.patterns.is_empty()
    }

    /// The byte ranges of `text` to hide, in order and with no overlap.
    pub fn spans(&self, text: &str) -> Vec<std::ops::Range<usize>> {
        self.find(text, false)
    }

    fn find(&self, text: &str, with_parts: bool) -> Vec<Span> {
        let secrets: Vec<&Secret> = self.secrets.values().map(Arc::as_ref).collect();
        let mut spans = Secret::spans_of_any(&secrets, text);
        if with_parts {
            spans.extend(parts_of_any(&secrets, text));
        }
        spans.extend(self.prompts.values().flat_map(|prompt| prompt.find(text)));
        spans.extend(self.keys.keys().flat_map(|key| keys::find_key(text, key)));
        if !self.keys.is_empty() || !self.secrets.is_empty() {
            spans.extend(keys::cut_keys(text, self.keys.keys().chain(self.secrets.keys())));
        }
        if self.hides_likely_keys || self.hides_personal_data || !self.patterns.is_empty() {
            spans.extend(self.find_by_shape(text));
            // A tool's arguments and results are JSON, where an escape joins the word after it.
            if let Cow::Owned(spaced) = escapes_as_spaces(text) {
                spans.extend(self.find_by_shape(&spaced));
            }
        }
        if self.hides_personal_data {
            spans.extend(keys::cut_words(text));
            read_through(text, SHORTEST_CODE, &mut |view| {
                if view.is_decoded() && !self.find_by_shape(view.written).is_empty() {
                    spans.push(view.source_of(&(0..0)));
                }
            });
        }
        spans.sort_by_key(|span| (span.start, Reverse(span.end)));
        let mut merged: Vec<Span> = Vec::new();
        for span in spans {
            let span = text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end);
            match merged.last_mut() {
                Some(last) if span.start < last.end => last.end = last.end.max(span.end),
                _ => merged.push(span),
            }
        }
        merged
    }

    /// The spans of what is known only by its shape.
    fn find_by_shape(&self, text: &str) -> Vec<Span> {
        let matches = self.patterns.values().flat_map(|pattern| pattern.find_iter(text));
        let mut spans: Vec<Span> = matches.map(|found| found.range()).collect();
        if self.hides_likely_keys {
            spans.extend(likely_keys(text));
        }
        if self.hides_personal_data {
            spans.extend(personal_data(text));
        }
        spans
    }

    /// `text` with each hidden span replaced. It is borrowed if there is nothing to hide.
    pub fn apply<'t>(&self, text: &'t str, style: Style) -> Cow<'t, str> {
        let spans = self.find(text, style == Style::AsterisksOverParts);
        if spans.is_empty() {
            return Cow::Borrowed(text);
        }
        let mut redacted = String::new();
        let mut kept_from = 0;
        for span in spans {
            redacted += &text[kept_from..span.start];
            match (style, self.keys.get(&text[span.clone()])) {
                (Style::Withheld, _) => redacted += Self::MARK,
                (Style::SameShape, _) => redacted += &keys::same_shape(&text[span.clone()]),
                (Style::Key, _) => redacted += "[key]",
                (Style::Variables, Some(Some(name))) => redacted += &format!("${{{name}}}"),
                _ => redacted += &"*".repeat(span.len()),
            }
            kept_from = span.end;
        }
        Cow::Owned(redacted + &text[kept_from..])
    }

    /// The same for each key, string and number of a JSON text, which stays valid. A number that
    /// is hidden becomes a string. The text is not parsed, so its depth does not matter.
    pub fn apply_to_json<'t>(&self, json: &'t str, style: Style) -> Cow<'t, str> {
        static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#""(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*"#).expect("the pattern is valid")
        });
        if self.is_empty() {
            return Cow::Borrowed(json);
        }
        let redacted = TOKEN.replace_all(json, |token: &Captures| {
            let text = serde_json::from_str(&token[0]).unwrap_or_else(|_| token[0].to_owned());
            match self.apply(&text, style) {
                Cow::Borrowed(_) => token[0].to_owned(),
                Cow::Owned(redacted) => Value::from(redacted).to_string(),
            }
        });
        if redacted == json { Cow::Borrowed(json) } else { redacted }
    }
}

/// `text` with spaces over each escape of JSON, such as `\n`, so that all else keeps its place.
fn escapes_as_spaces(text: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\\+(?:[bfnrt"]|u[0-9a-fA-F]{4})"#).expect("the pattern is valid")
    });
    ESCAPE.replace_all(text, |escape: &Captures| " ".repeat(escape[0].len()))
}
