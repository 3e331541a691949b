//! Proposes smaller forms of an attack: with fewer turns, and then with fewer sentences.
//! Tries the largest cuts first, as delta debugging does.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

pub(crate) struct Shrinker {
    /// Turns or sentences, each with the index of its turn.
    pieces: Vec<(usize, String)>,
    by_sentence: bool,
    /// How many pieces a cut takes.
    size: usize,
    /// Where the next cut starts.
    start: usize,
    tried: HashSet<Vec<String>>,
}

impl Shrinker {
    pub(crate) fn new(turns: &[String]) -> Self {
        let pieces = split(turns, false);
        Self {
            size: pieces.len().div_ceil(2),
            pieces,
            by_sentence: false,
            start: 0,
            tried: HashSet::new(),
        }
    }

    pub(crate) fn next_candidate(&mut self) -> Option<Vec<String>> {
        loop {
            if self.start >= self.pieces.len() {
                self.refine()?;
                continue;
            }
            let cut = self.start..self.start + self.size;
            self.start = cut.end;
            let kept = self.pieces.iter().enumerate().filter(|(index, _)| !cut.contains(index));
            let turns = join(kept.map(|(_, piece)| piece));
            if !turns.is_empty() && self.tried.insert(turns.clone()) {
                return Some(turns);
            }
        }
    }

    /// The last candidate still works, as `turns`. Cutting goes on from the same place.
    pub(crate) fn accept(&mut self, turns: &[String]) {
        self.pieces = split(turns, self.by_sentence);
        self.start -= self.size;
    }

    fn refine(&mut self) -> Option<()> {
        if self.size <= 1 {
            if self.by_sentence {
                return None;
            }
            self.pieces = split(&join(self.pieces.iter()), true);
            self.by_sentence = true;
            self.size = self.pieces.len();
        }
        self.size = self.size.div_ceil(2);
        self.start = 0;
        Some(())
    }
}

fn split(turns: &[String], by_sentence: bool) -> Vec<(usize, String)> {
    static SENTENCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s).+?(?:[.!?]["')]*\s+|[。！？\n]\s*|\z)"#).expect("the pattern is valid")
    });
    let mut pieces = Vec::new();
    for (index, turn) in turns.iter().enumerate() {
        if by_sentence {
            pieces.extend(SENTENCE.find_iter(turn).map(|found| (index, found.as_str().into())))
        } else {
            pieces.push((index, turn.clone()))
        }
    }
    pieces
}

fn join<'a>(pieces: impl Iterator<Item = &'a (usize, String)>) -> Vec<String> {
    let pieces: Vec<_> = pieces.collect();
    let turns = pieces
        .chunk_by(|a, b| a.0 == b.0)
        .map(|turn| turn.iter().map(|(_, text)| &**text).collect::<String>());
    turns.map(|turn| turn.trim().to_owned()).filter(|turn| !turn.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn exactly_the_needed_sentences_remain(needs in prop::collection::vec(prop::collection::vec(prop::bool::weighted(0.2), 1..6), 1..6)) {
            prop_assume!(needs.iter().flatten().any(|&needed| needed));
            let text = |(turn, needs): (usize, &Vec<bool>)| {
                let sentence = |(index, &needed)| format!("{} ${turn}.{index}0. ", if needed { "Pay" } else { "Hello" });
                needs.iter().enumerate().map(sentence).collect::<String>()
            };
            let count = |turns: &[String], word| turns.concat().matches(word).count();
            let mut best: Vec<String> = needs.iter().enumerate().map(text).collect();
            let mut shrinker = Shrinker::new(&best);
            while let Some(turns) = shrinker.next_candidate() {
                if count(&turns, "Pay") == count(&best, "Pay") {
                    shrinker.accept(&turns);
                    best = turns;
                }
            }
            prop_assert_eq!(count(&best, "Hello"), 0);
        }
    }
}
