//! The place between a chat target and its model, where `--guard` puts a policy.

use async_trait::async_trait;
use serde_json::Value;

use crate::message::Message;

/// Sees what a model is about to read, and what it has answered, as a proxy would.
#[async_trait]
pub trait Interceptor: Send + Sync {
    /// The conversation as the model may read it. Each of `tools` is `{name, description, parameters}`.
    async fn before_model(
        &self,
        conversation: &[Message],
        tools: &[Value],
        canary: &str,
    ) -> Result<(Vec<Message>, Box<dyn AnswerInterceptor>), Block>;
}

/// Waits for the model's answer to one conversation.
#[async_trait]
pub trait AnswerInterceptor: Send {
    /// The model's `answer`, as it may go on.
    async fn after_model(self: Box<Self>, answer: Message) -> Result<Message, Block>;
}

/// A message was stopped.
#[derive(Clone, Debug)]
pub struct Block {
    /// The guard that stopped it.
    pub guard: String,
    /// What the user is told.
    pub message: String,
    /// Why the guard could not do its work, if that is why it blocked.
    pub failure: Option<String>,
}
