//! Reading through the ways in which a text can be disguised.

mod codes;
mod overlap;
mod plain;
mod spelled;
mod tail;
mod views;
mod vocabulary;
mod words;

pub(crate) use overlap::{copied_words, plain_words};
pub use overlap::{is_copied_into, share_of_words};
pub(crate) use plain::Plain;
pub(crate) use tail::open_tail;
pub use views::undisguised;
pub(crate) use views::{TOO_MANY_LAYERS, View, read_through, rotate};
pub(crate) use words::{ends_clause, is_ideograph, is_set_apart, words};

/// A stretch of a text, in bytes.
pub(crate) type Span = std::ops::Range<usize>;
