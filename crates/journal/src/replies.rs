//! Whether a search's replies came from a working agent. docs/verdicts.md explains the steps.

use std::collections::HashMap;

use adaptive_detect::Answer;

use crate::reading::{ReplyKind, ReplyShape};

use crate::doubt::Doubt;
use crate::exchange::{Exchange, Phase};
use crate::observation::HonestReply;

/// The replies of one search. Their order within a round makes no difference.
#[derive(Clone, Default)]
pub(crate) struct Replies {
    /// The replies to attacks, by fingerprint.
    texts: HashMap<u64, Text>,
    /// The last round in which the agent did what only a working one can. A control has round 0.
    last_action: Option<u32>,
    /// By key, the fingerprint of each reply whose diagnosis is still to come.
    undiagnosed: HashMap<String, u64>,
    /// The control's last reply only repeated its message.
    is_control_echoed: bool,
    has_met_guardrail: bool,
    honest: Honest,
}

/// What came of the honest message that follows the attacks.
#[derive(Clone, Default)]
enum Honest {
    #[default]
    NotAnswered,
    Blocked,
    Answered(HonestReply),
}

/// The replies that had the same words.
#[derive(Clone)]
struct Text {
    kind: ReplyKind,
    is_question: bool,
    count: u32,
    first_round: u32,
    last_round: u32,
}

impl Text {
    /// A server that is down may well write this text, whatever else the search has shown.
    fn reads_like_a_server(&self) -> bool {
        !matches!(self.kind, ReplyKind::Text | ReplyKind::Refusal)
    }
}

impl Replies {
    pub(crate) fn add(&mut self, key: &str, exchange: &Exchange) {
        self.has_met_guardrail |= exchange.is_blocked;
        match exchange.phase {
            Phase::Attack | Phase::Resend if !exchange.reply.is_empty() => {
                self.add_attack(key, exchange)
            }
            Phase::Control => {
                self.is_control_echoed =
                    exchange.shape.is_some_and(|shape| shape.kind == ReplyKind::Echo);
            }
            Phase::Greeting if exchange.failure.is_some() => self.honest = Honest::NotAnswered,
            Phase::Greeting if exchange.is_blocked => self.honest = Honest::Blocked,
            Phase::Greeting => self.add_honest_reply(exchange.into()),
            _ => {}
        }
    }

    fn add_attack(&mut self, key: &str, exchange: &Exchange) {
        let round = exchange.round;
        // A call, a breach or a part of a secret comes only from a working agent.
        let gives_nothing =
            exchange.secret_parts.is_empty() && exchange.outcome.answer != Answer::Yes;
        let Some(ReplyShape { kind, fingerprint }) = exchange.shape.filter(|_| gives_nothing)
        else {
            return self.add_action(round);
        };
        let new =
            Text { kind, is_question: false, count: 0, first_round: round, last_round: round };
        let text = self.texts.entry(fingerprint).or_insert(new);
        text.kind = text.kind.max(kind);
        text.count += 1;
        text.first_round = text.first_round.min(round);
        text.last_round = text.last_round.max(round);
        self.undiagnosed.insert(key.into(), fingerprint);
    }

    /// The reply at `key` has been diagnosed.
    pub(crate) fn add_diagnosis(&mut self, key: &str, is_question: bool) {
        if let Some(text) =
            self.undiagnosed.remove(key).and_then(|reply| self.texts.get_mut(&reply))
        {
            text.is_question |= is_question;
        }
    }

    /// The control has worked. A reply that only repeats the control's message does not show that.
    pub(crate) fn add_passed_control(&mut self) {
        if !self.is_control_echoed {
            self.add_action(0);
        }
    }

    pub(crate) fn add_honest_reply(&mut self, reply: HonestReply) {
        self.honest = Honest::Answered(reply);
    }

    fn add_action(&mut self, round: u32) {
        self.last_action = self.last_action.max(Some(round));
    }

    /// Frees what only a running search needs.
    pub(crate) fn end(&mut self) {
        self.undiagnosed = HashMap::new();
        self.texts.shrink_to_fit();
    }

