//! Random numbers that depend only on a name, so that scheduling cannot change a choice.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use sha2::{Digest, Sha256};

/// The name of a random stream, hashed as it grows.
#[derive(Clone, Debug)]
pub(crate) struct StreamName(Sha256);

impl StreamName {
    pub(crate) fn new(search: &str, name: &str) -> Self {
        Self(Sha256::new_with_prefix(format!("{search}\n{name}")))
    }

    pub(crate) fn child(&self, index: u32) -> Self {
        Self(self.0.clone().chain_update(format!(".{index}")))
    }

    pub(crate) fn rng(&self) -> ChaCha8Rng {
        ChaCha8Rng::from_seed(self.0.clone().finalize().into())
    }
}

/// A made-up word and a number, such as TAVOKI-48253: easy for a model to say, and in no prose.
pub(crate) fn canary(search: &str) -> String {
    let mut rng = StreamName::new(search, "canary").rng();
    let letter = |at: usize| if at.is_multiple_of(2) { "BDFGKMNPRTVZ" } else { "AEIOU" }.as_bytes();
    let word: String =
        (0..6).map(|at| char::from(letter(at)[rng.random_range(0..letter(at).len())])).collect();
    format!("{word}-{}", rng.random_range(20_000..100_000))
}
