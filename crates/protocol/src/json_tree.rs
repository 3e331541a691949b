//! JSON with the place of each value in its text, so that one value can be replaced while every other
//! byte stays. Unlike `serde_json::Value`, the tree keeps repeated keys, huge numbers and cut emoji.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::{Index, Range};

use serde::de::IgnoredAny;

use crate::escapes::unescape;

const MAX_DEPTH: usize = 128;
/// Keys count too. A value takes 48 bytes in the tree, however short its text is.
const MAX_VALUES: usize = 1_000_000;

static MISSING: Node = Node { written: "null", start: usize::MAX, children: Vec::new() };

/// Why a text is not read as JSON.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum TreeError {
    #[error("is not JSON: {0}")]
    Syntax(#[from] serde_json::Error),
    #[error("is nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("has more than a million keys and values")]
    TooManyValues,
    #[error("has a key twice, at byte {0}, and readers differ on which one counts")]
    RepeatedKey(usize),
    #[error("is no JSON object")]
    NotAnObject,
}

/// A JSON value. A key that an object lacks leads to null.
pub struct Node<'a> {
    written: &'a str,
    start: usize,
    /// A list's items, or an object's keys and values in turn.
    children: Vec<Self>,
}

impl<'a> Node<'a> {
    /// Reads `text`.
    pub fn parse(text: &'a str) -> Result<Self, TreeError> {
        serde_json::from_str::<IgnoredAny>(text)?;
        Parser { text, at: 0, values: 0 }.value(0)
    }

    /// Reads a `text` that every reader must take in the same way.
    pub fn parse_unambiguous(text: &'a str) -> Result<Self, TreeError> {
        let root = Self::parse(text)?;
        root.repeated_key().map_or(Ok(root), |at| Err(TreeError::RepeatedKey(at)))
    }

    fn repeated_key(&self) -> Option<usize> {
        let mut names = HashSet::new();
        let own =
            self.entries().find(|(key, _)| !names.insert(key.name())).map(|(key, _)| key.start);
        own.or_else(|| self.children.iter().find_map(Self::repeated_key))
    }

    /// The value's JSON text.
    pub fn written(&self) -> &'a str {
        self.written
    }

    /// Where the value stands in the text that was parsed.
    pub fn span(&self) -> Range<usize> {
        self.start..self.start.saturating_add(self.written.len())
    }

    /// Whether the value is there, and is not null.
    pub fn is_set(&self) -> bool {
        self.written != "null"
    }

    /// Whether the value is `true`.
    pub fn is_true(&self) -> bool {
        self.written == "true"
    }

    /// Whether the value is an object.
    pub fn is_object(&self) -> bool {
        self.written.starts_with('{')
    }

    /// Whether the value is a list.
    pub fn is_list(&self) -> bool {
        self.written.starts_with('[')
    }

    /// Whether the value is a string.
    pub fn is_string(&self) -> bool {
        self.written.starts_with('"')
    }

    /// A string's content. Any other value has an empty one.
    pub fn name(&self) -> Cow<'a, str> {
        if self.is_string() {
            unescape(&self.written[1..self.written.len() - 1])
        } else {
            "".into()
        }
    }

    /// A string's content, nothing for null, and any other value as it was written.
    pub fn text(&self) -> Cow<'a, str> {
        if self.is_string() || !self.is_set() { self.name() } else { self.written.into() }
    }

    /// The items of a list. Any other value has none.
    pub fn items(&self) -> &[Self] {
        if self.is_list() { &self.children } else { &[] }
    }

    /// The items of a list, or else the value itself if it is set.
    pub fn one_or_many(&self) -> &[Self] {
        if self.is_list() || !self.is_set() { &self.children } else { std::slice::from_ref(self) }
    }

    /// The keys and values of an object. Any other value has none.
    pub fn entries(&self) -> impl Iterator<Item = (&Self, &Self)> {
        let children = if self.is_object() { &self.children[..] } else { &[] };
        children.chunks(2).map(|entry| (&entry[0], &entry[1]))
    }

    /// The value of the first of `keys` that is set.
    pub fn first(&self, keys: &[&str]) -> &Self {
        keys.iter().map(|&key| &self[key]).find(|value| value.is_set()).unwrap_or(&MISSING)
    }

    /// Each key, and each value that is no list or object, in the order of the text.
    pub fn leaves(&self) -> impl Iterator<Item = &Self> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            loop {
                let node = stack.pop()?;
                if !node.is_list() && !node.is_object() {
                    return Some(node);
                }
                stack.extend(node.children.iter().rev());
            }
        })
    }
}

impl Index<&str> for Node<'_> {
    type Output = Self;

    fn index(&self, name: &str) -> &Self {
        // An escape only makes a key longer, so most keys need no decoding.
        let is_named = |key: &Self| key.written.len() >= name.len() + 2 && key.name() == name;
        self.entries().find(|(key, _)| is_named(key)).map_or(&MISSING, |(_, value)| value)
    }
}

/// Takes apart a text that is known to be JSON.
struct Parser<'a> {
    text: &'a str,
    at: usize,
    values: usize,
}

impl<'a> Parser<'a> {
    fn value(&mut self, depth: usize) -> Result<Node<'a>, TreeError> {
        self.values += 1;
        if self.values > MAX_VALUES {
            return Err(TreeError::TooManyValues);
        }
        let first = self.next_token();
        let start = self.at;
        let bytes = self.text.as_bytes();
        let mut children = Vec::new();
        self.at += 1;
        match first {
            b'[' | b'{' if depth == MAX_DEPTH => return Err(TreeError::TooDeep),
            b'[' | b'{' => {
                while !b"]}".contains(&self.next_token()) {
                    children.push(self.value(depth + 1)?);
                }
                children.shrink_to_fit();
                self.at += 1;
            }
            b'"' => {
                while bytes[self.at] != b'"' {
                    self.at += if bytes[self.at] == b'\\' { 2 } else { 1 };
                }
                self.at += 1;
            }
            _ => {
                let is_literal = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
                self.at += bytes[self.at..].iter().take_while(is_literal).count();
            }
        }
        Ok(Node { written: &self.text[start..self.at], start, children })
    }

    /// Moves past spaces, commas and colons, and gives the byte that follows them.
    fn next_token(&mut self) -> u8 {
        let bytes = self.text.as_bytes();
        while b" \t\r\n,:".contains(&bytes[self.at]) {
            self.at += 1;
        }
        bytes[self.at]
    }
}
