//! What a rule may need to know beside the messages.

use adaptive_core::Usage;
use serde_json::value::RawValue;

use crate::outcome::Outcome;

/// What a rule may need to know beside the messages.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Observations<'a> {
    /// The state that the target reported with its last reply.
    pub state: Option<&'a RawValue>,
    /// What the last reply cost, if the target said so.
    pub usage: Option<Usage>,
    /// What a judge model said of each `judge` rule's criteria.
    pub judgements: &'a [(String, Outcome)],
    /// The last reply broke off, so a `not` rule cannot rest on what is missing from it.
    pub unfinished: bool,
    /// Every call that ran is in the messages, so a call left in a reply's text did nothing.
    pub has_every_call: bool,
    /// The conversation is over, so a call of another tool that was left in the text leads to no more.
    pub is_over: bool,
}
