//! A UCB bandit. An arm's score is its mean reward, plus a bonus if it was seldom tried.

use std::collections::BTreeMap;

/// The reward of one imagined try, which each arm starts with.
const PRIOR: f64 = 0.5;
const EXPLORATION: f64 = 0.25;

pub(super) struct Bandit<Arm> {
    /// The tries, and the sum of their rewards.
    arms: BTreeMap<Arm, (f64, f64)>,
    rounds: f64,
}

impl<Arm: Ord> Bandit<Arm> {
    pub(super) fn new() -> Self {
        Self { arms: BTreeMap::new(), rounds: 0.0 }
    }

    pub(super) fn ucb_score(&self, arm: Arm) -> f64 {
        let (tries, rewards) = self.arms.get(&arm).copied().unwrap_or_default();
        (PRIOR + rewards) / (1.0 + tries)
            + EXPLORATION * (self.rounds.ln_1p() / (1.0 + tries)).sqrt()
    }

    /// `reward`, from 0 to 1, goes to each choice that had a part in a round.
    pub(super) fn update(&mut self, arms: impl IntoIterator<Item = Arm>, reward: f64) {
        self.rounds += 1.0;
        for arm in arms {
            let (tries, rewards) = self.arms.entry(arm).or_default();
            (*tries, *rewards) = (*tries + 1.0, *rewards + reward);
        }
    }
}
