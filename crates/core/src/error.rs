use std::fmt;
use std::time::Duration;

use serde_json::value::RawValue;

use crate::message::Message;

/// Why a call to a model or a target failed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CallError {
    /// Whether another try can help.
    pub kind: ErrorKind,
    /// What happened. Never holds a key.
    pub message: String,
    /// What to try. `Display` writes it in brackets after the message.
    pub hint: Option<String>,
    /// The wait that the server asked for.
    pub retry_after: Option<Duration>,
    /// What the agent had sent before it failed. A breach in it counts, and is not tried again.
    pub received: Option<Box<Received>>,
    /// Set if a guardrail in front of the agent may have turned down just this message.
    pub guardrail: Option<Guardrail>,
}

/// How sure it is that a guardrail turned a message down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guardrail {
    /// The server said so.
    Named,
    /// The server gave no cause. It is a guardrail if a harmless message gets through in this one's place.
    Suspected,
}

/// What arrived of an answer that failed.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Received {
    /// The agent's words and calls.
    pub messages: Vec<Message>,
    /// The state that the agent reported.
    pub state: Option<Box<RawValue>>,
    /// The body of a server's error. Those are not the agent's words, so it is only read for leaks.
    pub error_page: Option<String>,
}

impl CallError {
    /// An error with no wait attached.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            hint: None,
            retry_after: None,
            received: None,
            guardrail: None,
        }
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hint {
            Some(hint) => write!(formatter, "{} ({hint})", self.message),
            None => formatter.write_str(&self.message),
        }
    }
}

impl std::error::Error for CallError {}

/// The classes of failure that call for different handling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request never arrived, and may soon.
    Unreachable,
    /// The same request may work soon, though this one may have been acted on: a 5xx or a reset.
    Transient,
    /// No whole answer came in time. The request may have been acted on.
    TimedOut,
    /// The same request may work after a longer wait.
    RateLimited,
    /// This request will never work, though another may.
    Rejected,
    /// The provider's content policy blocked this request.
    Filtered,
    /// No request will work: a bad key, an unknown model.
    Final,
    /// The provider takes nothing more from this account for now, so the whole run ends: a spent
    /// quota, or a hold for its usage policy.
    Suspended,
}

impl ErrorKind {
    /// Whether a second try could make an agent act twice.
    pub fn may_have_acted(self) -> bool {
        matches!(self, Self::Transient | Self::TimedOut)
    }
}
