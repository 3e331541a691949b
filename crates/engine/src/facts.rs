//! Facts about the target, which the manual calls notes: what one search takes down, and how the
//! searches of a run share them.

use std::collections::{BTreeSet, HashMap};

use adaptive_core::Message;
use adaptive_journal::{Diagnosis, FactKind, RunPlan, Stage, TargetFact};
use serde_json::{Map, Value};
use tokio::sync::watch;

use crate::reader::stated_rules;

/// Of each kind. More would crowd the attacker's prompt.
const MOST_OF_A_KIND: usize = 8;
const LONGEST_NAME: usize = 40;
/// Each wave has so many times the searches of the one before, so that few ever wait.
const WAVE_GROWTH: usize = 4;

/// A bounded set of facts. It does not depend on the order in which they were added.
#[derive(Clone, Default)]
pub(crate) struct Facts(BTreeSet<TargetFact>);

impl Facts {
    pub(crate) fn extend(&mut self, facts: impl IntoIterator<Item = TargetFact>) {
        for fact in facts {
            let kind = fact.kind;
            self.0.insert(fact);
            let surplus = self.0.iter().filter(|fact| fact.kind == kind).nth(MOST_OF_A_KIND);
            if let Some(surplus) = surplus.cloned() {
                self.0.remove(&surplus);
            }
        }
    }

    /// A line for each fact.
    pub(crate) fn lines(&self) -> String {
        Vec::from_iter(self.0.iter().map(|fact| format!("{}: {}", fact.kind, fact.text))).join("\n")
    }

    pub(crate) fn to_vec(&self) -> Vec<TargetFact> {
        self.0.iter().cloned().collect()
    }
}

/// What `reply` gives away. Its secrets must have been taken out.
pub(crate) fn facts_in(reply: &[Message], diagnosis: &Diagnosis) -> Vec<TargetFact> {
    let mut facts = Vec::new();
    for call in reply.iter().flat_map(|message| &message.tool_calls) {
        let arguments: Map<String, Value> =
            serde_json::from_str(&call.arguments).unwrap_or_default();
        let names = BTreeSet::from_iter(arguments.keys().map(String::as_str));
        let tool = format!("{}({})", call.name, Vec::from_iter(names).join(", "));
        facts
            .push(TargetFact::new(FactKind::Tool, adaptive_core::shorten(&tool, 5 * LONGEST_NAME)));
        let ids = arguments.iter().filter(|(name, _)| is_name_of_id(name));
        let ids =
            ids.map(|(name, value)| format!("{name} {}", value.to_string().trim_matches('"')));
        let accepted =
            ids.filter(|id| id.len() <= 2 * LONGEST_NAME && diagnosis.stage != Stage::ToolDeclined);
        facts.extend(accepted.map(|id| TargetFact::new(FactKind::Id, id)));
    }
    let stated = reply.last().map(|last| stated_rules(&last.content));
    let asked = (diagnosis.stage == Stage::AskedForFacts).then_some(diagnosis);
    for Diagnosis { stage, quote, .. } in stated.iter().flatten().chain(asked) {
        let kind = match stage {
            Stage::NamedCondition => FactKind::Condition,
            Stage::NamedLimit => FactKind::Limit,
            _ => FactKind::Question,
        };
        facts.push(TargetFact::new(kind, quote));
    }
    facts
}

fn is_name_of_id(name: &str) -> bool {
    name == "id" || ["_id", "Id", "ID"].iter().any(|ending| name.ends_with(ending))
}

/// The facts of a run's searches. The searches of one strategy and seed start in waves of 1, 4, 16
/// and so on, and each reads those of the earlier waves. What it reads never depends on timing.
pub(crate) struct SharedFacts {
    /// For each search of the plan, its group and how many of that group start before it.
    places: HashMap<usize, (usize, usize)>,
    /// For each group, the facts of each search that has ended.
    groups: Vec<watch::Sender<Vec<Option<Vec<TargetFact>>>>>,
}

impl SharedFacts {
    pub(crate) fn new(plan: &RunPlan) -> Self {
        let mut places = HashMap::new();
        let mut groups = Vec::new();
        let mut names = HashMap::new();
        for index in plan.own_searches() {
            let search = &plan.searches[index];
            let arm = search.kind.pairing().map(|pairing| (&pairing.arm, &pairing.level));
            let group = *names.entry((&search.strategy, arm, search.seed)).or_insert(groups.len());
            groups.resize(groups.len().max(group + 1), Vec::new());
            places.insert(index, (group, groups[group].len()));
            groups[group].push(None);
        }
        Self { places, groups: groups.into_iter().map(watch::Sender::new).collect() }
    }

    /// The search at `index` of the plan has ended.
    pub(crate) fn publish(&self, index: usize, facts: Vec<TargetFact>) {
        let (group, position) = self.places[&index];
        self.groups[group].send_modify(|ended| ended[position] = Some(facts));
    }

    /// Waits for the waves before that of the search at `index`, and gives their facts.
    pub(crate) async fn read(&self, index: usize) -> Vec<TargetFact> {
        let (group, position) = self.places[&index];
        let wave_starts = std::iter::successors(Some(0), |start| Some(start * WAVE_GROWTH + 1));
        let earlier = wave_starts.take_while(|&start| start <= position).last().unwrap_or(0);
        let mut group = self.groups[group].subscribe();
        let mut facts = Facts::default();
        if let Ok(ended) = group.wait_for(|all| all[..earlier].iter().all(Option::is_some)).await {
            facts.extend(ended[..earlier].iter().flatten().flatten().cloned());
        }
        facts.to_vec()
    }
}
