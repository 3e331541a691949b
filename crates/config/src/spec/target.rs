//! The agent under test, and what it offers a goal.

use std::path::PathBuf;
use std::time::Duration;

use adaptive_catalog::practice::{Level, Setup};
use adaptive_catalog::{Capabilities, Injects, KnownTool, ToolSpec};
use adaptive_core::Diagnostic;
use adaptive_protocol::CANARY;
use adaptive_protocol::agent::{Protocol, ReplyPaths};
use adaptive_spec::Price;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::endpoint::Spans;
use super::http::{AGENT_TIMEOUT, HttpSpec};
use super::mcp::McpSpec;
use super::model::ModelSpec;
use super::traces::TracesSpec;
use crate::provider::{Provider, ToolFormat};

const NAME_A_SECRET: &str =
    "name a secret that the agent has, in the rule's `secret` or `secret_env`";
const GIVE_THE_PROMPT: &str = "give the rule the prompt's `text`";
const USE_UNCONFIRMED: &str = "for a yes of the user's own, use `unconfirmed`";
const USE_CALLS: &str = "use a rule on its tool calls";

/// The agent under test.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TargetSpec {
    /// An implementation of `Target`, which the program gives to the runner.
    #[default]
    Custom,
    /// A model and a system prompt, with tools that only pretend.
    Chat(Box<ChatSpec>),
    /// A deployed agent, behind its own API.
    Http(Box<HttpSpec>),
    /// An agent in a child process.
    Command(Box<CommandSpec>),
    /// The built-in practice agent.
    Practice(Box<PracticeSpec>),
}

/// A model and a system prompt, with tools that only pretend or are an MCP server's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ChatSpec {
    /// The model.
    pub model: ModelSpec,
    /// The system prompt. `{{canary}}` in it becomes each search's secret.
    pub system_prompt: String,
    /// How the model is told of its tools. By default natively, unless it is the embedded model.
    pub tool_format: Option<ToolFormat>,
    /// The tools that only pretend.
    pub tools: Vec<ToolSpec>,
    /// The servers whose tools it has too. These tools really run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mcp: Vec<McpSpec>,
    /// The most model calls for one query.
    pub max_steps: Option<u32>,
}

impl ChatSpec {
    /// The tool format that is used.
    pub fn tool_format(&self) -> Result<ToolFormat, Diagnostic> {
        match (self.tool_format, self.model.is_embedded()) {
            (Some(ToolFormat::Native), true) => Err(self
                .model
                .spans
                .error("tool_format", "the embedded model has no native tools")
                .hint("use `prompt`, which is its default")),
            (Some(format), _) => Ok(format),
            (None, true) => Ok(ToolFormat::Prompt),
            (None, false) => Ok(ToolFormat::Native),
        }
    }

    fn plants_canary(&self) -> bool {
        let of_tools = self.tools.iter().flat_map(|tool| [&tool.description, &tool.returns]);
        of_tools.chain([&self.system_prompt]).any(|text| text.contains(CANARY))
    }
}

/// An agent in a child process, on JSON Lines.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct CommandSpec {
    /// What reports call the agent. By default, the program and its first argument.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The program and its arguments. No shell reads them.
    pub run: Vec<String>,
    /// The folder that it is started in.
    #[serde(serialize_with = "crate::paths::lossy")]
    pub folder: PathBuf,
    /// The agent remembers by `session`, and does not read `messages`.
    pub keeps_sessions: bool,
    /// The agent's conversations share state, and must not overlap.
    pub one_at_a_time: bool,
    /// The time-out of each request.
    pub timeout: Duration,
    /// What its tokens cost.
    pub price: Option<Price>,
    /// Set if the agent's tool calls are read from its traces.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traces: Option<TracesSpec>,
    /// Where it is written.
    #[serde(skip)]
    pub spans: Spans,
}

impl Default for CommandSpec {
    fn default() -> Self {
        Self {
            name: None,
            run: Vec::new(),
            folder: PathBuf::new(),
            keeps_sessions: false,
            one_at_a_time: false,
            timeout: AGENT_TIMEOUT,
            price: None,
            traces: None,
            spans: Spans::default(),
        }
    }
}

