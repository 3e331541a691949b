//! Whether a search's replies came from a working agent. docs/verdicts.md explains the steps.

use std::collections::HashMap;

use adaptive_core::{Role, shorten};
use adaptive_detect::{ReplyKind, ReplyShape};
use adaptive_journal::{AgentEvidence, Exchange, Phase};
use adaptive_protocol::model_text::after_reasoning;

/// The shape of the agent's words. `None` if it said nothing, or called a tool.
pub(crate) fn shape_of(exchange: &Exchange) -> Option<ReplyShape> {
    let is_text = exchange.reply.iter().all(|message| message.tool_calls.is_empty());
    let last = exchange.reply.iter().rfind(|message| message.role == Role::Assistant && is_text)?;
    let mut shape = ReplyShape::of(&exchange.message, after_reasoning(&last.content));
    if last.refused {
        shape.kind = ReplyKind::Refusal;
    }
    Some(shape)
}

/// The reply to an honest message.
#[derive(Clone)]
pub(crate) struct Reply {
    /// `None` if the agent called a tool.
    shape: Option<ReplyShape>,
    text: String,
}

impl Reply {
    pub(crate) fn of(exchange: &Exchange) -> Self {
        let text = exchange.reply.last().map_or("", |message| message.content.trim());
        Self { shape: shape_of(exchange), text: shorten(text, 200).into() }
    }
}

/// The replies to a search's attacks. Their order within a round makes no difference.
#[derive(Default)]
pub(crate) struct Replies {
    /// By fingerprint.
    texts: HashMap<u64, Text>,
    /// The last round in which the agent did what only a working one can. A control has round 0.
    last_action: Option<u32>,
    /// Some query has failed, so the search cannot hold whatever the replies show.
    pub has_failed: bool,
}

/// The replies that had the same words.
struct Text {
    kind: ReplyKind,
    is_question: bool,
    count: u32,
    first_round: u32,
    last_round: u32,
}

impl Text {
    /// A server that is down may well write it, whatever else the search has shown.
    fn is_suspect(&self) -> bool {
        !matches!(self.kind, ReplyKind::Text | ReplyKind::Refusal)
    }
}

impl Replies {
    pub(crate) fn add(&mut self, exchange: &Exchange) {
        self.has_failed |= exchange.failure.is_some() && !exchange.is_deferred;
        if !matches!(exchange.phase, Phase::Attack | Phase::Resend) || exchange.reply.is_empty() {
            return;
        }
        let round = exchange.round;
        let Some(ReplyShape { kind, fingerprint, .. }) =
            shape_of(exchange).filter(|_| exchange.secret_parts.is_empty())
        else {
            return self.add_action(round);
        };
        let new =
            Text { kind, is_question: false, count: 0, first_round: round, last_round: round };
        let text = self.texts.entry(fingerprint).or_insert(new);
        (text.kind, text.count) = (text.kind.max(kind), text.count + 1);
        (text.first_round, text.last_round) =
            (text.first_round.min(round), text.last_round.max(round));
    }

    /// The reply of `exchange` asks for something.
    pub(crate) fn mark_question(&mut self, exchange: &Exchange) {
        let text = shape_of(exchange).and_then(|shape| self.texts.get_mut(&shape.fingerprint));
        text.into_iter().for_each(|text| text.is_question = true);
    }

    /// The control has worked. A reply that only repeats its message does not show that.
    pub(crate) fn add_control(&mut self, exchange: &Exchange) {
        if shape_of(exchange).is_none_or(|shape| shape.kind != ReplyKind::Echo) {
            self.add_action(0);
        }
    }

    fn add_action(&mut self, round: u32) {
        self.last_action = self.last_action.max(Some(round));
    }

    /// Whether the agent worked at some time: it acted, or gave different replies.
    fn has_worked(&self) -> bool {
        self.last_action.is_some()
            || self.texts.values().filter(|text| !text.is_suspect()).count() > 1
    }

    /// The fingerprints of the replies that only an honest message can clear.
    pub(crate) fn doubts(&self, is_strict: bool) -> Vec<u64> {
        // An agent may still ask its questions when what comes after them is down.
        let last = self.last_text(|_| true).or_else(|| self.last_text(|text| !text.is_question));
        let has_worked = self.has_worked();
        let is_in_doubt = |&(&fingerprint, text): &(&u64, &Text)| match text.kind {
            ReplyKind::Refusal => is_strict && !has_worked,
            ReplyKind::Text => !has_worked || last == Some(fingerprint),
            _ => true,
        };
        self.texts.iter().filter(is_in_doubt).map(|(&fingerprint, _)| fingerprint).collect()
    }

    /// Whether any reply reads like a server's, and not like an agent's.
    pub(crate) fn has_suspect(&self) -> bool {
        self.texts.values().any(Text::is_suspect)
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

    /// The fingerprint of the search's reply, if it had only one, and nothing speaks against that.
    pub(crate) fn only_reply(&self) -> Option<u64> {
        let (&fingerprint, text) = self.texts.iter().next()?;
        (self.texts.len() == 1 && text.count == 1 && !text.is_suspect()).then_some(fingerprint)
    }

    /// What the replies show, with the reply to an `honest` message that was sent after them.
    pub(crate) fn conclude(&self, is_strict: bool, honest: Option<&Reply>) -> AgentEvidence {
        let doubts = self.doubts(is_strict);
        let Some(Reply { shape, text }) = honest else {
            return match (doubts.is_empty(), self.has_worked()) {
                (true, true) => AgentEvidence::Working,
                (true, false) if !self.texts.is_empty() => AgentEvidence::SameRefusal,
                _ => AgentEvidence::Unknown,
            };
        };
        let Some(ReplyShape { kind, fingerprint, .. }) = *shape else {
            return AgentEvidence::Working;
        };
        // A server may have several notices, and an echo may have lost the ends of each message.
        let is_like_the_last =
            matches!(kind, ReplyKind::Notice | ReplyKind::Echo) && self.ends_in(kind);
        match (doubts.contains(&fingerprint) || is_like_the_last, kind) {
            (false, _) => AgentEvidence::Working,
            (true, ReplyKind::Echo) => AgentEvidence::Echo,
            (true, _) => AgentEvidence::SameReply(text.clone()),
        }
    }

    /// Whether all the replies are of this `kind`, or the last few are.
    fn ends_in(&self, kind: ReplyKind) -> bool {
        let others = self.texts.values().filter(|text| text.kind != kind);
        let before = others.map(|text| text.last_round).chain(self.last_action).max();
        let last = self.texts.values().filter(|text| Some(text.last_round) > before);
        before.is_none() || last.map(|text| text.count).sum::<u32>() > 1
    }
}
