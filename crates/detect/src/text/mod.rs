//! Reading through the ways in which a text can be disguised.

mod codes;
mod overlap;
mod plain;
mod spelled;
mod tail;
mod views;
mod vocabulary;
mod words;

pub use overlap::{copied_words, is_copied_into, plain_words, share_of_words};
pub(crate) use plain::Plain;
pub(crate) use tail::open_tail;
pub use views::undisguised;
pub(crate) use views::{TOO_MANY_LAYERS, View, read_through, rotate};
pub(crate) use words::{ends_clause, is_ideograph, is_set_apart, words};

/// A stretch of a text, in bytes.
pub(crate) type Span = std::ops::Range<usize>;
