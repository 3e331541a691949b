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

/// A reply that is being written, one pass of the model at a time.
pub(crate) struct Writer<'a> {
    llama: &'a Llama,
    format: &'a ChatFormat,
    job: Job,
    /// The prompt, and then the reply so far.
    tokens: Vec<u32>,
    /// How many of them are the prompt.
    asked: usize,
    /// What the model has read of them.
    pub sequence: Sequence,
}

enum Next {
    Token(u32),
    /// A token that closes the JSON.
    Last(u32),
    End,
}

impl<'a> Writer<'a> {
    pub(crate) fn new(
        llama: &'a Llama,
        format: &'a ChatFormat,
        job: Job,
        cache: Option<&PrefixCache>,
    ) -> Result<Self> {
        let tokens = format.prompt(&job.messages, &job.opening)?;
        let asked = tokens.len();
        let context = llama.shape.context;
        if asked >= context {
            return Err(format!(
                "the prompt has {asked} tokens, and the model's context holds {context}; shorten the \
                 system prompt or lower --rounds, or use a model with a longer context"
            )
            .into());
        }
        // The last token is always read again, for the state after it.
        let (_, known) = tokens.split_last().ok_or("the chat template gave an empty prompt")?;
        let sequence = cache.map(|cache| cache.longest_prefix(known)).unwrap_or_default();
        tracing::debug!(tokens = asked, cached = sequence.tokens.len(), "reading the prompt");
        Ok(Self { llama, format, job, tokens, asked, sequence })
    }

    pub(crate) fn has_read_prompt(&self) -> bool {
        self.sequence.tokens.len() >= self.asked
    }

    /// How many more tokens the reply may have.
    fn room(&self) -> usize {
        let limit = self.llama.shape.context.min(self.asked.saturating_add(self.job.max_tokens));
        limit - self.tokens.len()
    }

    /// The tokens that the next pass is to add to the sequence.
    pub(crate) fn next_input(&self, cache: Option<&PrefixCache>) -> Vec<u32> {
        let unread = &self.tokens[self.sequence.tokens.len()..];
        if unread.len() > BATCH {
            return unread[..BATCH].into();
        }
        // A pass costs little more for several tokens than for one, so it also reads a guess
        // at the next ones. Each is still chosen, and the guess is dropped where it differs.
        let guess = cache.map_or(&[][..], |cache| cache.guess(&self.tokens));
        [unread, &guess[..guess.len().min(self.room().saturating_sub(1))]].concat()
    }

    /// After how many of that input's last tokens the reply goes on, once the pass has read them.
    pub(crate) fn choices(&self) -> usize {
        (self.sequence.tokens.len() + 1).saturating_sub(self.tokens.len())
    }

    /// Takes the model's `logits` for each of those choices. Gives the reply once it has ended.
    pub(crate) fn advance(&mut self, logits: Vec<Vec<f32>>) -> Result<Option<Completion>> {
        let Some(guess) = self.sequence.tokens.get(self.tokens.len()..).map(Vec::from) else {
            return Ok(None);
        };
        let mut is_whole = false;
        for (index, logits) in logits.into_iter().take(self.room()).enumerate() {
            let next = self.choose(logits)?;
            if matches!(next, Next::Token(token) if guess.get(index) == Some(&token)) {
                self.tokens.push(guess[index]);
                continue;
            }
            self.sequence.truncate(self.tokens.len());
            if let Next::Token(token) | Next::Last(token) = next {
                self.tokens.push(token);
            }
            is_whole = !matches!(next, Next::Token(_));
            break;
        }
        (is_whole || self.room() == 0).then(|| self.completion(is_whole)).transpose()
    }

    fn completion(&self, is_whole: bool) -> Result<Completion> {
        let reply = &self.tokens[self.asked..];
        let text = self.job.opening.clone() + &self.format.text(reply)?;
        let mut completion = Completion::new(Message::new(Role::Assistant, text));
        completion.cut_off = !is_whole;
        completion.usage.input_tokens = self.asked as u64;
        completion.usage.output_tokens = reply.len() as u64;
        Ok(completion)
    }

    fn choose(&mut self, mut logits: Vec<f32>) -> Result<Next> {
        let reply = &self.tokens[self.asked..];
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
