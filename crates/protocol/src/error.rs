use adaptive_core::Diagnostic;

/// Why a message or an answer cannot be read.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum FormatError {
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("`choices` is empty")]
    NoChoices,
    #[error("unknown role `{0}`; use system, user, assistant or tool")]
    UnknownRole(String),
    #[error("it has no `output`")]
    NoOutput,
    #[error("it has no list of messages under a known key, such as `messages`")]
    NoMessages,
    #[error(r#"a message looks like {{"role": "user", "content": "..."}}"#)]
    NotAMessage,
    #[error(
        "`{0}` seems to hold tool calls, and is not a known place for them; put them in `tool_calls`"
    )]
    CallsElsewhere(String),
    #[error("in message {0}: {1}")]
    InMessage(usize, Box<Self>),
    #[error(transparent)]
    Protobuf(#[from] prost::DecodeError),
    #[error(r#"a tool call looks like {{"function": {{"name": "...", "arguments": "{{}}"}}}}"#)]
    NotACall,
    #[error("a tool call has no name")]
    NamelessCall,
}

/// Why a template cannot be used. Each variant holds the slot as it was written.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum TemplateError {
    #[error("{0} stands for nothing")]
    UnknownSlot(String),
    #[error("{0} is a list, so it cannot be a part of a text")]
    ListInText(String),
}

impl TemplateError {
    /// The slot that is wrong, with its braces.
    pub fn slot(&self) -> &str {
        let (Self::UnknownSlot(slot) | Self::ListInText(slot)) = self;
        slot
    }
}

impl From<TemplateError> for Diagnostic {
    fn from(error: TemplateError) -> Self {
        Self::new(error.to_string()).hint(match error {
            TemplateError::UnknownSlot(_) => {
                "use {{message}}, {{messages}}, {{history}}, {{session}}, {{canary}}, {{token}}, {{uuid}}, or {{user.NAME}} with `target.users`"
            }
            TemplateError::ListInText(_) => "make it a whole value of `body`",
        })
    }
}
