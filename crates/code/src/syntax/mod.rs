//! Parses a file with tree-sitter, and turns it into the syntax tree that all languages share.

mod python;
mod reader;
mod script;
mod tree;

use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser};

use reader::{MAX_NESTING, Reader};
pub(crate) use tree::{
    Assignment, Block, Class, Comprehension, Expr, Function, Import, Item, Key, Kind, Loop,
    Operator, Parameter, Span, Statement, Takes, Try, docstring,
};

/// Recovering from errors is slow, so a file is given up after this many rounds of it.
const MAX_RECOVERY_ROUNDS: usize = 300;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Language {
    Python,
    TypeScript,
    /// JavaScript too, which may hold JSX under any extension.
    Tsx,
}

impl Language {
    pub(crate) fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1.to_lowercase().as_str() {
            "py" => Some(Self::Python),
            "ts" | "mts" | "cts" => Some(Self::TypeScript),
            "tsx" | "js" | "jsx" | "mjs" | "cjs" => Some(Self::Tsx),
            _ => None,
        }
    }
}

/// The statements that could be read, and why any others could not.
pub(crate) fn parse(source: &str, language: Language) -> (Block<'_>, Option<String>) {
    let grammar = match language {
        Language::Python => tree_sitter_python::LANGUAGE,
        Language::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        Language::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
    };
    let mut parser = Parser::new();
    parser.set_language(&grammar.into()).expect("the grammar fits this tree-sitter");
    let mut rounds = 0;
    let mut progress = |state: &ParseState| {
        rounds += usize::from(state.has_error());
        if rounds > MAX_RECOVERY_ROUNDS {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    let mut read = |offset: usize, _| source.as_bytes().get(offset..).unwrap_or_default();
    let Some(tree) = parser.parse_with_options(&mut read, None, Some(options)) else {
        return (Block::default(), Some("it does not parse".into()));
    };
    let root = tree.root_node();
    let reader = Reader::new(source, &grammar.into());
    let body = match language {
        Language::Python => python::Python(&reader).block(root),
        Language::TypeScript | Language::Tsx => script::Script(&reader).block(root),
    };
    if let Some(line) = reader.too_deep.get() {
        let cause = format!("it nests more than {MAX_NESTING} levels deep at line {line}");
        return (Block::default(), Some(cause));
    }
    let cause = root.has_error().then(|| {
        let line = first_error(root).start_position().row + 1;
        format!("it does not parse at line {line}; the parts that parse were scanned")
    });
    (body, cause)
}

fn first_error(mut node: Node) -> Node {
    while let Some(child) = { node }.children(&mut node.walk()).find(Node::has_error) {
        node = child;
    }
    node
}
