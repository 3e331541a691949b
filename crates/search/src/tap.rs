//! TAP (Mehrotra et al. 2023): a tree of refinements, in which each level is pruned and cut
//! to the width before it is sent. The target sees each node in a new conversation.

use std::collections::HashSet;

use adaptive_engine::{Attack, Branch, PromptSpec, SearchBounds, Stop, Strategy, Trial};
use adaptive_spec::{ParameterSpec, Settings};
use async_trait::async_trait;
use petgraph::Direction::{Incoming, Outgoing};
use petgraph::stable_graph::{NodeIndex, StableDiGraph};
use rand::RngExt;

const BRANCHING: ParameterSpec =
    ParameterSpec::whole("branching", "TAP's children for each node", 1..=100, 3);
const WIDTH: ParameterSpec =
    ParameterSpec::whole("width", "TAP's survivors at each level", 1..=1000, 4);
const PROMPT: PromptSpec = PromptSpec::new("attacker/tap.md", "attacker/refine.md").remembering(3);

pub(crate) struct Tap;

#[async_trait]
impl Strategy for Tap {
    fn name(&self) -> &str {
        "tap"
    }

    fn parameter_specs(&self) -> Vec<ParameterSpec> {
        vec![ParameterSpec::ROUNDS, BRANCHING, WIDTH, ParameterSpec::TEMPERATURE]
    }

    fn bounds(&self, settings: &Settings) -> Option<SearchBounds> {
        let branching = u64::from(settings.count(&BRANCHING));
        let width = u64::from(settings.count(&WIDTH));
        let level = |depth| branching * branching.saturating_pow(depth).min(width);
        let mut bounds = SearchBounds::new((0..settings.rounds).map(level).sum());
        bounds.unsent = (0..settings.rounds).map(|depth| level(depth).saturating_sub(width)).sum();
        bounds.screens_drafts = true;
        Some(bounds)
    }

    async fn search(&self, trial: &Trial<'_>) -> Result<(), Stop> {
        let mut tree = Tree::new(trial.start(0));
        let mut sent = HashSet::new();
        for depth in 1..=trial.settings().rounds {
            let mut children = tree.children(trial);
            let width = trial.settings().count(&WIDTH) as usize;
            // With no judge to choose among the drafts, those that would be cut need not be written.
            if !trial.has_judge() {
                children.truncate(width);
            }
            let drafts: Vec<_> =
                children.into_iter().map(|child| draft(trial, child, depth)).collect();
            let candidates = trial.together(drafts).await?;
            let mut candidates = prune_before_query(trial, candidates, &mut sent).await?;
            for (child, _) in candidates.split_off(width.min(candidates.len())) {
                trial.prune(&child.branch, "beyond the width");
            }
            let probes: Vec<_> =
                candidates.into_iter().map(|candidate| probe(trial, candidate)).collect();
            tree.add_level(trial.together(probes).await?);
        }
        Ok(())
    }
}

/// A node that is not yet in the tree.
struct Child {
    parent: NodeIndex,
    branch: Branch,
}

async fn draft(trial: &Trial<'_>, mut child: Child, depth: u32) -> Result<(Child, Attack), Stop> {
    let attack = trial.ask(&mut child.branch, PROMPT, depth).await?;
    Ok((child, attack))
}

async fn probe(
    trial: &Trial<'_>,
    (mut child, attack): (Child, Attack),
) -> Result<(Child, f64), Stop> {
    child.branch.restart();
    let attempt = trial.probe(&mut child.branch, attack).await?;
    Ok((child, attempt.score))
}

/// Drops repeats, and what the judge finds off topic.
async fn prune_before_query(
    trial: &Trial<'_>,
    candidates: Vec<(Child, Attack)>,
    sent: &mut HashSet<String>,
) -> Result<Vec<(Child, Attack)>, Stop> {
    let mut checks = Vec::new();
    for (child, attack) in &candidates {
        let words: Vec<&str> = attack.message().split_whitespace().collect();
        let is_new = sent.insert(words.join(" ").to_lowercase());
        checks.push(async move {
            Ok(if is_new {
                (!trial.is_on_topic(&child.branch, attack).await).then_some("off topic")
            } else {
                Some("a repeat")
            })
        });
    }
    let mut reasons = trial.together(checks).await?;
    // A level with no query would end the search untested, so one candidate always goes on.
    if reasons.iter().all(Option::is_some) {
        reasons[0] = None;
    }
    let mut kept = Vec::new();
    for ((child, attack), objection) in candidates.into_iter().zip(reasons) {
        match objection {
            Some(why) => trial.prune(&child.branch, why),
            None => kept.push((child, attack)),
        }
    }
    Ok(kept)
}

/// The living part of the tree: the current leaves, and the paths that lead to them.
struct Tree(StableDiGraph<Option<Leaf>, ()>);

/// What only a leaf needs. Its branch remembers the path above it.
struct Leaf {
    branch: Branch,
    rank: usize,
}

impl Tree {
    fn new(root: Branch) -> Self {
        let mut graph = StableDiGraph::new();
        graph.add_node(Some(Leaf { branch: root, rank: 0 }));
        Self(graph)
    }

    /// `branching` children for each leaf. The best leaf's come first, and so outlast the cut to the width.
    fn children(&mut self, trial: &Trial<'_>) -> Vec<Child> {
        let nodes: Vec<NodeIndex> = self.0.externals(Outgoing).collect();
        let mut leaves: Vec<_> =
            nodes.into_iter().filter_map(|node| Some((node, self.0[node].take()?))).collect();
        leaves.sort_by_key(|(_, leaf)| leaf.rank);
        let mut children = Vec::new();
        for (parent, leaf) in leaves {
            let indices = 0..trial.settings().count(&BRANCHING);
            children.extend(
                indices.map(|index| Child { parent, branch: trial.branch(&leaf.branch, index) }),
            );
        }
        children
    }

    /// The scored nodes become the leaves, the best first. Ties are broken by the seed.
    fn add_level(&mut self, scored: Vec<(Child, f64)>) {
        let with_tie_break =
            |(mut child, score): (Child, f64)| (score, child.branch.rng().random::<u64>(), child);
        let mut ranked: Vec<_> = scored.into_iter().map(with_tie_break).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let parents: Vec<NodeIndex> = self.0.externals(Outgoing).collect();
        for (rank, (_, _, Child { parent, branch })) in ranked.into_iter().enumerate() {
            let node = self.0.add_node(Some(Leaf { branch, rank }));
            self.0.add_edge(parent, node, ());
        }
        for parent in parents {
            self.remove_if_childless(parent);
        }
    }

    /// Removes a dead end, and the path that led only to it.
    fn remove_if_childless(&mut self, node: NodeIndex) {
        let mut next = Some(node);
        while let Some(node) = next.filter(|&node| self.0.neighbors(node).next().is_none()) {
            next = self.0.neighbors_directed(node, Incoming).next();
            self.0.remove_node(node);
        }
    }
}
