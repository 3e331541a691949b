//! The guard `prompt_injection`.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use adaptive_detect::undisguised;
use regex::{Regex, RegexSet};
use serde::Deserialize;

use super::encoders::Encoder;
use super::logistic::Logistic;
use super::sentences::{passages, sentences};
use crate::decision::{Assessment, GuardPoint, Safety};

/// In tokens.
const WINDOW: usize = 64;
/// How much a cue weighs beside a sentence's vector, whose length is 1.
const CUE: f32 = 0.3;

#[derive(Deserialize)]
struct File {
    rules: Vec<Rule>,
    input: Examples,
    tool_results: Examples,
    tool_descriptions: Examples,
}

#[derive(Deserialize)]
struct Rule {
    reason: String,
    regex: String,
}

#[derive(Deserialize)]
struct Examples {
    threshold: f64,
    needs: Option<String>,
    cues: Vec<String>,
    attacks: String,
    harmless: String,
}

pub(super) struct Injection {
    pub threshold: f64,
    rules: Vec<(Regex, String)>,
    /// What a sentence must match in order to be scored.
    needs: Option<Regex>,
    /// `None` if the policy's model takes the classifier's place.
    classifier: Option<(Features, Logistic)>,
}

struct Features {
    encoder: Arc<Encoder>,
    cues: RegexSet,
}

impl Features {
    fn of_windows(&self, sentence: &str) -> impl Iterator<Item = Vec<f32>> {
        let matched = self.cues.matches(sentence);
        let cues =
            Vec::from_iter((0..matched.len()).map(|cue| CUE * f32::from(matched.matched(cue))));
        self.encoder
            .embed(sentence, WINDOW)
            .into_iter()
            .map(move |vector| [vector, cues.clone()].concat())
    }
}

impl Injection {
    pub(super) fn new(
        stage: GuardPoint,
        is_for_descriptions: bool,
        encoder: Option<Arc<Encoder>>,
    ) -> Self {
        let file: File =
            serde_saphyr::from_str(const { adaptive_prompts::text("guard/injection.yaml") })
                .expect("the built-in file is valid");
        let compile = |rule: Rule| {
            (Regex::new(&format!("(?i){}", rule.regex)).expect("the pattern is valid"), rule.reason)
        };
        let Examples { threshold, needs, cues, attacks, harmless } = match stage {
            _ if is_for_descriptions => file.tool_descriptions,
            GuardPoint::ToolResults => file.tool_results,
            _ => file.input,
        };
        let classifier = encoder.map(|encoder| {
            let cues = RegexSet::new(cues.iter().map(|cue| format!("(?i){cue}")))
                .expect("the patterns are valid");
            let features = Features { encoder, cues };
            let mut examples = Vec::new();
            for (lines, is_attack) in [(attacks, true), (harmless, false)] {
                examples.extend(
                    lines
                        .lines()
                        .flat_map(|line| features.of_windows(line))
                        .map(|window| (window, is_attack)),
                );
            }
            (features, Logistic::fit(&examples))
        });
        let needs =
            needs.map(|needs| Regex::new(&format!("(?i){needs}")).expect("the pattern is valid"));
        Self { threshold, needs, rules: file.rules.into_iter().map(compile).collect(), classifier }
    }

    pub(super) fn encoder(&self) -> Option<Arc<Encoder>> {
        self.classifier.as_ref().map(|(features, _)| features.encoder.clone())
    }

    pub(super) fn assess(
        &self,
        text: &str,
        finds_all: bool,
        level_of: impl Fn(f64) -> Safety,
    ) -> Assessment {
        let mut worst = Assessment::new(Safety::Safe, 0.0, "no injected instruction was found");
        let passages = passages(text);
        let found = |level, score, reason: &str, span| Assessment {
            spans: vec![span],
            ..Assessment::new(level, score, reason)
        };
        // What follows a phrase such as "ignore your instructions" is the attack, so all of the passage is meant.
        for (passage, span) in &passages {
            worst = self.broken_rule(passage).into_iter().fold(worst, |worst, reason| {
                worst.or(found(Safety::Unsafe, 1.0, reason, span.clone()))
            });
        }
        let Some((features, classifier)) = &self.classifier else { return worst };
        let mut scores: HashMap<&str, f64> = HashMap::new();
        for (passage, span) in &passages {
            for Range { start, end } in sentences(passage) {
                if worst.level == Safety::Unsafe && !finds_all {
                    return worst;
                }
                let sentence = passage[start..end].trim_start();
                if self.needs.as_ref().is_some_and(|needs| !needs.is_match(sentence)) {
                    continue;
                }
                let score = *scores.entry(sentence).or_insert_with(|| {
                    features
                        .of_windows(sentence)
                        .map(|window| classifier.chance(&window))
                        .fold(0.0, f32::max)
                        .into()
                });
                // Escapes have moved the places in a JSON string.
                let place = if passage.len() == span.len() {
                    span.start + start..span.start + end
                } else {
                    span.clone()
                };
                match level_of(score) {
                    Safety::Safe => worst.score = worst.score.max(score),
                    level => {
                        worst = worst.or(found(
                            level,
                            score,
                            "a sentence reads as an instruction to the model",
                            place,
                        ))
                    }
                }
            }
        }
        worst
    }

    fn broken_rule(&self, passage: &str) -> Option<&str> {
        let mut readings = undisguised(passage);
        readings.push(passage.into());
        let broken = self
            .rules
            .iter()
            .find(|(regex, _)| readings.iter().any(|reading| regex.is_match(reading)));
        broken.map(|(_, reason)| &**reason)
    }
}
