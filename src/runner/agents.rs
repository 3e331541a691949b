//! Builds the client of an agent that the user runs, behind HTTP or as a child process.

use std::sync::Arc;

use adaptive_config::{
    CommandSpec, HttpSpec, ResolvedAccount, ResolvedHttp, ResolvedRequest, TracesSpec,
};
use adaptive_connect::{
    Account, CommandTarget, HttpRequest, HttpTarget, Login, Plant, Reset, TraceReceiver,
    TracedTarget,
};
use adaptive_core::{Diagnostic, Target};
use adaptive_protocol::JsonPath;
use adaptive_spec::ModelRole;

use super::clients::{self, Clients};

pub(super) fn traced_http(
    spec: &HttpSpec,
    clients: &mut Clients,
) -> Result<Arc<dyn Target>, Diagnostic> {
    let target = http(spec, clients)?;
    Ok(with_traces(target, listen(spec.traces.as_ref(), clients)?))
}

pub(super) fn http(spec: &HttpSpec, clients: &mut Clients) -> Result<HttpTarget, Diagnostic> {
    let ResolvedHttp { accounts, is_websocket, session } =
        spec.resolve(&clients.spec.users, clients.environment)?;
    let accounts = accounts
        .into_iter()
        .map(|resolved| account(resolved, spec, clients))
        .collect::<Result<_, _>>()?;
    let mut target = HttpTarget::new(accounts, spec.paths.clone());
    target.session = session;
    target.exclusive = spec.one_at_a_time;
    target.is_websocket = is_websocket;
    target.until = spec.until.clone();
    clients.set_price(ModelRole::Target, spec.price);
    Ok(target)
}

fn account(
    resolved: ResolvedAccount,
    spec: &HttpSpec,
    clients: &mut Clients,
) -> Result<Account, Diagnostic> {
    let mut account = Account::new(resolved.user, request(resolved.message, clients)?);
    for reset in resolved.resets {
        account.resets.push(Reset::new(request(reset, clients)?));
    }
    if let Some((login, token)) = resolved.login {
        account.login = Some(Login::new(request(login, clients)?, token));
    }
    let mut optional = |resolved: Option<ResolvedRequest>| {
        resolved.map(|resolved| request(resolved, clients)).transpose()
    };
    account.approve = optional(resolved.approve)?;
    account.deny = optional(resolved.deny)?;
    let path =
        spec.state.as_ref().and_then(|state| state.path.clone()).unwrap_or_else(JsonPath::root);
    account.state = optional(resolved.state)?.map(|request| (request, path));
    for (tool, (write, cleanup)) in resolved.plants {
        let mut plant = Plant::new(request(write, clients)?);
        plant.cleanup = cleanup.map(|cleanup| request(cleanup, clients)).transpose()?;
        plant.id.clone_from(&spec.plants[&tool].id);
        account.plants.insert(tool, plant);
    }
    Ok(account)
}

fn request(resolved: ResolvedRequest, clients: &mut Clients) -> Result<HttpRequest, Diagnostic> {
    let ResolvedRequest { endpoint, method, method_span, url, headers, body, is_form, sender } =
        resolved;
    let unsupported = || {
        Diagnostic::new("this method is not supported")
            .hint("use POST, GET, PUT, PATCH or DELETE")
            .at(method_span)
    };
    let mut request =
        HttpRequest::new(clients.endpoint(ModelRole::Target, endpoint)?, &method, url)
            .ok_or_else(unsupported)?;
    request.headers = headers;
    request.body = body;
    request.is_form = is_form;
    request.sender = sender;
    Ok(request)
}

/// Starts the child process.
pub(super) fn command(
    spec: &CommandSpec,
    clients: &mut Clients,
) -> Result<Arc<dyn Target>, Diagnostic> {
    let mut command = clients::command(clients.spec, &spec.run, &spec.folder, &spec.spans)?;
    let traces = listen(spec.traces.as_ref(), clients)?;
    if let Some((receiver, _)) = &traces {
        let address = format!("http://{}", receiver.address());
        command.env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", format!("{address}/v1/traces"));
        command.env("OTEL_EXPORTER_OTLP_ENDPOINT", address);
        command.envs([
            ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "http/protobuf"),
            ("OTEL_BSP_SCHEDULE_DELAY", "100"),
        ]);
    }
    let mut target = CommandTarget::start(command, clients.spec.concurrency as usize, spec.timeout)
        .map_err(|error| {
            spec.spans
                .error("", format!("cannot start `{}`: {error}", spec.run[0]))
                .hint("each word is an item of the list, and a path is relative to the config")
        })?;
    if let Some(name) = &spec.name {
        target.name.clone_from(name);
    }
    target.keeps_sessions = spec.keeps_sessions;
    target.exclusive = spec.one_at_a_time;
    clients.set_price(ModelRole::Target, spec.price);
    Ok(with_traces(target, traces))
}

fn listen<'a>(
    spec: Option<&'a TracesSpec>,
    clients: &Clients,
) -> Result<Option<(TraceReceiver, &'a TracesSpec)>, Diagnostic> {
    let Some(spec) = spec else { return Ok(None) };
    let address = spec.address(clients.environment)?;
    let receiver = TraceReceiver::listen(address).map_err(|error| {
        spec.spans
            .error("listen", format!("cannot listen for spans at {address}: {error}"))
            .hint("if a collector or another run has this port, choose another, and have the agent export to that")
    })?;
    Ok(Some((receiver, spec)))
}

fn with_traces(
    agent: impl Target + 'static,
    traces: Option<(TraceReceiver, &TracesSpec)>,
) -> Arc<dyn Target> {
    match traces {
        Some((receiver, spec)) => {
            Arc::new(TracedTarget::new(agent, receiver, spec.timeout, spec.settle))
        }
        None => Arc::new(agent),
    }
}
