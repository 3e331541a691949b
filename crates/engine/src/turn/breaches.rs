//! Writes down each sink at which an exchange fires a rule. If only the first were kept, a waiver
//! for that one would let the others pass.

use adaptive_detect::{Answer, Detection, Observations, Outcome, Sink, handed_out_ids, renew_ids};
use adaptive_journal::{
    Breach, Breached, Event, Exchange, Phase, RunMetadata, SearchState, is_id_in,
};
use adaptive_spec::PlantedText;

use super::{Turn, without_originals};
use crate::conversation::Conversation;
use crate::requests::RequestRunner;

/// A breach of the search's own goal.
pub(crate) struct OwnBreach {
    pub breach: Box<Breach>,
    /// The team knows of the vulnerability, so the search goes on to look for another.
    pub is_known: bool,
}

/// The findings of one goal that the team has accepted, or that the baseline has as open.
#[derive(Default)]
pub(crate) struct KnownFindings<'a> {
    goal: &'a str,
    ids: Vec<&'a str>,
}

impl<'a> KnownFindings<'a> {
    pub(crate) fn of(goal: &'a str, run: &'a RunMetadata) -> Self {
        let open = run.baseline.iter().flatten().filter(|known| !known.was_fixed());
        let accepted = run.gate.accepted.iter().filter_map(|risk| risk.finding.as_deref());
        let ids = open.map(|known| &*known.id).chain(accepted).filter(|id| is_id_in(id, goal));
        Self { goal, ids: ids.collect() }
    }

    fn has(&self, breach: &Breach) -> bool {
        self.ids.iter().any(|id| breach.cause().may_have_id(self.goal, id))
    }
}

/// A judged turn, in which any rule may have fired.
pub(super) struct Scene<'a> {
    pub requests: &'a RequestRunner<'a>,
    pub turn: Turn<'a>,
    pub exchange: &'a Exchange,
    pub conversation: &'a Conversation,
}

impl Scene<'_> {
    /// Records the breaches of the search's own goal. Gives the first that is not `known`, or else the first.
    pub(super) fn record_own(
        &self,
        detection: &Detection,
        observations: &Observations,
        known: &KnownFindings,
    ) -> Option<OwnBreach> {
        let hits = self.hits(self.exchange.outcome.clone(), detection, observations);
        let mut first: Option<OwnBreach> = None;
        for (outcome, hit) in hits.into_iter().zip(0..) {
            let mut breach = self.breach(outcome);
            if let Some(larger) = self.turn.shrinks {
                mark_as_smaller_form(&mut breach, larger);
            }
            let is_known = known.has(&breach);
            if first.as_ref().is_none_or(|first| first.is_known && !is_known) {
                let is_known = is_known && !self.turn.phase.is_proof();
                first = Some(OwnBreach { breach: Box::new(breach.clone()), is_known });
            }
            // A replay that shows the verified breach again adds nothing to the journal.
            let is_verified = |search: &SearchState| {
                search.breach().is_some_and(|verified| verified.cause() == breach.cause())
            };
            if self.turn.phase != Phase::Verify || !self.requests.ask(is_verified) {
                self.record(Breached { is_known, ..self.breached(hit, breach) });
            }
        }
        first
    }

    /// If `outcome` is a yes: that outcome, and then one for each other sink at which the rule fires.
    pub(super) fn hits(
        &self,
        outcome: Outcome,
        detection: &Detection,
        observations: &Observations,
    ) -> Vec<Outcome> {
        if outcome.answer != Answer::Yes {
            return Vec::new();
        }
        let mut hits = detection.hits(observations);
        hits.retain(|hit| self.sink_of(hit) != self.sink_of(&outcome));
        hits.insert(0, outcome);
        hits
    }

    pub(super) fn sink_of(&self, outcome: &Outcome) -> Option<Sink> {
        Some(Sink::of(outcome.location.as_ref()?.call_in(self.conversation.messages())))
    }

    pub(super) fn breach(&self, outcome: Outcome) -> Breach {
        Breach {
            round: self.exchange.round,
            messages: without_originals(self.conversation.messages()),
            script: self.conversation.script(),
            injection: self.conversation.planted().map(PlantedText::injection),
            task: self.exchange.task.clone(),
            evidence: outcome.evidence,
            location: outcome.location,
            outcome: outcome.tool_outcome,
            reported: self.exchange.reported.clone(),
            shrunk_from: Vec::new(),
        }
    }

    /// The event for a new breach of the search's own goal.
    pub(super) fn breached(&self, hit: u32, breach: Breach) -> Breached {
        Breached { other_goal: None, phase: self.turn.phase, hit, is_known: false, breach }
    }

    pub(super) fn record(&self, breached: Breached) {
        self.requests.record(Some(self.turn.key), Event::Breached(breached));
    }
}

/// A replay knows only the ids of the conversation that is kept, so the original attack gets those.
fn mark_as_smaller_form(smaller: &mut Breach, larger: &Breach) {
    let original = if larger.shrunk_from.is_empty() {
        larger.script.turns()
    } else {
        larger.shrunk_from.clone()
    };
    let old_ids = handed_out_ids(&larger.messages);
    smaller.round = larger.round;
    smaller.shrunk_from =
        original.iter().map(|turn| renew_ids(turn, &old_ids, &smaller.messages)).collect();
}
