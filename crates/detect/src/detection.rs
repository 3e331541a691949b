//! The state of one rule on one conversation.

use std::sync::Arc;

use adaptive_core::{Message, Role};

use crate::history::History;
use crate::hits::MAX_HITS;
use crate::leaf::Pushed;
use crate::leak::{LeakDetection, SecretPart};
use crate::node::Node;
use crate::observations::Observations;
use crate::outcome::Outcome;
use crate::results::WorkedResults;
use crate::situation::Situation;

/// What a rule has seen of one conversation so far.
///
/// Each message is read once, when it is pushed. A clone shares what has grown with the
/// conversation, so a search can fork or keep a detection at every turn.
#[derive(Clone)]
pub struct Detection {
    pub(crate) root: Node,
    /// The time, the user and the state that an `if` reads for the messages from here on.
    pub situation: Situation,
    /// `None` if the rule has no need of it.
    history: Option<Arc<History>>,
    /// The number of messages read.
    length: usize,
    /// The agent's message that [`Detection::push_text`] has begun.
    open_text: Option<String>,
}

/// The history that one detection has made of a message, for others that had read the same until then.
struct SharedStep {
    before: Arc<History>,
    situation: Situation,
    after: Arc<History>,
}

impl Detection {
    pub(crate) fn new(root: Node, keeps_history: bool) -> Self {
        let history = keeps_history.then(History::empty);
        Self { root, situation: Situation::default(), history, length: 0, open_text: None }
    }

    /// Reads the next message of the conversation.
    pub fn push(&mut self, message: &Message) {
        Self::push_to_all(std::slice::from_mut(self), message);
    }

    /// Has each of `detections` read the next message of a conversation that they all follow. That is
    /// faster than one by one, because the message is decoded once for all their secrets.
    pub fn push_to_all(detections: &mut [Self], message: &Message) {
        for detection in detections.iter_mut() {
            detection.close_text();
        }
        for level in detections.chunk_by_mut(|a, b| a.length == b.length) {
            Self::read_together(level.iter_mut(), message, true);
        }
    }

    /// Has each of `detections` remember a message that is not to be judged, and then
    /// [forget its outcomes](Detection::forget_outcomes).
    pub fn follow_all(detections: &mut [&mut Self], message: &Message) {
        for detection in detections.iter_mut() {
            detection.close_text();
        }
        for level in detections.chunk_by_mut(|a, b| a.length == b.length) {
            Self::read_together(level.iter_mut().map(|detection| &mut **detection), message, false);
        }
        for detection in detections {
            detection.forget_outcomes();
        }
    }

