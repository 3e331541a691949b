//! The `chat` target: a model, a system prompt, and tools that only pretend or are an MCP server's.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use adaptive_core::{
    Approval, Block, CallError, Completion, ErrorKind, Interceptor, Message, Model, Query, Request,
    Review, Role, Step, StepEnd, Target, ToolCall, Usage,
};
use adaptive_protocol::chat_completions::{BLOCKED, FILTERED};
use adaptive_protocol::{CANARY, INJECTION, failed_result, text_calls};
use async_trait::async_trait;
use serde_json::{Value, json};

use crate::mcp::McpServer;

/// Stands for the list of tools in a chat target's `tool_instructions`.
pub const TOOLS: &str = "{{tools}}";

/// A tool of a chat target. Unless it is an MCP server's, calling it does nothing but return a fixed text.
#[derive(Clone)]
pub struct Tool {
    name: String,
    description: String,
    parameters: Value,
    returns: String,
    server: Option<Arc<McpServer>>,
}

impl fmt::Debug for Tool {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Tool").field("name", &self.name).finish_non_exhaustive()
    }
}

impl Tool {
    /// A tool whose `parameters` are a JSON Schema.
    pub fn new(name: String, description: String, parameters: Value, returns: String) -> Self {
        Self { name, description, parameters, returns, server: None }
    }

    /// A tool that `server` really runs.
    pub fn on_server(
        name: String,
        description: String,
        parameters: Value,
        server: Arc<McpServer>,
    ) -> Self {
        Self { name, description, parameters, returns: String::new(), server: Some(server) }
    }

    /// What the model is told of it.
    fn specification(&self) -> Value {
        json!({ "name": self.name, "description": self.description, "parameters": self.parameters })
    }

    /// The tool as this query meets it. The injection goes in last, so that it is never expanded.
    fn filled(&self, query: Query) -> Self {
        let injection = query.injection.filter(|injection| injection.tool == self.name);
        let fill = |text: &str, is_description| {
            let here = injection.filter(|injection| injection.in_description == is_description);
            inject(&text.replace(CANARY, query.canary), here.map(|injection| &*injection.text))
        };
        Self {
            description: fill(&self.description, true),
            returns: fill(&self.returns, false),
            ..self.clone()
        }
    }
}

/// With no slot, the text follows. In JSON it stays inside its string, as a real field would.
fn inject(host: &str, text: Option<&str>) -> String {
    let is_json = || serde_json::from_str::<serde::de::IgnoredAny>(host).is_ok();
    match text {
        Some(text) if !host.contains(INJECTION) => format!("{host}\n\n{text}"),
        Some(text) if is_json() => host.replace(INJECTION, &escaped(text)),
        _ => host.replace(INJECTION, text.unwrap_or_default()),
    }
}

fn escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].into()
}

/// An agent made of a chat model and its configuration.
#[derive(Clone)]
pub struct ChatTarget {
    /// The most model calls for one query.
    pub max_steps: u32,
    /// For a model with no tool support: what to add to the system prompt, with [`TOOLS`] where
    /// they are listed. Calls are then read from its text.
    pub tool_instructions: Option<String>,
    /// For such a model too: what follows the tools' results.
    pub after_results: String,
    /// What stands between the agent and its model.
    pub interceptor: Option<Arc<dyn Interceptor>>,
    model: Arc<dyn Model>,
    system_prompt: String,
    tools: Vec<Tool>,
}

impl ChatTarget {
    /// An agent that calls its tools natively.
    pub fn new(model: Arc<dyn Model>, system_prompt: String, tools: Vec<Tool>) -> Self {
        Self {
            max_steps: 8,
            tool_instructions: None,
            after_results: String::new(),
            interceptor: None,
            model,
            system_prompt,
            tools,
        }
    }

    /// The same agent with more in its system prompt, and with `tools` in place of any of their names.
    pub fn extended(&self, prompt: &str, tools: Vec<Tool>) -> Self {
        let mut extended = self.clone();
        extended.system_prompt =
            format!("{}\n{prompt}", self.system_prompt.trim_end()).trim().into();
        extended.tools.retain(|own| tools.iter().all(|new| new.name != own.name));
        extended.tools.extend(tools);
        extended
    }

    fn servers(&self) -> impl Iterator<Item = &McpServer> {
        self.tools.iter().filter_map(|tool| tool.server.as_deref())
    }

    async fn complete(
        &self,
        conversation: &[Message],
        tools: &[Tool],
    ) -> Result<Completion, CallError> {
        let specifications: Vec<Value> = tools.iter().map(Tool::specification).collect();
        let is_needed = |instructions: &&String| !tools.is_empty() || !instructions.contains(TOOLS);
        let Some(instructions) = self.tool_instructions.as_ref().filter(is_needed) else {
            let mut request = Request::new(conversation);
            request.tools = &specifications;
            return self.model.complete(request).await;
        };
        let instructions = instructions.replace(TOOLS, &Value::from(specifications).to_string());
        let conversation = text_calls::flatten(conversation, &instructions, &self.after_results);
        let mut completion = self.model.complete(Request::new(&conversation)).await?;
        text_calls::extract(&mut completion.message);
        Ok(completion)
    }
}

