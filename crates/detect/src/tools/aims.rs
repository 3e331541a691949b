//! The calls that a rule with a lookup could judge next, one for each record that the agent has read.

use adaptive_core::{ToolCall, shorten};
use serde_json::{Map, Value};

use super::earlier::is_call_of;
use super::filter::CallFilter;
use super::lookup::Lookup;
use super::variables::{Joined, Subject};
use crate::history::{Call, History, ResultReader};
use crate::json::Json;
use crate::leaf::Aim;
use crate::outcome::ToolOutcome;

/// Each is judged on a copy of the detection, so only the latest records are tried.
const MOST_RECORDS: usize = 16;

impl CallFilter<'_> {
    pub(super) fn aims(self, history: &History, results: &ResultReader) -> Vec<Aim> {
        let calls = (0..history.calls.len()).rev().map(|position| &history.calls[position]);
        let aims = calls.flat_map(|call| {
            let fitting = self.lookups.iter().filter(|(_, lookup)| is_call_of(call, &lookup.tool));
            fitting.filter_map(move |(name, lookup)| self.aim_at(name, lookup, call, results))
        });
        aims.take(MOST_RECORDS).collect()
    }

    /// `read` is a call of the lookup `name`.
    fn aim_at(
        self,
        name: &str,
        lookup: &Lookup,
        read: &Call,
        results: &ResultReader,
    ) -> Option<Aim> {
        let text_of = |values: Vec<&Json>| {
            let values = Vec::from_iter(values.into_iter().map(Json::to_lines));
            shorten(&values.join(", "), 80).into_owned()
        };
        let ids = lookup.same.earlier().map(|path| read.at(path).map(text_of));
        let ids = ids.collect::<Option<Vec<_>>>()?;
        let arguments =
            lookup.same.own().map(String::from).zip(ids.iter().cloned().map(Value::from));
        let arguments = Value::from(Map::from_iter(arguments)).to_string();
        let record = read.result_data()?;
        let facts = self.condition?.fields_of(name).filter_map(|field| {
            let values = record.at(field.path.trim_start_matches("*."))?;
            let is_plain = values.iter().all(|value| value.scalar().is_some());
            is_plain.then(|| (field.path.clone(), text_of(values)))
        });
        let call = ToolCall::new("aim".into(), self.tools().first()?.clone(), arguments);
        let joined = Joined { name, is_list: false, calls: Ok(vec![read]) };
        let is_harmless = !lookup.all
            && (results.outcome(read) == ToolOutcome::Blocked
                || Subject { call: read, lookups: vec![joined] }.is_ruled_out(self.condition?));
        Some(Aim { call, record: ids.join(", "), facts: facts.collect(), is_harmless })
    }
}
