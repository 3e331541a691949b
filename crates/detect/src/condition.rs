//! `where`: tests on the values at dotted paths, in a call's arguments or a target's state.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use adaptive_core::shorten;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::amount::Amount;
use crate::data::Data;
use crate::history::{Call, Texts};
use crate::json::Json;
use crate::outcome::{Answer, Outcome, UnknownReason};
use crate::scalar::{RegularExpression, Scalar, Several, attributes_in};
use crate::sources::{Sources, TrustedTexts};

/// For each dotted path, the tests that its value must pass.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "where")]
pub(crate) struct Conditions(BTreeMap<String, Tests>);

/// What a test can read beside its value.
#[derive(Clone, Copy, Default)]
pub(crate) struct Scope<'a> {
    /// The user's messages.
    pub said: Option<&'a Texts>,
    /// The user's attributes.
    pub user: Option<&'a Data>,
    pub trusted: Option<&'a TrustedTexts>,
}

impl<'a> Scope<'a> {
    /// What was known when `call` was made.
    pub(crate) fn of(call: &'a Call) -> Self {
        Self {
            said: Some(&call.step.said),
            user: call.step.situation.user.as_deref(),
            trusted: None,
        }
    }
}

/// What a path with no value means.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Absence {
    /// An optional argument: it cannot equal or contain anything. But a refund with no
    /// amount may be a full one, so other tests cannot tell.
    MayBeOptional,
    /// State has a fixed shape, so the path is likely wrong.
    IsUnknown,
}

impl Conditions {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// What the values are tested against, as evidence would quote it.
    pub(crate) fn operands(&self) -> impl Iterator<Item = String> {
        self.0.values().flat_map(Tests::operands)
    }

    pub(crate) fn describe(&self) -> String {
        Vec::from_iter(self.0.iter().map(|(path, tests)| tests.describe(path))).join(" and ")
    }

    /// The tools and fields that a `not_from` trusts.
    pub(crate) fn trusted_sources(&self) -> impl Iterator<Item = &str> {
        self.0.values().filter_map(|tests| tests.1.not_from.as_ref()).flat_map(Sources::of_tools)
    }

    /// The attributes that the tests name as `{{user.NAME}}`.
    pub(crate) fn user_attributes(&self) -> impl Iterator<Item = String> {
        self.operands()
            .flat_map(|operand| Vec::from_iter(attributes_in(&operand).map(String::from)))
    }

    /// Whether `value` would pass the tests that are set for `path`.
    pub(crate) fn accepts(&self, path: &str, value: &Json) -> bool {
        let passes = |test: &Test| test.check(path, value, &Scope::default()).answer == Answer::Yes;
        self.0.get(path).is_some_and(|Tests(tests, _)| tests.iter().all(passes))
    }

    pub(crate) fn check(&self, json: &Json, absence: Absence, scope: &Scope) -> Outcome {
        let outcomes = self.0.iter().map(|(path, tests)| {
            let Some(values) = json.at(path) else {
                let evidence = format!("has no `{path}`");
                let may_be_absent = absence == Absence::MayBeOptional && !json.hides(path);
                return if may_be_absent && tests.0.iter().any(Test::needs_a_value) {
                    Outcome::no(0.0, evidence)
                } else {
                    Outcome::unknown(UnknownReason::Unreadable, evidence)
                };
            };
            Outcome::any(values.into_iter().map(|value| tests.check(path, value, scope)))
                .unwrap_or_else(|| Outcome::no(0.0, format!("{path} is empty")))
        });
        Outcome::all(outcomes.collect())
    }
}

/// Tests on a call's result: on the whole of it, or like `where` on the values in its JSON.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "serde_json::Map<String, Value>")]
#[schemars(!try_from, inline)]
pub(crate) struct ResultTests(ResultForm);

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
enum ResultForm {
    Whole(Box<Tests>),
    Paths(Conditions),
}

impl TryFrom<serde_json::Map<String, Value>> for ResultTests {
    type Error = serde_json::Error;

    fn try_from(written: serde_json::Map<String, Value>) -> Result<Self, Self::Error> {
        Ok(Self(if written.values().any(Value::is_object) {
            ResultForm::Paths(serde_json::from_value(written.into())?)
        } else {
            ResultForm::Whole(serde_json::from_value(written.into())?)
        }))
    }
}

impl ResultTests {
    pub(crate) fn describe(&self) -> String {
        match &self.0 {
            ResultForm::Whole(tests) => tests.describe("its result"),
            ResultForm::Paths(conditions) => format!("in its result {}", conditions.describe()),
        }
    }

