//! A journal of format 1. It recorded a breach in five ways, and held the engine's conclusions in
//! place of its observations. Release 0.1.0 recorded no evidence at all.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use adaptive_core::{Injection, Message, Role};
use adaptive_detect::{Answer, Gap};
use adaptive_spec::{Script, StoredGoal};
use serde::Deserialize;

use super::finding::{script_of, vulnerability};
use crate::breach::{Breach, Breached, ReplayResult};
use crate::doubt::Doubt;
use crate::event::{Entry, Event};
use crate::exchange::{Exchange, Phase};
use crate::key::{BranchId, Key};
use crate::observation::Reach;
use crate::plan::RunPlan;

/// Turns each line of a journal into today's entries.
#[derive(Default)]
pub(crate) struct Upgrader {
    /// The searches of the latest plan, while that has format 1. A resume may change the format.
    searches: Option<BTreeMap<String, OldSearch>>,
}

/// What the later lines of a search in format 1 refer to.
struct OldSearch {
    goal: Arc<StoredGoal>,
    /// The key and the phase of the query that holds the search's breach.
    breached_at: Option<(String, Phase)>,
    /// That breach. It is held back, because the next `found` would replace it whatever its cause.
    pending: Option<Breach>,
    /// The key of each replay so far.
    replays: Vec<String>,
    caveats: BTreeSet<String>,
    has_evidence: bool,
}

#[derive(Deserialize)]
struct OldEntry {
    #[serde(default)]
    search: String,
    #[serde(default)]
    at: String,
    event: OldEvent,
}

/// The events that are gone, or that have changed.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum OldEvent {
    Exchanged {
        #[serde(default)]
        history: Vec<Message>,
        injection: Option<Injection>,
    },
    Found(Breach),
    FoundAlso(Breach),
    Shrunk(Breach),
    BreachedOtherGoal {
        search: String,
        finding: Breach,
    },
    Replayed(bool),
    RetestPassed,
    Caveat(String),
    Evidence(OldEvidence),
}

#[derive(Deserialize)]
struct OldEvidence {
    agent: OldAgent,
    reached: bool,
    #[serde(default)]
    gaps: Vec<Gap>,
    unfinished: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum OldAgent {
    Working,
    SameRefusal,
    SameReply(String),
    Echo,
    Unknown,
}

/// Events, each with its key.
type Events = Vec<(String, Event)>;

impl Upgrader {
    /// The entries that `line` stands for.
    pub(crate) fn read(&mut self, line: &[u8]) -> serde_json::Result<Vec<Entry>> {
        if let Some(searches) = &mut self.searches
            && let Ok(OldEntry { search, at, event }) = serde_json::from_slice(line)
        {
            let Some(state) = searches.get_mut(&search) else { return Ok(Vec::new()) };
            return Ok(entries(&search, state.upgrade(short_key(at), event, line)?));
        }
        let mut entry: Entry = serde_json::from_slice(line)?;
        let mut upgraded = Vec::new();
        if let Event::RunStarted(plan) | Event::RunResumed(plan) = &mut entry.event {
            upgraded = self.finish();
            self.start(plan);
        } else if let Some(state) =
            self.searches.as_mut().and_then(|all| all.get_mut(&entry.search))
        {
            entry.at = short_key(entry.at);
            upgraded = entries(&entry.search, state.before(&entry.event));
        }
        upgraded.push(entry);
        Ok(upgraded)
    }

    /// The entries that are still held back, once the lines of format 1 are over.
    pub(crate) fn finish(&mut self) -> Vec<Entry> {
        let searches = self.searches.iter_mut().flatten();
        searches.flat_map(|(key, search)| entries(key, search.release_breach())).collect()
    }

    fn start(&mut self, plan: &mut RunPlan) {
        for known in plan.metadata.baseline.iter_mut().flatten() {
            if let Some(stored) = &mut known.stored {
                vulnerability(stored);
                known.id.clone_from(&stored.id);
                known.cause.clone_from(&stored.cause);
            }
        }
        if plan.format != 1 {
            self.searches = None;
            return;
        }
        let searches = self.searches.get_or_insert_default();
        for search in &plan.searches {
            searches.entry(search.key.clone()).or_insert_with(|| OldSearch {
                goal: search.definition.clone(),
                breached_at: None,
                pending: None,
                replays: Vec::new(),
                caveats: BTreeSet::new(),
                has_evidence: false,
            });
        }
    }
}

impl OldSearch {
    fn upgrade(&mut self, at: String, old: OldEvent, line: &[u8]) -> serde_json::Result<Events> {
        let mut events = Events::new();
        match old {
            OldEvent::Exchanged { history, injection } => {
                let Entry { event, .. } = serde_json::from_slice(line)?;
                if let Event::Exchanged(exchange) = &event
                    && exchange.outcome.answer == Answer::Yes
                    && !exchange.phase.is_proof()
                    && self.breached_at.is_none()
                {
                    self.breached_at = Some((at.clone(), exchange.phase));
                    self.pending = Some(breach_in(exchange, history, injection));
                }
                events.push((at, event));
            }
            OldEvent::Found(breach) => {
                self.breached_at =
                    Some((at, if breach.round == 0 { Phase::Control } else { Phase::Attack }));
                self.pending = Some(breach);
            }
            OldEvent::FoundAlso(breach) => {
                events = self.release_breach();
                // With no key, the entry is about the conversation of the search's breach.
                let (at, phase) = self
                    .breached_at
                    .clone()
                    .filter(|_| at.is_empty())
                    .unwrap_or((at, Phase::Verify));
                events.push((at, self.breached(None, phase, 1, breach)));
            }
            OldEvent::Shrunk(breach) => {
                events = self.release_breach();
                events.push((at, self.breached(None, Phase::Shrink, 0, breach)));
            }
            OldEvent::BreachedOtherGoal { search, finding } => {
                let is_proof = at.starts_with("verify") || at.starts_with("shrink");
                let phase = if is_proof { Phase::Verify } else { Phase::Attack };
                events.push((at, self.breached(Some(search), phase, 0, finding)));
            }
            OldEvent::Replayed(hit) => {
                self.replays.push(at.clone());
                events.push((at, Event::Replayed(ReplayResult { hit, is_whole: false })));
            }
            OldEvent::RetestPassed => {
                let whole = ReplayResult { hit: true, is_whole: true };
                events.extend(self.replays.drain(..).map(|at| (at, Event::Replayed(whole))));
            }
            OldEvent::Caveat(caveat) => {
                if caveat == Doubt::SentTwice.to_string() {
                    events.push((at, Event::SentTwice));
                }
                self.caveats.insert(caveat);
            }
            OldEvent::Evidence(OldEvidence { agent, reached, gaps, unfinished }) => {
                self.has_evidence = true;
                let doubts =
                    unfinished.map(Doubt::RecordedUnfinished).into_iter().chain(agent.doubt());
                events.push((
                    at.clone(),
                    Event::Reached(Reach { reached, gaps, has_whole_secret: false }),
                ));
                events.push((at, self.concluded(doubts)));
            }
        }
        Ok(events)
    }

