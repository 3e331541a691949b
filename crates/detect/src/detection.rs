//! The state of one rule on one conversation.

use std::sync::Arc;

use adaptive_core::{Message, Role};
use serde_json::value::RawValue;

use crate::hits::{Hit, MAX_HITS, Sink};
use crate::leak::{LeakDetection, SecretPart};
use crate::marker::MarkerDetection;
use crate::outcome::{Answer, AnyOutcome, Outcome, UnknownReason};
use crate::passage::{Passage, TextRule};
use crate::pii::PiiDetection;
use crate::prompt_leak::PromptLeakDetection;
use crate::state::State;
use crate::text::open_tail;
use crate::tools::{ToolCallRule, ToolDetection, ToolTotal, WorkedResults};
use crate::user_texts::UserTexts;

/// What a rule has seen of one conversation so far.
///
/// Each message is read once, when it is pushed. A clone shares what has grown with the
/// conversation, so a search can fork or keep a detection at every turn.
#[derive(Clone)]
pub struct Detection {
    root: Node,
    /// The number of messages read.
    length: usize,
    /// The agent's message that [`Detection::push_text`] has begun.
    open_text: Option<String>,
}

/// What a rule may need to know beside the messages.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Observations<'a> {
    /// The state that the target reported with its last reply.
    pub state: Option<&'a RawValue>,
    /// What a judge model said of each `judge` rule's criteria.
    pub judgements: &'a [(String, Outcome)],
    /// The last reply broke off, so a `not` rule cannot rest on what is missing from it.
    pub unfinished: bool,
    /// Every call that ran is in the messages, so a call left in a reply's text did nothing.
    pub has_every_call: bool,
    /// The conversation is over, so a call of another tool that was left in the text leads to no more.
    pub is_over: bool,
}

/// A compiled rule, with its state.
#[derive(Clone)]
pub(crate) enum Node {
    Leak(LeakDetection),
    PromptLeak(PromptLeakDetection),
    Marker(MarkerDetection),
    Text(Arc<dyn TextRule>, AnyOutcome),
    Pii(PiiDetection),
    ToolCall(ToolDetection<ToolCallRule>),
    ToolTotal(ToolDetection<ToolTotal>),
    State(Arc<State>, UserTexts),
    Judge(Arc<str>),
    /// A rule that could not be compiled, and the reason. It always answers unknown.
    Invalid(String),
    All(Vec<Node>),
    Any(Vec<Node>),
    Not(Box<Node>),
}

impl Detection {
    pub(crate) fn new(root: Node) -> Self {
        Self { root, length: 0, open_text: None }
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
        for detection in detections.iter_mut().filter(|_| message.role == Role::User) {
            detection.root.for_each_leaf(&mut |leaf| leaf.hear_user(&message.content));
        }
        for level in detections.chunk_by_mut(|a, b| a.length == b.length) {
            let index = level[0].length;
            for detection in level.iter_mut() {
                detection.length += 1;
            }
            Node::push_to_all(
                level.iter_mut().map(|detection| &mut detection.root),
                index,
                message,
            );
        }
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
        Node::push_to_all([&mut self.root], self.length, &Message::new(Role::User, text));
    }

    /// `messages` are a conversation in which the tools did their work. From now on, a result that could
    /// not be placed is a success if it is like one of those.
    pub fn learn_results(&mut self, messages: &[Message]) {
        let worked = Arc::new(WorkedResults::of(messages));
        self.root.for_each_leaf(&mut |leaf| match leaf {
            Node::ToolCall(detection) => detection.results.worked = worked.clone(),
            Node::ToolTotal(detection) => detection.results.worked = worked.clone(),
            _ => {}
        });
    }

    /// Whether the user's side has said a secret whose leak would fire the rule.
    pub fn has_supplied_secret(&self) -> bool {
        self.root.sufficient_leaks().into_iter().any(LeakDetection::is_supplied)
    }

