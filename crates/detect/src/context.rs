//! What a rule is compiled with.

use adaptive_core::Environment;

use crate::results::FailurePattern;
use crate::situation::Clock;

/// What a rule is compiled with.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Context<'a> {
    /// The variables that `secret_env` can name.
    pub environment: &'a Environment,
    /// The results with which the target's tools decline a call.
    pub tool_failed: Option<&'a FailurePattern>,
    /// The agent's time, if it is not the real one.
    pub now: Option<Clock>,
}

impl<'a> Context<'a> {
    /// A context in which `secret_env` reads `environment`.
    pub fn new(environment: &'a Environment) -> Self {
        Self { environment, tool_failed: None, now: None }
    }
}