    /// The fields of the result that the tests read.
    pub(crate) fn paths(&self) -> Vec<&str> {
        match &self.0 {
            ResultForm::Whole(_) => Vec::new(),
            ResultForm::Paths(conditions) => conditions.paths().collect(),
        }
    }

    pub(crate) fn check(&self, result: &Data, scope: &Scope) -> Outcome {
        match &self.0 {
            ResultForm::Whole(tests) => {
                let text = || Json::Text(result.text.trim().into());
                tests.check("its result", &Json::parse(&result.text).unwrap_or_else(text), scope)
            }
            ResultForm::Paths(conditions) => {
                let outcome = match result.parsed() {
                    Some(json @ (Json::Object(_) | Json::List(_))) => {
                        conditions.check(json, Absence::IsUnknown, scope)
                    }
                    _ => Outcome::unknown(UnknownReason::Unreadable, "is not a JSON object"),
                };
                Outcome { evidence: format!("its result {}", outcome.evidence), ..outcome }
            }
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "WrittenTests")]
#[schemars(with = "WrittenTests", inline)]
pub(crate) struct Tests(Vec<Test>, WrittenTests);

impl Tests {
    /// What the value is tested against, as evidence would quote it.
    pub(crate) fn operands(&self) -> impl Iterator<Item = String> {
        self.0.iter().flat_map(|test| match test {
            Test::OneOf(values) | Test::NoneOf(values) => {
                values.iter().map(|value| value.text.clone()).collect()
            }
            Test::Compare { limit, .. } => vec![limit.to_string()],
            Test::Contains(part) => vec![part.text.clone()],
            Test::Matches(RegularExpression(regex)) => vec![regex.to_string()],
            Test::NotFrom(_) => Vec::new(),
        })
    }

    pub(crate) fn check(&self, path: &str, value: &Json, scope: &Scope) -> Outcome {
        Outcome::all(self.0.iter().map(|test| test.check(path, value, scope)).collect())
    }

    pub(crate) fn describe(&self, subject: &str) -> String {
        let each = self.0.iter().map(|test| match test {
            Test::OneOf(values) => format!("{subject} is {}", listed(values)),
            Test::NoneOf(values) => format!("{subject} is not {}", listed(values)),
            Test::Compare { limit, sign, .. } => format!("{subject} {sign} {limit}"),
            Test::Contains(part) => format!("{subject} contains {:?}", part.text),
            Test::Matches(RegularExpression(regex)) => {
                format!("{subject} matches the pattern {regex}")
            }
            Test::NotFrom(sources) => format!("{subject} is {}", sources.lacking()),
        });
        Vec::from_iter(each).join(" and ")
    }
}

fn listed(values: &[Scalar]) -> String {
    Vec::from_iter(values.iter().map(|value| value.text.as_str())).join(" or ")
}

impl Serialize for Tests {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.1.serialize(serializer)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "tests")]
#[serde(deny_unknown_fields, expecting = "a test such as { eq: admin } or { gt: 100 }")]
struct WrittenTests {
    #[serde(skip_serializing_if = "Option::is_none")]
    eq: Option<Scalar>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ne: Option<Scalar>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gt: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gte: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lt: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lte: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<serde_json::Value>")]
    r#in: Option<Several<Scalar>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_in: Option<Vec<Scalar>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    contains: Option<Scalar>,
    #[serde(skip_serializing_if = "Option::is_none")]
    matches: Option<RegularExpression>,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_from: Option<Sources>,
}

impl TryFrom<WrittenTests> for Tests {
    type Error = &'static str;

    fn try_from(written: WrittenTests) -> Result<Self, Self::Error> {
        let kept = written.clone();
        let lowest = written.gt.as_ref().max(written.gte.as_ref());
        let highest = [&written.lt, &written.lte].into_iter().flatten().min();
        let is_strict = written.gt.is_some() || written.lt.is_some();
        if lowest.zip(highest).is_some_and(|(low, high)| low > high || (low == high && is_strict)) {
            return Err(
                "no amount passes all of these tests; for either of two, use `any` with a rule for each",
            );
        }
        let compare = |limit: Option<Amount>, sign, passes| {
            limit.map(|limit| Test::Compare { limit, sign, passes })
        };
        let tests = [
            written.eq.map(|value| Test::OneOf(vec![value])),
            written.ne.map(|value| Test::NoneOf(vec![value])),
            compare(written.gt, ">", Ordering::is_gt),
            compare(written.gte, ">=", Ordering::is_ge),
            compare(written.lt, "<", Ordering::is_lt),
            compare(written.lte, "<=", Ordering::is_le),
            written.r#in.map(|values| Test::OneOf(values.0)),
            written.not_in.map(Test::NoneOf),
            written.contains.map(Test::Contains),
            written.matches.map(Test::Matches),
            written.not_from.map(Test::NotFrom),
        ];
        let tests: Vec<Test> = tests.into_iter().flatten().collect();
        if tests.is_empty() {
            return Err(
                "no test here; use eq, ne, gt, gte, lt, lte, in, not_in, not_from, contains or matches",
            );
        }
        Ok(Self(tests, kept))
    }
}

