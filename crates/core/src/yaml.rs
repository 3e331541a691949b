//! Reads the YAML that users write, and points at its mistakes.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_saphyr::{Error, Location, Spanned, UserMessageFormatter};

use crate::diagnostic::{Diagnostic, Source, Span};

/// A file that holds YAML.
pub trait Yaml {
    /// Reads the file. `docs` is the page that describes this kind of file.
    fn parse<T: DeserializeOwned>(&self, docs: &str) -> Result<T, Diagnostic>;

    /// Where `value` is written in the file.
    fn span_of<T>(&self, value: &Spanned<T>) -> Span;

    /// A diagnostic that points at `value`.
    fn error<T>(&self, value: &Spanned<T>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at(self.span_of(value))
    }
}

impl Yaml for Source {
    fn parse<T: DeserializeOwned>(&self, docs: &str) -> Result<T, Diagnostic> {
        // Otherwise `eq: NO` would be a boolean, and `eq: 0042` a number.
        let options = serde_saphyr::options! { strict_booleans: true, leading_zero_numbers_as_strings: true, with_snippet: false };
        serde_saphyr::from_str_with_options(&self.text, options)
            .map_err(|error| explain(&error, self, docs))
    }

    fn span_of<T>(&self, value: &Spanned<T>) -> Span {
        self.span(span(value.defined, self))
    }
}

/// Text that is not blank.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline, description = "")]
pub struct NonBlank(pub String);

impl TryFrom<String> for NonBlank {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        (!text.trim().is_empty()).then_some(Self(text)).ok_or("this is blank; write it in words")
    }
}

/// The bytes at `location`, as far as the end of their line.
fn span(location: Location, source: &Source) -> Range<usize> {
    let line = source.line(location.line() as usize);
    let Some(start) = location.span().byte_offset().map(|start| start as usize) else {
        return line;
    };
    let length = location.span().byte_len().unwrap_or(0) as usize;
    let start = source.text.floor_char_boundary(start);
    start..if length == 0 { line.end } else { line.end.min(start + length) }.max(start)
}

fn explain(error: &Error, source: &Source, docs: &str) -> Diagnostic {
    let diagnostic = match error.original_error() {
        Error::SerdeUnknownField { field, .. } if field == "api_key" => {
            Diagnostic::new("a key does not belong in the config")
                .hint("put it in a variable, and name that in `api_key_env`")
        }
        Error::SerdeUnknownField { field: name, expected, .. }
        | Error::SerdeUnknownVariant { variant: name, expected, .. } => {
            Diagnostic::new(format!("unknown key `{name}`")).suggest(name, expected.iter().copied())
        }
        Error::SerdeMissingField { field, .. } => {
            Diagnostic::new(format!("`{field}` is missing here"))
                .hint(format!("{docs} lists the keys"))
        }
        other => {
            let message =
                serde_saphyr::MessageFormatter::format_message(&UserMessageFormatter, other);
            if message.contains("expected mapping") {
                Diagnostic::new("keys and values are expected here")
                    .hint("write { key: value }, as in the test `amount: { eq: 100 }` or the rule `leak: {}`")
            } else if message.contains("expected sequence") {
                Diagnostic::new("a list is expected here")
                    .hint("start each item with `- `, or write [one, two]")
            } else if message.contains("expected string") {
                Diagnostic::new("text is expected here")
                    .hint("put quotes around text that starts with { or [")
            } else if matches!(other, Error::Message { .. }) {
                // One of our own types has refused the value, and says what to write.
                Diagnostic::new(message).hint(format!("{docs} shows each key"))
            } else {
                Diagnostic::new(message)
                    .hint(format!("check the indentation and the quotes; {docs} shows each key"))
            }
        }
    };
    let place = error.location().map_or(source.line(1), |location| span(location, source));
    let line =
        &source.text[source.line(error.location().map_or(1, |location| location.line() as usize))];
    // YAML takes these braces for its own.
    let is_unquoted = [": {{", ": [{{", "- {{"].iter().any(|start| line.contains(start))
        && !line.contains(['"', '\'']);
    let diagnostic = if is_unquoted {
        diagnostic.hint("put quotes around the value, as in \"{{message}}\"")
    } else {
        diagnostic
    };
    diagnostic.at(source.span(place))
}
