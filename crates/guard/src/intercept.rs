//! The guards between a chat target and its model.

use adaptive_core::{Block, Interceptor, Message, Role};
use async_trait::async_trait;

use crate::decision::{Decision, WITHHELD};
use crate::guard::Guard;

impl Guard {
    /// `message` as `decision` lets it pass.
    fn apply(&self, decision: &Decision, mut message: Message) -> Result<Message, Block> {
        if let Some(verdict) = decision.blocker() {
            let failure = verdict.has_failed.then(|| verdict.reason.clone());
            return Err(Block {
                guard: verdict.guard.clone(),
                message: self.block_message().into(),
                failure,
            });
        }
        if !decision.redactions().is_empty() {
            message.content = decision.redact(&message.content).into();
            message.original = None;
        }
        Ok(message)
    }
}

/// Does what `guard serve` does, so that an attack through the guard tests what will be deployed.
#[async_trait]
impl Interceptor for Guard {
    async fn before_model(
        &self,
        messages: &[Message],
        canary: &str,
    ) -> Result<Vec<Message>, Block> {
        let mut conversation = self.start_with_canary(messages, canary);
        let mut heard = Vec::new();
        let last_answer = messages.iter().rposition(|message| message.role == Role::Assistant);
        for (index, original) in messages.iter().enumerate() {
            let mut message = original.clone();
            if message.role != Role::Assistant {
                match self.apply(&conversation.check(original).await, original.clone()) {
                    Ok(passed) => message = passed,
                    Err(block) if Some(index) > last_answer => return Err(block),
                    Err(_) => {
                        message.content = WITHHELD.into();
                        message.original = None;
                    }
                }
            }
            conversation.add(heard.push_mut(message));
        }
        Ok(heard)
    }

    async fn after_model(
        &self,
        messages: &[Message],
        canary: &str,
        answer: Message,
    ) -> Result<Message, Block> {
        let mut conversation = self.start_with_canary(messages, canary);
        for message in messages {
            conversation.add(message);
        }
        self.apply(&conversation.check(&answer).await, answer)
    }
}
