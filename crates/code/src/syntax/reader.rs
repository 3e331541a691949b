//! What reading tree-sitter's nodes needs in every language.

use std::cell::Cell;

use foldhash::HashMap;
use tree_sitter::{Language, Node};

use super::tree::{Expr, Kind, Span};

/// How deeply statements and expressions may nest.
pub(crate) const MAX_NESTING: u32 = 500;

pub(super) struct Reader<'s> {
    source: &'s str,
    /// tree-sitter's own lookup of a field's name is a linear search.
    fields: HashMap<String, u16>,
    depth: Cell<u32>,
    /// The line at which the nesting passed its limit.
    pub too_deep: Cell<Option<usize>>,
}

impl<'s> Reader<'s> {
    pub(super) fn new(source: &'s str, grammar: &Language) -> Self {
        let ids = 1..=grammar.field_count() as u16;
        let fields =
            ids.filter_map(|id| Some((grammar.field_name_for_id(id)?.into(), id))).collect();
        Self { source, fields, depth: Cell::new(0), too_deep: Cell::new(None) }
    }

    pub(super) fn child<'t>(&self, node: Node<'t>, field: &str) -> Option<Node<'t>> {
        node.child_by_field_id(*self.fields.get(field)?)
    }

    pub(super) fn text(&self, node: Node) -> &'s str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    pub(super) fn field_text(&self, node: Node, field: &str) -> &'s str {
        self.child(node, field).map_or("", |child| self.text(child))
    }

    /// Runs `read` one level deeper, unless that is too deep.
    pub(super) fn nested<T>(&self, node: Node, read: impl FnOnce() -> T) -> Option<T> {
        if self.depth.get() >= MAX_NESTING {
            self.too_deep.set(Some(node.start_position().row + 1));
        }
        if self.too_deep.get().is_some() {
            return None;
        }
        self.depth.update(|depth| depth + 1);
        let read = read();
        self.depth.update(|depth| depth - 1);
        Some(read)
    }

    /// A binary operation. A chain of `+` is read in a loop, so that a long one is not deep.
    pub(super) fn binary(&self, node: Node, read: impl Fn(Node, &str) -> Expr<'s>) -> Kind<'s> {
        let is_sum = |link: &Node| {
            link.kind_id() == node.kind_id() && self.field_text(*link, "operator") == "+"
        };
        if !is_sum(&node) {
            let operator = self.field_text(node, "operator");
            return Kind::binary(operator, read(node, "left"), read(node, "right"));
        }
        let mut link = node;
        let mut parts = vec![read(node, "right")];
        while let Some(left) = self.child(link, "left").filter(is_sum) {
            parts.push(read(left, "right"));
            link = left;
        }
        parts.push(read(link, "left"));
        Kind::Concat(parts.into_iter().rev().collect())
    }

    pub(super) fn number(&self, node: Node) -> Kind<'s> {
        self.text(node).replace('_', "").parse().map_or_else(|_| Kind::unknown(), Kind::Number)
    }
}

pub(super) fn span(node: Node) -> Span {
    Span { start: node.start_byte() as u32, end: node.end_byte() as u32 }
}

/// The named children, without comments.
pub(super) fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

pub(super) fn first_child(node: Node) -> Option<Node> {
    let first = node.named_child(0)?;
    if first.kind() == "comment" { children(node).first().copied() } else { Some(first) }
}

/// One text if all `parts` are text.
pub(super) fn concat(mut parts: Vec<Expr>) -> Kind {
    match parts.as_slice() {
        [] => Kind::Text("".into()),
        [Expr { kind: Kind::Text(_), .. }] => parts.remove(0).kind,
        _ => Kind::Concat(parts.into()),
    }
}

/// A string literal's value. An escape that matters to no rule stays as it is written.
pub(super) fn unescape(written: &str) -> Kind<'static> {
    let mut pieces = written.split('\\');
    let mut text = String::from(pieces.next().unwrap_or_default());
    while let Some(piece) = pieces.next() {
        match piece.chars().next() {
            None => text.extend(["\\", pieces.next().unwrap_or_default()]),
            Some('n') => text.extend(["\n", &piece[1..]]),
            Some('t') => text.extend(["\t", &piece[1..]]),
            Some('\n') => text += &piece[1..],
            Some('"' | '\'' | '`') => text += piece,
            Some(_) => text.extend(["\\", piece]),
        }
    }
    Kind::Text(text.into())
}
