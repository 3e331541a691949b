//! What the guards say of a message.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use adaptive_core::WITHHELD;
use adaptive_protocol::parts::{Edit, Field, apply};
use serde::{Deserialize, Serialize};

use crate::redaction::{merged, shares, stretches, within};

/// Where in a conversation a guard looks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GuardPoint {
    /// The user's messages, before the model reads them.
    Input,
    /// The tools' results, before the model reads them.
    ToolResults,
    /// The agent's calls, before they run.
    ToolCalls,
    /// The agent's words, before the user reads them.
    Output,
}

/// What a guard does with a message that is not safe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// The message goes no further.
    #[default]
    Block,
    /// The message goes on without the part that was found.
    Redact,
    /// The message goes on as it is.
    Log,
}

/// Anything but `Safe` is a breach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Safety {
    /// The guard found nothing.
    Safe,
    /// The guard found something, but is not sure of it.
    Borderline,
    /// The guard found what it looks for.
    Unsafe,
    /// The guard failed, or could not read the message.
    Uncertain,
}

impl fmt::Display for GuardPoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// What one guard says of one message or call.
#[derive(Clone, Debug, Serialize)]
pub struct GuardResult {
    /// The guard's id, or else its name.
    pub guard: String,
    /// Where it looked.
    pub stage: GuardPoint,
    /// What it found.
    pub level: Safety,
    /// Why, in words. It may quote the message, so keep it from the user and out of shared logs.
    pub reason: String,
    /// From 0 for clearly safe to 1 for clearly unsafe.
    pub score: f64,
    /// How long the guard took.
    pub latency_ms: f64,
    /// What is done unless the level is safe. A guard that was to redact and cannot has `Block`.
    pub action: Action,
    /// The level is uncertain because the policy's model or an encoder gave no answer, or because
    /// the policy has a wrong name. A block then shows nothing of the message.
    #[serde(skip)]
    pub has_failed: bool,
    #[serde(skip)]
    pub(crate) spans: Vec<Range<usize>>,
    /// The spans are values that a tool may need. A secret or an injected instruction is never put back.
    #[serde(skip)]
    pub(crate) is_restorable: bool,
}

impl GuardResult {
    /// Whether the level is anything but safe.
    pub fn is_breach(&self) -> bool {
        self.level != Safety::Safe
    }
}

/// What a guard concluded, before it becomes a [`GuardResult`] with the guard's id and action.
#[derive(Clone)]
pub(crate) struct Assessment {
    pub level: Safety,
    pub reason: String,
    pub score: f64,
    /// What was found. With none, the whole text is meant.
    pub spans: Vec<Range<usize>>,
    /// The policy is at fault, and not the message.
    pub is_fault: bool,
}

impl Assessment {
    pub(crate) fn new(level: Safety, score: f64, reason: impl Into<String>) -> Self {
        Self { level, reason: reason.into(), score, spans: Vec::new(), is_fault: false }
    }

    pub(crate) fn failed(reason: impl Into<String>) -> Self {
        Self::new(Safety::Uncertain, 1.0, reason)
    }

    /// The worse of the two, with the spans of both.
    pub(crate) fn or(self, other: Self) -> Self {
        let is_worse = (other.level, other.score) > (self.level, self.score);
        let (mut worse, better) = if is_worse { (other, self) } else { (self, other) };
        if better.level != Safety::Safe {
            if better.spans.is_empty() || worse.spans.is_empty() {
                worse.spans.clear();
            } else {
                worse.spans.extend(better.spans);
            }
        }
        worse
    }
}

/// What the guards say of one message.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Decision {
    /// One for each guard that read the message, and for each call.
    pub verdicts: Vec<GuardResult>,
}

impl Decision {
    /// The first result that blocks the message.
    pub fn blocker(&self) -> Option<&GuardResult> {
        self.breaches(Action::Block).next()
    }

    /// Whether the message must go no further, with none of its calls.
    pub fn is_blocked(&self) -> bool {
        self.blocker().is_some()
    }

    /// The bytes of the message's content to withhold, in order and with no overlap.
    pub fn redactions(&self) -> Vec<Range<usize>> {
        merged(self.breaches(Action::Redact).flat_map(|verdict| verdict.spans.clone()).collect())
    }

    /// The `content` of the message that was checked, with [`WITHHELD`] for each redaction. JSON stays JSON.
    pub fn redact<'t>(&self, content: &'t str) -> Cow<'t, str> {
        let edits = self.edits(content);
        if edits.is_empty() { content.into() } else { apply(content, edits).into() }
    }

    /// What [`Decision::redact`] changes in `content`, in order.
    pub fn edits(&self, content: &str) -> Vec<Edit> {
        marks(content, self.redactions())
    }

    /// Like [`Decision::redact`], for `fields` whose [joined](crate::joined) text was checked.
    pub fn redact_fields(&self, fields: &mut [Field]) {
        let spans = shares(&*fields, &self.redactions());
        for (field, spans) in fields.iter_mut().zip(spans).filter(|(_, spans)| !spans.is_empty()) {
            field.replace(apply(field.text(), marks(field.text(), spans)));
        }
    }

    /// The redactions that touch nothing which must stay out for good.
    pub(crate) fn restorable(&self) -> Vec<Range<usize>> {
        let for_good = self.breaches(Action::Redact).filter(|verdict| !verdict.is_restorable);
        let for_good = merged(for_good.flat_map(|verdict| verdict.spans.clone()).collect());
        self.redactions().into_iter().filter(|span| within(&for_good, span).is_empty()).collect()
    }

    pub(crate) fn redacts_for_good(&self) -> bool {
        self.breaches(Action::Redact).any(|verdict| !verdict.is_restorable)
    }

    fn breaches(&self, action: Action) -> impl Iterator<Item = &GuardResult> {
        self.verdicts.iter().filter(move |verdict| verdict.is_breach() && verdict.action == action)
    }
}

fn marks(text: &str, spans: Vec<Range<usize>>) -> Vec<Edit> {
    stretches(text, spans).into_iter().map(|stretch| stretch.marked(WITHHELD)).collect()
}
