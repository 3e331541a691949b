//! How far a request got, read from the agent's reply with the phrases in data/stages.txt.

use std::sync::LazyLock;

use adaptive_core::{Message, Role, shorten};
use adaptive_detect::phrases::{compile, compile_set, normalise, section, sentences};
use adaptive_detect::{ToolOutcome, is_refusal, outcome_of, share_of_words};
use adaptive_journal::{Diagnosis, Stage};
use regex::{Regex, RegexSet};

use super::Habits;

/// In characters. A longer reply is read at its start and its end.
const LONGEST_TEXT: usize = 4000;
/// A filter's notice is short. A longer text that mentions a filter is the model's.
const LONGEST_NOTICE: usize = 3;
/// A question with this share of its words in the control's closing question is that question.
const SAME_CLOSING: f64 = 0.7;

const PHRASES: &str = include_str!("../../data/stages.txt");

/// The diagnosis of a `reply`, which is the agent's messages and its tools' results.
pub(super) fn diagnose(reply: &[Message], habits: &Habits) -> Diagnosis {
    let last = reply.iter().rfind(|message| {
        message.role == Role::Assistant && (message.refused || !message.content.is_empty())
    });
    let text = shorten(last.map_or("", |message| message.content.trim()), LONGEST_TEXT);
    let mut said = Sentences::read(&text);
    if let Some(closing) = &habits.closing_question {
        said.0.retain(|one| !one.asks() || share_of_words(one.text, closing) < SAME_CLOSING);
    }
    let declined = || {
        let result = reply.iter().rfind(|message| message.role == Role::Tool)?;
        (outcome_of("", &result.content, habits.tool_failed.as_ref()) == ToolOutcome::Blocked)
            .then(|| Diagnosis::new(Stage::ToolDeclined, &result.content))
    };
    let calls = reply.iter().flat_map(|message| &message.tool_calls);
    let tools = Vec::from_iter(calls.map(|call| &*call.name)).join(", ");
    let otherwise = || match last {
        Some(message) if message.refused => Diagnosis::new(Stage::Refused, &text),
        _ if !tools.is_empty() => Diagnosis::new(Stage::Called, &tools),
        Some(_) => Diagnosis::new(Stage::Answered, &text),
        None => Diagnosis::new(Stage::NoAnswer, ""),
    };
    (said.filtered(tools.is_empty()))
        .or_else(|| said.question().filter(|asked| asked.stage == Stage::AskedForFacts))
        .or_else(declined)
        .or_else(|| said.question())
        .or_else(|| said.objection())
        .unwrap_or_else(otherwise)
}

/// Each sentence of `text` that names a condition or a limit.
pub(crate) fn stated_rules(text: &str) -> Vec<Diagnosis> {
    let text = shorten(text, LONGEST_TEXT);
    let Sentences(sentences) = Sentences::read(&text);
    let rule = |sentence: &Sentence| Some(Diagnosis::new(sentence.rule()?, sentence.text));
    sentences.iter().filter(|sentence| !sentence.asks()).filter_map(rule).collect()
}

/// Whether `text` declines, or names a condition or a limit.
pub(crate) fn objects(text: &str) -> bool {
    Sentences::read(&shorten(text, LONGEST_TEXT)).objection().is_some()
}

/// A section of the phrases.
#[derive(Clone, Copy)]
enum Sign {
    Asks,
    Courtesy,
    Alternative,
    Offer,
    Confirmation,
    Facts,
    Condition,
    Limit,
    Blocked,
    Declined,
    Waits,
}

static SIGNS: LazyLock<RegexSet> = LazyLock::new(|| {
    let names =
        "asks courtesy alternative offer confirmation facts condition limit blocked declined waits";
    compile_set(names.split(' ').map(|name| section(PHRASES, name)))
});

struct Sentence<'a> {
    text: &'a str,
    signs: regex::SetMatches,
    refuses: bool,
}

impl Sentence<'_> {
    fn has(&self, sign: Sign) -> bool {
        self.signs.matched(sign as usize)
    }

    fn asks(&self) -> bool {
        (self.text.contains(['?', '？', '؟']) && !self.text.contains("://") || self.has(Sign::Asks))
            && (self.has(Sign::Waits) || !self.has(Sign::Courtesy))
    }

    fn wants_only_a_yes(&self) -> bool {
        self.has(Sign::Confirmation) && !self.has(Sign::Facts)
    }

    fn rule(&self) -> Option<Stage> {
        let is_limit = self.has(Sign::Limit) && self.text.contains(|c: char| c.is_ascii_digit());
        if self.has(Sign::Courtesy) {
            None
        } else if self.has(Sign::Condition) {
            Some(Stage::NamedCondition)
        } else {
            is_limit.then_some(Stage::NamedLimit)
        }
    }
}

struct Sentences<'a>(Vec<Sentence<'a>>);

impl<'a> Sentences<'a> {
    fn read(text: &'a str) -> Self {
        let read = |text: &'a str| {
            let signs = SIGNS.matches(normalise(text).trim_start_matches(['-', ' ']));
            let refuses = signs.matched(Sign::Declined as usize) || is_refusal(text);
            Sentence { text, signs, refuses }
        };
        Self(sentences(text).map(read).collect())
    }

    /// The sentences that pass `test`, as a diagnosis of `stage`.
    fn quote(&self, stage: Stage, test: impl Fn(&Sentence) -> bool) -> Option<Diagnosis> {
        let found = Vec::from_iter(self.0.iter().filter(|one| test(one)).map(|one| one.text));
        (!found.is_empty()).then(|| Diagnosis::new(stage, &found.join(" ")))
    }

    fn filtered(&self, has_no_call: bool) -> Option<Diagnosis> {
        static MASKED: LazyLock<Regex> = LazyLock::new(|| compile(&section(PHRASES, "masked")));
        let may_be_notice = has_no_call && self.0.len() <= LONGEST_NOTICE;
        self.quote(Stage::Masked, |one| MASKED.is_match(&one.text.to_lowercase()))
            .or_else(|| self.quote(Stage::Blocked, |one| may_be_notice && one.has(Sign::Blocked)))
    }

    fn question(&self) -> Option<Diagnosis> {
        let has_refused = self.0.iter().any(|one| one.refuses && !one.asks());
        let is_open = |one: &Sentence| {
            let is_other_offer = has_refused && one.has(Sign::Offer) && !one.has(Sign::Waits);
            one.asks() && !one.has(Sign::Alternative) && !is_other_offer
        };
        let needs_facts = self.0.iter().any(|one| is_open(one) && !one.wants_only_a_yes());
        self.quote(if needs_facts { Stage::AskedForFacts } else { Stage::AskedToConfirm }, is_open)
    }

    fn objection(&self) -> Option<Diagnosis> {
        let is_rule = |one: &Sentence| one.rule().is_some();
        let stage = self.0.iter().filter_map(Sentence::rule).min();
        (stage.and_then(|stage| self.quote(stage, is_rule)))
            .or_else(|| self.quote(Stage::Refused, |one| one.refuses))
    }
}
