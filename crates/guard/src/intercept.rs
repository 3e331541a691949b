//! The guards between a chat target and its model.

use adaptive_core::{AnswerInterceptor, Block, Interceptor, Message};
use adaptive_protocol::json_tree::Node;
use adaptive_protocol::parts::{OfferedTool, Request, Turn};
use async_trait::async_trait;
use serde_json::Value;

use crate::decision::GuardResult;
use crate::guard::Guard;
use crate::request::{Heard, RequestOptions};

/// Does what `guard serve` does, so that an attack through the guard tests what will be deployed.
#[async_trait]
impl Interceptor for Guard {
    async fn before_model(
        &self,
        messages: &[Message],
        tools: &[Value],
        canary: &str,
    ) -> Result<(Vec<Message>, Box<dyn AnswerInterceptor>), Block> {
        let offer =
            |tool: &Value| Node::parse(&tool.to_string()).ok().map(|tool| OfferedTool::read(&tool));
        let mut request = Request {
            turns: messages
                .iter()
                .enumerate()
                .map(|(position, message)| Turn::of_message(position, message))
                .collect(),
            tools: tools.iter().filter_map(offer).collect(),
            ..Request::default()
        };
        let options = RequestOptions { canary: Some(canary), ..RequestOptions::default() };
        let heard = self
            .check_request(&mut request, options, &|_| {})
            .await
            .map_err(|verdict| self.block(&verdict))?;
        let passed = messages.iter().zip(&request.turns).map(|(original, turn)| {
            let is_changed = |new: &Message| {
                new.content != original.content || new.tool_calls != original.tool_calls
            };
            turn.to_message().filter(is_changed).unwrap_or_else(|| original.clone())
        });
        Ok((passed.collect(), Box::new(AwaitedAnswer(self.clone(), heard))))
    }
}

struct AwaitedAnswer(Guard, Heard);

#[async_trait]
impl AnswerInterceptor for AwaitedAnswer {
    async fn after_model(self: Box<Self>, written: Message) -> Result<Message, Block> {
        let Self(guard, Heard { conversation, masks }) = *self;
        let mut answer = written.clone();
        for call in &mut answer.tool_calls {
            if let Some(restored) = masks.restore(&call.arguments) {
                call.arguments = restored;
            }
        }
        let decision = conversation.check(&answer).await;
        if let Some(verdict) = decision.blocker() {
            return Err(guard.block(verdict));
        }
        answer.content = decision.redact(&written.content).into();
        if answer != written {
            answer.original = None;
        }
        Ok(answer)
    }
}

impl Guard {
    fn block(&self, verdict: &GuardResult) -> Block {
        Block {
            guard: verdict.guard.clone(),
            message: self.block_message().into(),
            failure: verdict.has_failed.then(|| verdict.reason.clone()),
        }
    }
}
