//! Tells an agent with its own API of a reviewer's decisions, and reads its state from a URL.

use adaptive_core::{Approval, CallError, ErrorKind, Query, Review, Step, StepEnd};
use adaptive_protocol::JsonPath;

use super::HttpTarget;
use super::request::HttpRequest;

impl HttpTarget {
    /// Sends a request for each of the query's decisions. Its answer is read like a reply, but need have no words.
    pub(super) async fn send_decisions(&self, query: Query<'_>) -> Result<Step, CallError> {
        let account = self.account(query);
        let mut step = Step::new(Vec::new(), StepEnd::Done);
        let mut conversation = query.conversation.to_vec();
        step.hides_calls = true;
        for review in query.reviews {
            let (key, request) = if review.approved {
                ("approve", &account.approve)
            } else {
                ("deny", &account.deny)
            };
            let Some(request) = request else { continue };
            let mut asked = query;
            asked.conversation = &conversation;
            asked.reviews = std::slice::from_ref(review);
            let mut server = self.server(asked);
            let response = match server.prepare(key, request).await {
                Ok(response) => response,
                // An earlier decision may have run a call, which another try would hide.
                Err(error) if !step.messages.is_empty() => {
                    step.flaw = Some(error.to_string());
                    break;
                }
                Err(error) => return Err(error),
            };
            let answer = self.read(&response, server)?;
            conversation.extend_from_slice(&answer.messages);
            step.messages.extend(answer.messages);
            step.approvals.extend(answer.approvals);
            step.stray_calls.extend(answer.stray_calls);
            step.unread_calls.extend(answer.unread_calls);
            step.usage.add(answer.usage);
            step.hides_calls &= answer.hides_calls;
            step.reported = answer.reported;
        }
        Ok(step)
    }

    /// Drops the approvals that have been decided on. An agent may go on listing a call that was left waiting.
    pub(super) fn drop_decided(query: Query<'_>, step: &mut Step) {
        let calls = Vec::from_iter(step.messages.iter().flat_map(|message| &message.tool_calls));
        let is_asked_again = |approval: &Approval| {
            query.reviews.is_empty() && calls.iter().any(|call| approval.covers(call))
        };
        for review in query.conversation.iter().filter_map(Review::in_message) {
            step.approvals
                .retain(|approval| *approval != review.approval || is_asked_again(approval));
        }
    }

    /// Puts the answer to `request` into `step`, as the agent's state. The reply has come, so a failure is its flaw.
    pub(super) async fn read_state(
        &self,
        query: Query<'_>,
        (request, path): &(HttpRequest, JsonPath),
        step: &mut Step,
    ) {
        let mut session = query.session.clone();
        session.kept = step.kept.clone().unwrap_or(session.kept);
        let mut query = query;
        query.session = &session;
        let state = self.server(query).prepare("state", request).await.and_then(|response| {
            response.answer.line_at(path).ok_or_else(|| {
                CallError::new(
                    ErrorKind::Final,
                    "on `state`, the answer has no JSON there; check its `url` and `path`",
                )
            })
        });
        match state {
            Ok(state) => step.reported.state = Some(state),
            Err(error) => _ = step.flaw.get_or_insert(error.to_string()),
        }
    }
}