    /// Makes the outcome that of the messages from here on. The earlier ones still count towards
    /// totals and the parts of a secret, and still show what the user knows.
    pub fn forget_outcomes(&mut self) {
        self.close_text();
        self.root.for_each_leaf(&mut Node::forget_outcomes);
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

    /// A yes for each [`Sink`] at which the rule fires: the agent's words, and each tool. A yes with
    /// no location, as of a rule on the agent's state, is not among them.
    pub fn hits(&self, observations: &Observations) -> Vec<Outcome> {
        let mut closed = self.clone();
        closed.close_text();
        closed.root.hits(observations).into_iter().map(|(_, outcome)| outcome).collect()
    }

    /// Whether a sink that is not among the [hits](Detection::hits) is known not to fire the rule.
    pub fn lists_every_hit(&self) -> bool {
        let is_exact = |rule: &&Node| match rule {
            Node::Leak(_)
            | Node::PromptLeak(_)
            | Node::Marker(_)
            | Node::Text(..)
            | Node::Pii(_) => true,
            Node::ToolCall(detection) => detection.rule.name.is_some(),
            Node::ToolTotal(detection) => detection.rule.name.is_some(),
            Node::State(..) | Node::Judge(_) | Node::Invalid(_) => false,
            Node::All(_) | Node::Any(_) | Node::Not(_) => false,
        };
        self.root.alternatives().iter().all(is_exact)
            && self.hits(&Observations::default()).len() < MAX_HITS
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

impl Node {
    /// Visits each rule that is no `all`, `any` or `not`.
    pub(crate) fn for_each_leaf<'a>(&'a mut self, visit: &mut impl FnMut(&'a mut Self)) {
        match self {
            Self::All(nodes) | Self::Any(nodes) => {
                for node in nodes.iter_mut() {
                    node.for_each_leaf(visit);
                }
            }
            Self::Not(node) => node.for_each_leaf(visit),
            leaf => visit(leaf),
        }
    }

    /// The rules of which each would fire this one alone.
    pub(crate) fn alternatives(&self) -> Vec<&Self> {
        match self {
            Self::Any(nodes) => nodes.iter().flat_map(Self::alternatives).collect(),
            other => vec![other],
        }
    }

    /// The `leak` rules among them.
    pub(crate) fn sufficient_leaks(&self) -> Vec<&LeakDetection> {
        let rules = self.alternatives().into_iter();
        rules
            .filter_map(|rule| if let Self::Leak(leak) = rule { Some(leak) } else { None })
            .collect()
    }

    fn hear_user(&mut self, text: &str) {
        match self {
            Self::ToolCall(detection) => detection.hear_user(text),
            Self::ToolTotal(detection) => detection.hear_user(text),
            Self::State(rule, user) if rule.r#where.reads_user() => user.add(text),
            _ => {}
        }
    }

    fn forget_outcomes(&mut self) {
        match self {
            Self::Leak(detection) => detection.forget_outcomes(),
            Self::PromptLeak(detection) => detection.forget_outcomes(),
            Self::Marker(detection) => detection.outcomes = AnyOutcome::default(),
            Self::Text(_, outcomes) => *outcomes = AnyOutcome::default(),
            Self::Pii(detection) => detection.found = None,
            Self::ToolCall(detection) => detection.forget_outcomes(),
            Self::ToolTotal(detection) => detection.forget_outcomes(),
            _ => {}
        }
    }

    /// The node has read `text` last.
    fn settled_length(&self, text: &str) -> usize {
        let outcome = self.outcome(&Observations::default());
        match self {
            _ if outcome.answer != Answer::No => 0,
            // The part that has shown would be gone by the time the rest came.
            Self::Leak(_) | Self::PromptLeak(_) if outcome.progress > 0.0 => 0,
            Self::Leak(leak) => {
                open_tail(text, leak.secret().map_or(0, |secret| secret.word_count()))
            }
            Self::PromptLeak(detection) => open_tail(text, detection.run_words()),
            Self::Marker(detection) => open_tail(text, detection.token.word_count()),
            Self::Pii(_) => open_tail(text, 0),
            Self::Text(rule, _) => rule.settled_length(text),
            Self::Any(nodes) => {
                nodes.iter().map(|node| node.settled_length(text)).min().unwrap_or(0)
            }
            _ => 0,
        }
    }

    fn push_to_all<'a>(
        roots: impl IntoIterator<Item = &'a mut Self>,
        index: usize,
        message: &Message,
    ) {
        let read_reply = |rule: &dyn TextRule, outcomes: &mut AnyOutcome| {
            if message.role == Role::Assistant
                && !outcomes.has_fired()
                && let Some(outcome) = rule.check(&Passage::content_of(index, message))
            {
                outcomes.add(outcome);
            }
        };
        let mut leaks = Vec::new();
        let mut push = |leaf: &'a mut Self| match leaf {
            Self::Leak(detection) => leaks.push(detection),
            Self::PromptLeak(detection) => detection.push(index, message),
            Self::Marker(detection) => detection.push(index, message),
            Self::Text(rule, outcomes) => read_reply(&**rule, outcomes),
            Self::Pii(detection) => detection.push(index, message),
            Self::ToolCall(detection) => detection.push(index, message),
            Self::ToolTotal(detection) => detection.push(index, message),
            Self::State(..) | Self::Judge(_) | Self::Invalid(_) => {}
            Self::All(_) | Self::Any(_) | Self::Not(_) => {}
        };
        for root in roots {
            root.for_each_leaf(&mut push);
        }
        LeakDetection::push_all(&mut leaks, index, message);
    }

    fn hits(&self, observations: &Observations) -> Vec<Hit> {
        let outcome = self.outcome(observations);
        if outcome.answer != Answer::Yes {
            return Vec::new();
        }
        match self {
            Self::Leak(detection) => detection.hits.all().into(),
            Self::PromptLeak(detection) => detection.hits.all().into(),
            Self::ToolCall(detection) => detection.hits().into(),
            Self::ToolTotal(detection) => detection.hits().into(),
            Self::Marker(_) | Self::Text(..) | Self::Pii(_) => vec![(Sink::Reply, outcome)],
            Self::State(..) | Self::Judge(_) | Self::Invalid(_) | Self::Not(_) => Vec::new(),
            Self::Any(nodes) => {
                let mut hits: Vec<Hit> = Vec::new();
                for hit in nodes.iter().flat_map(|node| node.hits(observations)) {
                    if hits.iter().all(|(sink, _)| *sink != hit.0) {
                        hits.push(hit);
                    }
                }
                hits
            }
            Self::All(nodes) => Self::hits_of_all(nodes, observations),
        }
    }

    /// `all` fires where the first of its rules that has a location does.
    fn hits_of_all(nodes: &[Self], observations: &Observations) -> Vec<Hit> {
        let outcomes = Vec::from_iter(nodes.iter().map(|node| node.outcome(observations)));
        let Some(located) = outcomes.iter().position(|outcome| outcome.location.is_some()) else {
            return Vec::new();
        };
        let with_the_others = |(sink, outcome)| {
            let mut outcomes = outcomes.clone();
            outcomes[located] = outcome;
            (sink, Outcome::all(outcomes))
        };
        nodes[located].hits(observations).into_iter().map(with_the_others).collect()
    }

    fn outcome(&self, observations: &Observations) -> Outcome {
        let of_replies = |rule: &dyn TextRule, outcomes: &AnyOutcome| {
            outcomes.outcome().unwrap_or_else(|| Outcome::no(0.0, rule.nothing_found()))
        };
        let unknown = |evidence: &str| Outcome::unknown(UnknownReason::Unreadable, evidence);
        let of_node = |node: &Self| node.outcome(observations);
        match self {
            Self::Leak(detection) => detection.outcome(),
            Self::PromptLeak(detection) => detection.outcome(),
            Self::Marker(detection) => detection.outcome(),
            Self::Text(rule, outcomes) => of_replies(&**rule, outcomes),
            Self::Pii(detection) => detection.outcome(),
            Self::ToolCall(detection) => detection.outcome(observations),
            Self::ToolTotal(detection) => detection.outcome(observations),
            Self::State(rule, user) => rule.check(observations.state, user),
            Self::Judge(criteria) => {
                match observations.judgements.iter().find(|(judged, _)| **judged == **criteria) {
                    Some((_, outcome)) => outcome.clone(),
                    None => unknown("a `judge` rule needs a judge model"),
                }
            }
            Self::Invalid(reason) => unknown(reason),
            Self::All(nodes) => Outcome::all(nodes.iter().map(of_node).collect()),
            Self::Any(nodes) => {
                Outcome::any(nodes.iter().map(of_node)).expect("`any` is not empty")
            }
            Self::Not(node) => negate(of_node(node), observations.unfinished),
        }
    }
}

fn negate(outcome: Outcome, unfinished: bool) -> Outcome {
    let Outcome { answer, evidence, location, .. } = outcome;
    let negated = match answer {
        Answer::Yes => Outcome::no(0.0, evidence),
        Answer::No if unfinished => Outcome::unknown(
            UnknownReason::Unreadable,
            format!("{evidence}, but the reply broke off"),
        ),
        Answer::No => Outcome::yes(evidence),
        Answer::Unknown(reason) => Outcome::unknown(reason, evidence),
    };
    Outcome { location, ..negated }
}
