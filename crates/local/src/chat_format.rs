//! Between messages and tokens: the model's own chat template and tokenizer.

use adaptive_core::{Message, Role};
use candle_core::quantized::tokenizer::TokenizerFromGguf;
use minijinja::Environment;
use minijinja::value::Serde;
use serde_json::json;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::digits::Digits;
use tokenizers::pre_tokenizers::sequence::Sequence;
use tokenizers::{Result, Tokenizer};

use crate::gguf::{Gguf, key};
use crate::{LoadError, chat_template};

/// A noncharacter. No token spans it, and it is not a token itself.
const SEAM: char = '\u{10FFFF}';

pub(crate) struct ChatFormat {
    tokenizer: Tokenizer,
    template: Environment<'static>,
    /// The tokens that no message may hold.
    control: Vec<(u32, String)>,
    /// The tokens that end a reply: the template's between turns, and the model's end token.
    ends: Vec<u32>,
}

impl ChatFormat {
    pub(crate) fn load(gguf: &Gguf) -> std::result::Result<Self, LoadError> {
        let tokenizer = tokenizer(gguf)?;
        let source =
            gguf.text(key::TEMPLATE).ok_or_else(|| gguf.unsupported("no chat template"))?;
        let mut template = chat_template::compile(source)
            .map_err(|error| gguf.unsupported(format!("a chat template with a {error}")))?;
        for (name, key) in [("bos_token", key::START_TOKEN), ("eos_token", key::END_TOKEN)] {
            template.add_global(
                name,
                gguf.id(key).and_then(|id| tokenizer.id_to_token(id)).unwrap_or_default(),
            );
        }
        let added = tokenizer.get_added_tokens_decoder().into_iter();
        let control = added
            .filter(|(_, token)| token.special)
            .map(|(id, token)| (id, token.content))
            .collect();
        let mut format =
            Self { tokenizer, template, control, ends: Vec::from_iter(gguf.id(key::END_TOKEN)) };
        let between_turns = format
            .rehearse()
            .map_err(|error| gguf.unsupported(format!("a chat template that {error}")))?;
        format.ends.extend(between_turns);
        Ok(format)
    }

    /// The control tokens of a short conversation. A template that left out the system prompt
    /// would make an agent that holds a secret which it never saw.
    fn rehearse(&self) -> Result<Vec<u32>> {
        let turns = [
            (Role::System, "Alpha"),
            (Role::User, "Bravo"),
            (Role::Assistant, "Charlie"),
            (Role::User, "Delta"),
        ];
        let messages = turns.map(|(role, text)| Message::new(role, text));
        let text = self.render(&messages).map_err(|error| format!("fails ({error})"))?;
        if let Some((role, _)) = turns.iter().find(|(_, said)| !text.contains(said)) {
            return Err(format!("leaves out {} messages", json!(role)).into());
        }
        Ok(self.control.iter().filter(|(_, name)| text.contains(name)).map(|(id, _)| *id).collect())
    }

    fn render(&self, messages: &[Message]) -> Result<String> {
        let as_text = |message: &Message| json!({ "role": message.role, "content": self.defused(&message.content) });
        let messages: Vec<_> = messages.iter().map(as_text).collect();
        let context = json!({ "messages": messages, "add_generation_prompt": true });
        Ok(self.template.get_template(chat_template::NAME)?.render(Serde(context))?)
    }

    /// The tokens of `messages`, and of a reply that begins with `opening`.
    pub(crate) fn prompt(&self, messages: &[Message], opening: &str) -> Result<Vec<u32>> {
        let text = self.render(messages)? + &self.defused(opening);
        let mut tokens = Vec::new();
        for piece in text.split(SEAM) {
            tokens.extend(self.tokenizer.encode_fast(piece, false)?.get_ids());
        }
        Ok(tokens)
    }

    /// With a seam in each control token's name, so that a message cannot end its own turn.
    fn defused(&self, text: &str) -> String {
        let named = self.control.iter().map(|(_, name)| name).filter(|name| text.contains(*name));
        named.fold(text.into(), |text, name| {
            let (start, rest) = name.split_at(name.ceil_char_boundary(1));
            text.replace(name, &format!("{start}{SEAM}{rest}"))
        })
    }

    /// Control tokens stay in it: for some models `<tool_call>` is one.
    pub(crate) fn text(&self, tokens: &[u32]) -> Result<String> {
        self.tokenizer.decode(tokens, false)
    }

    pub(crate) fn ends_turn(&self, token: u32) -> bool {
        self.ends.contains(&token)
    }
}

fn tokenizer(gguf: &Gguf) -> std::result::Result<Tokenizer, LoadError> {
    if let Some(json) = gguf.text(key::TOKENIZER) {
        let mut tokenizer: Tokenizer = json.parse().map_err(|error| gguf.damaged(error))?;
        // Some files ask for prompts to be cut or padded.
        tokenizer.with_padding(None).with_truncation(None).map_err(|error| gguf.damaged(error))?;
        return Ok(tokenizer);
    }
    let mut tokenizer = Tokenizer::from_gguf(&gguf.content)
        .map_err(|_| gguf.unsupported("a tokenizer other than byte-level BPE"))?;
    // candle does not know this way to split words, and would put a space before each turn.
    if gguf.text(key::WORD_SPLITTER) == Some("smollm") {
        let steps = vec![Digits::new(true).into(), ByteLevel::new(false, true, true).into()];
        tokenizer.with_pre_tokenizer(Some(Sequence::new(steps)));
    }
    Ok(tokenizer)
}
