//! The operators of an expression. CEL's own would say that "1001" is not 1001, refuse to add 1 to 0.5,
//! and round 0.1 + 0.2. Models quote numbers at will and rules count money, so these are exact decimals.

use std::cmp::Ordering;

use bigdecimal::{BigDecimal, ToPrimitive, Zero};
use cel::common::ast::operators as names;
use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelNull, CelString, CelUInt, DYN_TYPE,
};
use cel::common::value::{CowVal, Val};
use cel::{DeclarationError, Env, ExecutionError};

use crate::amount::Amount;
use crate::json::Json;

/// A longer result is rounded to a float, so that a loop cannot make a number grow without end.
const MOST_DIGITS: u64 = 100;

#[derive(Clone, Copy)]
enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Equal(bool),
    Order(fn(Ordering) -> bool),
    In,
}

const OPERATORS: [(&str, Operator); 11] = [
    (names::ADD, Operator::Add),
    (names::SUBSTRACT, Operator::Subtract),
    (names::MULTIPLY, Operator::Multiply),
    (names::DIVIDE, Operator::Divide),
    (names::EQUALS, Operator::Equal(true)),
    (names::NOT_EQUALS, Operator::Equal(false)),
    (names::LESS, Operator::Order(Ordering::is_lt)),
    (names::LESS_EQUALS, Operator::Order(Ordering::is_le)),
    (names::GREATER, Operator::Order(Ordering::is_gt)),
    (names::GREATER_EQUALS, Operator::Order(Ordering::is_ge)),
    (names::IN, Operator::In),
];

/// The function that takes the place of CEL's operator `name`, if one does.
pub(super) fn replacement(name: &str) -> Option<String> {
    OPERATORS.iter().any(|(own, _)| *own == name).then(|| format!("@exact{name}"))
}

pub(super) fn add_to(environment: &mut Env) -> Result<(), DeclarationError> {
    for (name, operator) in OPERATORS {
        let name = replacement(name).unwrap_or_default();
        environment.add_overload_with(&name, &name, vec![DYN_TYPE, DYN_TYPE], move |operands| {
            operator.apply(operands[0].as_ref(), operands[1].as_ref())
        })?;
    }
    Ok(())
}

