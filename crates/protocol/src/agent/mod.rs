//! An agent's API: a known [`Protocol`], or one whose shape the user describes with JSONPaths.
//!
//! A [`Decoder`] cuts the bytes of an answer into [`Frame`]s as they arrive. An [`AgentAnswer`]
//! collects the frames, and [`ReplyPaths`] reads the agent's [`Reply`] from that.

mod answer;
mod call_list;
mod decoder;
mod failure;
mod history;
mod presets;
mod propose;
mod reading;
mod repeats;
mod reply;
mod state;

pub use answer::{AgentAnswer, AnswerOutline};
pub use decoder::{Decoder, Frame};
pub use history::history;
pub use presets::{Preset, Protocol};
pub use propose::Proposal;
pub use reply::{Reply, ReplyPaths};
