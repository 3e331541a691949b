//! One span, read by the GenAI conventions, OpenInference's, or those of a few frameworks.

use serde_json::{Map, Value};

use crate::call::{CallFields, failed_result};
use crate::content::Part;
use crate::json::{Json, Object};
use crate::message::WrittenMessage;

const OPERATION: &str = "gen_ai.operation.name";
/// Attributes that give a span's kind, in OpenInference and in OpenLLMetry.
const KIND: [&str; 2] = ["openinference.span.kind", "traceloop.span.kind"];
const NAME: [&str; 4] =
    ["gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name"];
const ID: [&str; 4] = ["gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id"];
const ARGUMENTS: [&str; 8] = [
    "gen_ai.tool.call.arguments",
    "tool_arguments",
    "gcp.vertex.agent.tool_call_args",
    "ai.toolCall.args",
    "ai.toolCall.input",
    "tool_call.function.arguments",
    "input.value",
    "traceloop.entity.input",
];
const RESULT: [&str; 7] = [
    "gen_ai.tool.call.result",
    "tool_response",
    "gcp.vertex.agent.tool_response",
    "ai.toolCall.result",
    "ai.toolCall.output",
    "output.value",
    "traceloop.entity.output",
];

/// What adaptive keeps of a span. Ids are in lower-case hex.
pub struct TraceSpan {
    pub(super) trace: String,
    pub(super) id: String,
    pub(super) parent: String,
    pub(super) start: u64,
    /// The tool call that it records.
    pub(super) call: Option<CallFields>,
    /// The span records a whole run of an agent, whose framework then records the tools too.
    pub(super) is_agent: bool,
    /// The span records the server's handling of a request.
    pub(super) is_server: bool,
}

impl TraceSpan {
    /// The id of its trace.
    pub fn trace_id(&self) -> &str {
        &self.trace
    }

    /// The tool whose call it records.
    pub fn tool(&self) -> Option<&str> {
        self.call.as_ref()?.name.as_deref()
    }

    pub(super) fn read(span: &Value, attributes: &Map<String, Value>) -> Self {
        let text = |keys: &[&str]| {
            let value = keys
                .iter()
                .find_map(|key| attributes.get(*key).filter(|value| !value.is_null()))?;
            Some(value.as_str().map_or_else(|| value.to_string(), String::from))
        };
        let id = |key: &str| span[key].as_str().unwrap_or_default().to_lowercase();
        let title = span["name"].as_str().unwrap_or_default();
        let operation = text(&[OPERATION]);
        let kind = text(&KIND).unwrap_or_default().to_lowercase();
        let in_title = title.strip_prefix("execute_tool ");
        let is_tool = kind == "tool"
            || title == "ai.toolCall"
            || operation
                .as_ref()
                .map_or(in_title.is_some() || attributes.contains_key(NAME[0]), |name| {
                    name == "execute_tool"
                });
        let status = &span["status"];
        let has_failed = status["code"] == 2
            || status["code"] == "STATUS_CODE_ERROR"
            || attributes.contains_key("error.type");
        let cause = status["message"].as_str().filter(|cause| !cause.is_empty()).map(String::from);
        let failure =
            has_failed.then(|| failed_result(&cause.or(text(&RESULT)).unwrap_or_default()));
        let call = is_tool.then(|| CallFields {
            id: text(&ID),
            name: text(&NAME).or(Some(in_title.unwrap_or(title).into())),
            arguments: text(&ARGUMENTS).filter(|arguments| arguments != "__REDACTED__"),
            result: failure.or(text(&RESULT).map(unwrapped)),
            ..CallFields::default()
        });
        let start = &span["startTimeUnixNano"];
        Self {
            trace: id("traceId"),
            id: id("spanId"),
            parent: id("parentSpanId"),
            start: start.as_u64().or_else(|| start.as_str()?.parse().ok()).unwrap_or(0),
            call,
            is_agent: operation.is_some_and(|name| name == "invoke_agent")
                || ["agent", "chain"].contains(&&*kind)
                || ["ai.streamText", "ai.generateText"].contains(&title),
            is_server: span["kind"] == 2 || span["kind"] == "SPAN_KIND_SERVER",
        }
    }

    /// The bytes that keeping it takes.
    pub(super) fn size(&self) -> usize {
        let of_call =
            self.call.iter().flat_map(|call| [&call.id, &call.name, &call.arguments, &call.result]);
        let texts = of_call.flatten().chain([&self.trace, &self.id, &self.parent]);
        size_of::<Self>() + texts.map(String::len).sum::<usize>()
    }
}

/// LangChain's instrumentations record the whole tool message, of which the result is one field.
fn unwrapped(result: String) -> String {
    let written = Json::parse(&result);
    let fields = written.object();
    let is_message = |fields: &Object| fields.has("tool_call_id");
    let inner = fields.first(&["data", "kwargs"]).unwrap_or_default().object();
    let message =
        WrittenMessage::read(written).ok().filter(|_| is_message(&fields) || is_message(&inner));
    match message.and_then(|mut message| message.parts.pop()) {
        Some(Part::Result(CallFields { result: Some(content), .. })) => content,
        _ => result,
    }
}
