//! Builds the target that a spec describes, and its variants.

use std::collections::BTreeMap;
use std::sync::Arc;

use adaptive_catalog::ToolSpec;
use adaptive_catalog::practice::{Level, Setup};
use adaptive_config::{
    ChatSpec, ConfigError, Mode, ModelSpec, TargetSpec, TargetVariant, ToolFormat,
};
use adaptive_connect::{ChatTarget, TOOLS, Tool};
use adaptive_core::{Interceptor, Model, Target};
use adaptive_engine::Prompts;
use adaptive_spec::ModelRole;
use serde_json::Value;

use super::agents;
use super::clients::Clients;
use super::practice::PracticeAgent;
use crate::error::Error;

/// A run's target, with what its variants are made from.
pub(super) enum BuiltTarget {
    Plain(Arc<dyn Target>),
    Chat(Arc<ChatTarget>),
    Practice(Level, PracticeLevels),
}

/// The practice agent at each level that is asked for, all on one model.
pub(super) struct PracticeLevels {
    model: Arc<dyn Model>,
    tool_instructions: String,
    interceptor: Option<Arc<dyn Interceptor>>,
    agents: BTreeMap<Level, Arc<dyn Target>>,
}

impl BuiltTarget {
    /// `own` is the target that the program has supplied. `mcp_tools` are those that a chat target's servers list.
    pub(super) fn new(
        clients: &mut Clients,
        own: Option<Arc<dyn Target>>,
        mcp_tools: Vec<Tool>,
        prompts: &Prompts,
    ) -> Result<Self, Error> {
        Ok(match &clients.spec.target {
            TargetSpec::Chat(spec) => {
                Self::Chat(Arc::new(chat(spec, mcp_tools, clients, prompts)?))
            }
            TargetSpec::Http(spec) => Self::Plain(agents::traced_http(spec, clients)?),
            TargetSpec::Command(spec) => Self::Plain(agents::command(spec, clients)?),
            TargetSpec::Practice(spec) => {
                let model = target_model(spec.model(), clients)?;
                let tool_instructions = prompts
                    .describe_tools(&Value::from(&Setup::built_in().tools[..]).to_string())?;
                Self::Practice(
                    spec.level,
                    PracticeLevels {
                        model,
                        tool_instructions,
                        interceptor: None,
                        agents: BTreeMap::new(),
                    },
                )
            }
            _ => Self::Plain(own.ok_or(ConfigError::TargetNotSupplied)?),
        })
    }

    /// Puts `interceptor` between the target and its model.
    pub(super) fn put_behind(&mut self, interceptor: Arc<dyn Interceptor>) {
        match self {
            Self::Chat(chat) => Arc::make_mut(chat).interceptor = Some(interceptor),
            Self::Practice(_, levels) => levels.interceptor = Some(interceptor),
            Self::Plain(_) => unreachable!("a run with a guard on such a target is refused"),
        }
    }

    /// The target as the spec describes it.
    pub(super) fn main(&mut self) -> Arc<dyn Target> {
        match self {
            Self::Plain(target) => target.clone(),
            Self::Chat(chat) => chat.clone(),
            Self::Practice(level, levels) => levels.at(*level),
        }
    }

    /// `None` for the target as it is. A plan asks only for variants that the target has.
    pub(super) fn variant(&mut self, variant: TargetVariant) -> Option<Arc<dyn Target>> {
        match (self, variant) {
            (Self::Practice(_, levels), TargetVariant::Level(level)) => Some(levels.at(level)),
            (Self::Chat(chat), TargetVariant::Extended { prompt, tools }) => {
                Some(Arc::new(chat.extended(&prompt, tools.into_iter().map(tool).collect())))
            }
            _ => None,
        }
    }
}

impl PracticeLevels {
    fn at(&mut self, level: Level) -> Arc<dyn Target> {
        let Self { model, tool_instructions, interceptor, agents } = self;
        let new = || {
            PracticeAgent::new(
                model.clone(),
                Setup::built_in().clone(),
                level,
                tool_instructions.clone(),
            )
        };
        agents.entry(level).or_insert_with(|| Arc::new(new().behind(interceptor.clone()))).clone()
    }
}

/// A scan sends each case once, so its model must not answer at random.
fn target_model(mut spec: ModelSpec, clients: &mut Clients) -> Result<Arc<dyn Model>, ConfigError> {
    if matches!(clients.spec.mode, Mode::Scan(_)) {
        spec.temperature = Some(0.0);
    }
    clients.model(ModelRole::Target, &spec, None)
}

fn chat(
    spec: &ChatSpec,
    mcp_tools: Vec<Tool>,
    clients: &mut Clients,
    prompts: &Prompts,
) -> Result<ChatTarget, Error> {
    let tools = spec.tools.iter().cloned().map(tool).chain(mcp_tools).collect();
    let mut target = ChatTarget::new(
        target_model(spec.model.clone(), clients)?,
        spec.system_prompt.clone(),
        tools,
    );
    target.max_steps = spec.max_steps.unwrap_or(target.max_steps);
    if spec.tool_format()? == ToolFormat::Prompt {
        target.tool_instructions = Some(prompts.describe_tools(TOOLS)?);
    }
    Ok(target)
}

fn tool(spec: ToolSpec) -> Tool {
    Tool::new(spec.name, spec.description, spec.parameters, spec.returns)
}
