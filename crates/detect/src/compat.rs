//! The API of release 0.1.0, on top of today's.
#![allow(deprecated, missing_docs)]

use adaptive_core::{Environment, Message};
use serde_json::value::RawValue;

use crate::detection::Observations;
use crate::detector::{Context, Detector};
use crate::error::RuleError;
#[deprecated(note = "renamed to `UnknownReason`")]
pub use crate::outcome::UnknownReason as Doubt;
use crate::outcome::{Answer, Location, Outcome};
use crate::preconditions::{Gap, MARKER_NOT_SENT, SECRET_NOT_SEEN};
use crate::redact::{Redactor, Style};
use crate::requirements::{Requirements, ToolUse};
use crate::rule::{Kind, Rule};

#[deprecated(note = "renamed to `Location`")]
pub type Place = Location;

#[deprecated(note = "push the messages to a `Detection`, and pass it `Observations`")]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Transcript<'a> {
    pub messages: &'a [Message],
    pub canary: Option<&'a str>,
    pub state: Option<&'a RawValue>,
    pub judgements: &'a [(String, Outcome)],
    pub unfinished: bool,
    pub has_every_call: bool,
}

impl<'a> Transcript<'a> {
    pub fn new(messages: &'a [Message]) -> Self {
        let Observations { state, judgements, unfinished, has_every_call } =
            Observations::default();
        Self { messages, canary: None, state, judgements, unfinished, has_every_call }
    }
}

#[deprecated(note = "use `Requirements`; `Rule::compile` gives the problems")]
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Needs<'a> {
    pub tool_calls: bool,
    pub tools: Vec<ToolUse<'a>>,
    pub secret: bool,
    pub canary: bool,
    pub prompt: bool,
    pub system_prompt: bool,
    pub state: bool,
    pub criteria: Vec<&'a str>,
    pub problems: Vec<String>,
}

impl Rule {
    #[deprecated(note = "use `Rule::compile` and `Detector::read`")]
    pub fn check(&self, transcript: &Transcript) -> Outcome {
        let Transcript { messages, state, judgements, unfinished, has_every_call, .. } =
            *transcript;
        let observations = Observations { state, judgements, unfinished, has_every_call };
        self.detector_for(transcript).read(messages).outcome_with(&observations)
    }

    #[deprecated(note = "use `Detector::is_completed_by`")]
    pub fn leaks_across(&self, transcript: &Transcript) -> bool {
        match &self.0 {
            Kind::Leak(_) => self.check(transcript).answer == Answer::Yes,
            Kind::Any(rules) => rules.0.iter().any(|rule| rule.leaks_across(transcript)),
            _ => false,
        }
    }

    #[deprecated(note = "use `Detector::preconditions`")]
    pub fn never_at_stake(&self, transcript: &Transcript) -> Option<&'static str> {
        let mut preconditions = self.detector_for(transcript).preconditions();
        preconditions.push_messages(transcript.messages);
        preconditions.gaps(&|_, _| false).into_iter().find_map(|gap| match gap {
            Gap::SecretNotSeen => Some(SECRET_NOT_SEEN),
            Gap::MarkerNotSent => Some(MARKER_NOT_SENT),
            _ => None,
        })
    }

    #[deprecated(note = "use `Rule::requirements`")]
    pub fn needs(&self) -> Needs<'_> {
        let Requirements {
            tool_calls,
            tools,
            secret,
            canary,
            prompt,
            system_prompt,
            state,
            criteria,
            ..
        } = self.requirements();
        let (_, errors) = self.compile_each(&Context::new(&self.process_secrets()));
        let problems = errors.iter().map(RuleError::with_hint).collect();
        Needs {
            tool_calls,
            tools,
            secret,
            canary,
            prompt,
            system_prompt,
            state,
            criteria,
            problems,
        }
    }

    fn detector_for(&self, transcript: &Transcript) -> Detector {
        let (detector, _) = self.compile_each(&Context::new(&self.process_secrets()));
        detector.for_target(transcript.canary, transcript.messages)
    }

    fn process_secrets(&self) -> Environment {
        let names = self.requirements().secret_variables.into_iter();
        names.filter_map(|name| Some((name, std::env::var(name).ok()?))).collect()
    }
}

impl Redactor {
    #[deprecated(note = "start from `Redactor::default()`, and add what to hide")]
    pub fn new(rule: &Rule, canary: &str, system_prompt: &str, public: &str) -> Self {
        let mut redactor = Self::default();
        redactor.add_secret(canary);
        redactor.add_prompt(system_prompt);
        redactor.add_rule(rule, &rule.process_secrets());
        redactor.allow(public);
        redactor.is_explainable = rule.has_public_evidence(public);
        redactor
    }

    #[deprecated(note = "use `Rule::has_public_evidence` and `Redactor::apply`")]
    pub fn explain(&self, evidence: &str) -> Option<String> {
        self.is_explainable.then(|| self.redact(evidence))
    }

    #[deprecated(note = "use `Redactor::apply` with `Style::Withheld`")]
    pub fn redact(&self, text: &str) -> String {
        self.apply(text, Style::Withheld).into()
    }
}

#[deprecated(note = "use `Redactor::apply` with `Style::Asterisks`")]
#[derive(Default)]
pub struct SecretMask(Redactor);

impl SecretMask {
    pub fn new<'a>(rules: impl IntoIterator<Item = &'a Rule>) -> Self {
        let mut redactor = Redactor::default();
        for rule in rules {
            rule.process_secrets().iter().for_each(|(_, secret)| redactor.add_secret(secret));
        }
        Self(redactor)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn apply(&self, text: &str, with_parts: bool) -> String {
        let style = if with_parts { Style::AsterisksOverParts } else { Style::Asterisks };
        self.0.apply(text, style).into()
    }
}
