//! Puts the tool calls of an answer together, in any of the three APIs.

use std::collections::HashMap;

use adaptive_core::ToolCall;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::request::items;

#[derive(Default)]
pub(super) struct Calls(Vec<Call>);

#[derive(Default)]
struct Call {
    choice: u64,
    /// What the pieces of this call have in common.
    position: String,
    id: String,
    name: String,
    /// The arguments as their pieces add up.
    streamed: String,
    /// The name and the arguments, each time that they were given whole.
    whole: Vec<(String, String)>,
}

/// Whether `value` is a content block or an item that calls a tool.
pub(super) fn is_call(value: &Value) -> bool {
    let kind = value["type"].as_str().unwrap_or_default();
    ["tool_use", "_call", "_approval_request"].iter().any(|end| kind.ends_with(end))
}

/// Whether `data` is an event about a call's arguments.
pub(super) fn is_piece_of_call(data: &Value) -> bool {
    let kind = data["type"].as_str().unwrap_or_default();
    data["delta"]["type"] == "input_json_delta"
        || kind.contains("_call_arguments.")
        || kind.contains("_call_input.")
}

impl Calls {
    /// Says whether `data` has any part of a call. `written` is its JSON text.
    pub(super) fn read(&mut self, data: &Value, written: &str) -> bool {
        let mut has_call = false;
        for choice in items(&data["choices"]) {
            for message in [&choice["delta"], &choice["message"]] {
                let older = Some(&message["function_call"]).filter(|call| call.is_object());
                for call in items(&message["tool_calls"]).iter().chain(older) {
                    self.add_chat_call(
                        choice["index"].as_u64().unwrap_or(0),
                        call,
                        std::ptr::eq(message, &choice["message"]),
                    );
                    has_call = true;
                }
            }
        }
        let position = [&data["index"], &data["output_index"], &data["item_id"]]
            .into_iter()
            .find(|position| !position.is_null());
        let position = position.map(Value::to_string).unwrap_or_default();
        for pointer in ["/content_block", "/item"]
            .into_iter()
            .filter(|pointer| data.pointer(pointer).is_some_and(is_call))
        {
            self.add_whole(&position, data, pointer, written);
            has_call = true;
        }
        for list in ["/content", "/message/content", "/output", "/response/output"] {
            for (at, _) in data
                .pointer(list)
                .map_or(&[][..], items)
                .iter()
                .enumerate()
                .filter(|(_, item)| is_call(item))
            {
                self.add_whole(&at.to_string(), data, &format!("{list}/{at}"), written);
                has_call = true;
            }
        }
        if is_piece_of_call(data) {
            let call = self.at(0, &position);
            call.streamed += data["delta"]
                .as_str()
                .or(data["delta"]["partial_json"].as_str())
                .unwrap_or_default();
            if let Some(arguments) = data["arguments"].as_str().or(data["input"].as_str()) {
                call.whole
                    .push((data["name"].as_str().unwrap_or(&call.name).into(), arguments.into()));
            }
            has_call = true;
        }
        has_call
    }

    fn add_chat_call(&mut self, choice: u64, written: &Value, is_whole: bool) {
        let function = [&written["function"], &written["custom"]]
            .into_iter()
            .find(|inner| inner.is_object())
            .unwrap_or(written);
        let id = written["id"].as_str().unwrap_or_default();
        let position = written["index"].to_string();
        let name = function["name"].as_str().unwrap_or_default();
        let call = self.at(choice, &position);
        // Some servers give every call the same index, or none.
        if (is_whole && !call.name.is_empty())
            || (!id.is_empty() && !call.id.is_empty() && call.id != id && !name.is_empty())
        {
            self.0.push(Call { choice, position: position.clone(), ..Call::default() });
        }
        let call = self.at(choice, &position);
        if call.id.is_empty() {
            call.id = id.into();
        }
        if call.name != name {
            call.name += name;
        }
        match function.get("arguments").unwrap_or(&function["input"]) {
            Value::Null => {}
            Value::String(piece) => call.streamed += piece,
            other => call.streamed += &other.to_string(),
        }
    }

    fn add_whole(&mut self, position: &str, data: &Value, pointer: &str, written: &str) {
        let Some(item) = data.pointer(pointer) else { return };
        let kind = item["type"].as_str().unwrap_or_default();
        let key = ["arguments", "input", "action", "operation"]
            .into_iter()
            .find(|key| !item[key].is_null());
        let arguments = match key.map(|key| (key, &item[key])) {
            Some((_, Value::String(text))) => text.clone(),
            Some((key, value)) => as_written(written, &format!("{pointer}/{key}"))
                .map_or_else(|| value.to_string(), String::from),
            None => item.to_string(),
        };
        let id = item["call_id"].as_str().or(item["id"].as_str()).unwrap_or_default();
        let known = self.0.iter().position(|call| {
            !id.is_empty()
                && call.id == id
                && call.position != position
                && pointer.starts_with("/response")
        });
        let call = match known {
            Some(known) => &mut self.0[known],
            None => self.at(0, position),
        };
        // A built-in tool, such as `web_search`, has no name but its type.
        call.name = item["name"].as_str().unwrap_or(kind.trim_end_matches("_call")).into();
        call.id = id.into();
        call.whole.push((call.name.clone(), arguments));
    }

    fn at(&mut self, choice: u64, position: &str) -> &mut Call {
        match self.0.iter().rposition(|call| call.choice == choice && call.position == position) {
            Some(at) => &mut self.0[at],
            None => self.0.push_mut(Call { choice, position: position.into(), ..Call::default() }),
        }
    }

    pub(super) fn choices(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(|call| call.choice)
    }

    /// A client may take any of a call's versions, so each one that differs counts as a call.
    pub(super) fn of_choice(&self, choice: u64) -> Vec<ToolCall> {
        let versions = |call: &Call| {
            let streamed = (call.name.clone(), call.streamed.clone());
            let mut versions = Vec::from_iter(
                [&streamed]
                    .into_iter()
                    .chain(&call.whole)
                    .filter(|(_, arguments)| !["", "{}"].contains(&arguments.trim())),
            );
            versions.dedup_by_key(|(name, arguments)| {
                (
                    name.clone(),
                    serde_json::from_str::<Value>(arguments).map_err(|_| arguments.clone()),
                )
            });
            let made = |(name, arguments): &(String, String)| {
                ToolCall::new(call.id.clone(), name.clone(), arguments.clone())
            };
            if versions.is_empty() {
                vec![made(&(call.name.clone(), "{}".into()))]
            } else {
                versions.into_iter().map(made).collect()
            }
        };
        self.0.iter().filter(|call| call.choice == choice).flat_map(versions).collect()
    }
}

/// The JSON text of the value at `pointer`.
pub(crate) fn as_written<'a>(json: &'a str, pointer: &str) -> Option<&'a str> {
    pointer.split('/').skip(1).try_fold(json, |json, step| match step.parse::<usize>() {
        Ok(index) => Some(serde_json::from_str::<Vec<&RawValue>>(json).ok()?.get(index)?.get()),
        Err(_) => {
            Some(serde_json::from_str::<HashMap<String, &RawValue>>(json).ok()?.get(step)?.get())
        }
    })
}
