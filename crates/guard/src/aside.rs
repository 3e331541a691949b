//! Texts that travel beside a message.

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