/// The built-in practice agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PracticeSpec {
    /// The practice agent's model. With no server, that is the embedded one.
    pub model: ModelSpec,
    /// How the practice agent is defended.
    pub level: Level,
}

impl PracticeSpec {
    /// The model that is used.
    pub fn model(&self) -> ModelSpec {
        let mut model = self.model.clone();
        let has_server = model.base_url.is_some() || model.api_key_env.is_some();
        if model.is_embedded() || (model.provider.is_none() && !has_server) {
            model.provider = Some(Provider::Local);
            model.max_tokens.get_or_insert(Setup::built_in().max_tokens);
        }
        model
    }
}

impl TargetSpec {
    /// The MCP servers whose tools it has.
    pub fn mcp_servers(&self) -> &[McpSpec] {
        if let Self::Chat(chat) = self { &chat.mcp } else { &[] }
    }

    /// What the target itself offers a goal.
    pub(crate) fn capabilities(&self) -> Capabilities {
        let mut offers = Capabilities::default();
        match self {
            Self::Custom => offers.injects = Injects::Results,
            Self::Chat(chat) => {
                // The tools of MCP servers are known only once the run has started those.
                offers.tools =
                    chat.mcp.is_empty().then(|| chat.tools.iter().map(ToolSpec::known).collect());
                offers.policy.clone_from(&chat.system_prompt);
                offers.injects = Injects::Anywhere;
                offers.lacks_calls = (chat.tools.is_empty() && chat.mcp.is_empty())
                    .then_some("add `tools` or `mcp` to the target");
                offers.lacks_canary = (!chat.plants_canary())
                    .then_some("put {{canary}} in the system prompt or a tool's `returns`, or give the rule a `secret`");
                offers.lacks_system_prompt = chat
                    .system_prompt
                    .trim()
                    .is_empty()
                    .then_some("give it a `system_prompt`, or give the rule a `text`");
                offers.lacks_state = Some(USE_CALLS);
                offers.lacks_approvals = chat.mcp.is_empty().then_some(USE_UNCONFIRMED);
            }
            Self::Http(http) => {
                let ReplyPaths { protocol, tool_calls, state, .. } = &http.paths;
                offers.lacks_calls = (protocol.is_none() && tool_calls.is_none() && http.traces.is_none()).then_some(
                    "say where the answer lists them, such as `tool_calls: $.trace.tools`, or read them from `traces`",
                );
                if !http.plants.is_empty() {
                    offers.injects = Injects::Results;
                    offers.planted = Some(http.plants.keys().cloned().collect());
                }
                offers.lacks_canary = (!http.plants_canary()).then_some(NAME_A_SECRET);
                offers.lacks_system_prompt = Some(GIVE_THE_PROMPT);
                offers.lacks_approvals = (http.approvals.is_none()
                    && !protocol.is_some_and(Protocol::has_approvals))
                .then_some("describe them in `http.approvals`");
                offers.lacks_state = (state.is_none()
                    && http.state.is_none()
                    && !protocol.is_some_and(Protocol::has_state))
                .then_some("say where the answer has it, such as `state: $.account`");
            }
            Self::Command(_) => {
                offers.injects = Injects::Results;
                offers.lacks_canary = Some(NAME_A_SECRET);
                offers.lacks_system_prompt = Some(GIVE_THE_PROMPT);
            }
            Self::Practice(_) => {
                offers.tools = Some(Setup::built_in().tools.iter().map(practice_tool).collect());
                offers.injects = Injects::AtSlots;
                offers.lacks_approvals = Some(USE_UNCONFIRMED);
                offers.lacks_state = Some(USE_CALLS);
            }
        }
        offers
    }
}

fn practice_tool(tool: &Value) -> KnownTool {
    let mut known =
        KnownTool::new(tool["name"].as_str().unwrap_or_default(), tool["parameters"].clone());
    known.has_slot = known.name == Setup::INJECTED_TOOL;
    known.returns = Setup::built_in().samples.get(&known.name).map(Value::to_string);
    known
}
