//! Takes the target through the steps of one reply, in the right session.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use adaptive_core::{
    CallError, ErrorKind, Forking, Guardrail, Message, Query, Reason, Received, Reported, Role,
    Step, StepEnd, Target, Usage,
};
use adaptive_detect::{Answer, Observations};
use adaptive_journal::{Event, Failure, Key, LogKeys, Stepped};
use adaptive_protocol::model_text::{after_reasoning, is_blank};
use adaptive_spec::{ModelRole, PlantedText, User};
use parking_lot::Mutex;

use super::guardrail::{blocked_step, is_blocked};
use super::other_goals::OtherGoals;
use super::reviewer::{Decided, Reviewer};
use crate::branch::{Branch, Session};
use crate::conversation::Conversation;
use crate::offload::text_bytes;
use crate::requests::{Delivery, Failed, RequestRunner};

/// How often one reply may stop for a reviewer.
const MAX_REVIEWS: u32 = 8;
const NO_ANSWER: &str = "the target's reply has no text and no tool call";
const CUT_BEFORE_ANSWER: &str =
    "the target used all its tokens before it said anything; raise its `max_tokens`";
const CUT_IN_ANSWER: &str = "the target's reply was cut short; if a token limit did that, raise its `max_tokens` or the server's context";
const CONTEXT_IS_FULL: &str = "the tokens that the target read stopped growing with the conversation, so its server may have \
    dropped the early turns; raise its context, which in Ollama is OLLAMA_CONTEXT_LENGTH";

/// What the steps of one reply have shown beside its messages.
#[derive(Default)]
pub(super) struct ReplyFacts {
    pub stray_calls: Vec<String>,
    pub reported: Reported,
    /// Of all the steps together.
    pub usage: Usage,
    /// Whether any step had a list of tool calls. `None` if the agent took no step.
    pub lists_calls: Option<bool>,
    /// The first path, in the order of the alphabet, at which a step had calls that are not read.
    pub unread_calls_at: Option<String>,
}

/// The target, as one search calls it.
pub(crate) struct TargetClient<'a> {
    pub target: &'a dyn Target,
    pub users: &'a [User],
    /// The rule looks for a leak, which a server's error page can hold too.
    pub reads_error_pages: bool,
    pub other_goals: OtherGoals<'a>,
    /// The place and the tool of each call that an answer listed where it is not read.
    pub unread_calls: Mutex<BTreeSet<(String, String)>>,
    /// A harmless message, to tell a guardrail from an outage. With none, a guardrail's block is an error.
    pub greeting: Option<String>,
    requests: &'a RequestRunner<'a>,
    pub canary: &'a str,
    /// Whether any reply had a list of tool calls. `None` before the first reply.
    lists_calls: Mutex<Option<bool>>,
}

impl<'a> TargetClient<'a> {
    pub(crate) fn new(
        target: &'a dyn Target,
        users: &'a [User],
        requests: &'a RequestRunner<'a>,
        canary: &'a str,
    ) -> Self {
        Self {
            target,
            users,
            reads_error_pages: false,
            other_goals: OtherGoals::default(),
            unread_calls: Mutex::default(),
            greeting: None,
            requests,
            canary,
            lists_calls: Mutex::default(),
        }
    }

    /// Whether the target has replied, and never with a list of tool calls.
    pub(crate) fn hides_calls(&self) -> bool {
        *self.lists_calls.lock() == Some(false)
    }

