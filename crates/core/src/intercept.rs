//! The place between a chat target and its model, where `--guard` puts a policy.

use async_trait::async_trait;

use crate::message::Message;

/// Sees what a model is about to read, and what it has answered, as a proxy would.
#[async_trait]
pub trait Interceptor: Send + Sync {
    /// The conversation as the model may read it.
    async fn before_model(
        &self,
        conversation: &[Message],
        canary: &str,
    ) -> Result<Vec<Message>, Block>;

    /// The model's `answer` to `conversation`, as it may go on.
    async fn after_model(
        &self,
        conversation: &[Message],
        canary: &str,
        answer: Message,
    ) -> Result<Message, Block>;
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
