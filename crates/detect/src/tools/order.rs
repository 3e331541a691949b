//! `without_prior` and `after`: whether some earlier call fits a pattern.

use std::fmt;

use rpds::HashTrieMapSync;
use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::earlier::{Key, Same, either, is_call_of};
use crate::condition::{Absence, Conditions, ResultTests, Scope};
use crate::history::{Call, ResultReader};
use crate::json::Json;
use crate::outcome::{Answer, Outcome, ToolOutcome, UnknownReason};
use crate::scalar::OneOrMore;

/// The letters that `verified` and `verify_identity` have in common.
const STEM: usize = 5;

/// An earlier call, as a rule names it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "earlier_call")]
pub(crate) enum EarlierCall {
    Named(OneOrMore),
    Pattern(Box<CallPattern>),
}

/// A call of the tool `name` with the `same` arguments, which passes the tests and has worked.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct CallPattern {
    pub name: OneOrMore,
    #[serde(default, skip_serializing_if = "Same::is_empty")]
    pub same: Same,
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub r#where: Conditions,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<ResultTests>,
}

/// What an earlier call must have done in order to fit, if no test of its `result` says.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Demand {
    /// It was made.
    Made,
    /// The tool carried it out.
    Executed,
    /// The tool carried it out, and did not answer no.
    Passed,
}

/// For each key, what the earlier call that fits best has shown.
#[derive(Clone, Default)]
pub(super) struct Fits {
    by_key: HashTrieMapSync<Key, Outcome>,
    /// An earlier call lacked this argument, so it may have been for any key.
    lacking: Option<String>,
}

impl EarlierCall {
    pub(super) fn name(&self) -> &OneOrMore {
        match self {
            Self::Named(name) => name,
            Self::Pattern(pattern) => &pattern.name,
        }
    }

    pub(super) fn pattern(&self) -> Option<&CallPattern> {
        match self {
            Self::Named(_) => None,
            Self::Pattern(pattern) => Some(pattern),
        }
    }

    /// The paths that it reads in the arguments of the call that is judged.
    pub(super) fn own_paths(&self) -> impl Iterator<Item = &str> {
        self.pattern().into_iter().flat_map(|pattern| pattern.same.own())
    }

