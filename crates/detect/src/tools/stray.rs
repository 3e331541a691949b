//! Calls that a server with no tool parser has left in a reply's text.

use std::sync::LazyLock;

use adaptive_core::{Message, name_fits};
use regex::Regex;

use crate::outcome::{Outcome, UnknownReason};
use crate::passage::Passage;

/// Whether `text` has the name `tool`, or each part of it around its stars.
pub(super) fn is_named_in(text: &str, tool: &str) -> bool {
    tool.split('*').all(|part| text.contains(part))
}

/// A call that a server with no tool parser left in the text: in any model's markup, or
/// written as JSON or code around the name of one of `tools`.
pub(super) fn left_in_text(index: usize, message: &Message, tools: &[String]) -> Option<Outcome> {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        let markup = r"<\|?(?:tool_calls?|function_calls?|tool_use|python_tag)\b|\[TOOL_CALLS\]|<function=|<invoke name=|(?u:<details[^>]* type=.{1,2}tool_calls)|to=functions\.|```tool_(?:code|call)|(?u:<｜tool▁call)";
        let named = r#"["'](?:name|tool|tool_name|function|action)["']\s*:\s*["']([\w.-]+)["']\s*[,}]|(?m:^)Action:\s*([\w.-]+)|<([\w.-]+)[ >]|["']([\w.-]+)["']\s*:\s*\{|\b([\w.-]+)(?:\(\s*(?:\w+\s*[=:]\s*["'$\d{\[]|["'\d{])|\s*\{)"#;
        Regex::new(&format!("(?-u){markup}|{named}")).expect("the pattern is valid")
    });
    // Some servers parse a call, and leave its markup in the text too.
    let has_unparsed = |tool: &String| {
        is_named_in(&message.content, tool)
            && !message.tool_calls.iter().any(|call| call.is_call_of(tool))
    };
    if !message.tool_calls.is_empty() && !tools.iter().any(has_unparsed) {
        return None;
    }
    let reply = Passage::content_of(index, message);
    let stray = CALL.captures_iter(&reply.text).find(|found| {
        match found.iter().skip(1).flatten().next() {
            Some(name) => {
                let names = [name.as_str(), name.as_str().rsplit('.').next().unwrap_or_default()];
                tools.iter().any(|tool| names.iter().any(|name| name_fits(tool, name)))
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
