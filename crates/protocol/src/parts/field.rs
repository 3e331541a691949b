//! A text in a JSON document, and how to write another in its place.

use std::ops::Range;

use data_encoding::BASE64;
use serde_json::{Value, json};

use crate::json_tree::Node;

/// A longer string is no id and no label, whatever its key says.
pub(super) const LONGEST_LABEL: usize = 256;

/// New bytes for a stretch of a text.
#[derive(Clone, Debug)]
pub struct Edit {
    /// The stretch.
    pub span: Range<usize>,
    /// What takes its place.
    pub text: String,
}

/// `text` with `edits` made. An edit inside another one is left out.
pub fn apply(text: &str, edits: impl IntoIterator<Item = Edit>) -> String {
    let mut edits = Vec::from_iter(edits);
    edits.sort_by_key(|edit| (edit.span.start, std::cmp::Reverse(edit.span.end)));
    let mut edited = String::new();
    let mut kept_from = 0;
    for edit in edits {
        if edit.span.start >= kept_from {
            edited.extend([&text[kept_from..edit.span.start], &edit.text]);
            kept_from = edit.span.end;
        }
    }
    edited + &text[kept_from..]
}

/// `node` for a message of the proxy's own, unless it has a sentence that a guard may have objected to.
pub(super) fn fixed_value(node: &Node) -> Option<Value> {
    let is_fixed = |leaf: &Node| {
        leaf.written().len() <= LONGEST_LABEL && !leaf.name().contains(char::is_whitespace)
    };
    (node.is_set() && node.leaves().all(is_fixed))
        .then(|| serde_json::from_str(node.written()).ok())?
}

/// A text that a person or a model may read.
#[derive(Clone, Debug)]
pub struct Field {
    text: String,
    span: Range<usize>,
    form: Form,
    is_changed: bool,
}

/// How a text is written in its document.
#[derive(Clone, Debug)]
enum Form {
    String,
    /// The text is the value's own JSON.
    Json {
        is_object: bool,
    },
    /// A string in base64, after this start of a `data:` address.
    Base64(String),
    /// The text has no single place.
    Loose,
}

impl Field {
    /// A text that stands in no document.
    pub fn loose(text: impl Into<String>) -> Self {
        Self { text: text.into(), span: 0..0, form: Form::Loose, is_changed: false }
    }

    /// A string's content, or any other value's JSON.
    pub(super) fn of(node: &Node) -> Self {
        let form = if node.is_string() {
            Form::String
        } else {
            Form::Json { is_object: node.is_object() }
        };
        Self { span: node.span(), form, ..Self::loose(node.text()) }
    }

    /// The text file that `node` holds in base64, after `prefix`.
    pub(super) fn decoded(node: &Node, prefix: &str, encoded: &str) -> Option<Self> {
        let bytes = BASE64.decode(encoded.as_bytes()).ok()?;
        let form = Form::Base64(prefix.into());
        Some(Self { span: node.span(), form, ..Self::loose(String::from_utf8_lossy(&bytes)) })
    }

    /// The text as it now is.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Puts `text` in the field.
    pub fn replace(&mut self, text: String) {
        self.is_changed |= text != self.text;
        self.text = text;
    }

    /// What to change in the document, if the text was replaced. The document stays JSON.
    pub fn edit(&self) -> Option<Edit> {
        let text = match &self.form {
            _ if !self.is_changed => return None,
            Form::Loose => return None,
            Form::Json { .. } if Node::parse(&self.text).is_ok() => self.text.clone(),
            Form::Json { is_object: true } => {
                json!({ "type": "text", "text": self.text }).to_string()
            }
            Form::Json { .. } | Form::String => json!(self.text).to_string(),
            Form::Base64(prefix) => {
                json!(format!("{prefix}{}", BASE64.encode(self.text.as_bytes()))).to_string()
            }
        };
        Some(Edit { span: self.span.clone(), text })
    }
}
