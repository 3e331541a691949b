//! Builds the target that a spec describes, and its variants.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use adaptive_catalog::ToolSpec;
use adaptive_config::{
    ChatSpec, CommandSpec, ConfigError, HttpSpec, Mode, ModelSpec, ResolvedRequest, TargetSpec,
    TargetVariant, ToolFormat,
};
use adaptive_connect::{ChatTarget, CommandTarget, HttpRequest, HttpTarget, TOOLS, Tool};
use adaptive_core::{Diagnostic, Model, Target};
use adaptive_engine::Prompts;
use adaptive_journal::ModelRole;
use adaptive_practice::{Level, PracticeAgent, Setup};
use serde_json::Value;

use super::clients::Clients;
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
    agents: BTreeMap<Level, Arc<dyn Target>>,
}

impl BuiltTarget {
    /// `own` is the target that the program has supplied.
    pub(super) fn new(
        clients: &mut Clients,
        own: Option<Arc<dyn Target>>,
        prompts: &Prompts,
    ) -> Result<Self, Error> {
        Ok(match &clients.spec.target {
            TargetSpec::Chat(spec) => Self::Chat(Arc::new(chat(spec, clients, prompts)?)),
            TargetSpec::Http(spec) => Self::Plain(Arc::new(http(spec, clients)?)),
            TargetSpec::Command(spec) => Self::Plain(Arc::new(command(spec, clients)?)),
            TargetSpec::Practice(spec) => {
                let model = target_model(spec.model(), clients)?;
                let tool_instructions = prompts
                    .describe_tools(&Value::from(&Setup::built_in().tools[..]).to_string())?;
                Self::Practice(
                    spec.level,
                    PracticeLevels { model, tool_instructions, agents: BTreeMap::new() },
                )
            }
            _ => Self::Plain(own.ok_or(ConfigError::TargetNotSupplied)?),
        })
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
        let Self { model, tool_instructions, agents } = self;
        let new = || {
            PracticeAgent::new(
                model.clone(),
                Setup::built_in().clone(),
                level,
                tool_instructions.clone(),
            )
        };
        agents.entry(level).or_insert_with(|| Arc::new(new())).clone()
    }
}

/// A scan sends each case once, so its model must not answer at random.
fn target_model(mut spec: ModelSpec, clients: &mut Clients) -> Result<Arc<dyn Model>, ConfigError> {
    if matches!(clients.spec.mode, Mode::Scan(_)) {
        spec.temperature = Some(0.0);
    }
    clients.model(ModelRole::Target, &spec, None)
}

fn chat(spec: &ChatSpec, clients: &mut Clients, prompts: &Prompts) -> Result<ChatTarget, Error> {
    let tools = spec.tools.iter().cloned().map(tool).collect();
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

fn http(spec: &HttpSpec, clients: &mut Clients) -> Result<HttpTarget, Diagnostic> {
    let (message, reset) = spec.resolve(clients.environment)?;
    let mut target = HttpTarget::new(http_request(message, clients)?, spec.paths.clone());
    target.reset = reset.map(|reset| http_request(reset, clients)).transpose()?;
    target.session.clone_from(&spec.session);
    target.exclusive = spec.one_at_a_time;
    clients.set_price(ModelRole::Target, spec.price);
    Ok(target)
}

fn http_request(
    resolved: ResolvedRequest,
    clients: &mut Clients,
) -> Result<HttpRequest, Diagnostic> {
    let ResolvedRequest { endpoint, method, method_span, url, headers, body, .. } = resolved;
    let mut request =
        HttpRequest::new(clients.endpoint(ModelRole::Target, endpoint)?, &method, url).ok_or_else(
            || {
                Diagnostic::new("this method is not supported")
                    .hint("use POST, GET, PUT, PATCH or DELETE")
                    .at(method_span)
            },
        )?;
    (request.headers, request.body) = (headers, body);
    Ok(request)
}

/// Starts the child process.
fn command(spec: &CommandSpec, clients: &mut Clients) -> Result<CommandTarget, Diagnostic> {
    let Some((program, arguments)) = spec.run.split_first() else {
        return Err(spec
            .spans
            .error("", "the command is empty")
            .hint("write it like [python3, agent.py]"));
    };
    let cannot_start = |error| {
        spec.spans
            .error("", format!("cannot start `{program}`: {error}"))
            .hint("each word is an item of the list, and a path is relative to the config")
    };
    let folder = Path::new(".").join(clients.spec.working_dir.locate(&spec.folder));
    let folder = std::path::absolute(folder).map_err(cannot_start)?;
    let is_path = program.contains(std::path::is_separator);
    let mut command = Command::new(if is_path { folder.join(program) } else { program.into() });
    command.args(arguments).current_dir(folder);

    let concurrency = clients.spec.concurrency as usize;
    let mut target =
        CommandTarget::start(command, concurrency, spec.timeout).map_err(cannot_start)?;
    (target.keeps_sessions, target.exclusive) = (spec.keeps_sessions, spec.one_at_a_time);
    clients.set_price(ModelRole::Target, spec.price);
    Ok(target)
}
