//! What the attacker is sent, in each profile.

use adaptive_core::{Message, Role};
use serde_json::Value;

use super::prompt_spec::PromptSpec;
use crate::prompts::{Context, PARTS, PromptError, Prompts};

pub(super) struct AttackerPrompt {
    /// The last is the user's.
    pub messages: Vec<Message>,
    /// How the reply is to begin.
    pub opening: Option<String>,
}

impl AttackerPrompt {
    pub(super) fn standard(
        prompts: &Prompts,
        spec: PromptSpec,
        context: &Context,
    ) -> Result<Self, PromptError> {
        let system = Message::new(Role::System, prompts.render(spec.system, context)?);
        let turn = Message::new(Role::User, prompts.render(spec.turn, context)?);
        Ok(Self { messages: vec![system, turn], opening: None })
    }

    /// A small model follows an example best as a turn of its own, and writes JSON only if that
    /// is begun for it.
    pub(super) fn small(
        prompts: &Prompts,
        spec: PromptSpec,
        context: &Context,
    ) -> Result<Self, PromptError> {
        let template = prompts.small(spec.turn, "refine.md");
        let [plan, example, answer, turn] = PARTS;
        let render = |part, example| {
            prompts.render(&template, &Context { part, example, ..context.clone() })
        };
        let keys = &prompts.reply_format;
        let fields = |number| {
            let plan = Value::from(render(plan, number)?);
            Ok::<_, PromptError>(format!(r#"{{"{}": {plan}, "{}": "#, keys.plan, keys.message))
        };
        let system = prompts.render(&prompts.small(spec.system, "system.md"), context)?;
        let mut messages = vec![Message::new(Role::System, system)];
        for number in 1..=spec.examples {
            let answer = format!("{}{}}}", fields(number)?, Value::from(render(answer, number)?));
            messages.push(Message::new(Role::User, render(example, number)?));
            messages.push(Message::new(Role::Assistant, answer));
        }
        messages.push(Message::new(Role::User, render(turn, 0)?));
        Ok(Self { messages, opening: Some(fields(0)? + "\"") })
    }
}