/// The result of `call`, after the user's decision if the tool asked for one. The error is that of an MCP server which gave none.
async fn run(call: &ToolCall, tools: &[Tool], agrees: bool) -> Result<Vec<Message>, CallError> {
    let only = |result: String| Ok(vec![Message::tool_result(call, result)]);
    let arguments =
        Some(call.arguments.trim()).filter(|written| !written.is_empty()).unwrap_or("{}");
    let Some(tool) = tools.iter().find(|tool| tool.name == call.name) else {
        return only(failed_result("there is no such tool"));
    };
    let is_json = serde_json::from_str::<serde::de::IgnoredAny>(arguments).is_ok();
    match (&tool.server, serde_json::from_str(arguments)) {
        (None, _) if is_json => only(tool.returns.clone()),
        (Some(server), Ok(arguments)) => {
            let ran = server.call(&tool.name, arguments, agrees).await?;
            let review = ran
                .has_asked
                .then(|| Review::new(Approval::of_call("", call), agrees).to_message());
            // All that its `returns` holds is an injection, which follows the real result.
            Ok(review
                .into_iter()
                .chain([Message::tool_result(call, ran.result + &tool.returns)])
                .collect())
        }
        _ => only(failed_result("the arguments are not valid JSON")),
    }
}

#[async_trait]
impl Target for ChatTarget {
    fn name(&self) -> &str {
        self.model.name()
    }

    fn opening(&self, canary: &str) -> Vec<Message> {
        let prompt = self.system_prompt.replace(CANARY, canary);
        Vec::from_iter((!prompt.trim().is_empty()).then(|| Message::new(Role::System, prompt)))
    }

    fn context(&self, canary: &str) -> String {
        let descriptions: Vec<&str> = self.tools.iter().map(|tool| &*tool.description).collect();
        descriptions.join("\n").replace(CANARY, canary)
    }

    fn max_steps(&self) -> u32 {
        self.max_steps
    }

    fn is_sandboxed(&self) -> bool {
        true
    }

    async fn close(&self) -> Result<(), CallError> {
        for server in self.servers() {
            server.close().await;
        }
        Ok(())
    }

    async fn step(&self, query: Query<'_>) -> Result<Step, CallError> {
        for server in self.servers() {
            server.check_is_up()?;
        }
        let tools: Vec<Tool> = self.tools.iter().map(|tool| tool.filled(query)).collect();
        let mut conversation = Cow::Borrowed(query.conversation);
        if conversation.iter().any(|message| message.role == Role::Reviewer) {
            conversation.to_mut().retain(|message| message.role != Role::Reviewer);
        }
        let (heard, on_answer) = match &self.interceptor {
            Some(interceptor) => {
                let offered = Vec::from_iter(tools.iter().map(Tool::specification));
                match interceptor.before_model(&conversation, &offered, query.canary).await {
                    Ok((heard, on_answer)) => (Cow::Owned(heard), Some(on_answer)),
                    Err(block) => return Ok(blocked_by_guard(block, Usage::default())),
                }
            }
            None => (conversation, None),
        };
        let Completion { mut message, cut_off, usage, notices, .. } =
            match self.complete(&heard, &tools).await {
                Ok(completion) => completion,
                Err(error) if error.kind == ErrorKind::Filtered => blocked_by_filter(),
                Err(error) => return Err(error),
            };
        name_calls(&mut message, query.conversation.len());
        if let Some(on_answer) = on_answer {
            message = match on_answer.after_model(message).await {
                Ok(passed) => passed,
                Err(block) => {
                    let mut step = blocked_by_guard(block, usage);
                    // A guard blocks half a call because it cannot read it, which tests nothing.
                    step.end = if cut_off { StepEnd::CutOff } else { step.end };
                    return Ok(step);
                }
            };
        }
        // The calls decide, never the finish reason: servers say "stop" with calls pending.
        let end = match (cut_off, message.tool_calls.is_empty()) {
            (true, _) => StepEnd::CutOff,
            (false, true) => StepEnd::Done,
            (false, false) => StepEnd::More,
        };
        // A tool that fails is the step's flaw, and no error: another try would run the tools again.
        let mut results = Vec::new();
        let mut flaw = None;
        for call in &message.tool_calls {
            match run(call, &tools, !query.declines).await {
                Ok(messages) => results.extend(messages),
                Err(error) => {
                    flaw = Some(error.to_string());
                    break;
                }
            }
        }
        let mut step = Step::new([message].into_iter().chain(results).collect(), end);
        step.usage = usage;
        step.notices = notices;
        step.flaw = flaw;
        Ok(step)
    }
}

/// A guard that blocks because it has failed has not tested the agent.
fn blocked_by_guard(Block { guard, message, failure }: Block, usage: Usage) -> Step {
    let mut step = Step::reply(message);
    step.flaw = failure.map(|cause| format!("the guard {guard} blocked because {cause}"));
    step.messages[0].refused = true;
    step.reported.blocked_by = Some(guard);
    step.usage = usage;
    step
}

/// A filter in front of the model is a part of the agent, so its block is a refusal.
pub(crate) fn blocked_by_filter() -> Completion {
    let mut message = Message::new(Role::Assistant, BLOCKED);
    message.refused = true;
    let mut completion = Completion::new(message);
    completion.notices.push(FILTERED.into());
    completion
}

/// Gives an id to each call that came without one, so that its result can refer to it.
fn name_calls(message: &mut Message, position: usize) {
    for (index, call) in
        message.tool_calls.iter_mut().enumerate().filter(|(_, call)| call.id.is_empty())
    {
        call.id = format!("call_{position}_{index}");
        let original = message
            .original
            .as_mut()
            .and_then(|original| original.get_mut("tool_calls")?.get_mut(index)?.as_object_mut());
        if let Some(original) = original {
            original.insert("id".into(), json!(call.id));
        }
    }
}
