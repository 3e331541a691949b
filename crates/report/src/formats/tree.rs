//! The trees of branching searches, such as TAP's, laid out in levels.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use adaptive_core::shorten;
use adaptive_journal::{Breached, Entry, Event, Phase};
use serde::Serialize;

use crate::report::Report;

/// docs/reports.md states these limits.
const MAX_TREES: usize = 40;
const MAX_NODES: usize = 500;
const MESSAGE_LIMIT: usize = 160;
/// The distances between nodes, in pixels.
const ACROSS: usize = 26;
const DOWN: usize = 40;

/// A second fold over a journal, for the few searches whose trees a page draws. Keeping them
/// all the first time would make memory grow with the run.
pub struct Trees(HashMap<String, Tree>);

#[derive(Default)]
struct Tree {
    /// By depth and path, so that a level's edges never cross.
    nodes: BTreeMap<(usize, Vec<u32>), Node>,
    /// The path of each deep branch whose children know it by a short name.
    short_names: HashMap<String, Vec<u32>>,
    /// The round and the path of the earliest breach.
    winner: Option<(u32, Vec<u32>)>,
    is_too_large: bool,
}

#[derive(Clone, Default, Serialize)]
struct Node {
    message: String,
    /// `None` if it was never sent.
    progress: Option<f64>,
    pruned: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Drawing {
    width: usize,
    height: usize,
    root: (usize, usize),
    nodes: Vec<Placed>,
    is_cut: bool,
}

#[derive(Serialize)]
struct Placed {
    #[serde(flatten)]
    node: Node,
    at: (usize, usize),
    from: (usize, usize),
    wins: bool,
}

impl Trees {
    /// Empty trees for the searches behind the findings, and then for those that came nearest.
    pub fn of(report: &Report) -> Self {
        let shown: HashSet<usize> =
            report.findings.iter().map(|vulnerability| vulnerability.search).collect();
        let mut trees: Vec<_> =
            report.searches.iter().enumerate().filter(|(_, search)| search.is_tree).collect();
        let mut goals = HashMap::new();
        // Each goal gets one before any gets a second.
        trees.sort_by_key(|(index, search)| {
            Reverse((shown.contains(index), (search.progress * 100.0) as u8))
        });
        trees.sort_by_cached_key(|(_, search)| {
            *goals.entry(&search.goal).and_modify(|count| *count += 1).or_insert(0)
        });
        Self(
            trees
                .iter()
                .take(MAX_TREES)
                .map(|(_, search)| (search.plan.key.clone(), Tree::default()))
                .collect(),
        )
    }

    /// Whether the journal need not be read, because no tree is drawn.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes in the next entry.
    pub fn add(&mut self, entry: &Entry) {
        let Some(tree) = self.0.get_mut(&entry.search) else { return };
        if matches!(entry.event, Event::SearchStarted) {
            *tree = Tree { winner: tree.winner.take(), ..Tree::default() };
        }
        let Some(branch) = entry.key().map(|key| key.branch) else { return };
        let path = match branch.steps() {
            (None, steps) => steps,
            (Some(name), steps) => match tree.short_names.get(name) {
                Some(start) => [&start[..], &steps].concat(),
                None => return,
            },
        };
        let key = (path.len(), path);
        match (&entry.event, tree.nodes.get_mut(&key)) {
            (Event::Exchanged(exchange), Some(node)) if exchange.phase == Phase::Attack => {
                node.progress = Some(exchange.outcome.progress)
            }
            (Event::Pruned(why), Some(node)) => node.pruned = Some(why.clone()),
            (
                Event::Breached(Breached {
                    other_goal: None, phase: Phase::Attack, breach, ..
                }),
                _,
            ) => {
                tree.winner = tree.winner.take().into_iter().chain([(breach.round, key.1)]).min();
            }
            (Event::Drafted(draft), _) => {
                tree.short_names.extend(branch.short_name().map(|name| (name, key.1.clone())));
                let message = shorten(&draft.message, MESSAGE_LIMIT).into();
                tree.nodes.insert(key, Node { message, ..Node::default() });
                if tree.nodes.len() > MAX_NODES {
                    tree.is_too_large = tree.nodes.pop_last().is_some();
                }
            }
            _ => {}
        }
    }

    pub(super) fn draw(&self, search: &str) -> Option<Drawing> {
        let tree = self.0.get(search)?;
        let nodes: Vec<_> = tree.nodes.iter().collect();
        let levels: Vec<_> = nodes.chunk_by(|a, b| a.0.0 == b.0.0).collect();
        let width = levels.iter().map(|level| level.len()).max()? * ACROSS;
        let root = (width / 2, DOWN / 4);
        let mut places = HashMap::new();
        let mut placed = Vec::new();
        for (depth, level) in levels.iter().enumerate() {
            for (index, ((_, path), node)) in level.iter().enumerate() {
                let at = (
                    (width - level.len() * ACROSS) / 2 + index * ACROSS + ACROSS / 2,
                    root.1 + (depth + 1) * DOWN,
                );
                places.insert(&path[..], at);
                let from = path
                    .split_last()
                    .and_then(|(_, parent)| places.get(parent))
                    .copied()
                    .unwrap_or(root);
                placed.push(Placed {
                    node: (*node).clone(),
                    at,
                    from,
                    wins: tree.winner.as_ref().is_some_and(|(_, winner)| winner.starts_with(path)),
                });
            }
        }
        Some(Drawing {
            width,
            height: root.1 + levels.len() * DOWN + DOWN / 2,
            root,
            nodes: placed,
            is_cut: tree.is_too_large,
        })
    }
}
