//! Python to the shared syntax tree.

use tree_sitter::Node;

use super::reader::{Reader, children, concat, first_child, span, unescape};
use super::tree::{
    Assignment, Block, Class, Comprehension, Expr, Function, Item, Key, Kind, Loop, Parameter,
    Statement, Takes, Try,
};

pub(super) struct Python<'r, 's>(pub &'r Reader<'s>);

impl<'s> Python<'_, 's> {
    pub(super) fn block(&self, node: Node) -> Block<'s> {
        let mut block = Vec::new();
        self.statement(node, &mut block);
        block.into()
    }

    fn body(&self, node: Node, field: &str) -> Block<'s> {
        self.0.child(node, field).map(|body| self.block(body)).unwrap_or_default()
    }

    fn statement(&self, node: Node, block: &mut Vec<Statement<'s>>) {
        self.0.nested(node, || match node.kind() {
            "module" | "block" | "else_clause" | "finally_clause" | "with_statement"
            | "with_clause" | "except_clause" | "ERROR" => {
                for child in children(node) {
                    self.statement(child, block);
                }
            }
            "import_statement" | "import_from_statement" => self.import(node, block),
            "function_definition" | "class_definition" | "decorated_definition" => {
                let definition = self.0.child(node, "definition").unwrap_or(node);
                block.push(Statement::define(
                    self.0.field_text(definition, "name"),
                    self.expr(node),
                ));
            }
            "if_statement" => block.push(self.if_statement(node)),
            "match_statement" => block.push(self.match_statement(node)),
            "try_statement" => block.push(self.try_statement(node)),
            "for_statement" => {
                let target = self.field(node, "left");
                let source = self.field(node, "right");
                let body = self.body(node, "body");
                block.push(Statement::Loop(Box::new(Loop { target, source, body })));
                // A loop's `else` runs only if no `break` did.
                let arm = (Kind::unknown().at(span(node)), self.body(node, "alternative"));
                if !arm.1.is_empty() {
                    block.push(Statement::If([arm].into(), Block::default()));
                }
            }
            "while_statement" => {
                block.push(Statement::repeat(
                    self.field(node, "condition"),
                    self.body(node, "body"),
                ));
            }
            "assert_statement" => {
                let raise = Statement::Raise(Kind::Null.at(span(node)));
                block.push(Statement::If(
                    [(self.first(node), Block::default())].into(),
                    [raise].into(),
                ));
            }
            "return_statement" => block.push(Statement::Return(self.first(node))),
            "raise_statement" => block.push(Statement::Raise(self.first(node))),
            "break_statement" | "continue_statement" => block.push(Statement::Break),
            "global_statement" | "nonlocal_statement" => block
                .extend(children(node).into_iter().map(|name| Statement::Outer(self.0.text(name)))),
            "pass_statement" => {}
            _ => block.push(Statement::Expression(self.expr(node))),
        });
    }

    fn import(&self, node: Node, block: &mut Vec<Statement<'s>>) {
        let from = self.0.child(node, "module_name").map(|module| self.0.text(module));
        for item in children(node).into_iter().skip(from.iter().len()) {
            let name = self.0.text(self.0.child(item, "name").unwrap_or(item));
            let alias = self.0.child(item, "alias").map(|alias| self.0.text(alias));
            block.push(match (from, alias) {
                (Some(module), _) if name == "*" => Statement::import(module, None, None),
                (Some(module), _) => Statement::import(module, Some(name), alias.or(Some(name))),
                (None, Some(_)) => Statement::import(name, None, alias),
                (None, None) => {
                    let package = name.split('.').next().unwrap_or(name);
                    Statement::import(package, None, Some(package))
                }
            });
        }
    }

    fn if_statement(&self, node: Node) -> Statement<'s> {
        let arm = |node| (self.field(node, "condition"), self.body(node, "consequence"));
        let mut arms = vec![arm(node)];
        let mut otherwise = Block::default();
        for clause in children(node) {
            match clause.kind() {
                "elif_clause" => arms.push(arm(clause)),
                "else_clause" => otherwise = self.block(clause),
                _ => {}
            }
        }
        Statement::If(arms.into(), otherwise)
    }

    fn match_statement(&self, node: Node) -> Statement<'s> {
        let cases = self.0.child(node, "body").map(children).unwrap_or_default();
        let arms = cases.into_iter().map(|case| {
            let pattern = first_child(case).and_then(first_child);
            let condition = match pattern {
                Some(pattern) => self.matches(node, pattern),
                None => Kind::Bool(true),
            };
            (condition.at(span(case)), self.body(case, "consequence"))
        });
        Statement::If(arms.collect(), Block::default())
    }

    /// Whether the subject of `statement` fits the pattern of a `case`.
    fn matches(&self, statement: Node, pattern: Node) -> Kind<'s> {
        let subject = self.field(statement, "subject");
        match pattern.kind() {
            "union_pattern" => Kind::binary("in", subject, self.items(pattern).at(span(pattern))),
            "string" | "integer" => Kind::binary("==", subject, self.expr(pattern)),
            "dotted_name" if pattern.named_child_count() > 1 => {
                Kind::binary("==", subject, self.expr(pattern))
            }
            _ => Kind::unknown(),
        }
    }

    fn try_statement(&self, node: Node) -> Statement<'s> {
        let mut body = Vec::new();
        let mut handlers = Vec::new();
        let mut finally = Vec::new();
        for clause in children(node) {
            match clause.kind() {
                "except_clause" => handlers.push(self.block(clause)),
                "finally_clause" => self.statement(clause, &mut finally),
                _ => self.statement(clause, &mut body),
            }
        }
        Statement::Try(Box::new(Try { body: body.into(), handlers, finally: finally.into() }))
    }

    fn field(&self, node: Node, field: &str) -> Expr<'s> {
        self.optional(node, field).unwrap_or_else(|| Kind::unknown().at(span(node)))
    }

    fn optional(&self, node: Node, field: &str) -> Option<Expr<'s>> {
        self.0.child(node, field).map(|child| self.expr(child))
    }

    fn first(&self, node: Node) -> Expr<'s> {
        first_child(node).map_or_else(|| Kind::Null.at(span(node)), |child| self.expr(child))
    }

    fn all(&self, node: Node) -> Vec<Expr<'s>> {
        children(node).into_iter().map(|child| self.expr(child)).collect()
    }

    fn expr(&self, node: Node) -> Expr<'s> {
        self.0.nested(node, || self.kind(node)).unwrap_or_else(Kind::unknown).at(span(node))
    }

    fn kind(&self, node: Node) -> Kind<'s> {
        let field = |name| self.field(node, name);
        match node.kind() {
            "identifier" => Kind::Name(self.0.text(node)),
            "attribute" => Kind::field(field("object"), self.0.field_text(node, "attribute")),
            "call" => Kind::call(field("function"), self.arguments(node)),
            "string" => self.string(node),
            "concatenated_string" => concat(self.all(node)),
            "integer" | "float" => self.0.number(node),
            "true" | "false" => Kind::Bool(node.kind() == "true"),
            "none" => Kind::Null,
            "expression_statement"
            | "parenthesized_expression"
            | "await"
            | "type"
            | "decorator"
            | "with_item"
            | "as_pattern_target"
            | "unary_operator"
            | "if_clause" => self.first(node).kind,
            "subscript" | "generic_type" => self.subscript(node),
            "list" | "tuple" | "set" | "dictionary" | "expression_list" | "pattern_list"
            | "tuple_pattern" | "list_pattern" => self.items(node),
            "list_comprehension"
            | "set_comprehension"
            | "dictionary_comprehension"
            | "generator_expression" => self.comprehension(node),
            "not_operator" => Kind::Not(Box::new(field("argument"))),
            "binary_operator" | "boolean_operator" => {
                self.0.binary(node, |node, name| self.field(node, name))
            }
            "comparison_operator" => self.comparison(node),
            "assignment" => Kind::Assign(Box::new(Assignment {
                target: field("left"),
                annotation: self.optional(node, "type"),
                value: self.optional(node, "right"),
                declares: true,
            })),
            "augmented_assignment" => {
                let operator = self.0.field_text(node, "operator").trim_end_matches('=');
                let value = Kind::binary(operator, field("left"), field("right"));
                Kind::assign(field("left"), value.at(span(node)), true)
            }
            "named_expression" => Kind::assign(field("name"), field("value"), true),
            "function_definition" | "lambda" => self.function(node),
            "class_definition" => self.class(node),
            "decorated_definition" => {
                let mut decorators = self.all(node);
                let definition = decorators.pop().unwrap_or(Kind::unknown().at(span(node)));
                Kind::Decorated(Box::new((decorators.into(), definition)))
            }
            "dotted_name" => {
                let name = self.all(node).into_iter().take(8).reduce(|object, part| {
                    Kind::field(object, part.name().unwrap_or_default()).at(span(node))
                });
                name.map_or_else(Kind::unknown, |name| name.kind)
            }
            kind => {
                let mut parts = self.all(node);
                match (kind, parts.len()) {
                    ("conditional_expression", 3) => {
                        parts.swap(0, 1);
                        parts.try_into().map_or_else(|_| Kind::unknown(), Kind::Conditional)
                    }
                    ("as_pattern", 2) => Kind::assign(parts.remove(1), parts.remove(0), true),
                    ("union_type", 2) => Kind::binary("|", parts.remove(0), parts.remove(0)),
                    _ => Kind::Other(parts.into()),
                }
            }
        }
    }

    fn string(&self, node: Node) -> Kind<'s> {
        let parts = children(node);
        let is_raw = parts.first().is_some_and(|start| self.0.text(*start).contains(['r', 'R']));
        let parts = parts.into_iter().filter_map(|part| match part.kind() {
            "string_content" if is_raw => Some(Kind::Text(self.0.text(part).into()).at(span(part))),
            "string_content" => Some(unescape(self.0.text(part)).at(span(part))),
            "interpolation" => Some(self.field(part, "expression")),
            _ => None,
        });
        concat(parts.collect())
    }

    fn subscript(&self, node: Node) -> Kind<'s> {
        let mut parts = children(node);
        if parts.last().is_some_and(|last| last.kind() == "type_parameter") {
            let types = parts.pop().map(children);
            parts.extend(types.into_iter().flatten());
        }
        let mut parts: Vec<_> = parts.into_iter().map(|part| self.expr(part)).collect();
        if parts.len() > 2 {
            let keys = parts.drain(1..).map(Expr::positional).collect();
            parts.push(Kind::Items(keys).at(span(node)));
        }
        parts.try_into().map_or_else(|_| Kind::unknown(), Kind::Index)
    }

    fn arguments(&self, call: Node) -> Vec<Item<'s>> {
        match self.0.child(call, "arguments") {
            Some(list) if list.kind() == "argument_list" => {
                children(list).into_iter().map(|argument| self.item(argument)).collect()
            }
            generator => generator.map(|generator| self.item(generator)).into_iter().collect(),
        }
    }

    fn items(&self, node: Node) -> Kind<'s> {
        Kind::Items(children(node).into_iter().map(|item| self.item(item)).collect())
    }

    fn item(&self, node: Node) -> Item<'s> {
        let (key, value) = match node.kind() {
            "keyword_argument" => {
                (Key::Name(self.0.field_text(node, "name")), self.field(node, "value"))
            }
            "pair" => (Key::Computed(Box::new(self.field(node, "key"))), self.field(node, "value")),
            "list_splat" | "dictionary_splat" | "list_splat_pattern" => {
                (Key::Spread, self.first(node))
            }
            _ => (Key::Position, self.expr(node)),
        };
        Item { key, value }
    }

    fn comprehension(&self, node: Node) -> Kind<'s> {
        let Some(body) = self.0.child(node, "body") else { return Kind::unknown() };
        let mut loops = Vec::new();
        let mut filters = Vec::new();
        for clause in children(node) {
            match clause.kind() {
                "for_in_clause" => {
                    loops.push(["left", "right"].map(|side| self.field(clause, side)))
                }
                "if_clause" => filters.push(self.expr(clause)),
                _ => {}
            }
        }
        Kind::Comprehension(Box::new(Comprehension { loops, filters, item: self.item(body) }))
    }

    /// `0 < a < 9` is `0 < a and a < 9`. A longer chain, or one around more than a name, keeps its last link.
    fn comparison(&self, node: Node) -> Kind<'s> {
        let operands = children(node);
        let operators: Vec<_> =
            node.children_by_field_name("operators", &mut node.walk()).collect();
        let link = |operator: &Node, left: &Node, right: &Node| {
            Kind::binary(operator.kind(), self.expr(*left), self.expr(*right))
        };
        match (operands.as_slice(), operators.as_slice()) {
            ([left, middle, right], [first, second]) if middle.kind() == "identifier" => {
                let [first, second] = [link(first, left, middle), link(second, middle, right)];
                Kind::binary("and", first.at(span(node)), second.at(span(node)))
            }
            ([.., left, right], [.., operator]) => link(operator, left, right),
            _ => Kind::unknown(),
        }
    }

    fn function(&self, node: Node) -> Kind<'s> {
        let parameters = self.0.child(node, "parameters").map(children).unwrap_or_default();
        let mut parameters: Vec<_> =
            parameters.into_iter().filter_map(|parameter| self.parameter(parameter)).collect();
        let first = parameters.first().and_then(|first| first.target.name());
        let receiver = first.filter(|name| ["self", "cls"].contains(name));
        parameters.drain(..receiver.iter().len());
        let body = match node.kind() {
            "lambda" => [Statement::Return(self.field(node, "body"))].into(),
            _ => self.body(node, "body"),
        };
        let name = self.0.field_text(node, "name");
        let parameters = parameters.into();
        Kind::Function(Box::new(Function { name, receiver, parameters, body, span: span(node) }))
    }

    fn parameter(&self, node: Node) -> Option<Parameter<'s>> {
        let name = match node.kind() {
            "keyword_separator" | "positional_separator" => return None,
            "typed_parameter" => first_child(node)?,
            _ => self.0.child(node, "name").unwrap_or(node),
        };
        let (takes, target) = match name.kind() {
            "list_splat_pattern" => (Takes::OtherPositions, self.first(name)),
            "dictionary_splat_pattern" => (Takes::OtherNames, self.first(name)),
            _ => (Takes::One, self.expr(name)),
        };
        let annotation = self.optional(node, "type");
        let default = self.optional(node, "value");
        Some(Parameter { target, takes, annotation, default })
    }

    fn class(&self, node: Node) -> Kind<'s> {
        let bases = self.0.child(node, "superclasses").map(|bases| self.all(bases));
        Kind::Class(Box::new(Class {
            name: self.0.field_text(node, "name"),
            bases: bases.unwrap_or_default().into(),
            body: self.body(node, "body"),
            span: span(node),
        }))
    }
}
