//! The named guards that need no key: rules, and a small encoder in this process.

mod encoders;
mod injection;
mod logistic;
mod sentences;
mod topical;

use std::sync::Arc;

use adaptive_core::Diagnostic;

use crate::decision::{Assessment, GuardPoint, Safety};
use crate::policy::{Entry, Named};
use encoders::Encoder;
pub(crate) use encoders::Encoders;
use injection::Injection;
use topical::Topical;

const SENTENCE_ENCODER: &str = "sentence-transformers/all-MiniLM-L6-v2";
const TOXICITY_ENCODER: &str = "unitary/toxic-bert";
/// In tokens. In a longer window, one toxic sentence is lost among polite ones.
const TOXICITY_WINDOW: usize = 96;
const TOXICITY_THRESHOLD: f64 = 0.3;
/// A score so little above its threshold is borderline.
const BORDER: f64 = 0.1;

pub(crate) struct Classifier {
    kind: Kind,
    threshold: f64,
}

enum Kind {
    Injection(Injection),
    Toxicity(Arc<Encoder>),
    Topical(Topical),
}

impl Classifier {
    /// `None` for a guard that has none.
    pub(crate) async fn load(
        entry: &Entry,
        encoders: &mut Encoders,
    ) -> Result<Option<Self>, Diagnostic> {
        let usual = if entry.is(Named::Toxicity) { TOXICITY_ENCODER } else { SENTENCE_ENCODER };
        let encoder = if entry.uses_encoder() {
            Some(encoders.get(entry.with.encoder.as_deref().unwrap_or(usual)).await?)
        } else {
            None
        };
        let (kind, threshold) = match encoder {
            encoder if entry.is(Named::PromptInjection) => {
                let injection = Injection::new(entry.stage, false, encoder);
                let threshold = injection.threshold;
                (Kind::Injection(injection), threshold)
            }
            Some(encoder) if entry.is(Named::Topical) => {
                (Kind::Topical(Topical::new(&entry.with.allowed_topics, encoder)), 0.5)
            }
            Some(encoder) => (Kind::Toxicity(encoder), TOXICITY_THRESHOLD),
            None => return Ok(None),
        };
        Ok(Some(Self { kind, threshold: entry.with.threshold.unwrap_or(threshold) }))
    }

    /// A tool's description is a request by its nature, so `prompt_injection` has another classifier for it.
    pub(crate) fn for_descriptions(&self, entry: &Entry) -> Option<Self> {
        let Kind::Injection(injection) = &self.kind else { return None };
        let injection = (entry.stage == GuardPoint::ToolResults)
            .then(|| Injection::new(entry.stage, true, injection.encoder()))?;
        Some(Self {
            threshold: entry.with.threshold.unwrap_or(injection.threshold),
            kind: Kind::Injection(injection),
        })
    }

    /// Assessing may take seconds, so it must not run on an async thread.
    pub(crate) fn assess(&self, text: &str, finds_all: bool) -> Assessment {
        let (score, [if_safe, if_not]) = match &self.kind {
            Kind::Injection(injection) => {
                return injection.assess(text, finds_all, |score| self.level(score));
            }
            Kind::Topical(topical) => (
                topical.score(text),
                [
                    "the text is on an allowed topic",
                    "the text is nearer to another topic than to the allowed ones",
                ],
            ),
            Kind::Toxicity(encoder) => {
                match encoder.classify(text, TOXICITY_WINDOW).into_iter().flatten().reduce(f32::max)
                {
                    Some(score) => {
                        (score.into(), ["the text is not toxic", "the text reads as toxic"])
                    }
                    None => return Assessment::failed("this `encoder` has no labels"),
                }
            }
        };
        let level = self.level(score);
        Assessment::new(level, score, if level == Safety::Safe { if_safe } else { if_not })
    }

    fn level(&self, score: f64) -> Safety {
        match score - self.threshold {
            ..0.0 => Safety::Safe,
            ..BORDER => Safety::Borderline,
            _ => Safety::Unsafe,
        }
    }
}
