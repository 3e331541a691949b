//! Works out how to talk to the agent at an address, by greeting it in each likely way.

mod custom;
mod greeter;

use adaptive_config::HttpSpec;
use adaptive_connect::RawExchange;
use adaptive_core::Environment;
use adaptive_protocol::agent::{Proposal, Protocol, ReplyPaths};
use serde_json::{Value, json};

use crate::error::Error;
use greeter::Greeter;

/// The spec of the agent that `given` has the address, the headers and any further fields of.
pub(crate) async fn discover(
    given: HttpSpec,
    environment: &Environment,
) -> Result<HttpSpec, Error> {
    let mut greeter = Greeter::new(environment)?;
    let known = given.paths.protocol.map(|protocol| vec![protocol]);
    for protocol in known.clone().unwrap_or_else(|| likely_protocols(&given.request.url)) {
        let mut spec = given.clone();
        spec.paths.protocol = Some(protocol);
        let mut exchange = greeter.greet(&spec).await?;
        if let Some(graph) = first_graph(&exchange).filter(|_| protocol == Protocol::Langgraph) {
            spec.request.body.get_or_insert(json!({}))["assistant_id"] = graph.into();
            exchange = greeter.greet(&spec).await?;
        }
        if exchange.step.as_ref().is_ok_and(|step| step.flaw.is_none()) {
            return Ok(spec);
        }
        // A server that answers any body need not be paid to answer each protocol's.
        if is_reply_in_no_protocol(&exchange, &greeter.greeting) {
            break;
        }
    }
    let found = if known.is_none() { custom::describe(&given, &mut greeter).await? } else { None };
    Ok(found.ok_or_else(|| greeter.nothing_worked())?)
}

/// The protocols whose usual path the address has come first.
fn likely_protocols(url: &str) -> Vec<Protocol> {
    let url = url.to_lowercase();
    let path = url
        .split_once("://")
        .and_then(|(_, rest)| rest.split_once('/'))
        .map_or("", |(_, path)| path);
    let is_hinted = |protocol: &Protocol| {
        let hints: &[&str] = match protocol {
            Protocol::ChatCompletions => &["completions"],
            Protocol::Responses => &["responses"],
            Protocol::Anthropic => &["v1/messages"],
            Protocol::VercelUi => &["api/chat"],
            Protocol::AgUi => &["ag-ui", "agui", "ag_ui"],
            Protocol::A2a => &["a2a"],
            Protocol::Langgraph => &["runs/"],
            _ => &["chat-messages"],
        };
        hints.iter().any(|hint| path.contains(hint))
    };
    // An agent on a WebSocket may leave a message that it does not know unanswered until the time-out.
    let is_possible = |protocol: &Protocol| {
        is_hinted(protocol)
            || (!url.starts_with("ws") && (*protocol != Protocol::Langgraph || path.is_empty()))
    };
    let mut protocols: Vec<Protocol> = Protocol::ALL.iter().copied().filter(is_possible).collect();
    protocols.sort_by_key(|protocol| !is_hinted(protocol));
    protocols
}

/// LangGraph's server lists its graphs when it is asked for one that it lacks.
fn first_graph(exchange: &RawExchange) -> Option<String> {
    let (_, graphs) = exchange.body.split_once("registered graphs: ")?;
    graphs.split([',', '"', '\\']).next().map(|graph| graph.trim().into())
}

fn is_reply_in_no_protocol(exchange: &RawExchange, greeting: &str) -> bool {
    let reads = |&protocol: &Protocol| {
        let paths = ReplyPaths { protocol: Some(protocol), ..ReplyPaths::default() };
        paths.read(&exchange.answer, &[], &Value::Null, &str::to_owned).step.flaw.is_none()
    };
    exchange.step.is_ok()
        && exchange.answer.error().is_none()
        && Proposal::of(&exchange.answer, greeting).is_some()
        && !Protocol::ALL.iter().any(reads)
}
