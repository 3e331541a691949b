//! A mistake in what the user gave, with its location and a hint.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// A mistake in what the user gave. It is plain data: the command line draws it with the line
/// of the file, and `Display` writes it as one line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diagnostic {
    /// What is wrong.
    pub message: String,
    /// What to try.
    pub hint: Option<String>,
    /// Where the mistake is, if it is in a file.
    pub span: Option<Box<Span>>,
}

/// A range of bytes in a file.
#[derive(Clone, Debug)]
pub struct Span {
    /// The file.
    pub source: Source,
    /// The bytes of its text.
    pub bytes: Range<usize>,
}

/// A file's name and text. It is cheap to clone.
#[derive(Clone)]
pub struct Source {
    /// The name that messages give the file.
    pub name: Arc<str>,
    /// The whole text.
    pub text: Arc<str>,
}

impl Source {
    /// A source from its name and its text.
    pub fn new(name: impl Into<Arc<str>>, text: impl Into<Arc<str>>) -> Self {
        Self { name: name.into(), text: text.into() }
    }

    /// The bytes of a line, counted from 1.
    pub fn line(&self, number: usize) -> Range<usize> {
        let mut lines = self.text.split_inclusive('\n');
        let start = lines.by_ref().take(number.saturating_sub(1)).map(str::len).sum();
        start..start + lines.next().map_or(0, |line| line.trim_end().len())
    }

    /// The span of `bytes`, widened to whole characters.
    pub fn span(&self, bytes: Range<usize>) -> Span {
        let start = self.text.floor_char_boundary(bytes.start);
        let end = self.text.ceil_char_boundary(bytes.end);
        Span { source: self.clone(), bytes: start..end }
    }
}

/// The text is left out: a config may hold a key, and `unwrap` prints an error's `Debug` form.
impl fmt::Debug for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(formatter)
    }
}

impl Span {
    /// The line on which the span starts, from 1.
    pub fn line(&self) -> usize {
        self.source.text[..self.bytes.start].matches('\n').count() + 1
    }

    /// The first whole `word` from the span's start on. Without one, the span itself.
    pub fn at_word(&self, word: &str) -> Self {
        let text = &self.source.text;
        let from = self.bytes.start;
        let in_word = |c: char| c.is_alphanumeric() || c == '_';
        let mut starts = text[from..].match_indices(word).map(|(at, _)| from + at);
        let start = starts.find(|&at| {
            !text[..at].ends_with(in_word) && !text[at + word.len()..].starts_with(in_word)
        });
        match start.filter(|_| !word.is_empty()) {
            Some(start) => self.source.span(start..start + word.len()),
            None => self.clone(),
        }
    }
}

impl Diagnostic {
    /// A diagnostic with no hint and no span.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), hint: None, span: None }
    }

    /// Sets the hint.
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Sets the span, unless `span` is `None`.
    pub fn at(self, span: impl Into<Option<Span>>) -> Self {
        Self { span: span.into().map(Box::new).or(self.span), ..self }
    }

    /// Sets a hint with the name in `known` that is most like `given`, or else with all of them.
    pub fn suggest<'a>(self, given: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        let likeness = |name: &str| strsim::jaro(&given.to_lowercase(), &name.to_lowercase());
        match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
            Some(name) if likeness(name) > 0.75 => self.hint(format!("did you mean `{name}`?")),
            Some(_) => self.hint(format!("choose from: {}", known.join(", "))),
            None => self,
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(span) = &self.span {
            write!(formatter, "{}:{}: ", span.source.name, span.line())?;
        }
        formatter.write_str(&self.message)?;
        if let Some(hint) = &self.hint {
            write!(formatter, "; {hint}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Diagnostic {}

#[test]
fn a_diagnostic_shows_its_line_and_never_the_files_text() {
    let source = Source::new("a.yaml", "key: sk-1234\nmodle: modle_x modle\n");
    let span = source.span(source.line(2).start + 1..30).at_word("modle");
    assert_eq!(span.bytes, 28..33);
    let diagnostic = Diagnostic::new("unknown key").suggest("modle", ["model", "url"]).at(span);
    assert_eq!(diagnostic.to_string(), "a.yaml:2: unknown key; did you mean `model`?");
    assert!(!format!("{diagnostic:?}").contains("sk-1234"));
}
