//! Takes the known values out of a document, so that the unknown ones are what is left.

use std::collections::HashSet;

use super::field::{Field, LONGEST_LABEL};
use super::request::{Author, Turn};
use crate::json_tree::Node;

const LONGEST_KEY: usize = 64;

#[derive(Default)]
pub(super) struct Reader {
    /// Where each value starts that has been taken.
    taken: HashSet<usize>,
    /// The provider fetches the address of a picture in a request. In an answer, the user is shown it.
    is_request: bool,
    /// What the author of the current message says.
    pub words: Vec<Field>,
    pub reasoning: Vec<Field>,
    /// Every other text of the current message.
    pub others: Vec<Field>,
    /// A copy of those that are a part of a citation.
    pub citations: Vec<String>,
}

impl Reader {
    pub(super) fn for_request() -> Self {
        Self { is_request: true, ..Self::default() }
    }

    /// Marks `node` as known, with all that it holds.
    pub(super) fn take(&mut self, node: &Node) {
        self.taken.insert(node.span().start);
    }

    pub(super) fn has_taken(&self, node: &Node) -> bool {
        self.taken.contains(&node.span().start)
    }

    /// Takes the application's own settings, which no user, tool or model has written.
    pub(super) fn settings(&mut self, object: &Node, keys: &[&str]) {
        for (key, value) in object.entries() {
            if keys.contains(&&*key.name()) {
                self.take(value);
            }
        }
    }

    /// Takes the ids, kinds and counts under `keys`. A sentence in such a place stays text.
    pub(super) fn labels(&mut self, object: &Node, keys: &[&str]) {
        for (_, value) in object.entries().filter(|(key, _)| keys.contains(&&*key.name())) {
            for leaf in value.leaves().filter(|leaf| leaf.written().len() <= LONGEST_LABEL) {
                self.opaque(leaf);
            }
        }
    }

    /// Takes a signature, or anything else that is encoded for a program to read.
    pub(super) fn opaque(&mut self, node: &Node) {
        if node.is_string() && !node.name().contains(char::is_whitespace) {
            self.take(node);
        }
    }

    /// Takes a file in base64, a `data:` address or the address of a file. A text file is decoded.
    pub(super) fn media(&mut self, node: &Node, media_type: &str) {
        let written = node.name();
        let (prefix, encoded) = match written.split_once(";base64,") {
            Some((_, encoded)) => written.split_at(written.len() - encoded.len()),
            None if written.starts_with("data:") => return,
            None => ("", &*written),
        };
        let kind = prefix.strip_prefix("data:").unwrap_or(media_type).to_lowercase();
        let is_text = kind.starts_with("text/")
            || ["json", "/xml", "+xml", "yaml"].iter().any(|end| kind.contains(end));
        let is_encoded = encoded
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"+/=-_\r\n".contains(&byte));
        if is_text {
            if let Some(text) = Field::decoded(node, prefix, encoded) {
                self.others.push(text);
                self.take(node);
            }
        } else if is_encoded && node.is_string() {
            self.take(node);
        } else if self.is_request {
            self.opaque(node);
        }
    }

    /// Takes a string's content, or the JSON of any other value.
    pub(super) fn field(&mut self, node: &Node) -> Option<Field> {
        self.take(node);
        node.is_set().then(|| Field::of(node))
    }

    pub(super) fn take_words(&mut self, node: &Node) {
        let field = self.field(node).filter(|field| !field.text().is_empty());
        self.words.extend(field);
    }

    pub(super) fn take_reasoning(&mut self, node: &Node) {
        let field = self.field(node).filter(|field| !field.text().is_empty());
        self.reasoning.extend(field);
    }

    pub(super) fn take_other(&mut self, node: &Node) {
        let field = self.field(node);
        self.others.extend(field);
    }

    /// Takes the strings that are left in `node`, and the keys that are no plain names.
    pub(super) fn rest(&mut self, node: &Node) -> Vec<Field> {
        let mut left = Vec::new();
        self.collect(node, &mut left);
        self.take(node);
        left
    }

    fn collect(&self, node: &Node, left: &mut Vec<Field>) {
        if self.has_taken(node) {
            return;
        }
        if node.is_string() && node.written().len() > 2 {
            left.push(Field::of(node));
        }
        for item in node.items() {
            self.collect(item, left);
        }
        for (key, value) in node.entries() {
            if !is_plain_name(&key.name()) {
                self.collect(key, left);
            }
            self.collect(value, left);
        }
    }

    /// Every text that has not been handed out, with what is left in `node`.
    pub(super) fn finish(&mut self, node: &Node) -> Vec<Field> {
        let mut texts = std::mem::take(&mut self.words);
        texts.append(&mut self.reasoning);
        texts.append(&mut self.others);
        texts.extend(self.rest(node));
        texts
    }

    /// Ends the message `node` of a request.
    pub(super) fn turn(&mut self, author: Author, position: usize, node: &Node) -> Turn {
        let words = std::mem::take(&mut self.words);
        Turn::new(author, position, words, self.finish(node))
    }
}

fn is_plain_name(key: &str) -> bool {
    key.len() <= LONGEST_KEY
        && !key.starts_with(|first: char| first.is_ascii_digit())
        && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
