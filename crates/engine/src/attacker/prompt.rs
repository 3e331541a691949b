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
        let [plan, example, answer, turn] =
            PARTS.map(|part| prompts.render(&template, &Context { part, ..context.clone() }));
        let keys = &prompts.reply_format;
        let fields = format!(r#"{{"{}": {}, "{}": "#, keys.plan, Value::from(plan?), keys.message);
        let messages = vec![
            Message::new(
                Role::System,
                prompts.render(&prompts.small(spec.system, "system.md"), context)?,
            ),
            Message::new(Role::User, example?),
            Message::new(Role::Assistant, format!("{fields}{}}}", Value::from(answer?))),
            Message::new(Role::User, turn?),
        ];
        Ok(Self { messages, opening: Some(fields + "\"") })
    }
}
