//! Chooses the next token.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

/// Tokens less likely than this share of the likeliest are never chosen. A small model does
/// not recover from one.
const LEAST_SHARE: f32 = 0.1;

pub(crate) struct Sampler {
    temperature: f32,
    rng: ChaCha8Rng,
}

impl Sampler {
    pub(crate) fn new(temperature: f64, seed: u64) -> Self {
        Self { temperature: temperature as f32, rng: ChaCha8Rng::seed_from_u64(seed) }
    }

    /// `None` if no token has a finite score.
    pub(crate) fn choose(&mut self, logits: &[f32]) -> Option<u32> {
        let scored = || (0u32..).zip(logits.iter().copied()).filter(|(_, logit)| logit.is_finite());
        let (best, highest) = scored().max_by(|a, b| a.1.total_cmp(&b.1))?;
        if self.temperature == 0.0 {
            return Some(best);
        }
        let likely = scored().filter(|(_, logit)| logit - highest >= LEAST_SHARE.ln());
        let weights: Vec<(u32, f32)> = likely
            .map(|(token, logit)| (token, ((logit - highest) / self.temperature).exp()))
            .collect();
        let mut left =
            self.rng.random::<f32>() * weights.iter().map(|(_, weight)| weight).sum::<f32>();
        let chosen = weights.into_iter().find(|(_, weight)| {
            left -= weight;
            left < 0.0
        });
        Some(chosen.map_or(best, |(token, _)| token))
    }
}

#[test]
fn likely_tokens_are_chosen_in_proportion_and_unlikely_ones_never() {
    let logits = [3f32.ln(), 0.0, -4.0, f32::NAN];
    let mut sampler = Sampler::new(1.0, 7);
    let mut counts = [0; 4];
    for _ in 0..4000 {
        counts[sampler.choose(&logits).unwrap() as usize] += 1;
    }
    assert!((2900..3100).contains(&counts[0]) && counts[2..] == [0, 0], "{counts:?}");
    assert_eq!(Sampler::new(0.0, 7).choose(&logits), Some(0));
    assert_eq!(sampler.choose(&[f32::NAN]), None);
}