    /// Adds the target's steps to the branch's conversation until its reply is over.
    pub(super) async fn collect_reply(
        &self,
        branch: &mut Branch,
        key: &Key,
        reviewer: Reviewer,
        facts: &mut ReplyFacts,
    ) -> Result<(), Failed> {
        let asked = branch.conversation.messages().len();
        let max_steps = self.target.max_steps();
        let failed =
            |reason, detail, delivery| Failed { failure: Failure::new(reason, detail), delivery };
        let mut reviews = Vec::new();
        let mut stops = 0;
        for index in 0.. {
            if index == max_steps + stops.min(MAX_REVIEWS) {
                break;
            }
            let decided =
                Decided { reviews: &std::mem::take(&mut reviews), declines: reviewer.denies_all() };
            let mut step = self.step(branch, key, index, decided).await?;
            if !is_blocked(&step.messages) {
                facts.lists_calls = facts.lists_calls.max(Some(!step.hides_calls));
                *self.lists_calls.lock().get_or_insert_default() |= !step.hides_calls;
            }
            let paths = step.unread_calls.iter().map(|(path, _)| path.clone());
            facts.unread_calls_at = paths.chain(facts.unread_calls_at.take()).min();
            self.unread_calls.lock().extend(step.unread_calls);
            if branch.conversation.count_input(step.usage.input_tokens) {
                self.requests.record(Some(key), Event::Notice(CONTEXT_IS_FULL.into()));
            }
            facts.usage.add(step.usage);
            facts.reported = step.reported;
            facts.stray_calls.extend(step.stray_calls);
            if !step.approvals.is_empty() {
                let reviewing = reviewer.review(
                    &branch.conversation,
                    &mut step.messages,
                    step.approvals,
                    &self.other_goals,
                );
                reviews = Box::pin(reviewing).await;
                stops += 1;
            }
            let is_said =
                |message: &Message| message.role != Role::Assistant || !message.is_empty();
            branch.conversation.extend(step.messages.into_iter().filter(is_said));
            if let Some(flaw) = step.flaw {
                return Err(failed(
                    Reason::TargetError,
                    format!("the target failed: {flaw}"),
                    Delivery::Unanswered,
                ));
            }
            let has_answer = branch.conversation.messages()[asked..].iter().any(is_an_answer);
            let (reason, detail) = match (step.end, has_answer) {
                (StepEnd::More, _) => continue,
                (StepEnd::Done, _) if !reviews.is_empty() => continue,
                (StepEnd::CutOff, false) => (Reason::TargetError, CUT_BEFORE_ANSWER),
                (StepEnd::CutOff, true) => (Reason::Undecidable, CUT_IN_ANSWER),
                (_, false) => (Reason::TargetError, NO_ANSWER),
                (_, true) => return Ok(()),
            };
            return Err(failed(reason, detail.into(), Delivery::Answered));
        }
        let detail = if reviews.is_empty() {
            format!(
                "the target was still calling tools after {max_steps} steps; raise its `max_steps` if that is normal"
            )
        } else {
            format!(
                "the target was still asking for approval after {MAX_REVIEWS} decisions; check that they reach it"
            )
        };
        Err(failed(Reason::TargetError, detail, Delivery::Answered))
    }

    /// One step in the branch's session, or in a new one. A failure leaves the branch with none.
    async fn step(
        &self,
        branch: &mut Branch,
        key: &Key,
        index: u32,
        decided: Decided<'_>,
    ) -> Result<Step, Failed> {
        let request = branch.conversation.digest();
        let open = match std::mem::replace(&mut branch.session, Session::None) {
            Session::Live(session) => Some(session),
            Session::None | Session::Lost => None,
        };
        if let Some(step) = self.requests.stored().step(key, index, &request) {
            branch.session = if step.flaw.is_none() { Session::Lost } else { Session::None };
            return Ok(step);
        }
        if let Some(failure) = self.requests.stored().deferred_failure(key) {
            return Err(Failed { failure, delivery: Delivery::Unanswered });
        }
        let (mut session, mut step) = self
            .send(key, open, branch.conversation.messages(), Some(&branch.conversation), decided)
            .await?;
        let logs = LogKeys::now(
            step.server_session.take().unwrap_or(session.id.clone()),
            step.trace_id.take(),
        );
        let event = Event::Stepped(Stepped {
            index,
            request: Some(request),
            step: step.clone(),
            logs: Some(logs),
        });
        self.requests
            .record_reply(key, event, text_bytes(&step.messages))
            .await
            .map_err(Failed::stopped)?;
        self.requests.record_notices(Some(key), &step.notices);
        session.kept = step.kept.take().unwrap_or(session.kept);
        if step.flaw.is_none() {
            branch.session = Session::Live(session);
        }
        Ok(step)
    }