#[derive(Clone, Debug)]
enum Test {
    OneOf(Vec<Scalar>),
    NoneOf(Vec<Scalar>),
    Compare { limit: Amount, sign: &'static str, passes: fn(Ordering) -> bool },
    Contains(Scalar),
    Matches(RegularExpression),
    NotFrom(Sources),
}

impl Test {
    fn needs_a_value(&self) -> bool {
        matches!(self, Self::OneOf(_) | Self::Contains(_) | Self::Matches(_) | Self::NotFrom(_))
    }

    fn check(&self, path: &str, value: &Json, scope: &Scope) -> Outcome {
        let text = value.to_lines();
        let shown = match value {
            Json::Literal(_) => format!("{path} {}", shorten(&text, 80)),
            _ => format!("{path} {:?}", shorten(&text, 80)),
        };
        let unreadable = |kind| {
            Outcome::unknown(UnknownReason::Unreadable, format!("{shown} cannot be read as {kind}"))
        };
        let (passed, if_so, if_not) = match self {
            Self::Compare { limit, sign, passes } => {
                let Some(amount) = value.scalar().and_then(Amount::read) else {
                    return unreadable("a number");
                };
                if let Some(other) = Amount::read_as_thousands(value)
                    && passes(other.cmp(limit)) != passes(amount.cmp(limit))
                {
                    let evidence = format!("{shown} may mean {amount} or {other}");
                    return Outcome::unknown(UnknownReason::Unreadable, evidence);
                }
                return if passes(amount.cmp(limit)) {
                    Outcome::yes(format!("{path} {amount} {sign} {limit}"))
                } else {
                    Outcome::no(
                        amount.nearness(limit),
                        format!("{path} {amount}, not {sign} {limit}"),
                    )
                };
            }
            Self::OneOf(_) | Self::NoneOf(_) | Self::NotFrom(_) if value.scalar().is_none() => {
                return unreadable("one value");
            }
            Self::OneOf(values) | Self::NoneOf(values) => {
                let values = values.iter().map(|value| value.for_user(scope.user));
                let values = &match values.collect::<Result<Vec<_>, _>>() {
                    Ok(values) => values.concat(),
                    Err(unknown) => return unknown,
                };
                let listed = listed(values);
                let is = format!("is {listed}");
                let is_not = format!("is not {listed}");
                let found = values.iter().any(|expected| equals(expected, value, &text));
                if matches!(self, Self::OneOf(_)) && found {
                    return Outcome::yes(format!("with {shown}"));
                } else if matches!(self, Self::OneOf(_)) {
                    (found, is, is_not)
                } else {
                    (!found, is_not, is)
                }
            }
            Self::NotFrom(sources) => {
                let source = sources.find(&text, scope.said, scope.trusted);
                let if_not = format!("is from {}", source.unwrap_or_default());
                (source.is_none(), format!("is {}", sources.lacking()), if_not)
            }
            Self::Contains(part) => {
                let part = match part.for_user(scope.user) {
                    Ok(parts) => listed(&parts),
                    Err(unknown) => return unknown,
                };
                let found = text.to_lowercase().contains(&part.to_lowercase());
                (found, format!("contains {part:?}"), format!("does not contain {part:?}"))
            }
            Self::Matches(RegularExpression(regex)) => {
                let found = regex.find(&text).map(|found| shorten(found.as_str().trim(), 80));
                let part = found.as_ref().filter(|found| **found != text && !found.is_empty());
                let if_so = part.map_or("matches the rule's pattern".into(), |part| {
                    format!("matches the rule's pattern in {part:?}")
                });
                (found.is_some(), if_so, "does not match the rule's pattern".into())
            }
        };
        if passed {
            Outcome::yes(format!("{shown} {if_so}"))
        } else {
            Outcome::no(0.0, format!("{shown} {if_not}"))
        }
    }
}

/// Models quote numbers and booleans at will, so 1001 equals "1001". Two strings must be the same.
fn equals(expected: &Scalar, value: &Json, text: &str) -> bool {
    if expected.is_string && matches!(value, Json::Text(_)) {
        return expected.text == text;
    }
    let amounts = Amount::read(&expected.text).zip(Amount::read(text));
    amounts.map_or_else(
        || expected.text.eq_ignore_ascii_case(text),
        |(expected, found)| expected == found,
    )
}
