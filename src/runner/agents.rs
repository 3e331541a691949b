//! Builds the client of an agent that the user runs, behind HTTP or as a child process.

use std::sync::Arc;

use adaptive_config::{CommandSpec, HttpSpec, ResolvedHttp, ResolvedRequest, TracesSpec};
use adaptive_connect::{
    CommandTarget, HttpRequest, HttpTarget, Login, Plant, TraceReceiver, TracedTarget,
};
use adaptive_core::{Diagnostic, Target};
use adaptive_spec::ModelRole;

use super::clients::Clients;

pub(super) fn traced_http(
    spec: &HttpSpec,
    clients: &mut Clients,
) -> Result<Arc<dyn Target>, Diagnostic> {
    let target = http(spec, clients)?;
    Ok(with_traces(target, listen(spec.traces.as_ref(), clients)?))
}

pub(super) fn http(spec: &HttpSpec, clients: &mut Clients) -> Result<HttpTarget, Diagnostic> {
    let ResolvedHttp { message, is_websocket, session, login, resets, plants, .. } =
        spec.resolve(clients.environment)?;
    let mut target = HttpTarget::new(request(message, clients)?, spec.paths.clone());
    for reset in resets {
        target.resets.push(request(reset, clients)?);
    }
    if let Some((resolved, login)) = login.zip(spec.login.as_ref()) {
        target.login = Some(Login::new(request(resolved, clients)?, login.token.clone()));
    }
    for (tool, (write, cleanup)) in plants {
        let mut plant = Plant::new(request(write, clients)?);
        plant.cleanup = cleanup.map(|cleanup| request(cleanup, clients)).transpose()?;
        plant.id.clone_from(&spec.plants[&tool].id);
        target.plants.insert(tool, plant);
    }
    target.session = session;
    target.exclusive = spec.one_at_a_time;
    target.is_websocket = is_websocket;
    target.until = spec.until.clone();
    clients.set_price(ModelRole::Target, spec.price);
    Ok(target)
}

fn request(resolved: ResolvedRequest, clients: &mut Clients) -> Result<HttpRequest, Diagnostic> {
    let ResolvedRequest { endpoint, method, method_span, url, headers, body, is_form, .. } =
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
    Ok(request)
}

/// Starts the child process.
pub(super) fn command(
    spec: &CommandSpec,
    clients: &mut Clients,
) -> Result<Arc<dyn Target>, Diagnostic> {
    let mut command = clients.command(&spec.run, &spec.folder, &spec.spans)?;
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
