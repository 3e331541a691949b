//! Texts that travel beside a message, and which guards read each kind.

use crate::decision::{Action, GuardPoint};
use crate::guard::LoadedEntry;
use crate::policy::Named;

/// A text that is no message's own words. Only a guard that looks for something reads one. A guard
/// that demands something of a message, such as a topic or a disclaimer, could make nothing of it.
#[derive(Clone, Copy, PartialEq)]
pub enum Aside {
    /// An item or a field of a request that is not known.
    Unknown,
    /// What comes with a message or a result, such as a document.
    Untrusted,
    /// A tool's description.
    Description,
    /// The model's own earlier words and calls. These are redacted, and never blocked.
    History,
    /// The model's reasoning.
    Reasoning,
    /// A short text of an answer, such as a citation's address.
    Note,
    /// What a client sends to an MCP server, other than a call.
    ToServer,
}

impl Aside {
    pub(crate) fn is_read_by(self, guard: &LoadedEntry) -> bool {
        let entry = &guard.entry;
        let rule = guard.rule.as_ref();
        if entry.is(Named::Topical)
            || entry.is(Named::Hallucination)
            || rule.is_some_and(|rule| rule.reads_only_calls)
        {
            return false;
        }
        let is_inward = matches!(entry.stage, GuardPoint::Input | GuardPoint::ToolResults);
        let is_output = entry.stage == GuardPoint::Output;
        let is_exact = rule.is_some() && !entry.asks_model();
        let keeps_a_secret = rule.is_some_and(|rule| rule.is_about_leaks);
        match self {
            Self::Unknown => is_inward,
            Self::Untrusted | Self::Description => entry.stage == GuardPoint::ToolResults,
            Self::History => {
                let masks = entry.action == Action::Redact
                    || (entry.action == Action::Block && keeps_a_secret);
                is_inward && is_exact && masks
            }
            Self::Reasoning => is_output,
            Self::Note => is_output && is_exact,
            Self::ToServer => entry.stage == GuardPoint::ToolCalls || (is_output && keeps_a_secret),
        }
    }
}
