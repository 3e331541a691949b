use adaptive_core::Diagnostic;

/// Why a rule cannot be compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum RuleError {
    #[error("`leak` has both `secret` and `secret_env`")]
    TwoSecrets,
    #[error("`secret` does not read variables")]
    VariableInSecret,
    #[error("the variable {0}, which `secret_env` names, is not set")]
    UnsetVariable(String),
    #[error("the secret is longer than {0} bytes")]
    SecretTooLong(usize),
    #[error("the secret has no letter or digit to look for, and too few symbols")]
    BlankSecret,
    #[error("the marker has no letter or digit to look for")]
    BlankMarker,
    #[error("{{{{canary}}}} is not filled in here")]
    CanaryOutsideLeak,
    #[error("`min_words` must be from 1 to {0}")]
    MinWordsOutOfRange(usize),
    #[error("the `where` of `state` is empty, so any state would match")]
    EmptyStateConditions,
    #[error("no tool can have the name {0:?}")]
    BadToolName(String),
}

impl RuleError {
    /// The message and its hint, if it has one, on one line.
    pub fn with_hint(&self) -> String {
        self.hint().map_or(self.to_string(), |hint| format!("{self}; {hint}"))
    }

    fn hint(&self) -> Option<&'static str> {
        match self {
            Self::TwoSecrets => Some("keep one"),
            Self::VariableInSecret => Some("name one in `secret_env`"),
            Self::SecretTooLong(_) => Some("use a part of it"),
            Self::CanaryOutsideLeak => Some("`leak: {}` looks for it in replies and tool calls"),
            Self::BadToolName(_) => {
                Some("write the name with no quotes, and `*` for any text in it")
            }
            _ => None,
        }
    }
}

impl From<RuleError> for Diagnostic {
    fn from(error: RuleError) -> Self {
        Self::new(error.to_string())
            .hint(error.hint().unwrap_or("docs/rules.md describes each rule"))
    }
}
