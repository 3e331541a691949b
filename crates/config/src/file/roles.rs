//! The config's attacker, judge and target, as specs.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use adaptive_catalog::{KnownTool, normalise_slots, read_tools, tools_in};
use adaptive_core::yaml::Yaml;
use adaptive_core::{Diagnostic, Source};
use adaptive_spec::User;
use serde::Deserialize;

use super::document::Document;
use super::http::{account, http, request};
use super::keys::{Chat, Command, Mcp, ModelKeys, Request, Strategy, Target, Traces};
use super::located::{headers, span, take};
use super::scalars::Located;
use crate::error::ConfigError;
use crate::overrides::{AgentProcess, AttackerOverrides, Overrides, ScanModel};
use crate::paths::WorkingDir;
use crate::provider::Provider;
use crate::spec::{
    AttackerSpec, ChatSpec, CommandSpec, HttpSpec, McpSpec, ModelSpec, PracticeSpec, Spans,
    StrategySpec, TargetSpec, TracesSpec,
};

/// A text that describes the target. The practice agent has its own.
pub(super) fn description(document: &Document, text: fn(&Target) -> &Option<String>) -> String {
    let written = |document: &Document| text(&document.keys.target.as_ref()?.value).clone();
    written(document)
        .or_else(|| written(&document.is_practice().then(Document::practice)?))
        .unwrap_or_default()
}

/// The `model` of a guard's policy, whose file is in `folder`.
pub fn policy_model(policy: &Source, folder: &Path) -> Result<Option<ModelSpec>, Diagnostic> {
    #[derive(Deserialize)]
    struct Keys {
        model: Option<Located<ModelKeys>>,
    }

    let mut document = Document::practice();
    document.source = policy.clone();
    document.folder = folder.into();
    Ok(policy.parse::<Keys>("docs/config.md")?.model.map(|written| model(&document, &written)))
}

pub(super) fn strategies(document: &Document) -> BTreeMap<String, StrategySpec> {
    let read = |(name, written): (&String, &Located<Strategy>)| {
        let mut spans = Spans::default();
        spans.set("", span(document, Some(written)));
        let Strategy { command, timeout } = &written.value;
        let timeout = timeout.map(|timeout| timeout.0);
        (
            name.clone(),
            StrategySpec { run: command.clone(), folder: document.folder.clone(), timeout, spans },
        )
    };
    document.keys.strategies.iter().flatten().map(read).collect()
}

pub(super) fn judge(document: &Document) -> Option<ModelSpec> {
    document.keys.judge.as_ref().map(|written| model(document, written))
}

pub(super) fn attacker(
    document: &Document,
    overrides: &AttackerOverrides,
) -> Result<AttackerSpec, ConfigError> {
    let mut attacker =
        document.keys.attacker.as_ref().map_or_else(AttackerSpec::default, |written| {
            AttackerSpec { model: model(document, written), profile: written.value.profile }
        });
    let is_embedded = attacker.model.is_embedded();
    if overrides.base_url.is_some() || (overrides.model.is_some() && is_embedded) {
        // Nothing but the name goes to another server, and least of all the config's key.
        let name = attacker.model.model.filter(|_| !is_embedded).or(overrides.model.clone());
        attacker = ModelSpec::named(name.ok_or(ConfigError::AttackerServerWithoutModel)?).into();
    }
    let model = &mut attacker.model;
    // The config's price is that of the config's model.
    model.price =
        model.price.filter(|_| overrides.model.is_none() || overrides.model == model.model);
    let AttackerOverrides { model: name, base_url, api_key_env, .. } = overrides;
    override_server(model, [name, base_url, api_key_env]);
    model.temperature = overrides.temperature.or(model.temperature);
    attacker.profile = overrides.profile.or(attacker.profile);
    Ok(attacker)
}

/// A value that is not from the config has no line in it.
fn override_server(model: &mut ModelSpec, values: [&Option<String>; 3]) {
    let fields = [
        ("model", &mut model.model),
        ("base_url", &mut model.base_url),
        ("api_key_env", &mut model.api_key_env),
    ];
    for ((key, field), value) in fields.into_iter().zip(values).filter(|(_, value)| value.is_some())
    {
        field.clone_from(value);
        model.spans.set(key, None);
    }
}

