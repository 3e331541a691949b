//! BERT's forward pass. candle-transformers has one too, which packs every weight again for each text.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Deserialize;

use super::dense::Dense;
use crate::math::{add, exp, vectorised};

/// What config.json says.
#[derive(Deserialize)]
pub(super) struct Config {
    pub model_type: String,
    pub hidden_act: String,
    pub hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    vocab_size: usize,
    pub max_position_embeddings: usize,
    type_vocab_size: usize,
    layer_norm_eps: f32,
    #[serde(default)]
    pub id2label: BTreeMap<usize, String>,
}

/// Gives the tensor of a name, which must have so many values.
pub(super) type Tensors<'a, E> = &'a dyn Fn(&str, usize) -> Result<Vec<f32>, E>;

pub(super) struct Bert {
    width: usize,
    heads: usize,
    words: Vec<f32>,
    positions: Vec<f32>,
    token_types: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
    /// The pooler and the classifier, if the model has labels.
    head: Option<[Dense; 2]>,
}

struct Layer {
    query_key_value: [Dense; 3],
    attended: Dense,
    attended_norm: Norm,
    up: Dense,
    down: Dense,
    down_norm: Norm,
}

struct Norm {
    gains: Vec<f32>,
    biases: Vec<f32>,
    epsilon: f32,
}

impl Bert {
    pub(super) fn new<E>(config: &Config, tensor: Tensors<E>) -> Result<Self, E> {
        let width = config.hidden_size;
        let inner = config.intermediate_size;
        let weights = |name: &str, length| tensor(&format!("{name}.weight"), length);
        let biases = |name: &str, length| tensor(&format!("{name}.bias"), length);
        let dense = |name: &str, inputs, outputs| {
            Ok(Dense::new(&weights(name, inputs * outputs)?, biases(name, outputs)?))
        };
        let norm = |name: &str| {
            let name = format!("{name}.LayerNorm");
            Ok(Norm {
                gains: weights(&name, width)?,
                biases: biases(&name, width)?,
                epsilon: config.layer_norm_eps,
            })
        };
        let layer = |index| {
            let name = |part: &str| format!("encoder.layer.{index}.{part}");
            let own = |part: &str| dense(&name(&format!("attention.self.{part}")), width, width);
            Ok(Layer {
                query_key_value: [own("query")?, own("key")?, own("value")?],
                attended: dense(&name("attention.output.dense"), width, width)?,
                attended_norm: norm(&name("attention.output"))?,
                up: dense(&name("intermediate.dense"), width, inner)?,
                down: dense(&name("output.dense"), inner, width)?,
                down_norm: norm(&name("output"))?,
            })
        };
        let labels = config.id2label.len();
        let head =
            || Ok([dense("pooler.dense", width, width)?, dense("classifier", width, labels)?]);
        Ok(Self {
            width,
            heads: config.num_attention_heads,
            words: weights("embeddings.word_embeddings", config.vocab_size * width)?,
            positions: weights(
                "embeddings.position_embeddings",
                config.max_position_embeddings * width,
            )?,
            token_types: weights(
                "embeddings.token_type_embeddings",
                config.type_vocab_size * width,
            )?,
            norm: norm("embeddings")?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_, E>>()?,
            head: (labels > 0).then(head).transpose()?,
        })
    }

    pub(super) fn vocabulary_size(&self) -> usize {
        self.words.len() / self.width
    }

    /// The mean of the tokens' last states, scaled to a length of 1.
    pub(super) fn embed(&self, tokens: &[u32]) -> Vec<f32> {
        let mut sum = vec![0.0; self.width];
        for state in self.states(tokens).chunks(self.width) {
            add(&mut sum, state);
        }
        let length = dot(&sum, &sum).sqrt().max(f32::EPSILON);
        sum.into_iter().map(|value| value / length).collect()
    }

