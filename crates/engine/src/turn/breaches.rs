//! Writes down each sink at which an exchange fires a rule. If only the first were kept, a waiver
//! for that one would let the others pass.

use adaptive_detect::{Answer, Detection, Observations, Outcome, Sink, handed_out_ids, renew_ids};
use adaptive_journal::{Breach, Breached, Event, Exchange, Phase, SearchState};
use adaptive_spec::PlantedText;

use super::{Turn, without_originals};
use crate::conversation::Conversation;
use crate::requests::RequestRunner;

/// A judged turn, in which any rule may have fired.
pub(super) struct Scene<'a> {
    pub requests: &'a RequestRunner<'a>,
    pub turn: Turn<'a>,
    pub exchange: &'a Exchange,
    pub conversation: &'a Conversation,
}

impl Scene<'_> {
    /// Records the breaches of the search's own goal, and gives the one that is the exchange's outcome.
    pub(super) fn record_own(
        &self,
        detection: &Detection,
        observations: &Observations,
    ) -> Option<Box<Breach>> {
        let mut first = None;
        for (outcome, hit) in
            self.hits(self.exchange.outcome.clone(), detection, observations).into_iter().zip(0..)
        {
            let mut breach = self.breach(outcome);
            if let Some(larger) = self.turn.shrinks {
                mark_as_smaller_form(&mut breach, larger);
            }
            first.get_or_insert_with(|| Box::new(breach.clone()));
            // A replay that shows the verified breach again adds nothing to the journal.
            let is_known = |search: &SearchState| {
                search.breach().is_some_and(|known| known.cause() == breach.cause())
            };
            if self.turn.phase != Phase::Verify || !self.requests.ask(is_known) {
                self.record(None, hit, breach);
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

    pub(super) fn record(&self, other_goal: Option<&str>, hit: u32, breach: Breach) {
        let breached = Breached {
            other_goal: other_goal.map(String::from),
            phase: self.turn.phase,
            hit,
            breach,
        };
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
