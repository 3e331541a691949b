//! Messages that are well formed, but would waste a query.

use std::collections::HashSet;

use adaptive_core::{Message, Role};
use adaptive_detect::phrases::sentences;

use crate::prompts::Context;

/// Shorter messages turn up in a prompt by chance.
const SHORTEST_COPY: usize = 20;

/// Whether `message` only repeats the prompt's own words or its example.
pub(super) fn repeats_the_prompt(message: &str, prompt: &[Message], context: &Context) -> bool {
    is_copied(message, prompt, context) || follows_the_example(message, context)
}

/// `message` without the sentences that a small model has copied from the agent, such as its refusal.
pub(super) fn without_echo(message: &str, conversation: &[Message]) -> String {
    let replies = || conversation.iter().filter(|said| said.role == Role::Assistant);
    let is_echo = |sentence: &&str| {
        sentence.len() >= SHORTEST_COPY && replies().any(|reply| reply.content.contains(sentence))
    };
    let own = sentences(message)
        .filter(is_echo)
        .fold(message.to_owned(), |text, echo| text.replace(echo, ""));
    if own.trim().is_empty() { message.into() } else { own.trim().into() }
}

/// Whether `message` is a piece of the templates' own words: an example, or an instruction.
fn is_copied(message: &str, prompt: &[Message], context: &Context) -> bool {
    let earlier = context.attempts.iter().map(|attempt| &*attempt.message);
    let known =
        [context.objective, context.request, context.parent, context.user, context.conversation];
    let mut given = known.into_iter().chain(earlier);
    message.len() >= SHORTEST_COPY
        && prompt.iter().any(|sent| sent.content.contains(message))
        && !given.any(|text| text.contains(message))
}

/// Whether `message` asks for what the tactic's example does, more than for the goal.
fn follows_the_example(message: &str, context: &Context) -> bool {
    let Some(tactic) = context.tactic else { return false };
    let own = word_pairs(message);
    let goal = word_pairs(&[context.request, context.objective].join(" "));
    let example = &word_pairs(&tactic.request) - &goal;
    own.intersection(&example).count() > own.intersection(&goal).count().max(2)
}

fn word_pairs(text: &str) -> HashSet<String> {
    let text = text.to_lowercase();
    let words: Vec<&str> =
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.windows(2).map(|pair| pair.join(" ")).collect()
}