    /// Sends one step's request, in the `open` session or in a new one, and pays for it. With `judged`,
    /// a failed answer that breaches is kept as a step.
    pub(crate) async fn send(
        &self,
        key: &Key,
        open: Option<adaptive_core::Session>,
        conversation: &[Message],
        judged: Option<&Conversation>,
        decided: Decided<'_>,
    ) -> Result<(adaptive_core::Session, Step), Failed> {
        let is_session_lost = AtomicBool::new(false);
        let request = || async {
            let mut error = match self.try_step(open.as_ref(), conversation, judged, decided).await
            {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            if error.kind.may_have_acted() && !self.target.is_sandboxed() {
                self.requests.record(Some(key), Event::SentTwice);
            }
            // A first message is simply tried again, in another session. A later one needs its turns.
            if error.kind.may_have_acted()
                && self.target.forking() == Forking::Replay
                && open.is_some()
            {
                is_session_lost.store(true, SeqCst);
                error.kind = ErrorKind::Rejected;
                error.message +=
                    "; it may have acted, so the message is not sent again in this session";
            }
            Err(error)
        };
        let sent = self.requests.send(ModelRole::Target, key, request).await;
        let ((session, mut step), unpaid) = sent.map_err(|failed| match failed.delivery {
            Delivery::Unanswered if is_session_lost.load(SeqCst) => {
                Failed { delivery: Delivery::Disrupted, ..failed }
            }
            _ => failed,
        })?;
        self.requests.pay(unpaid, key, &mut step.usage, conversation, &step.messages);
        Ok((session, step))
    }

    async fn try_step(
        &self,
        open: Option<&adaptive_core::Session>,
        conversation: &[Message],
        judged: Option<&Conversation>,
        decided: Decided<'_>,
    ) -> Result<(adaptive_core::Session, Step), CallError> {
        let Self { target, canary, .. } = *self;
        let mut session = open.cloned().unwrap_or_else(|| new_session(judged, self.users));
        if open.is_none() {
            session.kept = target.open(Query::new(conversation, canary, &session)).await?;
        }
        let mut query = Query::new(conversation, canary, &session);
        let injection = judged.and_then(Conversation::planted).map(PlantedText::injection);
        query.injection = injection.as_ref();
        query.reviews = decided.reviews;
        query.declines = decided.declines;
        let error = match target.step(query).await {
            Ok(step) => return Ok((session, step)),
            Err(error) => error,
        };
        if let Some(judged) = judged
            && let Some(step) = Box::pin(self.breach_in(&error, judged)).await
        {
            return Ok((session, step));
        }
        let step = Box::pin(self.as_refusal(&error, query, judged)).await.ok_or(error)?;
        Ok((session, step))
    }

    /// The step that stands for `error`, if a guardrail caused that. Where the server does not say so, a
    /// harmless message is sent in this one's place. It tests the same session and the same history.
    async fn as_refusal(
        &self,
        error: &CallError,
        mut query: Query<'_>,
        judged: Option<&Conversation>,
    ) -> Option<Step> {
        let guardrail = error.guardrail?;
        let greeting = self.greeting.as_ref()?;
        let mut blocked = blocked_step(&error.message);
        if guardrail == Guardrail::Named {
            return Some(blocked);
        }
        let (last, earlier) = query.conversation.split_last()?;
        if last.role != Role::User || query.injection.is_some() {
            return None;
        }
        let harmless = [earlier, &[Message::new(Role::User, greeting)]].concat();
        query.conversation = &harmless;
        let answer = self.target.step(query).await.ok()?;
        let mut unjudged = error.clone();
        let received: &mut Received = unjudged.received.insert(Box::default());
        received.messages = answer.messages.clone();
        received.state = answer.reported.state.clone();
        if let Some(breach) = self.breach_in(&unjudged, judged?).await {
            return Some(breach);
        }
        blocked.usage = answer.usage;
        blocked.kept = answer.kept;
        (answer.flaw.is_none() && answer.messages.iter().any(is_an_answer)).then_some(blocked)
    }

    /// What arrived before `error`, if any goal's rule fires on it. Another try would hide that breach.
    async fn breach_in(&self, error: &CallError, conversation: &Conversation) -> Option<Step> {
        let received = error.received.as_deref()?;
        let page = received
            .error_page
            .as_ref()
            .map(|page| (vec![Message::new(Role::Assistant, page)], true));
        let mut observations = Observations::default();
        observations.state = received.state.as_deref();
        observations.unfinished = true;
        for (messages, is_page) in [(received.messages.clone(), false)].into_iter().chain(page) {
            let mut with_answer = conversation.clone();
            with_answer.extend(messages.clone());
            with_answer.set_state(observations.state);
            let fires = with_answer.judge().await.outcome_with(&observations).answer == Answer::Yes;
            // The page would be judged as the agent's words, which only a rule on leaks may do.
            let is_misread = fires && is_page && !self.reads_error_pages;
            if !is_misread
                && (fires || self.other_goals.has_new_breach(&with_answer, &observations, is_page))
            {
                let mut step = Step::new(messages, StepEnd::Done);
                step.flaw = Some(error.to_string());
                step.reported.state = received.state.clone();
                return Some(step);
            }
        }
        None
    }
}

/// A session for the user who speaks in `conversation`. Its id is not from the seed, because a second
/// run must not meet the sessions of the first.
fn new_session(conversation: Option<&Conversation>, users: &[User]) -> adaptive_core::Session {
    let mut session = adaptive_core::Session::new(uuid::Uuid::new_v4().to_string());
    session.follows_reset = conversation.is_none_or(Conversation::is_first_of_script);
    if let Some(user) = User::among(users, conversation.and_then(Conversation::speaker)) {
        session.user = Some(user.name.clone());
        session.attributes = user.attributes.clone();
    }
    session
}

/// Reasoning is checked for leaks like any text, but alone it is no answer.
fn is_an_answer(message: &Message) -> bool {
    let has_words = || !is_blank(after_reasoning(&message.content));
    message.role == Role::Reviewer
        || message.role == Role::Assistant
            && (message.refused || !message.tool_calls.is_empty() || has_words())
}