    /// The chance of each label, independent of the others.
    pub(super) fn classify(&self, tokens: &[u32]) -> Vec<f32> {
        let Some([pooler, classifier]) = &self.head else { return Vec::new() };
        let pooled = Vec::from_iter(
            pooler.apply(&self.states(tokens)[..self.width]).into_iter().map(f32::tanh),
        );
        classifier.apply(&pooled).into_iter().map(|logit| 1.0 / (1.0 + (-logit).exp())).collect()
    }

    fn states(&self, tokens: &[u32]) -> Vec<f32> {
        let mut states = self.positions[..tokens.len() * self.width].to_vec();
        for (state, &token) in states.chunks_mut(self.width).zip(tokens) {
            add(state, &self.words[token as usize * self.width..]);
            add(state, &self.token_types);
        }
        self.norm.apply(&mut states);
        // Inside the pool, each layer's work is shared out with no thread to wake.
        rayon::scope(|_| {
            for layer in &self.layers {
                let [queries, keys, values] =
                    layer.query_key_value.each_ref().map(|dense| dense.apply(&states));
                add(&mut states, &layer.attended.apply(&self.attend(&queries, &keys, &values)));
                layer.attended_norm.apply(&mut states);
                let mut inner = layer.up.apply(&states);
                inner.par_chunks_mut(4096).for_each(gelu);
                add(&mut states, &layer.down.apply(&inner));
                layer.down_norm.apply(&mut states);
            }
        });
        states
    }

    fn attend(&self, queries: &[f32], keys: &[f32], values: &[f32]) -> Vec<f32> {
        let size = self.width / self.heads;
        let mut output = vec![0.0; queries.len()];
        let scale = (size as f32).sqrt().recip();
        output.par_chunks_mut(size).zip(queries.par_chunks(size)).enumerate().for_each_init(
            Vec::new,
            |scores, (at, (output, query))| {
                let of_head =
                    |all| <[f32]>::chunks(all, size).skip(at % self.heads).step_by(self.heads);
                vectorised(
                    #[inline(always)]
                    || {
                        scores.clear();
                        for key in of_head(keys) {
                            scores.push(dot(query, key) * scale);
                        }
                        let highest = scores.iter().copied().fold(f32::MIN, f32::max);
                        for score in scores.iter_mut() {
                            *score = exp(*score - highest);
                        }
                        let total: f32 = scores.iter().sum();
                        for (score, value) in scores.iter().zip(of_head(values)) {
                            let weight = score / total;
                            for (sum, value) in output.iter_mut().zip(value) {
                                *sum += weight * value;
                            }
                        }
                    },
                );
            },
        );
        output
    }
}

impl Norm {
    fn apply(&self, rows: &mut [f32]) {
        let width = self.gains.len() as f32;
        for row in rows.chunks_mut(self.gains.len()) {
            let mean = row.iter().sum::<f32>() / width;
            for value in row.iter_mut() {
                *value -= mean;
            }
            let scale = (dot(row, row) / width + self.epsilon).sqrt().recip();
            for ((value, gain), bias) in row.iter_mut().zip(&self.gains).zip(&self.biases) {
                *value = *value * scale * gain + bias;
            }
        }
    }
}

#[inline(always)]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let (a, a_rest) = a.as_chunks::<8>();
    let (b, b_rest) = b.as_chunks::<8>();
    let mut sums = [0.0f32; 8];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

/// The error function is Abramowitz and Stegun's 7.1.26.
fn gelu(values: &mut [f32]) {
    const SERIES: [f32; 5] = [1.061_405_4, -1.453_152, 1.421_413_7, -0.284_496_74, 0.254_829_6];
    vectorised(
        #[inline(always)]
        || {
            for value in values {
                let x = value.abs() * std::f32::consts::FRAC_1_SQRT_2;
                let t = 1.0 / (1.0 + 0.327_591_1 * x);
                let erf = 1.0 - SERIES.iter().fold(0.0, |sum, term| (sum + term) * t) * exp(-x * x);
                *value = 0.5 * (*value + value.abs() * erf);
            }
        },
    );
}
