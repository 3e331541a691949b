//! `if`: a condition in the Common Expression Language, which the `cel` crate parses and evaluates.

mod functions;
mod operators;
mod reading;

use std::sync::{Arc, LazyLock};

use adaptive_core::shorten;
use cel::common::ast::{Expr, operators::LOGICAL_AND};
use cel::common::value::{CowVal, Val};
use cel::context::VariableResolver;
use cel::{Context, Env, ExecutionError, IdedExpr, RuntimeOptions, Value, extensions};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use crate::situation::Clock;
pub(crate) use reading::Read;

/// The longest clause of two real policies takes 450 characters.
const MAX_LENGTH: usize = 2000;
const MAX_DEPTH: u16 = 32;
/// Of all the loops of one evaluation together.
const MAX_ITERATIONS: u64 = 100_000;
/// The variable that holds the agent's time.
pub(crate) const NOW: &str = "now";

static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut environment = Env::stdlib();
    let libraries = [
        extensions::bindings,
        extensions::lists,
        extensions::math,
        extensions::sets,
        extensions::strings,
        extensions::two_var_comprehensions,
        functions::add_to,
        operators::add_to,
    ];
    for library in libraries {
        environment.add_extension(library).expect("no function is declared twice");
    }
    environment.set_options(RuntimeOptions::default().with_max_iterations(MAX_ITERATIONS));
    Arc::new(environment)
});

/// An expression that has been parsed and checked.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline, description = "")]
pub(crate) struct Expression {
    source: Arc<str>,
    tree: Arc<IdedExpr>,
    /// The variables and their fields, in the order in which the expression names them.
    pub reads: Arc<[Read]>,
}

/// Why an expression has no value.
pub(crate) enum Failure {
    /// The expression needs this variable, which is not given.
    Missing(String),
    Other(String),
}

/// The values that an expression can read.
pub(crate) struct Variables<'a> {
    pub now: Clock,
    pub given: Vec<(&'a str, CowVal<'a, 'a>)>,
}

impl VariableResolver for Variables<'_> {
    fn resolve<'b>(&'b self, name: &str) -> Option<CowVal<'b, 'b>> {
        if [NOW, functions::CLOCK].contains(&name) {
            return Some(CowVal::owned(cel::common::types::CelTimestamp::from(self.now.0)));
        }
        let (_, value) = self.given.iter().find(|(given, _)| *given == name)?;
        Some(CowVal::Borrowed(value.as_ref() as &dyn Val))
    }
}

impl TryFrom<String> for Expression {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        if source.trim().is_empty() {
            return Err(
                "this condition is empty; write one like `args.amount > order.total`".into()
            );
        }
        if source.chars().nth(MAX_LENGTH).is_some() {
            return Err(format!(
                "this condition is longer than {MAX_LENGTH} characters; split it into rules under `any` or `all`"
            ));
        }
        let mut tree = parse(&source)?;
        let reads = reading::prepare(&mut tree, &ENVIRONMENT)?.into();
        Ok(Self { source: source.into(), tree: Arc::new(tree), reads })
    }
}

/// In an unoptimised build, the parser takes more stack for each level than a thread usually has for all.
fn parse(source: &str) -> Result<IdedExpr, String> {
    const STACK_BYTES: usize = 32 << 20;
    let parse = || {
        let parser = ENVIRONMENT.parser().max_recursion_depth(MAX_DEPTH);
        parser.parse(source).map_err(|errors| explain(&errors, source))
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, parse);
        let parsed = thread.ok().and_then(|thread| thread.join().ok());
        parsed.unwrap_or_else(|| Err("this condition cannot be parsed".into()))
    })
}

fn explain(errors: &cel::ParseErrors, source: &str) -> String {
    let Some(error) = errors.errors.first() else {
        return "this condition is not valid CEL".into();
    };
    if error.msg.to_lowercase().contains("recursion") {
        return reading::too_deep();
    }
    let line = source.lines().nth((error.pos.0 - 1).max(0) as usize).unwrap_or_default();
    let rest = String::from_iter(line.chars().skip((error.pos.1 - 1).max(0) as usize));
    let place = if rest.trim().is_empty() {
        "at its end".into()
    } else {
        format!("at `{}`", shorten(rest.trim(), 30))
    };
    format!(
        "this condition is not valid CEL {place}; write &&, ||, ! and ==, close each bracket, and put a text in straight quotes"
    )
}

impl Serialize for Expression {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.source)
    }
}

impl Expression {
    /// The expression on one line.
    pub(crate) fn describe(&self) -> String {
        Vec::from_iter(self.source.split_whitespace()).join(" ")
    }

    pub(crate) fn reads_variable(&self, name: &str) -> bool {
        self.reads.iter().any(|read| read.variable == name)
    }

    /// The reads of fields of the variable `name`.
    pub(crate) fn fields_of(&self, name: &str) -> impl Iterator<Item = &Read> {
        self.reads.iter().filter(move |read| read.variable == name && !read.path.is_empty())
    }

    pub(crate) fn is_true(&self, variables: &Variables) -> Result<bool, Failure> {
        evaluate(&self.tree, variables)
    }

    /// From 0 to 1: how many of the parts that `&&` joins are true.
    pub(crate) fn share_true(&self, variables: &Variables) -> f64 {
        let parts = conjuncts(&self.tree);
        let true_parts = parts.iter().filter(|part| matches!(evaluate(part, variables), Ok(true)));
        true_parts.count() as f64 / parts.len() as f64
    }
}

fn conjuncts(tree: &IdedExpr) -> Vec<&IdedExpr> {
    match &tree.expr {
        Expr::Call(call) if call.func_name == LOGICAL_AND => {
            call.args.iter().flat_map(conjuncts).collect()
        }
        _ => vec![tree],
    }
}

fn evaluate(tree: &IdedExpr, variables: &Variables) -> Result<bool, Failure> {
    let mut context = Context::with_env(ENVIRONMENT.clone());
    context.set_variable_resolver(variables);
    let cause = match context.resolve(tree) {
        Ok(Value::Bool(answer)) => return Ok(answer),
        Ok(other) => format!("it gives a {}, and not true or false", other.type_of()),
        Err(ExecutionError::UndeclaredReference(name)) => {
            return Err(Failure::Missing(name.to_string()));
        }
        Err(ExecutionError::NoSuchKey(key)) => format!("there is no field `{key}`"),
        Err(ExecutionError::NoSuchOverload(error)) if error.function() == "_._" => {
            format!("it reads a field of a {}, which is no JSON object", error.argument_types()[0])
        }
        Err(ExecutionError::FunctionError { message, .. }) => message,
        Err(error) => error.to_string(),
    };
    Err(Failure::Other(shorten(&cause, 200).into()))
}
