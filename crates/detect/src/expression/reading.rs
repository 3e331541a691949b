//! One walk over a parsed expression. It finds what the expression reads, refuses what could never be
//! evaluated, and puts our operators and functions in the place of CEL's.

use cel::common::ast::operators::{INDEX, OPT_INDEX, OPT_SELECT};
use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue};
use cel::{Env, IdedExpr};
use jiff::tz::Offset;

use super::functions::{CLOCK, DURATION, TIMESTAMP, read_duration, read_time};
use super::operators::replacement;

/// Of the tree, in which each macro has become a loop.
const MAX_TREE_DEPTH: usize = 64;
/// These names are types, as in `type(x) == string`.
const TYPES: [&str; 10] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

/// A variable, or a field of one, that an expression reads.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Read {
    pub variable: String,
    /// A dotted path, in which `*` is any key or item. It is empty for the whole variable.
    pub path: String,
    /// The expression asks whether the field is there.
    pub is_optional: bool,
}

impl Read {
    fn then(&self, step: &str) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self { path: format!("{}{dot}{step}", self.path), ..self.clone() }
    }
}

pub(super) fn too_deep() -> String {
    format!(
        "this condition is nested more than {} deep; split it into rules under `any` or `all`",
        super::MAX_DEPTH
    )
}

/// Makes `tree` ready to be evaluated, and gives what it reads.
pub(super) fn prepare(tree: &mut IdedExpr, environment: &Env) -> Result<Vec<Read>, String> {
    let mut walk = Walk { environment, locals: Vec::new(), reads: Vec::new(), depth: 0 };
    walk.value(tree)?;
    let mut reads = walk.reads;
    let optional = Vec::from_iter(reads.iter().filter(|read| read.is_optional).cloned());
    for read in &mut reads {
        let is_within =
            |asked: &Read| format!("{}.", read.path).starts_with(&format!("{}.", asked.path));
        read.is_optional =
            optional.iter().any(|asked| asked.variable == read.variable && is_within(asked));
    }
    let mut distinct = Vec::new();
    for read in reads {
        if !distinct.contains(&read) {
            distinct.push(read);
        }
    }
    Ok(distinct)
}

struct Walk<'a> {
    environment: &'a Env,
    /// The variables of the loops around this place, each with the field that it stands for.
    locals: Vec<(String, Option<Read>)>,
    reads: Vec<Read>,
    depth: usize,
}

impl Walk<'_> {
    /// Walks an expression whose whole value is used.
    fn value(&mut self, tree: &mut IdedExpr) -> Result<(), String> {
        let read = self.place(tree)?;
        self.reads.extend(read);
        Ok(())
    }

    /// Walks an expression, and gives the field that it stands for, if it is one.
    fn place(&mut self, tree: &mut IdedExpr) -> Result<Option<Read>, String> {
        self.depth += 1;
        if self.depth > MAX_TREE_DEPTH {
            return Err(too_deep());
        }
        let read = match &mut tree.expr {
            Expr::Ident(name) => self.variable(name),
            Expr::Select(select) => self.place(&mut select.operand)?.map(|read| Read {
                is_optional: read.is_optional || select.test,
                ..read.then(&select.field)
            }),
            Expr::Call(call) => self.call(call)?,
            Expr::Comprehension(comprehension) => self.comprehension(comprehension)?,
            Expr::List(list) => {
                list.elements.iter_mut().try_for_each(|item| self.value(item)).map(|()| None)?
            }
            Expr::Map(map) => {
                for entry in &mut map.entries {
                    if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                        self.value(&mut entry.key)?;
                        self.value(&mut entry.value)?;
                    }
                }
                None
            }
            Expr::Struct(made) => {
                return Err(format!(
                    "there is no type `{}`; a map is written {{'key': value}}",
                    made.type_name
                ));
            }
            Expr::Literal(_) | Expr::Unspecified => None,
        };
        self.depth -= 1;
        Ok(read)
    }

    fn variable(&self, name: &str) -> Option<Read> {
        match self.locals.iter().rfind(|(local, _)| local == name) {
            Some((_, field)) => field.clone(),
            None if TYPES.contains(&name) => None,
            None => Some(Read { variable: name.into(), path: String::new(), is_optional: false }),
        }
    }

    fn call(&mut self, call: &mut CallExpr) -> Result<Option<Read>, String> {
        if let [container, key] = &mut call.args[..]
            && [INDEX, OPT_INDEX, OPT_SELECT].contains(&&*call.func_name)
        {
            self.value(key)?;
            let step = text_of(key).filter(|step| !step.contains('.')).unwrap_or("*");
            let is_asked = call.func_name != INDEX;
            return Ok(self.place(container)?.map(|read| Read {
                is_optional: read.is_optional || is_asked,
                ..read.then(step)
            }));
        }
        let is_qualified = match call.target.as_deref() {
            Some(IdedExpr { expr: Expr::Ident(space), .. }) => {
                self.environment.function(&format!("{space}.{}", call.func_name)).is_some()
            }
            _ => false,
        };
        let is_named = call.func_name.starts_with(char::is_alphabetic);
        if is_named && !is_qualified && self.environment.function(&call.func_name).is_none() {
            return Err(format!(
                "there is no function `{}`; docs/rules.md lists them, such as size, timestamp and duration",
                call.func_name
            ));
        }
        for operand in
            call.target.as_deref_mut().filter(|_| !is_qualified).into_iter().chain(&mut call.args)
        {
            self.value(operand)?;
        }
        replace_function(call)?;
        Ok(None)
    }

    fn comprehension(&mut self, each: &mut ComprehensionExpr) -> Result<Option<Read>, String> {
        let range = self.place(&mut each.iter_range)?;
        self.reads.extend(range.clone());
        // `cel.bind` is a loop over nothing, whose accumulator is the name that it binds.
        let bound = self.place(&mut each.accu_init)?;
        let outer = self.locals.len();
        let item = range.map(|range| range.then("*"));
        self.locals.push((each.accu_var.clone(), bound));
        self.locals
            .push((each.iter_var.clone(), item.clone().filter(|_| each.iter_var2.is_none())));
        self.locals.extend(each.iter_var2.clone().map(|name| (name, item)));
        for part in [&mut each.loop_cond, &mut each.loop_step, &mut each.result] {
            self.value(part)?;
        }
        self.locals.truncate(outer);
        Ok(None)
    }
}

fn text_of(tree: &IdedExpr) -> Option<&str> {
    match &tree.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}

/// A constant that its function cannot read is refused here, where the rule's line is known.
fn replace_function(call: &mut CallExpr) -> Result<(), String> {
    let constant = call.args.last().and_then(text_of);
    match (&*call.func_name, &call.args[..]) {
        ("timestamp", [_]) => {
            constant.map(|text| read_time(text, Offset::UTC)).transpose()?;
            call.func_name = TIMESTAMP.into();
            call.args.push(IdedExpr { id: 0, expr: Expr::Ident(CLOCK.into()) });
        }
        ("duration", [_]) => {
            constant.map(read_duration).transpose()?;
            call.func_name = DURATION.into();
        }
        ("matches", _) => {
            constant
                .map(|text| crate::scalar::RegularExpression::try_from(String::from(text)))
                .transpose()?;
        }
        // A macro's own loop appends to its accumulator in place.
        (_, [IdedExpr { expr: Expr::Ident(name), .. }, _]) if name.starts_with('@') => {}
        (name, _) => {
            if let Some(own) = replacement(name) {
                call.func_name = own;
            }
        }
    }
    Ok(())
}
