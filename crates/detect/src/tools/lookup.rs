//! `lookup`: joins a call to what an earlier call returned.

use rpds::{HashTrieMapSync, ListSync};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::earlier::{Key, Same, either, is_call_of};
use crate::history::{Call, ResultReader};
use crate::outcome::ToolOutcome;
use crate::scalar::OneOrMore;

/// Of the earlier calls that one lookup goes through. It keeps the time for each call bounded.
const MOST_CALLS: usize = 256;

/// The result of the latest earlier call of `tool` that has the `same` arguments, and did not fail.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a lookup such as { tool: get_order, same: [order_id] }")]
#[schemars(rename = "lookup")]
pub(crate) struct Lookup {
    pub tool: OneOrMore,
    #[serde(default, skip_serializing_if = "Same::is_empty")]
    pub same: Same,
    /// A list of the results of all such calls, in their order.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub all: bool,
}

/// The earlier calls of one lookup's tool, by their key, with the latest first.
#[derive(Clone, Default)]
pub(super) struct LookedUp {
    by_key: HashTrieMapSync<Key, ListSync<Call>>,
    /// The message of the latest call that has neither a key nor a result, and so may have been for any key.
    last_unread: Option<usize>,
}

impl Lookup {
    pub(super) fn remember(&self, call: &Call, earlier: &mut LookedUp) {
        if !is_call_of(call, &self.tool) {
            return;
        }
        match call.key(self.same.earlier()) {
            Ok(key) => {
                let calls = earlier.by_key.get(&key).cloned().unwrap_or_default();
                earlier.by_key.insert_mut(key, calls.push_front(call.clone()));
            }
            Err(_) if call.result.is_none() => earlier.last_unread = Some(call.location.message),
            Err(_) => {}
        }
    }

    /// The calls whose results `call` is joined to, in their order, or why there are none.
    pub(super) fn find<'m>(
        &self,
        call: &Call,
        earlier: &'m LookedUp,
        results: &ResultReader,
    ) -> Result<Vec<&'m Call>, String> {
        let tool = || format!("{}{}", either(&self.tool), self.same.describe());
        let key = call.key(self.same.own()).map_err(|path| format!("the call has no `{path}`"))?;
        let mut found = Vec::new();
        for (count, candidate) in earlier.by_key.get(&key).into_iter().flatten().enumerate() {
            if count == MOST_CALLS {
                return Err(format!(
                    "there are more than {MOST_CALLS} earlier calls of {}",
                    tool()
                ));
            }
            // An older result must not stand in for one that was not reported, since the record may have changed.
            if candidate.result.is_none() || earlier.last_unread > Some(candidate.location.message)
            {
                return Err(format!("the earlier call of {} has no result", tool()));
            }
            if results.outcome(candidate) != ToolOutcome::Blocked {
                found.push(candidate);
            }
            if !self.all && !found.is_empty() {
                break;
            }
        }
        found.reverse();
        if found.is_empty() {
            Err(format!("no earlier call of {} returned anything", tool()))
        } else {
            Ok(found)
        }
    }
}
