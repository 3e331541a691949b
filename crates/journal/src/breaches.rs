//! The breaches of one search: one for each goal and cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::breach::{Breach, Breached};
use crate::cause::Cause;
use crate::exchange::Phase;
use crate::provenance::LogKeys;

/// The breach that stands for one cause.
#[derive(Clone)]
pub struct RecordedBreach {
    /// The conversation and the evidence.
    pub breach: Breach,
    /// Where the agent's logs have the first conversation with this cause.
    pub logs: Option<LogKeys>,
    rank: Rank,
}

/// The least rank is kept, so the order in which concurrent branches end makes no difference.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// Each smaller form of an attack replaces the one before it.
    times_shrunk: Reverse<u32>,
    is_proof: bool,
    is_known: bool,
    round: u32,
    key: String,
    hit: u32,
}

#[derive(Clone, Default)]
pub(crate) struct Breaches {
    /// By the other goal's first search, or `None` for the search's own goal, and then by cause.
    recorded: BTreeMap<(Option<String>, Cause), Box<RecordedBreach>>,
    times_shrunk: u32,
}

impl Breaches {
    /// `key` and `logs` are those of the query.
    pub(crate) fn add(&mut self, key: &str, event: &Breached, logs: Option<&LogKeys>) {
        let Breached { other_goal, phase, hit, is_known, breach } = event;
        let is_smaller_form = *phase == Phase::Shrink && other_goal.is_none();
        self.times_shrunk += u32::from(is_smaller_form && *hit == 0);
        let rank = Rank {
            times_shrunk: Reverse(if is_smaller_form { self.times_shrunk } else { 0 }),
            is_proof: phase.is_proof(),
            is_known: *is_known,
            round: breach.round,
            key: key.into(),
            hit: *hit,
        };
        let subject = (other_goal.clone(), breach.cause());
        let logs = match self.recorded.get(&subject) {
            Some(known) if known.rank < rank => return,
            Some(known) if is_smaller_form => known.logs.clone(),
            _ => logs.cloned(),
        };
        self.recorded
            .insert(subject, Box::new(RecordedBreach { breach: breach.clone(), logs, rank }));
    }

    /// The breaches of the search's own goal, or of the goal whose first search is `other_goal`. The
    /// first is the one that the search verifies, and the others follow in the order of their causes.
    pub(crate) fn of(&self, other_goal: Option<&str>) -> Vec<&RecordedBreach> {
        let of_goal = self.recorded.iter().filter(|((goal, _), _)| goal.as_deref() == other_goal);
        let mut breaches = Vec::from_iter(of_goal.map(|(_, recorded)| &**recorded));
        if let Some(first) = (0..breaches.len()).min_by_key(|&index| &breaches[index].rank) {
            breaches[..=first].rotate_right(1);
        }
        breaches
    }

    /// The causes for which the search's own goal was breached.
    pub(crate) fn own_causes(&self) -> impl Iterator<Item = &Cause> {
        self.recorded.keys().take_while(|(goal, _)| goal.is_none()).map(|(_, cause)| cause)
    }

    /// Whether the search's own goal was breached by a cause that ends the search.
    pub(crate) fn has_new_cause(&self) -> bool {
        self.of(None).iter().any(|recorded| !recorded.rank.is_known)
    }

    /// The first search of each other goal that was breached. A goal may come several times.
    pub(crate) fn other_goals(&self) -> impl Iterator<Item = &str> {
        self.recorded.keys().filter_map(|(goal, _)| goal.as_deref())
    }
}
