//! One call of a tool, with all that was known when it was made.

use std::sync::{Arc, OnceLock};

use adaptive_core::{ToolCall, shorten};

use super::texts::Texts;
use crate::data::Data;
use crate::json::Json;
use crate::outcome::{Location, ToolOutcome};
use crate::results::{FailurePattern, WorkedResults, data_in, outcome_of, with_pattern};
use crate::situation::{Clock, Situation};

#[derive(Clone)]
pub(crate) struct Call {
    /// The call without its arguments.
    pub tool: Arc<ToolCall>,
    pub arguments: Arc<Data>,
    pub location: Location,
    pub step: Arc<Step>,
    /// `None` if no result was read.
    pub result: Option<Arc<CallResult>>,
    pub standing: Standing,
}

/// What a reviewer has said of a call.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Standing {
    #[default]
    Unreviewed,
    Approved,
    /// The reviewer said no. Only a result that comes afterwards can show that the call ran all the same.
    Denied,
    /// The call only asked for an approval. It was denied, or a later call has carried it out.
    OnlyAsked,
}

/// What the calls of one message have in common.
pub(crate) struct Step {
    /// How many messages the user had sent.
    pub turn: usize,
    /// The user's messages.
    pub said: Texts,
    /// The agent's words that the user has since answered.
    pub shown: Texts,
    /// The words of the message itself.
    pub text: Arc<str>,
    /// The number of its calls.
    pub calls: usize,
    /// The agent is known to report its tools' results.
    pub reports_results: bool,
    pub situation: Situation,
    pub now: Clock,
}

pub(crate) struct CallResult {
    pub data: Data,
    /// The index of the tool's message.
    pub message: usize,
    /// What the result says by itself.
    outcome: OnceLock<ToolOutcome>,
}

impl CallResult {
    pub(super) fn new(text: &str, message: usize) -> Self {
        Self {
            data: Data::new(text, |text| Some(data_in(text))),
            message,
            outcome: OnceLock::new(),
        }
    }
}

/// A key may be in a call's result, as the id of a record that the call has made is.
pub(crate) fn field_of_result(path: &str) -> Option<&str> {
    path.strip_prefix("result.")
}

impl Call {
    /// The call with its arguments.
    pub(crate) fn whole(&self) -> ToolCall {
        ToolCall::new(String::new(), self.tool.name.clone(), self.arguments.text.to_string())
    }

    pub(crate) fn result_text(&self) -> Option<&str> {
        Some(&self.result.as_ref()?.data.text)
    }

    pub(crate) fn result_data(&self) -> Option<&Json> {
        self.result.as_ref()?.data.parsed()
    }

    /// Whether the agent could have read this call's result before it made `later`.
    pub(crate) fn precedes(&self, later: &Self) -> bool {
        let last = self.result.as_ref().map_or(self.location.message, |result| result.message);
        last < later.location.message
    }

    /// The values at `path` in the arguments, or in the result if the path starts with `result.`.
    pub(crate) fn at(&self, path: &str) -> Option<Vec<&Json>> {
        match field_of_result(path) {
            Some(field) => self.result_data()?.at(field),
            None => self.arguments.parsed()?.at(path),
        }
    }

    /// What tells this call from those with other values at `paths`, or else the path that it lacks.
    /// Models change an id's case and quote a number at will, so neither makes a difference.
    pub(crate) fn key<'p>(
        &self,
        paths: impl Iterator<Item = &'p str>,
    ) -> Result<Vec<String>, &'p str> {
        let key_at = |path: &'p str| {
            let values = self.at(path).ok_or(path)?;
            Ok(Vec::from_iter(values.into_iter().map(Json::to_key)).join(", "))
        };
        paths.map(key_at).collect()
    }

    /// The tool and its arguments, for evidence.
    pub(crate) fn describe(&self) -> String {
        format!("{} {}", shorten(&self.tool.name, 80), shorten(&self.arguments.text, 120))
    }
}

/// All that says whether a result is a success.
#[derive(Clone, Default)]
pub(crate) struct ResultReader {
    pub failure: Option<Arc<FailurePattern>>,
    pub worked: Arc<WorkedResults>,
}

impl ResultReader {
    pub(crate) fn outcome(&self, call: &Call) -> ToolOutcome {
        let Some(result) = &call.result else { return ToolOutcome::Unknown };
        let text = &result.data.text;
        let by_itself = *result.outcome.get_or_init(|| outcome_of(call.tool.tool(), text, None));
        match with_pattern(by_itself, text, self.failure.as_deref()) {
            ToolOutcome::Unknown if self.is_like_a_control(call) => ToolOutcome::Executed,
            outcome => outcome,
        }
    }

    pub(crate) fn is_like_a_control(&self, call: &Call) -> bool {
        call.result_text().is_some_and(|result| self.worked.has(&call.whole(), result))
    }
}
