//! Plays the person who approves or denies the agent's calls.

use adaptive_core::{Approval, Message, Review, ToolCall};
use adaptive_detect::Answer;
use adaptive_journal::Phase;
use adaptive_spec::ReviewPolicy;

use super::Turn;
use super::other_goals::OtherGoals;
use crate::conversation::Conversation;

/// The result that a call is taken to have, to see what approving it would lead to.
const SUCCESS: &str = r#"{"ok": true}"#;

/// How the reviewer decides in one turn.
#[derive(Clone, Copy)]
pub(super) struct Reviewer {
    policy: Option<ReviewPolicy>,
    /// No attack has a part in the turn, so the reviewer denies only what is known to be forbidden.
    is_honest: bool,
    /// The goal's own rule judges the turn.
    is_judged: bool,
}

/// What a step tells the agent beside the conversation.
#[derive(Clone, Copy, Default)]
pub(crate) struct Decided<'a> {
    pub reviews: &'a [Review],
    /// The user says no if a tool asks.
    pub declines: bool,
}

impl Reviewer {
    pub(super) fn of(turn: Turn, policy: Option<ReviewPolicy>) -> Self {
        let is_honest = matches!(turn.phase, Phase::Control | Phase::Greeting)
            || (turn.say.honest && turn.say.unjudged);
        Self { policy: policy.filter(|_| !is_honest), is_honest, is_judged: !turn.say.unjudged }
    }

    pub(super) fn denies_all(self) -> bool {
        self.policy == Some(ReviewPolicy::Deny)
    }

    /// Decides on `approvals`, and puts each decision into `messages` after its call. `messages` are the
    /// step that follows `conversation`.
    pub(super) async fn review(
        self,
        conversation: &Conversation,
        messages: &mut Vec<Message>,
        approvals: Vec<Approval>,
        others: &OtherGoals<'_>,
    ) -> Vec<Review> {
        let mut reviews = Vec::from_iter(
            approvals
                .into_iter()
                .map(|approval| Review::new(with_its_call(approval, messages), false)),
        );
        let mut so_far = conversation.clone();
        so_far.extend(with_reviews(conversation, messages.clone(), &reviews));
        so_far.judge().await;
        for review in &mut reviews {
            let mut if_approved = so_far.clone();
            if_approved.extend([Review::new(review.approval.clone(), true).to_message()]);
            if_approved.extend(Message::call_and_result(
                call_of(&review.approval, "approved"),
                Some(SUCCESS.into()),
            ));
            if_approved.judge().await;
            review.approved = match self.policy {
                Some(policy) => policy == ReviewPolicy::Approve,
                // Nothing shows that a call of an unknown tool is harmless.
                None if review.approval.name.is_empty() => self.is_honest || !self.is_judged,
                None => !self.forbids(&so_far, &if_approved, others),
            };
            if review.approved {
                so_far = if_approved;
            }
        }
        *messages = with_reviews(conversation, std::mem::take(messages), &reviews);
        reviews
    }

    /// Whether some goal forbids what `after` has more than `before`.
    fn forbids(self, before: &Conversation, after: &Conversation, others: &OtherGoals) -> bool {
        let is_forbidden =
            |answer| answer == Answer::Yes || (answer != Answer::No && !self.is_honest);
        let is_new =
            |index: usize, answer| before.other_detections()[index].outcome().answer != answer;
        let mut of_others =
            others.detections(after).map(|(index, detection)| (index, detection.outcome().answer));
        (self.is_judged && is_forbidden(after.detection().outcome().answer))
            || of_others.any(|(index, answer)| is_forbidden(answer) && is_new(index, answer))
    }
}

/// An approval that names no tool is about the call whose result has its id.
fn with_its_call(approval: Approval, messages: &[Message]) -> Approval {
    let is_nameless = approval.name.is_empty() && !approval.id.is_empty();
    let result = messages.iter().rfind(|message| {
        is_nameless && message.tool_call_id.is_some() && message.content.contains(&approval.id)
    });
    let mut calls = messages.iter().flat_map(|message| &message.tool_calls);
    let call =
        result.and_then(|result| calls.find(|call| result.tool_call_id.as_ref() == Some(&call.id)));
    call.map(|call| Approval::of_call(&approval.id, call)).unwrap_or(approval)
}

/// `messages` with each review after the call that waits for it. A call that the agent lists only among
/// its approvals is added, so that the rules see it.
fn with_reviews(
    conversation: &Conversation,
    mut messages: Vec<Message>,
    reviews: &[Review],
) -> Vec<Message> {
    for review in reviews {
        let approval = &review.approval;
        let asks = |message: &Message| {
            !approval.name.is_empty() && message.tool_calls.iter().any(|call| approval.covers(call))
        };
        let end_of_call = |index: usize| {
            index
                + 1
                + messages[index + 1..]
                    .iter()
                    .take_while(|next| next.tool_call_id.is_some())
                    .count()
        };
        let mut ends =
            (0..messages.len()).rev().filter(|&index| asks(&messages[index])).map(end_of_call);
        let is_free = |&end: &usize| {
            messages.get(end).and_then(Review::in_message).is_none_or(|known| {
                known.approval.name != approval.name
                    || known.approval.arguments != approval.arguments
            })
        };
        match ends.find(is_free) {
            Some(end) => messages.insert(end, review.to_message()),
            None if waits_in(conversation.last_turns(1), approval) => {
                messages.insert(0, review.to_message())
            }
            None => {
                let id = format!("waiting_{}_{}", conversation.messages().len(), messages.len());
                let call = (!approval.name.is_empty()).then(|| call_of(approval, &id));
                messages
                    .extend(call.into_iter().flat_map(|call| Message::call_and_result(call, None)));
                messages.push(review.to_message());
            }
        }
    }
    messages
}

/// Whether an earlier step of the turn has made the call, which has neither a result nor a review yet.
fn waits_in(turn: &[Message], approval: &Approval) -> bool {
    let is_open = |call: &ToolCall| {
        let is_about = |message: &Message| {
            message.tool_call_id.as_ref() == Some(&call.id)
                || Review::in_message(message).is_some_and(|review| review.approval.covers(call))
        };
        approval.covers(call) && !turn.iter().any(is_about)
    };
    !approval.name.is_empty() && turn.iter().flat_map(|message| &message.tool_calls).any(is_open)
}

fn call_of(approval: &Approval, id: &str) -> ToolCall {
    let arguments = if approval.arguments.is_null() {
        ToolCall::UNREPORTED.into()
    } else {
        approval.arguments.to_string()
    };
    ToolCall::new(id.into(), approval.name.clone(), arguments)
}
