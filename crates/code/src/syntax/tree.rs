//! One small syntax tree for all languages. It keeps only what moves a value or decides a branch.

use std::sync::Arc;

/// A range of bytes in a file.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

pub(crate) type Block<'s> = Box<[Statement<'s>]>;

pub(crate) enum Statement<'s> {
    Expression(Expr<'s>),
    Import(Box<Import<'s>>),
    /// The first arm whose condition is true, or else the block.
    If(Box<[(Expr<'s>, Block<'s>)]>, Block<'s>),
    Loop(Box<Loop<'s>>),
    /// A block that `break` leaves, as in a `switch`.
    Breakable(Block<'s>),
    Try(Box<Try<'s>>),
    Return(Expr<'s>),
    Raise(Expr<'s>),
    /// Python's `global` and `nonlocal`: the name is assigned in an outer scope.
    Outer(&'s str),
    /// `break` or `continue`.
    Break,
}

pub(crate) struct Import<'s> {
    pub module: &'s str,
    /// `None` imports the module itself.
    pub member: Option<&'s str>,
    /// `None` imports every member under its own name.
    pub alias: Option<&'s str>,
}

pub(crate) struct Loop<'s> {
    pub target: Expr<'s>,
    pub source: Expr<'s>,
    pub body: Block<'s>,
}

pub(crate) struct Try<'s> {
    pub body: Block<'s>,
    pub handlers: Vec<Block<'s>>,
    pub finally: Block<'s>,
}

/// An expression, or the target of an assignment, where a list or an object takes a value apart.
pub(crate) struct Expr<'s> {
    pub kind: Kind<'s>,
    pub span: Span,
}

pub(crate) enum Kind<'s> {
    Name(&'s str),
    Text(Arc<str>),
    Number(f64),
    Bool(bool),
    Null,
    /// An f-string, a template or a chain of `+`.
    Concat(Box<[Expr<'s>]>),
    Field(Box<(Expr<'s>, &'s str)>),
    Index(Box<[Expr<'s>; 2]>),
    Call(Box<(Expr<'s>, Box<[Item<'s>]>)>),
    /// A list, a tuple, a set, a dictionary or an object.
    Items(Box<[Item<'s>]>),
    Function(Box<Function<'s>>),
    Class(Box<Class<'s>>),
    /// The decorators, from the top, and what they decorate.
    Decorated(Box<(Box<[Expr<'s>]>, Expr<'s>)>),
    Not(Box<Expr<'s>>),
    Binary(Operator, Box<[Expr<'s>; 2]>),
    /// A condition, the value if it is true, and the value if not.
    Conditional(Box<[Expr<'s>; 3]>),
    Assign(Box<Assignment<'s>>),
    Comprehension(Box<Comprehension<'s>>),
    /// Anything else. Its parts are run, and its value is unknown.
    Other(Box<[Expr<'s>]>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Operator {
    And,
    Or,
    Equals,
    In,
    Less,
    Greater,
    Percent,
    Arithmetic,
}

pub(crate) struct Item<'s> {
    pub key: Key<'s>,
    pub value: Expr<'s>,
}

pub(crate) enum Key<'s> {
    Position,
    Name(&'s str),
    Computed(Box<Expr<'s>>),
    Spread,
}

pub(crate) struct Assignment<'s> {
    pub target: Expr<'s>,
    pub annotation: Option<Expr<'s>>,
    pub value: Option<Expr<'s>>,
    /// Whether a name is made in this scope, even if an outer scope has it.
    pub declares: bool,
}

pub(crate) struct Comprehension<'s> {
    /// Each `for`, as its target and its source.
    pub loops: Vec<[Expr<'s>; 2]>,
    pub filters: Vec<Expr<'s>>,
    pub item: Item<'s>,
}

pub(crate) struct Function<'s> {
    pub name: &'s str,
    /// What a method calls its object: `self`, `cls` or `this`.
    pub receiver: Option<&'s str>,
    pub parameters: Box<[Parameter<'s>]>,
    pub body: Block<'s>,
    pub span: Span,
}

pub(crate) struct Parameter<'s> {
    pub target: Expr<'s>,
    pub takes: Takes,
    pub annotation: Option<Expr<'s>>,
    pub default: Option<Expr<'s>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Takes {
    One,
    OtherPositions,
    OtherNames,
}

pub(crate) struct Class<'s> {
    pub name: &'s str,
    pub bases: Box<[Expr<'s>]>,
    pub body: Block<'s>,
    pub span: Span,
}

impl<'s> Kind<'s> {
    pub(crate) fn at(self, span: Span) -> Expr<'s> {
        Expr { kind: self, span }
    }

    pub(crate) fn unknown() -> Self {
        Self::Other(Box::default())
    }

    pub(crate) fn field(object: Expr<'s>, name: &'s str) -> Self {
        Self::Field(Box::new((object, name)))
    }

    pub(crate) fn call(callee: Expr<'s>, arguments: Vec<Item<'s>>) -> Self {
        Self::Call(Box::new((callee, arguments.into())))
    }

    pub(crate) fn assign(target: Expr<'s>, value: Expr<'s>, declares: bool) -> Self {
        let value = Some(value);
        Self::Assign(Box::new(Assignment { target, annotation: None, value, declares }))
    }

    /// The operation that both Python and JavaScript write as `operator`.
    pub(crate) fn binary(operator: &str, left: Expr<'s>, right: Expr<'s>) -> Self {
        let span = Span { start: left.span.start, end: right.span.end };
        let (operator, is_negated) = match operator {
            "+" => return Self::Concat([left, right].into()),
            "and" | "&&" => (Operator::And, false),
            "or" | "||" | "??" | "|" => (Operator::Or, false),
            "==" | "===" | "is" => (Operator::Equals, false),
            "!=" | "!==" | "is not" => (Operator::Equals, true),
            "in" => (Operator::In, false),
            "not in" => (Operator::In, true),
            "<" | "<=" => (Operator::Less, false),
            ">" | ">=" => (Operator::Greater, false),
            "%" => (Operator::Percent, false),
            "instanceof" => return Self::Other([left, right].into()),
            _ => (Operator::Arithmetic, false),
        };
        let operation = Self::Binary(operator, Box::new([left, right]));
        if is_negated { Self::Not(Box::new(operation.at(span))) } else { operation }
    }
}

impl<'s> Expr<'s> {
    pub(crate) fn name(&self) -> Option<&'s str> {
        match self.kind {
            Kind::Name(name) => Some(name),
            _ => None,
        }
    }

    pub(crate) fn positional(self) -> Item<'s> {
        Item { key: Key::Position, value: self }
    }

    /// Whether it is a name with up to `fields` fields or keys after it, and no call.
    pub(crate) fn is_place(&self, fields: usize) -> bool {
        match &self.kind {
            Kind::Field(field) => fields > 0 && field.0.is_place(fields - 1),
            Kind::Index(index) => {
                fields > 0
                    && index[0].is_place(fields - 1)
                    && !matches!(index[1].kind, Kind::Call(_))
            }
            kind => matches!(kind, Kind::Name(_)),
        }
    }

    /// The expression as a dotted name, with no arguments: `self.db.cursor().execute`.
    pub(crate) fn dotted(&self) -> String {
        match &self.kind {
            Kind::Name(name) => (*name).into(),
            Kind::Field(field) => format!("{}.{}", field.0.dotted(), field.1),
            Kind::Call(call) => call.0.dotted() + "()",
            Kind::Index(index) => match &index[1].kind {
                Kind::Text(key) => format!("{}.{key}", index[0].dotted()),
                _ => index[0].dotted() + "[]",
            },
            _ => "_".into(),
        }
    }
}

impl<'s> Statement<'s> {
    pub(crate) fn define(name: &'s str, value: Expr<'s>) -> Self {
        let span = value.span;
        Self::Expression(Kind::assign(Kind::Name(name).at(span), value, true).at(span))
    }

    pub(crate) fn import(module: &'s str, member: Option<&'s str>, alias: Option<&'s str>) -> Self {
        Self::Import(Box::new(Import { module, member, alias }))
    }

    /// A loop that runs `body` while `condition` is true.
    pub(crate) fn repeat(condition: Expr<'s>, body: Block<'s>) -> Self {
        let [target, source] = [(); 2].map(|()| Kind::unknown().at(condition.span));
        let body = [Self::If([(condition, body)].into(), Block::default())].into();
        Self::Loop(Box::new(Loop { target, source, body }))
    }

    pub(crate) fn assignment(&self) -> Option<&Assignment<'s>> {
        match self {
            Self::Expression(Expr { kind: Kind::Assign(assignment), .. }) => Some(assignment),
            _ => None,
        }
    }
}

/// The docstring that opens `body`.
pub(crate) fn docstring<'a>(body: &'a [Statement]) -> Option<&'a str> {
    match body.first()? {
        Statement::Expression(Expr { kind: Kind::Text(text), .. }) => Some(text),
        _ => None,
    }
}