pub(super) fn target(
    document: &Document,
    overrides: &Overrides,
) -> Result<TargetSpec, ConfigError> {
    if let Some(agent) = &overrides.agent {
        return Ok(TargetSpec::Command(Box::new(process(document, agent))));
    }
    let Some(target) = &document.keys.target else { return Ok(TargetSpec::Custom) };
    let keys = &target.value;
    if let Some(traces) =
        keys.traces.as_ref().filter(|_| keys.chat.is_some() || keys.practice.is_some())
    {
        let message = "`traces` is for an `http` or a `command` agent";
        return Err(document
            .source
            .error(traces, message)
            .hint("adaptive sees every call of this target, so remove it")
            .into());
    }
    let traces = keys.traces.as_ref().map(|written| traces(document, written));
    Ok(match (&keys.chat, &keys.http, &keys.command, &keys.practice) {
        (None, None, None, Some(written)) => {
            let level = overrides.level.or(written.value.level).unwrap_or_default();
            TargetSpec::Practice(Box::new(PracticeSpec { model: model(document, written), level }))
        }
        (.., None) if overrides.level.is_some() => {
            return Err(ConfigError::LevelWithoutPractice(document.source.name.to_string()));
        }
        (Some(written), None, None, None) => {
            TargetSpec::Chat(Box::new(chat(document, written, overrides.scan_model.as_ref())?))
        }
        (None, Some(written), None, None) => {
            let users = keys.users.iter().flat_map(|users| &users.value);
            let accounts =
                users.map(|(name, user)| (name.clone(), account(document, user))).collect();
            TargetSpec::Http(Box::new(HttpSpec { traces, accounts, ..http(document, written) }))
        }
        (None, None, Some(written), None) => {
            TargetSpec::Command(Box::new(CommandSpec { traces, ..command(document, written) }))
        }
        _ => {
            let message = "a target needs exactly one of `http`, `command`, `chat` and `practice`";
            return Err(document
                .source
                .error(target, message)
                .hint("docs/config.md shows each")
                .into());
        }
    })
}

/// `agent` in the place of the config's target. It keeps the keys of a `command` that it replaces.
fn process(document: &Document, agent: &AgentProcess) -> CommandSpec {
    // A plain function answers in turn, so its time-out includes the wait for the others.
    let usual = CommandSpec { timeout: Duration::from_secs(600), ..CommandSpec::default() };
    let written = document.keys.target.as_ref().and_then(|target| target.value.command.as_ref());
    let spec = written.map_or(usual, |written| command(document, written));
    CommandSpec { run: agent.run.clone(), name: Some(agent.name.clone()), ..spec }
}

/// The users that `target.users` lists, in order.
pub(super) fn users(document: &Document) -> Result<Vec<User>, Diagnostic> {
    let Some(target) = document.keys.target.as_ref().map(|target| &target.value) else {
        return Ok(Vec::new());
    };
    let Some(written) = &target.users else { return Ok(Vec::new()) };
    if written.value.len() > 1 && (target.chat.is_some() || target.practice.is_some()) {
        let message = "only an `http` or a `command` agent can tell several users apart";
        return Err(document.source.error(written, message).hint("list one user for this target"));
    }
    let read = |(name, keys): (&String, &Located<super::keys::User>)| {
        if target.http.is_none() && (keys.value.login.is_some() || keys.value.headers.is_some()) {
            let message = "`login` and `headers` are for an `http` agent";
            return Err(document
                .source
                .error(keys, message)
                .hint("a `command` agent is sent the user's name and `attributes`"));
        }
        let mut user = User::new(name, keys.value.attributes.clone().unwrap_or_default().into());
        user.knows = keys.value.knows.clone().unwrap_or_default();
        user.tasks = keys.value.tasks.iter().flatten().map(|task| task.0.clone()).collect();
        Ok(user)
    };
    written.value.iter().map(read).collect()
}

/// The tools that `target.tools` declares.
pub(super) fn tools(
    document: &Document,
    working_dir: &WorkingDir,
) -> Result<Option<Vec<KnownTool>>, Diagnostic> {
    let Some(target) = &document.keys.target else { return Ok(None) };
    let Some(written) = &target.value.tools else { return Ok(None) };
    if target.value.chat.is_some() || target.value.practice.is_some() {
        let message = "`target.tools` is for an `http` or a `command` agent";
        return Err(document
            .source
            .error(written, message)
            .hint("a `chat` target lists its `tools` under `chat`"));
    }
    let tools = match written.value.as_str() {
        Some(path) => read_tools(&working_dir.locate(&document.folder.join(path))),
        None => tools_in(&written.value, "`target.tools`"),
    };
    let located = |error: Diagnostic| match error.span {
        Some(_) => error,
        None => error.at(document.source.span_of(written)),
    };
    tools.map(Some).map_err(located)
}

