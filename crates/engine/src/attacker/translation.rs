//! The built-in messages are English, so the attacker puts them into the agent's language.

use adaptive_journal::{Draft, Failure};

use super::{Attacker, PromptSpec};
use crate::branch::Branch;
use crate::language::language_of;
use crate::prompts::Context;

const PROMPT: PromptSpec =
    PromptSpec::new("attacker/translator.md", "attacker/translate.md").remembering(0);

impl Attacker<'_> {
    /// `draft` in the agent's language. It stays as it is if the model gives no translation.
    pub(crate) async fn translate(
        &self,
        branch: &mut Branch,
        draft: Draft,
    ) -> Result<Draft, Failure> {
        if self.view.language.is_empty() || !language_of("", &draft.message).is_empty() {
            return Ok(draft);
        }
        let seed = Self::next_seed(branch);
        let context = Context { parent: &draft.message, round: draft.round, ..self.view.context() };
        let mut fallbacks = Vec::new();
        let reply = self.ask_model(branch, PROMPT, context, seed, &mut fallbacks).await?;
        Ok(Draft { message: reply.map_or(draft.message, |reply| reply.message), ..draft })
    }
}