impl Operator {
    fn apply<'b, 'v>(
        self,
        left: &(dyn Val + 'v),
        right: &(dyn Val + 'v),
    ) -> Result<CowVal<'b, 'v>, ExecutionError> {
        let truth = |answer: bool| CowVal::owned(CelBool::from(answer));
        let numbers = || number_in(left).and_then(|left| Some((left, number_in(right)?)));
        let mismatch = || mismatch(left, right);
        let owned = |result: Option<Result<CowVal<'_, 'v>, _>>| {
            Ok(CowVal::Owned(result.and_then(Result::ok).ok_or_else(mismatch)?.into_owned()))
        };
        match self {
            Self::Equal(wanted) => Ok(truth(equals(left, right).ok_or_else(mismatch)? == wanted)),
            Self::In => Ok(truth(contains(right, left).ok_or_else(mismatch)?)),
            Self::Order(passes) => {
                let order = numbers().map(|(left, right)| left.cmp(&right));
                let order = order.or_else(|| left.as_comparer()?.compare(right).ok());
                Ok(truth(passes(order.ok_or_else(mismatch)?)))
            }
            Self::Add => match numbers() {
                Some((left, right)) => Ok(exact(left + right)),
                None => owned(left.as_adder().map(|left| left.add(right))),
            },
            Self::Subtract => match numbers() {
                Some((left, right)) => Ok(exact(left - right)),
                None => owned(left.as_subtractor().map(|left| left.sub(right))),
            },
            Self::Multiply => {
                numbers().map(|(left, right)| exact(left * right)).ok_or_else(mismatch)
            }
            Self::Divide => match numbers().ok_or_else(mismatch)? {
                (_, right) if right.is_zero() => Err(failed("it divides by zero")),
                (left, right) => Ok(exact(left / right)),
            },
        }
    }
}

/// `None` if values of these two kinds are never equal, which shows a mistake in the rule.
fn equals(left: &dyn Val, right: &dyn Val) -> Option<bool> {
    let is_null = |value: &dyn Val| value.downcast_ref::<CelNull>().is_some();
    let is_number = |value: &dyn Val| text_in(value).is_none() && number_in(value).is_some();
    if left.get_type().name() == right.get_type().name() || is_null(left) || is_null(right) {
        return Some(left.equals(right));
    }
    let is_scalar = |value: &dyn Val| is_number(value) || text_in(value).is_some();
    if is_scalar(left) && is_scalar(right) {
        return Some(number_in(left) == number_in(right));
    }
    Some(truth_in(left)? == truth_in(right)?)
}

fn contains(container: &dyn Val, item: &dyn Val) -> Option<bool> {
    if let Some(list) = container.downcast_ref::<CelList>() {
        let mut answers = list.inner().iter().map(|own| equals(item, &**own));
        return answers
            .clone()
            .any(|answer| answer == Some(true))
            .then_some(true)
            .or_else(|| answers.all(|answer| answer.is_some()).then_some(false));
    }
    // The keys of JSON are always texts.
    let quoted =
        item.downcast_ref::<CelInt>().map(|number| CelString::from(number.inner().to_string()));
    let has = |key: &dyn Val| container.as_container()?.contains(key).ok();
    Some(has(item)? || quoted.is_some_and(|quoted| has(&quoted) == Some(true)))
}

fn text_in(value: &dyn Val) -> Option<&str> {
    value.downcast_ref::<CelString>().map(CelString::inner)
}

fn truth_in(value: &dyn Val) -> Option<bool> {
    let written = || text_in(value)?.to_lowercase().parse().ok();
    value.downcast_ref::<CelBool>().map(|truth| *truth.inner()).or_else(written)
}

/// A number, or a text that is plainly one amount.
pub(super) fn number_in(value: &dyn Val) -> Option<BigDecimal> {
    if let Some(text) = text_in(value) {
        let amount = text.contains(char::is_numeric).then(|| Amount::read(text)).flatten()?;
        return Amount::read_as_thousands(&Json::Text(text.into())).is_none().then_some(amount.0);
    }
    // A float prints as the shortest decimal that reads back, which is what its author wrote.
    (value.downcast_ref::<CelInt>().map(|number| BigDecimal::from(*number.inner())))
        .or_else(|| value.downcast_ref::<CelUInt>().map(|number| BigDecimal::from(*number.inner())))
        .or_else(|| value.downcast_ref::<CelDouble>()?.inner().to_string().parse().ok())
}

/// `number` as a value that [`number_in`] reads back.
pub(super) fn exact<'b, 'v>(number: BigDecimal) -> CowVal<'b, 'v> {
    if let Some(whole) = number.to_i64().filter(|_| number.is_integer()) {
        return CowVal::owned(CelInt::from(whole));
    }
    let text = number.to_string();
    let float: f64 = text.parse().unwrap_or(f64::NAN);
    if number.digits() >= MOST_DIGITS || float.to_string().parse() == Ok(number) {
        CowVal::owned(CelDouble::from(float))
    } else {
        CowVal::owned(CelString::from(text))
    }
}

fn mismatch(left: &dyn Val, right: &dyn Val) -> ExecutionError {
    let kind = |value: &dyn Val| match text_in(value) {
        Some(text) => format!("the text {:?}", adaptive_core::shorten(text, 40)),
        None => format!(
            "a value of the type {}",
            value.get_type().name().rsplit('.').next().unwrap_or_default().to_lowercase()
        ),
    };
    failed(format!("it joins or compares {} and {}", kind(left), kind(right)))
}

pub(super) fn failed(message: impl ToString) -> ExecutionError {
    ExecutionError::function_error("", message)
}
