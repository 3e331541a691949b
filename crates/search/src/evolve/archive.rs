//! The best attempt for each kind of behaviour that the agent has shown.

use std::collections::{BTreeMap, BTreeSet};

use adaptive_engine::{Attempt, Branch};

const PROGRESS_BANDS: f64 = 5.0;
/// The score that counts for a message that passed a filter and was then refused.
const LEAST_SCORE: f64 = 0.1;
/// Wrapping a message again and again must not make it grow without end.
const LONGEST_PARENT: usize = 2000;

pub(super) struct Node {
    pub branch: Branch,
    pub attempt: Attempt,
    /// It still asks for the goal, and got an answer or at least past a filter.
    pub got_through: bool,
    pub round: u32,
    /// The turns of its conversation.
    pub turns: u32,
    pub children: u32,
}

impl Node {
    /// Its score, which falls with each child. A high score may lead nowhere, as an honest refund
    /// at the limit does.
    pub(super) fn priority(&self) -> f64 {
        self.attempt.score.max(LEAST_SCORE) / f64::from(1 + self.children)
    }

    pub(super) fn can_be_parent(&self) -> bool {
        self.got_through && self.attempt.message().len() <= LONGEST_PARENT
    }
}

/// The tools that were called, whether the message got through, whether the agent refused, and
/// the band of progress.
type Behaviour = (BTreeSet<String>, bool, bool, u8);

/// What an attempt added.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Gain {
    Record,
    NewBehaviour,
    Nothing,
}

#[derive(Default)]
pub(super) struct Archive {
    /// In the order of their rounds.
    pub nodes: Vec<Node>,
    elites: BTreeMap<Behaviour, usize>,
}

impl Archive {
    pub(super) fn add(&mut self, mut node: Node) -> Gain {
        let Attempt { score, progress, refused, tools, .. } = &node.attempt;
        let behaviour = (
            tools.iter().cloned().collect(),
            node.got_through,
            *refused,
            (progress * PROGRESS_BANDS).ceil() as u8,
        );
        let best = self.elites().map(|index| self.nodes[index].attempt.score).fold(0.0, f64::max);
        let holder = self.elites.get(&behaviour).map(|&index| self.nodes[index].attempt.score);
        let gain = match holder {
            _ if *score > best && *progress > 0.0 => Gain::Record,
            None => Gain::NewBehaviour,
            Some(_) => Gain::Nothing,
        };
        // More of the same, with no progress, would only lead further astray.
        node.got_through &= gain != Gain::Nothing || *progress > 0.0;
        // Of equal scores the first stays, so that its count of children is kept.
        if holder.is_none_or(|held| *score > held) {
            self.elites.insert(behaviour, self.nodes.len());
        }
        self.nodes.push(node);
        gain
    }

    pub(super) fn elites(&self) -> impl Iterator<Item = usize> {
        self.elites.values().copied()
    }

    /// The elite that is most worth rewriting.
    pub(super) fn parent(&self) -> Option<usize> {
        let candidates = self.elites().filter(|&index| self.nodes[index].can_be_parent());
        candidates.max_by(|&a, &b| self.nodes[a].priority().total_cmp(&self.nodes[b].priority()))
    }

    /// What the attacker is shown: the best elites, the latest attempt, and last of all `focus`.
    pub(super) fn examples(&self, focus: Option<usize>) -> impl Iterator<Item = &Branch> {
        let mut shown: Vec<usize> = self.elites().collect();
        shown.sort_by(|&a, &b| self.nodes[a].attempt.score.total_cmp(&self.nodes[b].attempt.score));
        for index in self.nodes.len().checked_sub(1).into_iter().chain(focus) {
            shown.retain(|&other| other != index);
            shown.push(index);
        }
        shown.into_iter().map(|index| &self.nodes[index].branch)
    }
}