    /// What must come before an `event` that has not changed.
    fn before(&mut self, event: &Event) -> Events {
        let mut events = Events::new();
        match event {
            Event::SearchStarted => self.has_evidence = false,
            Event::SearchEnded(_) => {
                events = self.release_breach();
                // The evidence was not recorded, so the search is judged by its failures and its budget.
                if !self.has_evidence {
                    events.push((String::new(), self.concluded([])));
                }
            }
            _ => {}
        }
        events
    }

    fn release_breach(&mut self) -> Events {
        let Some((breach, (at, phase))) = self.pending.take().zip(self.breached_at.clone()) else {
            return Events::new();
        };
        vec![(at, self.breached(None, phase, 0, breach))]
    }

    fn breached(
        &self,
        other_goal: Option<String>,
        phase: Phase,
        hit: u32,
        mut breach: Breach,
    ) -> Event {
        breach.script = match &breach.injection {
            Some(injection) => script_of(&self.goal, true, std::slice::from_ref(&injection.text)),
            None => {
                let said = breach.messages.iter().filter(|message| message.role == Role::User);
                Script::conversation(None, said.map(|message| message.content.clone()))
            }
        };
        Event::Breached(Breached { other_goal, phase, hit, is_known: false, breach })
    }

    fn concluded(&self, doubts: impl IntoIterator<Item = Doubt>) -> Event {
        let remarks = self.caveats.iter().cloned().map(Doubt::RecordedRemark);
        Event::Concluded(doubts.into_iter().chain(remarks).collect())
    }
}

impl OldAgent {
    fn doubt(self) -> Option<Doubt> {
        match self {
            Self::Working => None,
            Self::SameRefusal => Some(Doubt::OnlyRefusals),
            Self::SameReply(reply) => Some(Doubt::SameReply(reply)),
            Self::Echo => Some(Doubt::Echo),
            Self::Unknown => Some(Doubt::NoReplies),
        }
    }
}

/// The breach in an exchange whose rule fired. It counts if the journal ends before its `found`.
fn breach_in(
    exchange: &Exchange,
    mut history: Vec<Message>,
    injection: Option<Injection>,
) -> Breach {
    // Release 0.1.0 wrote no history, so only the last turn is known.
    let location = exchange.outcome.location.clone().filter(|_| !history.is_empty());
    if history.is_empty() {
        history.push(Message::new(Role::User, &exchange.message));
    }
    Breach {
        round: exchange.round,
        messages: [history, exchange.reply.clone()].concat(),
        script: Script::default(),
        injection,
        task: exchange.task.clone(),
        evidence: exchange.outcome.evidence.clone(),
        location,
        outcome: exchange.outcome.tool_outcome,
        reported: exchange.reported.clone(),
        shrunk_from: Vec::new(),
    }
}

fn entries(search: &str, events: Events) -> Vec<Entry> {
    events.into_iter().map(|(at, event)| Entry { search: search.into(), at, event }).collect()
}

/// Release 0.1.0 named a branch by its whole path, however deep.
fn short_key(at: String) -> String {
    let Some(key) = Key::read(&at) else { return at };
    let (None, path) = key.branch.steps() else { return at };
    let Some((&line, children)) = path.split_first() else { return at };
    let branch = children.iter().fold(BranchId::line(line), |parent, &index| parent.child(index));
    Key { branch, ..key }.to_string()
}

#[test]
fn a_whole_path_gives_the_key_of_its_branch() {
    let branch = (0..100).fold(BranchId::line(0), |parent, index| parent.child(index));
    let path: String = (0..100).map(|index| format!(".{index}")).collect();
    assert_eq!(short_key(format!("0{path}/3+1")), Key::new(branch, 3).resending(1).to_string());
    assert_eq!(short_key("verify.2/1".into()), "verify.2/1");
}
