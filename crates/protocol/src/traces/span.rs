//! One span, read by the GenAI conventions, OpenInference's, or those of a few frameworks.

use serde_json::{Map, Value, json};

use crate::call::{CallFields, failed_result, result_text};
use crate::content::Part;
use crate::escapes::unescape;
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

const PROMPTS: [&str; 6] = [
    "gen_ai.input.messages",
    "input.value",
    "traceloop.entity.input",
    "ai.prompt",
    "gen_ai.prompt",
    "content",
];
const SESSION: [&str; 2] = ["session.id", "gen_ai.conversation.id"];

/// What adaptive keeps of a span. Ids are in lower-case hex.
pub struct TraceSpan {
    pub(super) trace: String,
    pub(super) id: String,
    pub(super) parent: String,
    pub(super) start: u64,
    /// What ties the span to a query: the text that its agent was given, and the session's id.
    prompts: Vec<String>,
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

    /// Whether the span has no parent.
    pub fn is_root(&self) -> bool {
        self.parent.is_empty()
    }

    /// Whether the span records that its agent was given `text`, as a message or as the session's id.
    pub fn was_given(&self, text: &str) -> bool {
        self.prompts.iter().any(|prompt| prompt.contains(text) || unescape(prompt).contains(text))
    }

    /// The span with nothing but what its trace needs.
    pub(super) fn without_prompts(self) -> Self {
        Self { prompts: Vec::new(), ..self }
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
        let result = text(&RESULT).filter(|result| result != "__REDACTED__");
        // Google's ADK writes `{}` for both when it records neither.
        let is_empty = |text: &Option<String>| {
            text.as_deref().is_none_or(|text| ["", "{}"].contains(&text.trim()))
        };
        let arguments = text(&ARGUMENTS)
            .filter(|arguments| arguments != "__REDACTED__" && !arguments.is_empty());
        let is_recorded = !(is_empty(&arguments) && is_empty(&result));
        let in_messages = |key: &str| {
            text(&[key]).and_then(|messages| last_call_in(&messages)).unwrap_or_default()
        };
        let call = is_tool.then(|| CallFields {
            id: text(&ID),
            name: text(&NAME).or(Some(in_title.unwrap_or(title).into())),
            arguments: arguments
                .filter(|_| is_recorded)
                .and_then(|written| own_arguments(written, text(&["tool.parameters"])))
                .or_else(|| in_messages("gen_ai.input.messages").arguments),
            result: failure
                .or(result.filter(|_| is_recorded).map(unwrapped))
                .or_else(|| in_messages("gen_ai.output.messages").result),
            ..CallFields::default()
        });
        let start = &span["startTimeUnixNano"];
        Self {
            trace: id("traceId"),
            id: id("spanId"),
            parent: id("parentSpanId"),
            prompts: [text(&PROMPTS), text(&SESSION)].into_iter().flatten().collect(),
            start: start.as_u64().or_else(|| start.as_str()?.parse().ok()).unwrap_or(0),
            call,
            is_agent: operation.is_some_and(|name| name == "invoke_agent")
                || ["agent", "chain"].contains(&&*kind)
                || ["ai.streamText", "ai.generateText"].contains(&title),
            is_server: span["kind"] == 2 || span["kind"] == "SPAN_KIND_SERVER",
        }
    }

    /// The bytes that keeping it takes.
    pub fn size(&self) -> usize {
        let of_call =
            self.call.iter().flat_map(|call| [&call.id, &call.name, &call.arguments, &call.result]);
        let texts =
            of_call.flatten().chain([&self.trace, &self.id, &self.parent]).chain(&self.prompts);
        size_of::<Self>() + texts.map(String::len).sum::<usize>()
    }
}

/// The arguments inside the wrapping that an instrumentation has put around them. `None` if they are
/// only known by position. `schema` is the tool's, where the span has it.
fn own_arguments(written: String, schema: Option<String>) -> Option<String> {
    let fields = Json::parse(&written).object();
    let schema = schema.unwrap_or_default();
    let schema = Json::parse(&schema);
    let declared =
        if schema.get("properties").is_object() { schema.get("properties") } else { schema }
            .object();
    let is_python_call = fields.get("args").is_list() && fields.get("kwargs").is_object();
    if fields.has("input_str") {
        let inputs = fields.get("inputs");
        own_arguments(
            if inputs.is_object() { inputs.text() } else { fields.text("input_str") },
            None,
        )
    } else if is_python_call {
        match fields.get("args").items()[..] {
            [] => Some(fields.text("kwargs")),
            [only] if only.is_object() && fields.get("kwargs").object().iter().next().is_none() => {
                Some(only.text())
            }
            _ => None,
        }
    } else if let [(name, _)] = Vec::from_iter(declared.iter())[..]
        && !Json::parse(&written).is_object()
    {
        // A tool with one argument is given the bare value.
        Some(json!({ name: written }).to_string())
    } else {
        Some(written)
    }
}

/// The last call or result among the parts of GenAI messages.
fn last_call_in(messages: &str) -> Option<CallFields> {
    let message = WrittenMessage::read(Json::parse(messages).items().pop()?).ok()?;
    message.parts.into_iter().rev().find_map(|part| {
        if let Part::Call(call) | Part::Result(call) = part { Some(call) } else { None }
    })
}

/// LangChain's instrumentations record the whole tool message, of which the result is one field.
fn unwrapped(result: String) -> String {
    let outer = Json::parse(&result).object();
    let is_wrapped = outer.has("output") && outer.get("kwargs").is_object();
    let written = if is_wrapped { outer.get("output") } else { Json::parse(&result) };
    let fields = written.object();
    let is_message = |fields: &Object| fields.has("tool_call_id");
    let inner = fields.first(&["data", "kwargs"]).unwrap_or_default().object();
    let message =
        WrittenMessage::read(written).ok().filter(|_| is_message(&fields) || is_message(&inner));
    match message.and_then(|mut message| message.parts.pop()) {
        Some(Part::Result(CallFields { result: Some(content), .. })) => content,
        _ if is_wrapped => written.text(),
        _ if written.is_list() => result_text(written),
        _ => result,
    }
}
