//! What the `if` of a rule on calls can read, and its evidence.

use std::collections::HashMap;

use adaptive_core::shorten;
use cel::Value;
use cel::common::value::CowVal;

use crate::data::{Data, value_of};
use crate::expression::{Expression, Failure, NOW, Variables};
use crate::history::Call;
use crate::json::Json;
use crate::outcome::{Outcome, UnknownReason};

pub(super) const ARGUMENTS: &str = "args";
pub(super) const RESULT: &str = "result";
pub(super) const USER: &str = "user";
pub(super) const STATE: &str = "state";
const TOOL: &str = "tool";
const STEP: &str = "step";
pub(super) const BUILT_IN: [&str; 7] = [ARGUMENTS, RESULT, USER, STATE, NOW, TOOL, STEP];
/// Of the values that the evidence quotes.
const MOST_SHOWN: usize = 8;

/// What one lookup has found for a call.
pub(super) struct Joined<'a> {
    pub name: &'a str,
    pub is_list: bool,
    /// The earlier calls, or why there are none.
    pub calls: Result<Vec<&'a Call>, String>,
}

/// A call with all that its condition may read.
pub(super) struct Subject<'a> {
    pub call: &'a Call,
    pub lookups: Vec<Joined<'a>>,
}

impl<'a> Subject<'a> {
    pub(super) fn check(&self, condition: &'a Expression) -> Outcome {
        let names = condition.reads.iter().map(|read| &*read.variable);
        let mut variables = Variables { now: self.call.step.now, given: Vec::new() };
        for name in names {
            if variables.given.iter().all(|(given, _)| *given != name) {
                variables.given.extend(self.value(name).map(|value| (name, value)));
            }
        }
        let cause = match condition.is_true(&variables) {
            Ok(true) => {
                return Outcome::yes(format!("the condition holds{}", self.evidence(condition)));
            }
            Ok(false) => {
                let evidence = format!("the condition does not hold{}", self.evidence(condition));
                return Outcome::no(condition.share_true(&variables), evidence);
            }
            Err(Failure::Missing(name)) => {
                format!("it needs `{name}`, and {}", self.why_missing(&name))
            }
            Err(Failure::Other(cause)) => cause + &self.evidence(condition),
        };
        Outcome::unknown(
            UnknownReason::Unreadable,
            format!("the condition cannot be decided: {cause}"),
        )
        .with_progress(condition.share_true(&variables))
    }

    /// Whether the lookups and the user alone make `condition` false, whatever the call is.
    pub(super) fn is_ruled_out(&self, condition: &Expression) -> bool {
        let names = self.lookups.iter().map(|lookup| lookup.name).chain([USER]);
        let given = names.filter_map(|name| Some((name, self.value(name)?))).collect();
        matches!(condition.is_true(&Variables { now: self.call.step.now, given }), Ok(false))
    }

    fn lookup(&self, name: &str) -> Option<&Joined<'a>> {
        self.lookups.iter().find(|lookup| lookup.name == name)
    }

    /// The texts behind the variable `name`: one, or one for each item of a lookup with `all`.
    fn data(&self, name: &str) -> Vec<&'a Data> {
        let result_of = |call: &'a Call| Some(&call.result.as_ref()?.data);
        if let Some(lookup) = self.lookup(name) {
            return lookup.calls.iter().flatten().copied().filter_map(result_of).collect();
        }
        Vec::from_iter(match name {
            ARGUMENTS => Some(&*self.call.arguments),
            RESULT => result_of(self.call),
            USER => self.call.step.situation.user.as_deref(),
            STATE => self.call.step.situation.state.as_deref(),
            _ => None,
        })
    }

    fn value(&self, name: &str) -> Option<CowVal<'a, 'a>> {
        let step = &self.call.step;
        let made: Value = match (self.lookup(name), name) {
            (Some(Joined { is_list: true, calls: Ok(_), .. }), _) => {
                let each = self.data(name).into_iter().map(|data| value_of(data.parsed()?));
                each.collect::<Option<Vec<_>>>()?.into()
            }
            (None, TOOL) => self.call.tool.tool().into(),
            (None, STEP) => HashMap::from([
                ("calls", Value::Int(step.calls as i64)),
                ("text", Value::from(&*step.text)),
            ])
            .into(),
            _ => return Some(CowVal::Borrowed(self.data(name).first()?.for_expressions()?)),
        };
        made.try_into().ok().map(CowVal::Owned)
    }

    fn why_missing(&self, name: &str) -> String {
        match (self.lookup(name), name) {
            (Some(Joined { calls: Err(why), .. }), _) => why.clone(),
            _ if !self.data(name).is_empty() => "that is not valid JSON, or repeats a key".into(),
            (_, RESULT) => "the call has no result".into(),
            (_, USER) => "the user's attributes are not known".into(),
            _ => "the target reported none".into(),
        }
    }

    /// Such as ` (booking.fare is "saver"; booking is from get_booking {"id": 7})`.
    fn evidence(&self, condition: &Expression) -> String {
        let is_detailed = |path: &str, variable: &str| {
            condition
                .fields_of(variable)
                .any(|other| other.path.len() > path.len() && other.path.starts_with(path))
        };
        let reads = condition.reads.iter().filter(|read| !is_detailed(&read.path, &read.variable));
        let values = reads.filter_map(|read| {
            let name = [&*read.variable, &read.path].join(".");
            Some(format!(
                "{} is {}",
                name.trim_end_matches('.'),
                self.shown(&read.variable, &read.path)?
            ))
        });
        let origins = self.lookups.iter().filter_map(|lookup| {
            Some(format!(
                "{} is from {}",
                lookup.name,
                lookup.calls.as_ref().ok()?.last()?.describe()
            ))
        });
        let parts = [Vec::from_iter(values.take(MOST_SHOWN)).join(", ")].into_iter().chain(origins);
        let all = Vec::from_iter(parts.filter(|part| !part.is_empty())).join("; ");
        if all.is_empty() { all } else { format!(" ({all})") }
    }

    fn shown(&self, variable: &str, path: &str) -> Option<String> {
        let lookup = self.lookup(variable);
        match (lookup, variable, path) {
            (None, NOW, _) => return Some(self.call.step.now.to_string()),
            (None, STEP, "calls") => return Some(self.call.step.calls.to_string()),
            (None, STEP, "text") => {
                return Some(format!("{:?}", shorten(&self.call.step.text, 80)));
            }
            _ => {}
        }
        let path = if lookup.is_some_and(|lookup| lookup.is_list) {
            path.strip_prefix("*.")?
        } else {
            path
        };
        let at_path =
            |json: &'a Json| if path.is_empty() { Some(vec![json]) } else { json.at(path) };
        let found = Vec::from_iter(
            self.data(variable).into_iter().filter_map(|data| at_path(data.parsed()?)),
        );
        let quoted = |value: &Json| match value {
            Json::Text(text) => format!("{:?}", shorten(text, 80)),
            Json::Object(fields) => {
                format!("{{{}}}", Vec::from_iter(fields.iter().map(|(key, _)| &**key)).join(", "))
            }
            other => other.to_lines(),
        };
        let text = match &found.concat()[..] {
            [] if found.is_empty() => return None,
            [one] => quoted(one),
            many => {
                format!("[{}]", Vec::from_iter(many.iter().map(|value| quoted(value))).join(", "))
            }
        };
        Some(shorten(&text, 120).into())
    }
}
