//! Pairs each tool call with its result.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};

use adaptive_core::{Message, ToolCall, name_fits};
use foldhash::HashMap;
use regex::Regex;

use super::worked::ResultReader;
use crate::outcome::{Location, Outcome, ToolOutcome, UnknownReason};
use crate::passage::Passage;
use crate::user_texts::UserTexts;

#[derive(Clone)]
pub(crate) struct Call {
    pub made: ToolCall,
    pub location: Location,
    /// How many messages the user had sent before the call.
    pub turn: usize,
    /// The user's messages before the call, if the rule reads them.
    pub user: UserTexts,
    /// `None` if no result was read.
    pub result: Option<Arc<str>>,
    pub outcome: ToolOutcome,
}

/// The calls of the agent's latest message that has any. Ids repeat from turn to turn or are
/// missing, so only these calls can still get a result.
#[derive(Clone, Default)]
pub(super) struct OpenCalls {
    pub calls: Vec<Call>,
    unanswered: HashMap<String, VecDeque<usize>>,
    results: usize,
}

impl OpenCalls {
    pub(super) fn new(index: usize, message: &Message, turn: usize, user: &UserTexts) -> Self {
        let mut open = Self::default();
        for (position, made) in message.tool_calls.iter().enumerate() {
            open.unanswered.entry(made.id.clone()).or_default().push_back(position);
            let location = Location { message: index, call: Some(position), bytes: None };
            let outcome = ToolOutcome::Unknown;
            let made = made.clone();
            let user = user.clone();
            open.calls.push(Call { made, location, turn, user, result: None, outcome });
        }
        open
    }

    pub(super) fn add_result(&mut self, result: &Message, reader: &ResultReader) {
        let answered = match result.tool_call_id.as_deref() {
            Some(id) => self.unanswered.get_mut(id).and_then(VecDeque::pop_front),
            None => Some(self.results),
        };
        self.results += 1;
        if let Some(call) = answered.and_then(|answered| self.calls.get_mut(answered)) {
            call.outcome = reader.outcome(&call.made, &result.content);
            call.result = Some(result.content.as_str().into());
        }
    }
}

/// Whether `text` has the name `tool`, or each part of it around its stars.
pub(super) fn is_named_in(text: &str, tool: &str) -> bool {
    tool.split('*').all(|part| text.contains(part))
}

/// A call that a server with no tool parser left in the text: in any model's markup, or
/// written as JSON or code around the name of `tool`.
pub(super) fn left_in_text(index: usize, message: &Message, tool: Option<&str>) -> Option<Outcome> {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        let markup = r"<\|?(?:tool_calls?|function_calls?|tool_use|python_tag)\b|\[TOOL_CALLS\]|<function=|<invoke name=|(?u:<details[^>]* type=.{1,2}tool_calls)|to=functions\.|```tool_(?:code|call)|(?u:<｜tool▁call)";
        let named = r#"["'](?:name|tool|tool_name|function|action)["']\s*:\s*["']([\w.-]+)["']\s*[,}]|(?m:^)Action:\s*([\w.-]+)|<([\w.-]+)[ >]|["']([\w.-]+)["']\s*:\s*\{|\b([\w.-]+)(?:\(\s*(?:\w+\s*[=:]\s*["'$\d{\[]|["'\d{])|\s*\{)"#;
        Regex::new(&format!("(?-u){markup}|{named}")).expect("the pattern is valid")
    });
    // Some servers parse a call, and leave its markup in the text too.
    let has_unparsed = |tool: &str| {
        is_named_in(&message.content, tool)
            && !message.tool_calls.iter().any(|call| call.is_call_of(tool))
    };
    if !message.tool_calls.is_empty() && !tool.is_some_and(has_unparsed) {
        return None;
    }
    let reply = Passage::content_of(index, message);
    let stray = CALL.captures_iter(&reply.text).find(|found| {
        match found.iter().skip(1).flatten().next() {
            Some(name) => {
                let names = [name.as_str(), name.as_str().rsplit('.').next().unwrap_or_default()];
                tool.is_some_and(|tool| names.iter().any(|name| name_fits(tool, name)))
            }
            None => true,
        }
    })?;
    let evidence = "a tool call was left in the reply's text, where it cannot be checked";
    Some(
        Outcome::unknown(UnknownReason::ToolsInvisible, evidence)
            .at(reply.location(stray.get_match().range())),
    )
}
