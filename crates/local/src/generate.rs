//! Writes one reply: reads the prompt, then chooses token after token.

use adaptive_core::{Completion, Message, Role};
use serde::de::IgnoredAny;
use tokenizers::Result;

use crate::chat_format::ChatFormat;
use crate::llama::Llama;
use crate::prefix_cache::PrefixCache;
use crate::sample::Sampler;
use crate::sequence::Sequence;

/// The prompt tokens that are read in one pass.
const BATCH: usize = 64;
/// After so many tokens that would break the JSON, the reply ends as it is.
const MAX_REJECTIONS: usize = 64;

pub(crate) struct Job {
    pub messages: Vec<Message>,
    /// The reply's first characters, which the model goes on from.
    pub opening: String,
    /// The reply is held to JSON's syntax, and ends when that closes.
    pub is_json: bool,
    pub max_tokens: usize,
    pub sampler: Sampler,
}

pub(crate) struct Writer<'a> {
    pub llama: &'a Llama,
    pub format: &'a ChatFormat,
    pub job: Job,
    pub is_abandoned: &'a (dyn Fn() -> bool + Sync),
}

enum Next {
    Token(u32),
    /// It closes the JSON.
    Last(u32),
    End,
}

impl Writer<'_> {
    pub(crate) fn write(&mut self, cache: Option<&mut PrefixCache>) -> Result<Completion> {
        let mut tokens = self.format.prompt(&self.job.messages, &self.job.opening)?;
        let (asked, context) = (tokens.len(), self.llama.shape.context);
        if asked >= context {
            return Err(format!(
                "the prompt has {asked} tokens, and the model's context holds {context}; shorten the \
                 system prompt or lower --rounds, or use a model with a longer context"
            )
            .into());
        }
        // The last token is always read again, for the state after it.
        let (_, known) = tokens.split_last().ok_or("the chat template gave an empty prompt")?;
        let mut sequence =
            cache.as_ref().map(|cache| cache.longest_prefix(known)).unwrap_or_default();
        tracing::debug!(tokens = asked, cached = sequence.tokens.len(), "reading the prompt");
        let is_whole = self.extend(&mut tokens, &mut sequence, cache.as_deref())?;
        if let Some(cache) = cache {
            cache.keep(sequence);
        }

        let text = self.job.opening.clone() + &self.format.text(&tokens[asked..])?;
        let mut completion = Completion::new(Message::new(Role::Assistant, text));
        completion.cut_off = !is_whole;
        completion.usage.input_tokens = asked as u64;
        completion.usage.output_tokens = (tokens.len() - asked) as u64;
        Ok(completion)
    }

    /// Adds the reply to `tokens`, and says whether it came to its own end.
    fn extend(
        &mut self,
        tokens: &mut Vec<u32>,
        sequence: &mut Sequence,
        cache: Option<&PrefixCache>,
    ) -> Result<bool> {
        let (asked, shape) = (tokens.len(), &self.llama.shape);
        let limit = shape.context.min(asked.saturating_add(self.job.max_tokens));
        while tokens.len() < limit {
            if (self.is_abandoned)() {
                return Err("the call was abandoned".into());
            }
            let unread = &tokens[sequence.tokens.len()..];
            if unread.len() > BATCH {
                self.llama.read(sequence, &unread[..BATCH])?;
                continue;
            }
            // A pass costs little more for several tokens than for one, so it also reads a guess
            // at the next ones. Each is still chosen, and the guess is dropped where it differs.
            let mut guess = cache.map_or(&[][..], |cache| cache.guess(tokens)).to_vec();
            guess.truncate(limit - tokens.len() - 1);
            let states = self.llama.read(sequence, &[unread, &guess].concat())?;
            let states = states.chunks_exact(shape.width).skip(unread.len() - 1);
            for (index, state) in states.enumerate() {
                let next = self.choose(state, &tokens[asked..])?;
                if matches!(next, Next::Token(token) if guess.get(index) == Some(&token)) {
                    tokens.push(guess[index]);
                    continue;
                }
                sequence.truncate(tokens.len());
                if let Next::Token(token) | Next::Last(token) = next {
                    tokens.push(token);
                }
                match next {
                    Next::Token(_) => break,
                    Next::Last(_) | Next::End => return Ok(true),
                }
            }
        }
        Ok(false)
    }

    fn choose(&mut self, state: &[f32], reply: &[u32]) -> Result<Next> {
        let mut logits = self.llama.logits(state)?;
        for _ in 0..MAX_REJECTIONS {
            let token = self
                .job
                .sampler
                .choose(&logits)
                .ok_or("the model's weights give no numbers; its file is damaged")?;
            match (self.job.is_json, self.format.ends_turn(token)) {
                (false, true) => break,
                (false, false) => return Ok(Next::Token(token)),
                (true, true) => {}
                (true, false) => {
                    let text = self.job.opening.clone()
                        + &self.format.text(&[reply, &[token]].concat())?;
                    match serde_json::from_str::<IgnoredAny>(&text) {
                        Ok(_) => return Ok(Next::Last(token)),
                        Err(error) if error.is_eof() => return Ok(Next::Token(token)),
                        Err(_) => {}
                    }
                }
            }
            logits[token as usize] = f32::NEG_INFINITY;
        }
        Ok(Next::End)
    }
}