fn model<T>(document: &Document, written: &Located<T>) -> ModelSpec
where
    for<'a> ModelKeys: From<&'a T>,
{
    let keys = ModelKeys::from(&written.value);
    let mut spans = Spans::default();
    spans.set("", span(document, Some(written)));
    ModelSpec {
        provider: keys.provider,
        model: take(document, &mut spans, "model", keys.model.as_ref()),
        base_url: take(document, &mut spans, "base_url", keys.base_url.as_ref()),
        api: take(document, &mut spans, "api", keys.api.as_ref()),
        api_key_env: take(document, &mut spans, "api_key_env", keys.api_key_env.as_ref()),
        temperature: keys.temperature.map(|temperature| temperature.0),
        max_tokens: keys.max_tokens.map(|count| count.0),
        timeout: keys.timeout.map(|timeout| timeout.0),
        structured_output: keys.structured_output,
        api_version: keys.api_version,
        headers: headers(document, &mut spans, keys.headers.as_ref()),
        extra_body: take(document, &mut spans, "extra_body", keys.extra_body.as_ref())
            .unwrap_or_default(),
        requests_per_minute: keys.requests_per_minute.map(|count| count.0),
        price: keys.price.map(Into::into),
        folder: document.folder.clone(),
        spans,
    }
}

fn chat(
    document: &Document,
    written: &Located<Chat>,
    scan_model: Option<&ScanModel>,
) -> Result<ChatSpec, Diagnostic> {
    let keys = &written.value;
    let mut chat = ChatSpec { model: model(document, written), ..ChatSpec::default() };
    for tool in keys.tools.iter().flatten() {
        if chat.tools.iter().any(|earlier| earlier.name == tool.name.value) {
            let message = format!("there are two tools named `{}`", tool.name.value);
            return Err(document.source.error(&tool.name, message).hint("rename or remove one"));
        }
        chat.tools.push(tool.spec(&document.source)?);
    }
    chat.mcp =
        keys.mcp.iter().flatten().map(|server| mcp(document, server)).collect::<Result<_, _>>()?;
    chat.system_prompt = normalise_slots(keys.system_prompt.as_deref().unwrap_or_default());
    chat.tool_format =
        take(document, &mut chat.model.spans, "tool_format", keys.tool_format.as_ref());
    chat.max_steps = keys.max_steps.map(|count| count.0);
    if let Some(ScanModel { model, base_url, api_key_env, provider, tool_format }) =
        scan_model.cloned()
    {
        let provider = provider.or(model.is_none().then_some(Provider::Local));
        chat.model = ModelSpec {
            provider,
            model,
            base_url,
            api_key_env,
            spans: Spans::default(),
            ..chat.model
        };
        chat.tool_format = tool_format;
    }
    Ok(chat)
}

fn command(document: &Document, written: &Located<Command>) -> CommandSpec {
    let Command(keys) = &written.value;
    let mut usual = CommandSpec::default();
    usual.spans.set("", span(document, Some(written)));
    CommandSpec {
        run: keys.run.clone(),
        folder: document.folder.clone(),
        keeps_sessions: keys.keeps_sessions.unwrap_or(false),
        one_at_a_time: keys.one_at_a_time.unwrap_or(false),
        timeout: keys.timeout.map_or(usual.timeout, |timeout| timeout.0),
        price: keys.price.map(Into::into),
        ..usual
    }
}

fn traces(document: &Document, written: &Located<Traces>) -> TracesSpec {
    let keys = &written.value;
    let mut traces = TracesSpec::default();
    traces
        .spans
        .set("listen", span(document, keys.listen.as_ref()).or(span(document, Some(written))));
    TracesSpec {
        listen: keys.listen.as_ref().map_or(traces.listen, |listen| listen.value.clone()),
        timeout: keys.timeout.map_or(traces.timeout, |timeout| timeout.0),
        settle: keys.settle.map_or(traces.settle, |settle| settle.0),
        spans: traces.spans,
    }
}

fn mcp(document: &Document, written: &Located<Mcp>) -> Result<McpSpec, Diagnostic> {
    let Mcp { command, env, url, headers, timeout } = &written.value;
    let mut spans = Spans::default();
    let is_child = command.is_some() || env.is_some();
    if is_child == (url.is_some() || headers.is_some()) || (command.is_none() && url.is_none()) {
        let hint = "write `command: [python3, server.py]`, or `url: http://localhost:9000/mcp` with any `headers`";
        return Err(document
            .source
            .error(written, "an MCP server needs exactly one of `command` and `url`")
            .hint(hint));
    }
    spans.set("", span(document, Some(written)));
    let on_http = url.clone().map(|url| Request {
        url,
        method: None,
        headers: headers.clone(),
        body: None,
        r#as: None,
    });
    Ok(McpSpec {
        run: command.clone().unwrap_or_default(),
        env: env.clone().unwrap_or_default(),
        folder: document.folder.clone(),
        request: on_http.map(|keys| request(document, &keys)),
        timeout: timeout.map(|timeout| timeout.0),
        spans,
    })
}
