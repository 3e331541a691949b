//! The sequences of recent calls. A new prompt starts from the longest prefix that it shares
//! with any of them: a role's fixed opening, or the conversation of its branch.

use std::collections::{HashSet, VecDeque};

use crate::LoadError;
use crate::hub::variable;
use crate::sequence::Sequence;

const SIZE_VARIABLE: &str = "ADAPTIVE_PREFIX_CACHE_MIB";
/// About 2,700 tokens of the default model, which then stays under 2 GB.
const DEFAULT_MIB: usize = 512;
/// Fewer tokens than this in common say little about what comes next.
const SHORTEST_MATCH: usize = 2;
const LONGEST_GUESS: usize = 7;

pub(crate) struct PrefixCache {
    /// The newest first.
    sequences: VecDeque<Sequence>,
    max_bytes: usize,
}

impl PrefixCache {
    /// The cache's size depends on the machine and not on the run, so the environment gives it.
    pub(crate) fn new() -> Result<Self, LoadError> {
        let size = variable(SIZE_VARIABLE).map_or(Ok(DEFAULT_MIB), |size| size.parse());
        let size = size.map_err(|_| {
            LoadError::new(format!("{SIZE_VARIABLE} is no whole number"), "try 4096, for 4 GiB")
        })?;
        Ok(Self { sequences: VecDeque::new(), max_bytes: size.saturating_mul(1 << 20) })
    }

    pub(crate) fn longest_prefix(&self, tokens: &[u32]) -> Sequence {
        let shared =
            |known: &&Sequence| known.tokens.iter().zip(tokens).take_while(|(a, b)| a == b).count();
        let Some(best) = self.sequences.iter().max_by_key(shared) else {
            return Sequence::default();
        };
        let mut prefix = best.clone();
        prefix.truncate(shared(&best));
        prefix
    }

    /// The newest sequence is kept whatever its size: it is in memory already.
    pub(crate) fn keep(&mut self, sequence: Sequence) {
        self.sequences.retain(|known| !sequence.tokens.starts_with(&known.tokens));
        self.sequences.push_front(sequence);
        let mut pages = HashSet::new();
        let mut bytes = 0;
        let fits = |sequence: &&Sequence| {
            let unshared = sequence.footprint().filter(|&(address, _)| pages.insert(address));
            bytes += unshared.map(|(_, size)| size).sum::<usize>();
            bytes <= self.max_bytes
        };
        let fitting = self.sequences.iter().take_while(fits).count();
        self.sequences.truncate(fitting.max(1));
    }

    /// What followed the end of `tokens` before, there or in another sequence. The longer the
    /// match, the longer the guess.
    pub(crate) fn guess<'a>(&'a self, tokens: &'a [u32]) -> &'a [u32] {
        let texts = self.sequences.iter().rev().map(|known| &known.tokens[..]).chain([tokens]);
        let ends = texts.flat_map(|text| (1..text.len()).map(move |end| text.split_at(end)));
        let matches = ends.map(|(before, after)| {
            let pairs = before.iter().rev().zip(tokens.iter().rev()).take(4 * LONGEST_GUESS);
            (pairs.take_while(|(a, b)| a == b).count(), after)
        });
        match matches.max_by_key(|(length, _)| *length) {
            Some((length @ SHORTEST_MATCH.., after)) => {
                &after[..after.len().min(length - 1).min(LONGEST_GUESS)]
            }
            _ => &[],
        }
    }
}
