//! TypeScript and JavaScript to the shared syntax tree.

use tree_sitter::Node;

use super::reader::{Reader, children, concat, first_child, span, unescape};
use super::tree::{
    Assignment, Block, Class, Expr, Function, Item, Key, Kind, Loop, Parameter, Statement, Takes,
    Try,
};

/// The variable that holds a module's default export.
const DEFAULT: &str = "default";
/// The variable that holds the subject of a `switch`.
const SUBJECT: &str = "switch";

pub(super) struct Script<'r, 's>(pub &'r Reader<'s>);

impl<'s> Script<'_, 's> {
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
            "program"
            | "statement_block"
            | "lexical_declaration"
            | "variable_declaration"
            | "else_clause"
            | "finally_clause"
            | "labeled_statement"
            | "ERROR" => {
                let mut statements = children(node);
                // A function can be called above its declaration.
                statements.sort_by_cached_key(|statement| {
                    let declared = self.0.child(*statement, "declaration").unwrap_or(*statement);
                    declared.kind() != "function_declaration"
                });
                for child in statements {
                    self.statement(child, block);
                }
            }
            "import_statement" => self.import(node, self.specifier(node), block),
            "export_statement" => self.export(node, block),
            "function_declaration"
            | "generator_function_declaration"
            | "class_declaration"
            | "abstract_class_declaration"
            | "enum_declaration" => {
                block.push(Statement::define(self.0.field_text(node, "name"), self.expr(node)));
            }
            "if_statement" => block.push(self.if_statement(node)),
            "switch_statement" => block.push(self.switch_statement(node)),
            "try_statement" => {
                let handler = self.0.child(node, "handler");
                let handlers =
                    handler.map(|handler| self.body(handler, "body")).into_iter().collect();
                let body = self.body(node, "body");
                let finally = self.body(node, "finalizer");
                block.push(Statement::Try(Box::new(Try { body, handlers, finally })));
            }
            "for_in_statement" => {
                let target = self.field(node, "left");
                let source = self.field(node, "right");
                let body = self.body(node, "body");
                block.push(Statement::Loop(Box::new(Loop { target, source, body })));
            }
            "for_statement" | "while_statement" | "do_statement" => {
                block.extend(self.body(node, "initializer"));
                // The body may run first, or change what the condition reads.
                block.push(Statement::Expression(self.field(node, "condition")));
                block.push(Statement::repeat(
                    Kind::unknown().at(span(node)),
                    self.body(node, "body"),
                ));
            }
            "return_statement" => block.push(Statement::Return(self.first(node))),
            "throw_statement" => block.push(Statement::Raise(self.first(node))),
            "break_statement" | "continue_statement" => block.push(Statement::Break),
            "interface_declaration"
            | "type_alias_declaration"
            | "ambient_declaration"
            | "function_signature"
            | "empty_statement" => {}
            _ => block.push(Statement::Expression(self.expr(node))),
        });
    }

    fn specifier(&self, node: Node) -> &'s str {
        self.0.field_text(node, "source").trim_matches(['"', '\''])
    }

    fn import(&self, node: Node, module: &'s str, block: &mut Vec<Statement<'s>>) {
        for part in children(node) {
            let last = || children(part).pop().map(|name| self.0.text(name));
            match part.kind() {
                "import_clause" | "named_imports" | "export_clause" => {
                    self.import(part, module, block)
                }
                "identifier" => {
                    block.push(Statement::import(module, Some(DEFAULT), Some(self.0.text(part))));
                }
                "namespace_import" | "namespace_export" => {
                    block.push(Statement::import(module, None, last()));
                }
                "import_specifier" | "export_specifier" => {
                    block.push(Statement::import(
                        module,
                        Some(self.0.field_text(part, "name")),
                        last(),
                    ));
                }
                _ => {}
            }
        }
    }

    fn export(&self, node: Node, block: &mut Vec<Statement<'s>>) {
        let module = self.specifier(node);
        if let Some(declaration) = self.0.child(node, "declaration") {
            self.statement(declaration, block);
            if node.children(&mut node.walk()).any(|word| word.kind() == DEFAULT) {
                block.push(Statement::define(DEFAULT, self.field(declaration, "name")));
            }
        } else if let Some(value) = self.optional(node, "value") {
            block.push(Statement::define(DEFAULT, value));
        } else if module.is_empty() {
            for specifier in first_child(node).map(children).unwrap_or_default() {
                if let Some(alias) = self.0.child(specifier, "alias") {
                    block
                        .push(Statement::define(self.0.text(alias), self.field(specifier, "name")));
                }
            }
        } else if children(node).len() == 1 {
            block.push(Statement::import(module, None, None));
        } else {
            self.import(node, module, block);
        }
    }

    fn if_statement(&self, mut node: Node) -> Statement<'s> {
        let mut arms = Vec::new();
        loop {
            arms.push((self.field(node, "condition"), self.body(node, "consequence")));
            match self.0.child(node, "alternative").and_then(first_child) {
                Some(next) if next.kind() == "if_statement" => node = next,
                _ => return Statement::If(arms.into(), self.body(node, "alternative")),
            }
        }
    }

    fn switch_statement(&self, node: Node) -> Statement<'s> {
        let subject = Statement::define(SUBJECT, self.field(node, "value"));
        let mut arms = Vec::new();
        let mut values = Vec::new();
        let mut otherwise = Block::default();
        for case in self.0.child(node, "body").map(children).unwrap_or_default() {
            let mut body = Vec::new();
            for statement in case.children_by_field_name("body", &mut case.walk()) {
                self.statement(statement, &mut body);
            }
            let Some(value) = self.optional(case, "value") else {
                otherwise = body.into();
                values = Vec::new();
                continue;
            };
            values.push(value.positional());
            if !body.is_empty() {
                let values = Kind::Items(std::mem::take(&mut values).into()).at(span(case));
                let condition = Kind::binary("in", Kind::Name(SUBJECT).at(span(case)), values);
                arms.push((condition.at(span(case)), body.into()));
            }
        }
        Statement::Breakable([subject, Statement::If(arms.into(), otherwise)].into())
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

    fn expr(&self, node: Node) -> Expr<'s> {
        self.0.nested(node, || self.kind(node)).unwrap_or_else(Kind::unknown).at(span(node))
    }

    fn kind(&self, node: Node) -> Kind<'s> {
        let field = |name| self.field(node, name);
        match node.kind() {
            "identifier"
            | "this"
            | "super"
            | "import"
            | "type_identifier"
            | "property_identifier"
            | "shorthand_property_identifier"
            | "shorthand_property_identifier_pattern" => Kind::Name(self.0.text(node)),
            "member_expression" => self.member(node),
            "subscript_expression" => Kind::Index(Box::new([field("object"), field("index")])),
            "call_expression" => self.call(node, field("function")),
            "new_expression" => self.call(node, field("constructor")),
            "string" => unescape(self.unquoted(node)),
            "template_string" => self.template(node),
            "regex" => {
                let pattern = Kind::Text(self.0.field_text(node, "pattern").into()).at(span(node));
                let flags = Kind::Text(self.0.field_text(node, "flags").into()).at(span(node));
                Kind::call(
                    Kind::Name("RegExp").at(span(node)),
                    vec![pattern.positional(), flags.positional()],
                )
            }
            "number" => self.0.number(node),
            "true" | "false" => Kind::Bool(node.kind() == "true"),
            "null" | "undefined" => Kind::Null,
            "expression_statement"
            | "parenthesized_expression"
            | "await_expression"
            | "as_expression"
            | "satisfies_expression"
            | "non_null_expression"
            | "jsx_expression"
            | "template_substitution"
            | "computed_property_name"
            | "type_annotation"
            | "generic_type"
            | "union_type" => self.first(node).kind,
            "array" | "object" | "array_pattern" | "object_pattern" => {
                Kind::Items(self.items(node).into())
            }
            "enum_declaration" => {
                let members = self.0.child(node, "body").map(|body| self.items(body));
                Kind::Items(members.unwrap_or_default().into())
            }
            "unary_expression" if self.0.field_text(node, "operator") == "!" => {
                Kind::Not(Box::new(field("argument")))
            }
            "binary_expression" => self.0.binary(node, |node, name| self.field(node, name)),
            "assignment_pattern" | "object_assignment_pattern" => {
                Kind::binary("??", field("left"), field("right"))
            }
            "ternary_expression" => {
                Kind::Conditional(Box::new(["condition", "consequence", "alternative"].map(field)))
            }
            "variable_declarator" | "public_field_definition" => self.declarator(node),
            "assignment_expression" => Kind::assign(field("left"), field("right"), false),
            "augmented_assignment_expression" => {
                let operator = self.0.field_text(node, "operator").trim_end_matches('=');
                // The target is read twice, which must not repeat for an assignment inside it.
                let is_simple = !self.0.field_text(node, "left").contains('=');
                let old = if is_simple { field("left") } else { Kind::unknown().at(span(node)) };
                let value = Kind::binary(operator, old, field("right"));
                Kind::assign(field("left"), value.at(span(node)), false)
            }
            "arrow_function"
            | "function_expression"
            | "function_declaration"
            | "method_definition"
            | "generator_function"
            | "generator_function_declaration" => self.function(node),
            "class" | "class_declaration" | "abstract_class_declaration" => self.class(node),
            "jsx_opening_element" | "jsx_self_closing_element" => self.element(node),
            "jsx_closing_element" | "object_type" | "function_type" => Kind::unknown(),
            _ => Kind::Other(children(node).into_iter().map(|child| self.expr(child)).collect()),
        }
    }

    fn unquoted(&self, string: Node) -> &'s str {
        let text = self.0.text(string);
        text.get(1..text.len().saturating_sub(1)).unwrap_or_default()
    }

    /// CommonJS's exports are the module's variables, as those of `export` are.
    fn member(&self, node: Node) -> Kind<'s> {
        match (self.0.field_text(node, "object"), self.0.field_text(node, "property")) {
            ("module", "exports") => Kind::Name(DEFAULT),
            ("exports" | "module.exports", name) => Kind::Name(name),
            (_, name) => Kind::field(self.field(node, "object"), name),
        }
    }

    fn call(&self, node: Node, callee: Expr<'s>) -> Kind<'s> {
        let Some(arguments) = self.0.child(node, "arguments") else {
            return Kind::call(callee, Vec::new());
        };
        if arguments.kind() != "template_string" {
            return Kind::call(callee, self.items(arguments));
        }
        // A tag gets the values apart from the text, as a parameterised query does.
        let text = Kind::Text(self.unquoted(arguments).into()).at(span(arguments));
        let values =
            children(arguments).into_iter().filter(|part| part.kind() == "template_substitution");
        let values = values.map(|value| self.expr(value));
        Kind::call(callee, std::iter::once(text).chain(values).map(Expr::positional).collect())
    }

    fn template(&self, node: Node) -> Kind<'s> {
        let parts = children(node).into_iter().map(|part| match part.kind() {
            "template_substitution" => self.expr(part),
            _ => unescape(self.0.text(part)).at(span(part)),
        });
        concat(parts.collect())
    }

    fn items(&self, node: Node) -> Vec<Item<'s>> {
        children(node).into_iter().map(|item| self.item(item)).collect()
    }

    fn item(&self, node: Node) -> Item<'s> {
        let (key, value) = match node.kind() {
            "pair" | "pair_pattern" => (self.key(node, "key"), self.field(node, "value")),
            "enum_assignment" => (self.key(node, "name"), self.field(node, "value")),
            "method_definition" => (self.key(node, "name"), self.expr(node)),
            "object_assignment_pattern" => (self.key(node, "left"), self.expr(node)),
            "shorthand_property_identifier" | "shorthand_property_identifier_pattern" => {
                (Key::Name(self.0.text(node)), self.expr(node))
            }
            "spread_element" | "rest_pattern" => (Key::Spread, self.first(node)),
            _ => (Key::Position, self.expr(node)),
        };
        Item { key, value }
    }

    fn key(&self, node: Node, field: &str) -> Key<'s> {
        match self.0.child(node, field) {
            Some(key) if key.kind() == "string" => Key::Name(self.unquoted(key)),
            Some(key) if key.kind() == "computed_property_name" => {
                Key::Computed(Box::new(self.expr(key)))
            }
            _ => Key::Name(self.0.field_text(node, field)),
        }
    }

    fn declarator(&self, node: Node) -> Kind<'s> {
        let target = self.field(node, "name");
        let mut value = self.optional(node, "value");
        if let Some(Expr { kind: Kind::Function(function), .. }) = &mut value {
            function.name = target.name().unwrap_or(function.name);
            if node.kind() == "public_field_definition" {
                function.receiver = Some("this");
            }
        }
        let annotation = self.optional(node, "type");
        Kind::Assign(Box::new(Assignment { target, annotation, value, declares: true }))
    }

    fn function(&self, node: Node) -> Kind<'s> {
        let listed = self.0.child(node, "parameters").map(children).unwrap_or_default();
        let mut parameters = Vec::new();
        let mut body = Vec::new();
        for parameter in listed.into_iter().chain(self.0.child(node, "parameter")) {
            let pattern = self.0.child(parameter, "pattern").unwrap_or(parameter);
            let (takes, target) = match pattern.kind() {
                "rest_pattern" => (Takes::OtherPositions, self.first(pattern)),
                _ => (Takes::One, self.expr(pattern)),
            };
            // `constructor(private db)` also sets `this.db`.
            if first_child(parameter).is_some_and(|first| first.kind() == "accessibility_modifier")
            {
                let at = target.span;
                let name = self.0.text(pattern);
                let field = Kind::field(Kind::Name("this").at(at), name).at(at);
                body.push(Statement::Expression(
                    Kind::assign(field, Kind::Name(name).at(at), false).at(at),
                ));
            }
            let annotation = self.optional(parameter, "type");
            let default = self.optional(parameter, "value");
            parameters.push(Parameter { target, takes, annotation, default });
        }
        match self.0.child(node, "body") {
            Some(block) if block.kind() == "statement_block" => self.statement(block, &mut body),
            _ => body.push(Statement::Return(self.field(node, "body"))),
        }
        Kind::Function(Box::new(Function {
            name: self.0.field_text(node, "name"),
            receiver: (node.kind() != "arrow_function").then_some("this"),
            parameters: parameters.into(),
            body: body.into(),
            span: span(node),
        }))
    }

    fn class(&self, node: Node) -> Kind<'s> {
        let heritage = children(node).into_iter().find(|part| part.kind() == "class_heritage");
        let base = heritage.and_then(first_child).and_then(|clause| self.optional(clause, "value"));
        let members = self.0.child(node, "body").map(children).unwrap_or_default();
        let body = members.into_iter().filter_map(|member| match member.kind() {
            "method_definition" => {
                Some(Statement::define(self.0.field_text(member, "name"), self.expr(member)))
            }
            "public_field_definition" => Some(Statement::Expression(self.expr(member))),
            _ => None,
        });
        Kind::Class(Box::new(Class {
            name: self.0.field_text(node, "name"),
            bases: base.into_iter().collect(),
            body: body.collect(),
            span: span(node),
        }))
    }

    /// A component is a call with its attributes as an object. On an HTML element, each attribute is a call.
    fn element(&self, node: Node) -> Kind<'s> {
        let attributes = children(node).into_iter().filter_map(|attribute| {
            let [name, value] = children(attribute).try_into().ok()?;
            (attribute.kind() == "jsx_attribute").then(|| (self.0.text(name), self.expr(value)))
        });
        if self.0.field_text(node, "name").starts_with(char::is_uppercase) {
            let properties = attributes.map(|(name, value)| Item { key: Key::Name(name), value });
            let properties = Kind::Items(properties.collect()).at(span(node));
            return Kind::call(self.field(node, "name"), vec![properties.positional()]);
        }
        let calls = attributes.map(|(name, value)| {
            let at = value.span;
            let setter = Kind::field(Kind::Name("jsx").at(value.span), name);
            Kind::call(setter.at(at), vec![value.positional()]).at(at)
        });
        Kind::Other(calls.collect())
    }
}
