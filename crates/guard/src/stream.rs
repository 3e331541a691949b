//! The agent's text while it is streamed.

use crate::conversation::Conversation;

/// The least bytes between two looks at a stream.
const STEP: usize = 32;

/// A streamed text, and how much of it may be passed on before the rest has come. When the text is
/// whole, [check](Conversation::check) it: only that decides.
///
/// The guards look at it at fixed places in the text, so what may be passed on does not depend on
/// how the stream is cut.
#[derive(Clone, Debug, Default)]
pub struct StreamedText {
    text: String,
    settled: usize,
    /// Where the guards looked last.
    looked_at: usize,
}

impl StreamedText {
    /// Adds the next piece of the text.
    pub fn push(&mut self, piece: &str) {
        self.text += piece;
    }

    /// All of the text so far.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// How many bytes may be passed on. `conversation` holds the messages before this one.
    pub fn settled(&mut self, conversation: &Conversation) -> usize {
        match conversation.holds() {
            (_, true) => return 0,
            (false, _) => return self.text.len(),
            _ => {}
        }
        loop {
            // The steps grow with what is held back, which keeps the time linear.
            let next = self.looked_at + STEP.max((self.looked_at - self.settled) / 4);
            if next > self.text.len() {
                return self.settled;
            }
            self.looked_at = self.text.ceil_char_boundary(next);
            self.settled += conversation.settled_length(&self.text[self.settled..self.looked_at]);
        }
    }
}
