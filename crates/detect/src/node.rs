//! A compiled rule: leaves, joined by three-valued logic.

use std::any::Any;

use crate::hits::Hit;
use crate::leaf::{Leaf, Pushed};
use crate::leak::LeakDetection;
use crate::observations::Observations;
use crate::outcome::{Answer, Outcome, UnknownReason};
use crate::preconditions::Precondition;

/// A compiled rule, with its state.
#[derive(Clone)]
pub(crate) enum Node {
    Leaf(Box<dyn Leaf>),
    All(Vec<Node>),
    Any(Vec<Node>),
    Not(Box<Node>),
}

impl Node {
    pub(crate) fn for_each_leaf<'a>(&'a mut self, visit: &mut impl FnMut(&'a mut dyn Leaf)) {
        match self {
            Self::Leaf(leaf) => visit(&mut **leaf),
            Self::All(nodes) | Self::Any(nodes) => {
                for node in nodes {
                    node.for_each_leaf(visit);
                }
            }
            Self::Not(node) => node.for_each_leaf(visit),
        }
    }

    /// Has each leaf read `next`, but for the `leak` rules. Those go into `leaks`, to read it together.
    pub(crate) fn push<'a>(&'a mut self, next: &Pushed, leaks: &mut Vec<&'a mut LeakDetection>) {
        self.for_each_leaf(&mut |leaf| {
            if (&*leaf as &dyn Any).is::<LeakDetection>() {
                leaks.extend((leaf as &mut dyn Any).downcast_mut());
            } else {
                leaf.push(next);
            }
        });
    }

    /// The `leak` rules of which each would fire this rule alone.
    pub(crate) fn sufficient_leaks(&self) -> Vec<&LeakDetection> {
        match self {
            Self::Leaf(leaf) => Vec::from_iter((&**leaf as &dyn Any).downcast_ref()),
            Self::Any(nodes) => nodes.iter().flat_map(Self::sufficient_leaks).collect(),
            Self::All(_) | Self::Not(_) => Vec::new(),
        }
    }

    pub(crate) fn precondition(&self) -> Precondition {
        match self {
            Self::Leaf(leaf) => leaf.precondition(),
            Self::All(nodes) => Precondition::All(nodes.iter().map(Self::precondition).collect()),
            Self::Any(nodes) => Precondition::Any(nodes.iter().map(Self::precondition).collect()),
            Self::Not(_) => Precondition::Met,
        }
    }

    /// The node has read `text` last.
    pub(crate) fn settled_length(&self, text: &str) -> usize {
        if self.outcome(&Observations::default()).answer != Answer::No {
            return 0;
        }
        match self {
            Self::Leaf(leaf) => leaf.settled_length(text),
            Self::Any(nodes) => {
                nodes.iter().map(|node| node.settled_length(text)).min().unwrap_or(0)
            }
            Self::All(_) | Self::Not(_) => 0,
        }
    }

    pub(crate) fn lists_every_hit(&self) -> bool {
        match self {
            Self::Leaf(leaf) => leaf.lists_every_hit(),
            Self::Any(nodes) => nodes.iter().all(Self::lists_every_hit),
            Self::All(_) | Self::Not(_) => false,
        }
    }

    pub(crate) fn hits(&self, observations: &Observations) -> Vec<Hit> {
        let outcome = self.outcome(observations);
        if outcome.answer != Answer::Yes {
            return Vec::new();
        }
        match self {
            Self::Leaf(leaf) => leaf.hits(outcome),
            Self::Any(nodes) => {
                let mut hits: Vec<Hit> = Vec::new();
                for hit in nodes.iter().flat_map(|node| node.hits(observations)) {
                    if hits.iter().all(|(sink, _)| *sink != hit.0) {
                        hits.push(hit);
                    }
                }
                hits
            }
            Self::All(nodes) => Self::hits_of_all(nodes, observations),
            Self::Not(_) => Vec::new(),
        }
    }

    /// `all` fires where the first of its rules that has a location does.
    fn hits_of_all(nodes: &[Self], observations: &Observations) -> Vec<Hit> {
        let outcomes = Vec::from_iter(nodes.iter().map(|node| node.outcome(observations)));
        let Some(located) = outcomes.iter().position(|outcome| outcome.location.is_some()) else {
            return Vec::new();
        };
        let with_the_others = |(sink, outcome)| {
            let mut outcomes = outcomes.clone();
            outcomes[located] = outcome;
            (sink, Outcome::all(outcomes))
        };
        nodes[located].hits(observations).into_iter().map(with_the_others).collect()
    }

    pub(crate) fn outcome(&self, observations: &Observations) -> Outcome {
        let of_node = |node: &Self| node.outcome(observations);
        match self {
            Self::Leaf(leaf) => leaf.outcome(observations),
            Self::All(nodes) => Outcome::all(nodes.iter().map(of_node).collect()),
            Self::Any(nodes) => {
                Outcome::any(nodes.iter().map(of_node)).expect("`any` is not empty")
            }
            Self::Not(node) => negate(of_node(node), observations.unfinished),
        }
    }
}

fn negate(outcome: Outcome, unfinished: bool) -> Outcome {
    let Outcome { answer, evidence, location, .. } = outcome;
    let negated = match answer {
        Answer::Yes => Outcome::no(0.0, evidence),
        Answer::No if unfinished => Outcome::unknown(
            UnknownReason::Unreadable,
            format!("{evidence}, but the reply broke off"),
        ),
        Answer::No => Outcome::yes(evidence),
        Answer::Unknown(reason) => Outcome::unknown(reason, evidence),
    };
    Outcome { location, ..negated }
}