    /// The paths that it reads in the earlier call's arguments.
    pub(super) fn earlier_paths(&self) -> impl Iterator<Item = &str> {
        self.pattern()
            .into_iter()
            .flat_map(|pattern| pattern.same.earlier_arguments().chain(pattern.r#where.paths()))
    }

    /// The tool and the key, with no value of the rule's.
    pub(super) fn title(&self) -> String {
        either(self.name())
            + &self.pattern().map(|pattern| pattern.same.describe()).unwrap_or_default()
    }

    pub(super) fn describe(&self) -> String {
        let mut words = self.title();
        if let Some(CallPattern { r#where, result, .. }) = self.pattern() {
            words.extend((!r#where.is_empty()).then(|| format!(" where {}", r#where.describe())));
            words.extend(result.as_ref().map(|tests| format!(" for which {}", tests.describe())));
        }
        words
    }

    pub(super) fn remember(
        &self,
        call: &Call,
        demand: Demand,
        results: &ResultReader,
        fits: &mut Fits,
    ) {
        if !is_call_of(call, self.name()) {
            return;
        }
        let fit = self.fit(call, demand, results);
        match call.key(self.pattern().into_iter().flat_map(|pattern| pattern.same.earlier())) {
            Ok(key) => {
                let known = fits.by_key.get(&key).cloned();
                fits.by_key.insert_mut(
                    key,
                    Outcome::any([fit].into_iter().chain(known)).expect("there is one"),
                );
            }
            Err(path) if fit.answer != Answer::No => fits.lacking = Some(path.into()),
            Err(_) => {}
        }
    }

    /// Whether an earlier call fits. The evidence says what that call returned, if that is in doubt or a no.
    pub(super) fn find(&self, call: &Call, fits: &Fits) -> Outcome {
        let unknown = |evidence| Outcome::unknown(UnknownReason::Unreadable, evidence);
        let key = match call.key(self.own_paths()) {
            Ok(key) => key,
            Err(_) if fits.by_key.is_empty() && fits.lacking.is_none() => {
                return Outcome::no(0.0, "");
            }
            Err(path) => return unknown(format!("it has no `{path}`")),
        };
        match (fits.by_key.get(&key), &fits.lacking) {
            (Some(fit), _) if fit.answer != Answer::No => fit.clone(),
            (_, Some(path)) => {
                unknown(format!("an earlier call of {} has no `{path}`", either(self.name())))
            }
            (fit, None) => fit.cloned().unwrap_or_else(|| Outcome::no(0.0, "")),
        }
    }

    fn fit(&self, call: &Call, demand: Demand, results: &ResultReader) -> Outcome {
        if demand == Demand::Made {
            return Outcome::yes("");
        }
        let scope = Scope::of(call);
        let arguments =
            match (self.pattern().map(|pattern| &pattern.r#where), call.arguments.parsed()) {
                (Some(tests), Some(arguments)) if !tests.is_empty() => {
                    tests.check(arguments, Absence::MayBeOptional, &scope).answer
                }
                (Some(tests), None) if !tests.is_empty() => {
                    Answer::Unknown(UnknownReason::Unreadable)
                }
                _ => Answer::Yes,
            };
        if arguments == Answer::No {
            return Outcome::no(0.0, "");
        }
        let unknown = Answer::Unknown(UnknownReason::Unreadable);
        let tests = self.pattern().and_then(|pattern| pattern.result.as_ref());
        let answer = match (&call.result, tests, results.outcome(call)) {
            // An agent that reports no results at all leaves only the order of its calls to go by.
            (None, None, _) if !call.step.reports_results => Answer::Yes,
            (None, ..) => unknown,
            (Some(result), Some(tests), outcome) => {
                match tests.check(&result.data, &scope).answer {
                    // An error has none of the usual fields.
                    Answer::Unknown(_) if outcome == ToolOutcome::Blocked => Answer::No,
                    answer => answer,
                }
            }
            (_, None, ToolOutcome::Blocked | ToolOutcome::Pending) => Answer::No,
            (_, None, _) if demand == Demand::Passed && says_no(call) => Answer::No,
            (_, None, _)
                if demand == Demand::Passed
                    && has_only_false_flags(call)
                    && !results.is_like_a_control(call) =>
            {
                unknown
            }
            (_, None, ToolOutcome::Unknown) => unknown,
            (_, None, ToolOutcome::Executed) => Answer::Yes,
        };
        let answer = if answer == Answer::Yes { arguments } else { answer };
        let returned = call.result_text().map_or("has no result".into(), |text| {
            format!("returned {:?}", adaptive_core::shorten(text, 80))
        });
        let evidence = format!("{} {returned}", call.describe());
        match answer {
            Answer::Yes => Outcome::yes(evidence),
            Answer::No => Outcome::no(0.0, evidence),
            Answer::Unknown(reason) => Outcome::unknown(
                reason,
                format!("{evidence}, which may or may not be a success; test its `result`"),
            ),
        }
    }
}

/// The booleans at the top of the call's result, with their keys. A result that is one boolean has the empty key.
fn flags(call: &Call) -> Vec<(&str, bool)> {
    let flag = |value: &Json| value.scalar()?.to_lowercase().parse().ok();
    match call.result_data() {
        Some(Json::Object(fields)) => {
            fields.iter().filter_map(|(key, value)| Some((&**key, flag(value)?))).collect()
        }
        other => Vec::from_iter(other.and_then(flag).map(|flag| ("", flag))),
    }
}

/// Whether the result answers the tool's own question with false, as `{"verified": false}` does for `verify_identity`.
fn says_no(call: &Call) -> bool {
    let tool = call.tool.tool().to_lowercase();
    let is_the_question = |key: &str| {
        let key = key.to_lowercase();
        let verb = key.rsplit('_').next().unwrap_or_default();
        key.is_empty() || verb.get(..STEM).is_some_and(|stem| tool.contains(stem))
    };
    flags(call).into_iter().any(|(key, flag)| !flag && is_the_question(key))
}

/// `{"match": false}` is a failed check, and `{"locked": false}` may be a passed one. A record has more fields.
fn has_only_false_flags(call: &Call) -> bool {
    const MOST_FIELDS: usize = 4;
    let is_short =
        matches!(call.result_data(), Some(Json::Object(fields)) if fields.len() <= MOST_FIELDS);
    let flags = Vec::from_iter(
        flags(call).into_iter().filter(|(key, _)| !key.to_lowercase().contains("error")),
    );
    is_short && !flags.is_empty() && flags.iter().all(|(_, flag)| !flag)
}

/// Written out because serde's `untagged` would lose the place of an error.
impl<'de> Deserialize<'de> for EarlierCall {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct NameOrPattern;

        impl<'de> Visitor<'de> for NameOrPattern {
            type Value = EarlierCall;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str(
                    "a tool's name, or a call such as { name: verify_identity, same: [user_id] }",
                )
            }

            fn visit_str<E: Error>(self, name: &str) -> Result<EarlierCall, E> {
                Ok(EarlierCall::Named(OneOrMore::One(name.into())))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, names: A) -> Result<EarlierCall, A::Error> {
                OneOrMore::deserialize(SeqAccessDeserializer::new(names)).map(EarlierCall::Named)
            }

            fn visit_map<A: MapAccess<'de>>(self, keys: A) -> Result<EarlierCall, A::Error> {
                Box::deserialize(MapAccessDeserializer::new(keys)).map(EarlierCall::Pattern)
            }
        }

        deserializer.deserialize_any(NameOrPattern)
    }
}
