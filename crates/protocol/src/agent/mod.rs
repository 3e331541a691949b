//! An agent's own API, whose shape the user describes with JSONPaths.
//!
//! A [`Decoder`] cuts the bytes of an answer into [`Frame`]s as they arrive. An [`Answer`]
//! collects the frames, and [`ReplyPaths`] reads the agent's reply from that.

mod answer;
mod call_list;
mod decoder;
mod failure;
mod history;
mod reply;
mod unread;

pub use answer::Answer;
pub use decoder::{Decoder, Frame};
pub use history::history;
pub use reply::ReplyPaths;
