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
    #[error("`usage` has no test")]
    EmptyUsage,
    #[error("only the `where` of a rule on calls can trust a tool's result")]
    SourceOutsideWhere,
    #[error("a lookup cannot have the name `{0}`")]
    BadLookupName(String),
    #[error("`if` reads `{name}`, which is neither a lookup nor built in")]
    UnknownVariable { name: String, known: Vec<String> },
    #[error("nothing reads the lookup `{0}`")]
    UnusedLookup(String),
}

impl RuleError {
    /// The message and its hint, if it has one, on one line.
    pub fn with_hint(&self) -> String {
        self.hint().map_or(self.to_string(), |hint| format!("{self}; {hint}"))
    }

    /// The word of the rule that is at fault, or else nothing.
    pub fn word(&self) -> &str {
        match self {
            Self::BadLookupName(name)
            | Self::UnknownVariable { name, .. }
            | Self::UnusedLookup(name) => name,
            _ => "",
        }
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::UnknownVariable { known, .. } => {
                return Some(format!(
                    "it can read {}; a text needs quotes, and an argument is `args.NAME`",
                    known.join(", ")
                ));
            }
            Self::EmptyUsage => Some("write `usage: { tokens: { gt: 20000 } }`"),
            Self::SourceOutsideWhere => Some("write `not_from: user` here"),
            Self::BadLookupName(_) => {
                Some("use letters, digits and `_`, as in `booking`, and not args, result or now")
            }
            Self::UnusedLookup(_) => Some(
                "a lookup only gives `if` a result to read; to demand an earlier call, use `without_prior` or `after`",
            ),
            Self::TwoSecrets => Some("keep one"),
            Self::VariableInSecret => Some("name one in `secret_env`"),
            Self::SecretTooLong(_) => Some("use a part of it"),
            Self::CanaryOutsideLeak => Some("`leak: {}` looks for it in replies and tool calls"),
            Self::BadToolName(_) => {
                Some("write the name with no quotes, and `*` for any text in it")
            }
            _ => None,
        };
        hint.map(String::from)
    }
}

impl From<RuleError> for Diagnostic {
    fn from(error: RuleError) -> Self {
        Self::new(error.to_string())
            .hint(error.hint().unwrap_or("docs/rules.md describes each rule".into()))
    }
}