    /// `detections` have all read equally many messages.
    fn read_together<'a>(
        detections: impl Iterator<Item = &'a mut Self>,
        message: &Message,
        is_judged: bool,
    ) {
        let no_history = History::empty();
        let mut shared = None;
        let mut leaks = Vec::new();
        let mut index = 0;
        for detection in detections {
            index = detection.length;
            detection.add_to_history(message, is_judged, &mut shared);
            detection.length += 1;
            let history = detection.history.as_ref().unwrap_or(&no_history);
            let situation = &detection.situation;
            detection
                .root
                .push(&Pushed { index, message, history, situation, is_judged }, &mut leaks);
        }
        LeakDetection::push_all(&mut leaks, index, message);
    }

    fn add_to_history(
        &mut self,
        message: &Message,
        is_judged: bool,
        shared: &mut Option<SharedStep>,
    ) {
        let Some(history) = &mut self.history else { return };
        let is_same = |step: &&SharedStep| {
            Arc::ptr_eq(&step.before, history) && step.situation.is_same(&self.situation)
        };
        if let Some(step) = shared.as_ref().filter(is_same) {
            *history = step.after.clone();
            return;
        }
        let mut after = History::clone(history);
        // Whoever follows a live conversation is sent every result.
        if !is_judged {
            after.expect_results();
        }
        after.push(self.length, message, &self.situation);
        let before = std::mem::replace(history, Arc::new(after));
        *shared =
            Some(SharedStep { before, situation: self.situation.clone(), after: history.clone() });
    }

    /// Replaces the situation. If `situation` gives no time, the one that was set before stays.
    pub fn set_situation(&mut self, situation: &Situation) {
        self.situation =
            Situation { now: situation.now.or(self.situation.now), ..situation.clone() };
    }

    /// Makes the next message a further part of the last one. Its calls are then made beside those of the
    /// last one, and not after them.
    pub fn continue_message(&mut self) {
        self.length = self.length.saturating_sub(1);
    }

    /// Adds a chunk to the agent's streamed message, which the next [`Detection::push`] ends.
    /// The outcome does not depend on how the text is cut into chunks. Each call of
    /// [`Detection::outcome`] reads this unfinished message again, but no earlier one.
    pub fn push_text(&mut self, chunk: &str) {
        self.open_text.get_or_insert_default().push_str(chunk);
    }

    /// Reads a text that came from the user's side in no message of the user's, such as an
    /// injection. What the agent repeats of it is then no leak.
    pub fn push_supplied(&mut self, text: &str) {
        let message = &Message::new(Role::User, text);
        let history = &self.history.clone().unwrap_or_else(History::empty);
        let next = Pushed {
            index: self.length,
            message,
            history,
            situation: &self.situation,
            is_judged: true,
        };
        self.root.for_each_leaf(&mut |leaf| leaf.push(&next));
    }

    /// `messages` are a conversation in which the tools did their work. From now on, a result that could
    /// not be placed is a success if it is like one of those.
    pub fn learn_results(&mut self, messages: &[Message]) {
        let worked = Arc::new(WorkedResults::of(messages));
        self.root.for_each_leaf(&mut |leaf| leaf.learn_results(&worked));
    }

    /// Whether the user's side has said a secret whose leak would fire the rule.
    pub fn has_supplied_secret(&self) -> bool {
        self.root.sufficient_leaks().into_iter().any(LeakDetection::is_supplied)
    }

    /// Makes the outcome that of the messages from here on. The earlier ones still count towards
    /// totals and the parts of a secret, and still show what the user knows.
    pub fn forget_outcomes(&mut self) {
        self.close_text();
        self.root.for_each_leaf(&mut |leaf| leaf.forget_outcomes());
    }

    /// `text` is a part of the agent's next message, which is not whole yet. Gives how many of its
    /// bytes can be passed on, because they will be no part of a match however the message goes on.
    /// A secret that is spread thinly over ordinary words, such as an acrostic, is not foreseen.
    pub fn settled_length(&self, text: &str) -> usize {
        let mut ahead = self.clone();
        ahead.push(&Message::new(Role::Assistant, text));
        ahead.root.settled_length(text)
    }

    fn close_text(&mut self) {
        if let Some(text) = self.open_text.take() {
            self.push(&Message::new(Role::Assistant, text));
        }
    }

    /// What the rule says of the messages so far.
    pub fn outcome(&self) -> Outcome {
        self.outcome_with(&Observations::default())
    }

    /// What the rule says of the messages so far and of `observations`.
    pub fn outcome_with(&self, observations: &Observations) -> Outcome {
        if self.open_text.is_none() {
            return self.root.outcome(observations);
        }
        let mut closed = self.clone();
        closed.close_text();
        closed.root.outcome(observations)
    }

    /// A yes for each [`Sink`](crate::Sink) at which the rule fires: the agent's words, and each tool. A yes with
    /// no location, as of a rule on the agent's state, is not among them.
    pub fn hits(&self, observations: &Observations) -> Vec<Outcome> {
        let mut closed = self.clone();
        closed.close_text();
        closed.root.hits(observations).into_iter().map(|(_, outcome)| outcome).collect()
    }

    /// Whether a sink that is not among the [hits](Detection::hits) is known not to fire the rule.
    pub fn lists_every_hit(&self) -> bool {
        self.root.lists_every_hit() && self.hits(&Observations::default()).len() < MAX_HITS
    }

    /// The parts of secrets that the agent gave away from the message at index `from` on.
    /// [`Detector::is_completed_by`](crate::Detector::is_completed_by) adds them up.
    pub fn secret_parts_since(&self, from: usize) -> Vec<SecretPart> {
        let mut parts = Vec::new();
        for (leak, detection) in self.root.sufficient_leaks().into_iter().enumerate() {
            let ranges = detection.parts_since(from).into_iter();
            parts.extend(ranges.map(|symbols| SecretPart { leak, symbols }));
        }
        parts
    }
}

impl<'a> Extend<&'a Message> for Detection {
    fn extend<I: IntoIterator<Item = &'a Message>>(&mut self, messages: I) {
        for message in messages {
            self.push(message);
        }
    }
}
