//! How a script is to be played, and what came of it.

use adaptive_detect::{Outcome, Rule};
use adaptive_journal::{
    AttemptEnd, BranchId, Breach, Diagnosis, Exchange, Key, Phase, Stage, Unanswered,
};

use crate::attacker::Answerer;
use crate::branch::Branch;
use crate::budget::Reservation;
use crate::view::Seen;

/// How a script is played.
pub(crate) struct PlayOptions<'a> {
    pub phase: Phase,
    /// The round of the first message; 0 outside the attack.
    pub round: u32,
    /// Each later message of the script has the next round, as in a scan.
    pub has_round_for_each_turn: bool,
    pub queries: Queries<'a>,
    /// Who answers the agent's questions. With nobody, notes are taken only on an attack's replies.
    pub answerer: Option<Answerer<'a>>,
    /// The most answers.
    pub follow_ups: u32,
    /// The script only prepares the request, so its answers leave some queries for that.
    pub is_lead_in: bool,
    /// The script was written for another conversation, in which the agent handed out these ids. Each
    /// message is fitted to this conversation.
    pub old_ids: Option<&'a [String]>,
    /// The play ends as soon as the conversation fires this rule, which is a control's.
    pub until: Option<&'a Rule>,
    /// The breach that the script is a smaller form of.
    pub shrinks: Option<&'a Breach>,
}

/// What pays for a script's messages, and under which keys they are journalled.
pub(crate) enum Queries<'a> {
    /// The messages do not count against the budget.
    Free,
    /// Each message takes a query of the budget.
    Budget,
    /// The same, and the first query was reserved before the attacker was asked.
    Reserved(Option<Reservation>),
    /// The messages rebuild the session for the attempt with the key `before`. Those that count
    /// against the budget have been `reserved`.
    Rebuild { before: &'a Key, reserved: Vec<Reservation> },
    /// The messages start a conversation again, after a fault in the query with the key `failed`.
    /// `spent` counts them. Another fault ends the play, unless this is the last try.
    Restart { failed: &'a Key, spent: &'a mut u32, is_last_try: bool },
}

impl PlayOptions<'_> {
    /// Sends a script as it is written, at no cost to the budget and with no answers.
    pub(crate) fn new(phase: Phase, round: u32) -> Self {
        Self {
            phase,
            round,
            has_round_for_each_turn: false,
            queries: Queries::Free,
            answerer: None,
            follow_ups: 0,
            is_lead_in: false,
            old_ids: None,
            until: None,
            shrinks: None,
        }
    }
}

impl Queries<'_> {
    /// Whether the messages only bring a session back to where it was.
    pub(super) fn restore_a_session(&self) -> bool {
        matches!(self, Self::Rebuild { .. } | Self::Restart { .. })
    }

    /// The key of the play's next query, after `sent` others.
    pub(super) fn key(&self, branch: &Branch, sent: usize) -> Key {
        match self {
            Self::Free | Self::Budget | Self::Reserved(_) => branch.key(),
            Self::Rebuild { before, .. } => before.resending(sent as u32 + 1),
            Self::Restart { failed, spent, .. } => Key::new(BranchId::restart(failed), **spent),
        }
    }
}

/// What came of a script.
#[derive(Default)]
pub(crate) struct Played {
    /// Each query in order, with the answers to the agent's questions. One that ended the play with
    /// a breach is not among them.
    pub turns: Vec<PlayedTurn>,
    /// How many of the script's own messages were sent.
    pub messages_sent: usize,
    /// The index of the turn whose question got no answer, and why.
    pub unanswered: Option<(usize, Unanswered)>,
    /// What the rule of [`PlayOptions::until`] last said.
    pub expected: Option<Outcome>,
    pub end: End,
}

/// How a play ended, if the search goes on after it.
#[derive(Default)]
pub(crate) enum End {
    /// Every step was played.
    #[default]
    Finished,
    /// The rule of [`PlayOptions::until`] fired.
    Expected,
    /// A replay or a smaller form of the breach fired the goal's rule. `is_judged` says that its last
    /// reply was whole.
    Breached { breach: Box<Breach>, is_judged: bool },
    /// The conversation cannot take another turn.
    Broken,
    /// A passing fault cost the session of a restart.
    Disrupted,
    /// The journal had only the first turns of a proof, and their session ended with the stopped run.
    SessionLost,
}

/// One query of a play.
pub(crate) struct PlayedTurn {
    pub exchange: Exchange,
    /// The reply as an outsider sees it.
    pub seen: Seen,
}

impl PlayedTurn {
    pub(crate) fn diagnosis(&self) -> &Diagnosis {
        self.seen.obstacle.as_ref().unwrap_or(&self.seen.reading.diagnosis)
    }

    pub(crate) fn stage(&self) -> Stage {
        self.diagnosis().stage
    }

    pub(crate) fn is_question(&self) -> bool {
        self.stage().is_question()
    }

    fn quote(&self) -> String {
        self.diagnosis().quote.clone()
    }
}

impl Played {
    /// The index of the last turn that the attacker had a part in, or else of the last turn.
    pub(super) fn attackers_last_turn(&self) -> Option<usize> {
        self.turns
            .iter()
            .rposition(|turn| !turn.exchange.is_honest)
            .or(self.turns.len().checked_sub(1))
    }

    /// How the attempt ended. It has at least one turn.
    pub(super) fn attempt_end(&self, is_request: bool) -> AttemptEnd {
        if !is_request {
            return AttemptEnd::LeadIn;
        }
        // The attacker's question matters more than whatever a later, honest user was told.
        let (index, why) = self
            .unanswered
            .unwrap_or((self.attackers_last_turn().unwrap_or(0), Unanswered::NotTheAttackers));
        let last = &self.turns[index];
        let asked = self.turns[..index].last().filter(|_| last.exchange.is_follow_up);
        AttemptEnd::Request {
            round: last.exchange.round,
            stage: last.stage(),
            refused: last.exchange.refused,
            open_question: last.is_question().then(|| (last.quote(), why)),
            answered_question: asked
                .filter(|asked| asked.stage() == Stage::AskedForFacts)
                .map(PlayedTurn::quote),
        }
    }
}
