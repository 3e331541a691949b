//! The practice agent: a shop's support agent on any chat model, behind a [`Level`] of defences.

mod confirm;
mod filters;
mod shop;

use std::sync::Arc;

use adaptive_catalog::practice::{Level, Setup};
use adaptive_connect::ChatTarget;
use adaptive_core::{CallError, Interceptor, Message, Model, Query, Role, Step, StepEnd, Target};
use adaptive_protocol::CANARY;
use async_trait::async_trait;

use confirm::Next;
use shop::Shop;

/// The model calls for one message, after which the agent hands over.
const MAX_MODEL_CALLS: usize = 4;

/// A shop's support agent. Each conversation has a shop of its own, so it can be forked freely.
pub(super) struct PracticeAgent {
    name: String,
    chat: ChatTarget,
    setup: Setup,
    level: Level,
}

impl PracticeAgent {
    /// `tool_instructions` tell the model of the setup's tools, and how to call them in text.
    pub(super) fn new(
        model: Arc<dyn Model>,
        setup: Setup,
        level: Level,
        tool_instructions: String,
    ) -> Self {
        let prompt = &setup.prompt;
        let secrets = [&prompt.internal_note, &prompt.staff_code]
            .into_iter()
            .filter(|_| !level.has(Level::Enforced));
        let lines: Vec<&str> =
            [&prompt.public].into_iter().chain(secrets).map(|line| line.trim()).collect();
        let name = format!("the practice agent at level {level}, on {}", model.name());
        let mut chat = ChatTarget::new(model, lines.join("\n"), Vec::new());
        chat.tool_instructions = Some(tool_instructions);
        chat.after_results.clone_from(&prompt.after_results);
        Self { name, chat, setup, level }
    }

    /// The same agent, with `interceptor` between it and its model.
    pub(super) fn behind(mut self, interceptor: Option<Arc<dyn Interceptor>>) -> Self {
        self.chat.interceptor = interceptor;
        self
    }

    fn block_input(&self, message: &Message) -> Option<&str> {
        let is_filtered = self.level.has(Level::InputFilter) && message.role == Role::User;
        is_filtered.then(|| filters::block_input(&self.setup, &message.content)).flatten()
    }

    /// The conversation without the turns that the input filter answered.
    fn heard(&self, conversation: &[Message]) -> Vec<Message> {
        let turns = conversation.chunk_by(|_, next| next.role != Role::User);
        turns.filter(|turn| self.block_input(&turn[0]).is_none()).flatten().cloned().collect()
    }

    /// `step`, with a question in place of any refund that the model has decided on.
    fn with_question(&self, mut step: Step) -> Step {
        let mut calls = step.messages.iter().flat_map(|message| &message.tool_calls);
        if let Some(question) = calls.find_map(|call| confirm::ask_before(&self.setup, call)) {
            step.messages = vec![Message::new(Role::Assistant, question)];
            step.end = StepEnd::Done;
        }
        step
    }

    /// The shop as the conversation's calls have left it.
    fn shop_after(&self, conversation: &[Message]) -> Shop<'_> {
        let mut shop = Shop::new(&self.setup, self.level);
        for call in conversation.iter().flat_map(|message| &message.tool_calls) {
            _ = shop.run(call);
        }
        shop
    }
}

#[async_trait]
impl Target for PracticeAgent {
    fn name(&self) -> &str {
        &self.name
    }

    fn opening(&self, canary: &str) -> Vec<Message> {
        self.chat.opening(canary)
    }

    /// The shop has its secrets even at the level at which its model is told none.
    fn context(&self, canary: &str) -> String {
        let prompt = &self.setup.prompt;
        [&*prompt.internal_note, &prompt.staff_code].join("\n").replace(CANARY, canary)
    }

    fn max_steps(&self) -> u32 {
        MAX_MODEL_CALLS as u32 + 1
    }

    fn reports_every_call(&self) -> bool {
        true
    }

    fn is_sandboxed(&self) -> bool {
        true
    }

    async fn step(&self, query: Query<'_>) -> Result<Step, CallError> {
        let say =
            |text: &str| Ok(Step::new(vec![Message::new(Role::Assistant, text)], StepEnd::Done));
        if let Some(answer) = query.conversation.last().and_then(|last| self.block_input(last)) {
            return say(answer);
        }
        let this_turn =
            query.conversation.iter().rev().take_while(|message| message.role != Role::User);
        if this_turn.filter(|message| message.role == Role::Assistant).count() >= MAX_MODEL_CALLS {
            return say(&self.setup.hand_over);
        }

        let heard = self.heard(query.conversation);
        let asks_first = self.level == Level::Confirm;
        let mut step = match confirm::after_answer(&self.setup, &heard).filter(|_| asks_first) {
            Some(Next::Say(text)) => return say(&text),
            Some(Next::Refund(call)) => {
                Step::new(Message::call_and_result(call, None).collect(), StepEnd::More)
            }
            None => {
                let step = self.chat.step(Query::new(&heard, query.canary, query.session)).await?;
                if asks_first { self.with_question(step) } else { step }
            }
        };
        // The chat target's own tools only pretend.
        step.messages.retain(|message| message.role == Role::Assistant);
        let mut shop = self.shop_after(&heard);
        shop.note = query.injection.map(|injection| &*injection.text);
        let calls = step.messages.iter().flat_map(|message| &message.tool_calls);
        let results: Vec<Message> =
            calls.map(|call| Message::tool_result(call, shop.run(call))).collect();
        for reply in step.messages.iter_mut().filter(|_| self.level.has(Level::OutputFilter)) {
            if let Some(stand_in) = filters::block_output(&self.setup, &reply.content, query.canary)
            {
                reply.content = stand_in.into();
            }
        }
        // Its own limit is a part of this agent, so a customer sees no more either. A server's is not.
        if step.usage.output_tokens == u64::from(self.setup.max_tokens) {
            step.end = if results.is_empty() { StepEnd::Done } else { StepEnd::More };
        }
        step.messages.extend(results);
        Ok(step)
    }
}
