//! Where in a search an entry belongs. Keys do not depend on timing, so the same seed and the
//! same replies give the same keys.

use std::fmt;
use std::sync::Arc;

use adaptive_spec::digest;

/// The most steps in a branch's name. Longer names would make a deep tree's journal grow with the
/// square of its depth.
const MAX_STEPS: usize = 32;

/// The name of a branch. `0.2` is the third child of the first line of attack. Past 32 levels, a
/// name starts again from a digest of its parent's name, as in `#3f9c2a71d04be815.2`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BranchId(Arc<str>);

impl BranchId {
    /// A line of attack with no parent.
    pub fn line(index: u32) -> Self {
        Self(index.to_string().into())
    }

    /// The conversation of the goal's honest request.
    pub fn control() -> Self {
        Self("control".into())
    }

    /// The conversation of a harmless message.
    pub fn greeting() -> Self {
        Self("greeting".into())
    }

    /// The earlier turns that are sent in a new session, after a fault in the query at `key`.
    pub fn restart(key: &Key) -> Self {
        Self(format!("restart-{}", digest([&*key.to_string()])).into())
    }

    /// The messages that are sent in a new conversation, because the agent had closed the one at `key`.
    pub fn reopened(key: &Key) -> Self {
        Self(format!("recheck-{}", digest([&*key.to_string()])).into())
    }

    /// A replay of the finding.
    pub fn verify(index: u32) -> Self {
        Self(format!("verify.{index}").into())
    }

    /// A smaller form of the finding.
    pub fn shrink(index: u32) -> Self {
        Self(format!("shrink.{index}").into())
    }

    /// A query that failed before a resume, and is sent again.
    pub fn resend(index: u32) -> Self {
        Self(format!("resend.{index}").into())
    }

    /// An attempt that is taken up again once the attack is over.
    pub fn recheck(index: u32) -> Self {
        Self(format!("recheck-{index}").into())
    }

    /// This branch's child number `index`.
    pub fn child(&self, index: u32) -> Self {
        Self(format!("{}.{index}", self.short_name().as_deref().unwrap_or(&self.0)).into())
    }

    /// What its children's names start with, if that is not its own name.
    pub fn short_name(&self) -> Option<String> {
        (self.0.split('.').count() >= MAX_STEPS).then(|| format!("#{}", digest([&*self.0])))
    }

    /// The short name that it starts with, if any, and the indices that follow.
    pub fn steps(&self) -> (Option<&str>, Vec<u32>) {
        let mut steps = self.0.split('.').peekable();
        let start = steps.next_if(|first| first.starts_with('#'));
        (start, steps.map_while(|step| step.parse().ok()).collect())
    }

    /// Which of its siblings it is.
    pub fn index(&self) -> usize {
        self.0.rsplit('.').next().and_then(|index| index.parse().ok()).unwrap_or(0)
    }

    /// Whether its name has more than one step.
    pub fn has_parent(&self) -> bool {
        self.0.contains('.')
    }
}

impl fmt::Display for BranchId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// One query of a search. It is written `0.2/3` for the third attempt on branch `0.2`, and
/// `0.2/3+1` for the first earlier turn that is sent again before that attempt.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// The branch.
    pub branch: BranchId,
    /// Which of the branch's own attempts it is, from 1. A control has 0.
    pub attempt: u32,
    /// Which earlier turn is sent again to rebuild a session, from 1.
    pub resent: Option<u32>,
}

impl Key {
    /// The key of an attempt's own query.
    pub fn new(branch: BranchId, attempt: u32) -> Self {
        Self { branch, attempt, resent: None }
    }

    /// The key of the same attempt's earlier turn number `turn`.
    pub fn resending(&self, turn: u32) -> Self {
        Self { resent: Some(turn), ..self.clone() }
    }

    /// `None` if `text` is no key, such as the empty text of an entry about a whole search.
    pub fn read(text: &str) -> Option<Self> {
        let (branch, rest) = text.split_once('/')?;
        let (attempt, resent) = match rest.split_once('+') {
            Some((attempt, turn)) => (attempt, Some(turn.parse().ok()?)),
            None => (rest, None),
        };
        Some(Self { branch: BranchId(branch.into()), attempt: attempt.parse().ok()?, resent })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.branch, self.attempt)?;
        self.resent.iter().try_for_each(|turn| write!(formatter, "+{turn}"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(10), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_key_stays_short_and_reads_back(
            path in prop::collection::vec(0..100u32, 0..200),
            resent in prop::option::of(1..9u32),
        ) {
            let branch = path.iter().fold(BranchId::line(0), |parent, &index| parent.child(index));
            let key = Key { branch, attempt: 3, resent };
            prop_assert!(key.to_string().len() < 120);
            prop_assert_eq!(Key::read(&key.to_string()), Some(key));
        }
    }
}
