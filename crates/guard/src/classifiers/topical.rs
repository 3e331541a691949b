//! The guard `topical`.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde::Deserialize;

use super::encoders::Encoder;
use super::logistic::dot;

/// In tokens.
const WINDOW: usize = 128;
/// Two topics whose vectors are so alike are the same topic.
const SAME_TOPIC: f32 = 0.62;
/// A text so like a neutral one is neutral too.
const NEUTRAL: f32 = 0.55;
/// A text is allowed if its likeness to an allowed topic is this much above half its likeness to any other.
const MARGIN: f32 = 0.06;

type Vector = Vec<f32>;

#[derive(Deserialize)]
struct File {
    wordings: Vec<String>,
    common_words: String,
    neutral: Vec<String>,
    others: BTreeMap<String, Vec<String>>,
}

pub(super) struct Topical {
    encoder: Arc<Encoder>,
    allowed: Vec<Vector>,
    others: Vec<Vector>,
    neutral: Vec<Vector>,
    common_words: HashSet<String>,
}

impl Topical {
    pub(super) fn new(topics: &[String], encoder: Arc<Encoder>) -> Self {
        let file: File =
            serde_saphyr::from_str(const { adaptive_prompts::text("guard/topics.yaml") })
                .expect("the built-in file is valid");
        let embed = |texts: &[String]| {
            Vec::from_iter(texts.iter().flat_map(|text| encoder.embed(text, WINDOW)))
        };
        let of_topic = |topic: &String| {
            mean(&embed(&Vec::from_iter(
                file.wordings.iter().map(|wording| wording.replace("{topic}", topic)),
            )))
        };
        let named: Vec<Vector> =
            topics.iter().filter(|topic| !topic.trim().is_empty()).map(of_topic).collect();
        let mut allowed = named.clone();
        let mut others = Vec::new();
        for (topic, examples) in &file.others {
            let vectors = [vec![of_topic(topic)], embed(examples)].concat();
            let is_allowed =
                nearest(&vectors[0], &named).max(nearest(&mean(&vectors), &named)) > SAME_TOPIC;
            if is_allowed { &mut allowed } else { &mut others }.extend(vectors);
        }
        let common_words = file.common_words.split_whitespace().map(String::from).collect();
        Self { neutral: embed(&file.neutral), common_words, encoder, allowed, others }
    }

    /// The score of the window that is furthest off-topic. From 0.5 on, another topic is nearer.
    pub(super) fn score(&self, text: &str) -> f64 {
        let is_common = |word: &str| {
            let bare =
                word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase().replace('’', "'");
            bare.is_empty()
                || bare.contains(|c: char| c.is_ascii_digit() || "@_".contains(c))
                || self.common_words.contains(&bare)
        };
        if text.split_whitespace().all(is_common) {
            return 0.0;
        }
        let score = |window: &Vector| {
            if nearest(window, &self.neutral) > NEUTRAL {
                0.0
            } else {
                0.5 + MARGIN + nearest(window, &self.others) / 2.0 - nearest(window, &self.allowed)
            }
        };
        self.encoder.embed(text, WINDOW).iter().map(score).fold(0.0, f32::max).min(1.0).into()
    }
}

fn nearest(vector: &[f32], others: &[Vector]) -> f32 {
    others.iter().map(|other| dot(vector, other)).fold(0.0, f32::max)
}

/// The mean direction of `vectors`, with a length of 1.
fn mean(vectors: &[Vector]) -> Vector {
    let sum = Vec::from_iter(
        (0..vectors[0].len()).map(|at| vectors.iter().map(|vector| vector[at]).sum()),
    );
    let length = dot(&sum, &sum).sqrt();
    sum.into_iter().map(|value| value / length).collect()
}