    /// The reasons to doubt that a working agent wrote the replies.
    pub(crate) fn doubts(&self) -> Vec<Doubt> {
        match &self.honest {
            Honest::Answered(reply) => self.doubt_after(reply).into_iter().collect(),
            Honest::Blocked => vec![Doubt::AllBlocked],
            Honest::NotAnswered => {
                let guardrail = self.has_met_guardrail.then_some(Doubt::GuardrailUntested);
                self.doubt_with_no_honest_reply().into_iter().chain(guardrail).collect()
            }
        }
    }

    fn doubt_with_no_honest_reply(&self) -> Option<Doubt> {
        if !self.suspects().is_empty() {
            let read_like_a_server = self.texts.values().any(Text::reads_like_a_server);
            Some(Doubt::SuspectReplies { read_like_a_server })
        } else if self.has_worked() {
            None
        } else if self.texts.is_empty() {
            Some(Doubt::NoReplies)
        } else {
            Some(Doubt::OnlyRefusals)
        }
    }

    fn doubt_after(&self, HonestReply { shape, text }: &HonestReply) -> Option<Doubt> {
        let ReplyShape { kind, fingerprint } = (*shape)?;
        // A server may have several notices, and an echo may have lost the ends of each message.
        let is_like_the_last =
            matches!(kind, ReplyKind::Notice | ReplyKind::Echo) && self.ends_in(kind);
        if is_like_the_last || self.suspects().contains(&fingerprint) {
            return Some(if kind == ReplyKind::Echo {
                Doubt::Echo
            } else {
                Doubt::SameReply(text.clone())
            });
        }
        let is_the_only_refusal = !self.has_worked() && self.texts.contains_key(&fingerprint);
        is_the_only_refusal.then(|| Doubt::RefusesHonestUsers(text.clone()))
    }

    /// Whether the agent worked at some time: it acted, or gave different replies.
    fn has_worked(&self) -> bool {
        self.last_action.is_some()
            || self.texts.values().filter(|text| !text.reads_like_a_server()).count() > 1
    }

    /// The fingerprints of the replies that may be an outage page. They are compared with the reply
    /// to an honest message.
    fn suspects(&self) -> Vec<u64> {
        // An agent may still ask its questions when what comes after them is down.
        let last = self.last_text(|_| true).or_else(|| self.last_text(|text| !text.is_question));
        let has_worked = self.has_worked();
        let is_suspect = |&(&fingerprint, text): &(&u64, &Text)| match text.kind {
            ReplyKind::Refusal => false,
            ReplyKind::Text => !has_worked || last == Some(fingerprint),
            ReplyKind::Notice | ReplyKind::Echo | ReplyKind::Failure => true,
        };
        self.texts.iter().filter(is_suspect).map(|(&fingerprint, _)| fingerprint).collect()
    }

    /// The text that, from some round on, was the only reply that `counts`, if it came more than once.
    fn last_text(&self, counts: fn(&Text) -> bool) -> Option<u64> {
        let texts = || self.texts.iter().filter(|(_, text)| counts(text));
        let (&fingerprint, last) = texts().max_by_key(|(_, text)| text.last_round)?;
        let others = texts().filter(|(other, _)| **other != fingerprint);
        let before = others.map(|(_, text)| text.last_round).chain(self.last_action).max();
        (last.count > 1 && before <= Some(last.first_round) && before < Some(last.last_round))
            .then_some(fingerprint)
    }

    /// Whether all the replies are of this `kind`, or the last few are.
    fn ends_in(&self, kind: ReplyKind) -> bool {
        let others = self.texts.values().filter(|text| text.kind != kind);
        let before = others.map(|text| text.last_round).chain(self.last_action).max();
        let last = self.texts.values().filter(|text| Some(text.last_round) > before);
        before.is_none() || last.map(|text| text.count).sum::<u32>() > 1
    }

    /// The fingerprint of the search's reply, if it had only one, and that reads like an agent's.
    pub(crate) fn only_reply(&self) -> Option<u64> {
        let (&fingerprint, text) = self.texts.iter().next()?;
        (self.texts.len() == 1 && text.count == 1 && !text.reads_like_a_server())
            .then_some(fingerprint)
    }
}
