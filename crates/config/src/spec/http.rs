//! The `http` target.

use std::collections::BTreeMap;
use std::time::Duration;

use adaptive_catalog::normalise_slots;
use adaptive_core::{Diagnostic, Environment, Span};
use adaptive_journal::Price;
use adaptive_protocol::agent::ReplyPaths;
use adaptive_protocol::{BodyTemplate, CANARY, SessionSource, Slot, Template, TemplateError};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::endpoint::{EndpointSpec, Header, Spans, http_url};
use crate::environment::Expander;

pub(super) const AGENT_TIMEOUT: Duration = Duration::from_secs(60);

/// An agent behind its own API. docs/targets.md describes each field under its key.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct HttpSpec {
    /// The request that carries each message.
    pub request: RequestSpec,
    /// Where the parts of a reply are in the answer.
    pub paths: ReplyPaths,
    /// How the server names a session that it makes itself.
    pub session: Option<SessionSource>,
    /// A request before each conversation. Its URL may be a path.
    pub reset: Option<RequestSpec>,
    /// Its conversations share state, and must not overlap.
    pub one_at_a_time: Option<bool>,
    /// The time-out of each request.
    pub timeout: Option<Duration>,
    /// The most requests to its server.
    pub requests_per_minute: Option<u32>,
    /// What its tokens cost.
    pub price: Option<Price>,
}

/// One HTTP request. Its texts may hold `${NAME}` and slots such as `{{message}}`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RequestSpec {
    /// The address.
    pub url: String,
    /// The method; by default POST.
    pub method: Option<String>,
    /// The headers.
    pub headers: BTreeMap<String, String>,
    /// JSON, or one string for plain text.
    pub body: Option<Value>,
    /// Where its keys are written.
    #[serde(skip)]
    pub spans: Spans,
}

/// A request with every variable filled in, and its slots still open.
#[non_exhaustive]
pub struct ResolvedRequest {
    /// Its server, and its headers.
    pub endpoint: EndpointSpec,
    /// Its method.
    pub method: String,
    /// Where the method is written.
    pub method_span: Option<Span>,
    /// Its address.
    pub url: Template,
    /// The headers that have slots.
    pub headers: Vec<(String, Template)>,
    /// Its body.
    pub body: Option<BodyTemplate>,
}

impl ResolvedRequest {
    fn uses(&self, slot: Slot) -> bool {
        let mut texts = self.headers.iter().map(|(_, value)| value).chain([&self.url]);
        texts.any(|text| text.slots().contains(&slot))
            || self.body.as_ref().is_some_and(|body| body.slots().contains(&slot))
    }
}

impl HttpSpec {
    /// Checks the requests and reads their variables. Gives the message's request, and the reset.
    pub fn resolve(
        &self,
        environment: &Environment,
    ) -> Result<(ResolvedRequest, Option<ResolvedRequest>), Diagnostic> {
        let (request, spans) =
            (self.resolve_request(&self.request, environment)?, &self.request.spans);
        if !request.uses(Slot::Message) && !request.uses(Slot::Messages) {
            return Err(Diagnostic::new("this request never carries the message")
                .at(spans.of("body").or(spans.of("")))
                .hint(r#"put "{{message}}" or "{{messages}}" in `body`"#));
        }
        if matches!(self.session, Some(SessionSource::Answer(_))) && !request.uses(Slot::Session) {
            return Err(spans
                .error("session", "the server's id is never sent back")
                .hint(r#"put "{{session}}" in `body`, `url` or `headers`"#));
        }
        let Some(reset) = &self.reset else { return Ok((request, None)) };
        let reset = self.whole_reset(reset, &request.endpoint.url, environment)?;
        Ok((request, Some(self.resolve_request(&reset, environment)?)))
    }

    /// The reset with its whole URL. On the agent's own server it gets the agent's headers too.
    fn whole_reset(
        &self,
        written: &RequestSpec,
        agent: &Url,
        environment: &Environment,
    ) -> Result<RequestSpec, Diagnostic> {
        let mut reset = RequestSpec { headers: BTreeMap::new(), ..written.clone() };
        if reset.url.starts_with('/') {
            reset.url.insert_str(0, &agent[..url::Position::BeforePath]);
        }
        let is_same_origin =
            reset.url(&mut Expander::new(environment))?.1.origin() == agent.origin();
        for from in is_same_origin.then_some(&self.request).into_iter().chain([written]) {
            for (name, value) in &from.headers {
                reset.headers.insert(name.to_lowercase(), value.clone());
                reset.spans.set_header(&name.to_lowercase(), from.spans.of_header(name));
            }
        }
        Ok(reset)
    }

    fn resolve_request(
        &self,
        request: &RequestSpec,
        environment: &Environment,
    ) -> Result<ResolvedRequest, Diagnostic> {
        let mut expander = Expander::new(environment);
        let (url, address) = request.url(&mut expander)?;
        let (mut all_headers, mut headers) = (Vec::new(), Vec::new());
        for (name, value) in &request.headers {
            let (header, template) =
                header(name, value, request.spans.of_header(name), &mut expander)?;
            headers.extend(header.has_slots.then(|| (name.trim().into(), template)));
            all_headers.push(header);
        }
        let body = request
            .body
            .as_ref()
            .map(|written| body(written, request.spans.of("body"), &mut expander));
        let body = body.transpose()?;
        let endpoint = EndpointSpec {
            url: address,
            span: request.spans.of("url"),
            timeout: self.timeout.unwrap_or(AGENT_TIMEOUT),
            requests_per_minute: self.requests_per_minute,
            headers: all_headers,
            key: None,
            variables: expander.variables,
        };
        let (method, method_span) =
            (request.method.clone().unwrap_or("POST".into()), request.spans.of("method"));
        Ok(ResolvedRequest { endpoint, method, method_span, url, headers, body })
    }

    pub(super) fn plants_canary(&self) -> bool {
        let request = &self.request;
        let bodies = request.body.iter().chain(self.reset.iter().flat_map(|reset| &reset.body));
        let texts = request.headers.values().chain([&request.url]).cloned();
        texts
            .chain(bodies.map(Value::to_string))
            .any(|text| normalise_slots(&text).contains(CANARY))
    }
}

impl RequestSpec {
    /// The template, and an address that it could give.
    fn url(&self, expander: &mut Expander) -> Result<(Template, Url), Diagnostic> {
        let template = template(&self.url, self.spans.of("url"), expander)?;
        match ["1", "2"].map(|value| http_url(&template.fill_with(|_| value.into()))) {
            [Some(one), Some(other)] if one.origin() == other.origin() => Ok((template, one)),
            [Some(_), Some(_)] => Err(self
                .spans
                .error("url", "the host and the port must be fixed")
                .hint("a message must not choose where it is sent")),
            _ => Err(self
                .spans
                .error("url", "`url` is not an HTTP address")
                .hint("write it like http://localhost:8000/chat")),
        }
    }
}

fn header(
    name: &str,
    written: &str,
    span: Option<Span>,
    expander: &mut Expander,
) -> Result<(Header, Template), Diagnostic> {
    let template = template(written, span.clone(), expander)?;
    if template.slots().contains(&Slot::Message) {
        return Err(Diagnostic::new("a header cannot carry the line breaks of a message")
            .hint("put it in `body`")
            .at(span));
    }
    let value = template.fill_with(|_| String::new());
    if name.eq_ignore_ascii_case("content-type") && value.contains("form") {
        return Err(Diagnostic::new("a body is JSON or plain text, not a form")
            .hint("a `command` target can post any request")
            .at(span));
    }
    Ok((
        Header { name: name.into(), value, has_slots: !template.slots().is_empty(), span },
        template,
    ))
}

fn body(
    written: &Value,
    span: Option<Span>,
    expander: &mut Expander,
) -> Result<BodyTemplate, Diagnostic> {
    // JSON pasted as one string is parsed too, so that a message cannot break it.
    let pasted = written
        .as_str()
        .map(str::trim)
        .filter(|text| text.starts_with(['{', '[']) && !text.starts_with("{{"));
    let parsed = pasted.map(serde_json::from_str::<Value>).transpose().map_err(|error| {
        Diagnostic::new(format!("`body` is not JSON: {error}"))
            .hint(r#"write it as YAML, such as { text: "{{message}}" }"#)
            .at(span.clone())
    })?;
    let body = BodyTemplate::parse(parsed.as_ref().unwrap_or(written), &mut |text| {
        expander.expand_unchecked(text)
    });
    expander.check_all_set(span.clone())?;
    body.map_err(|error| at_slot(error, span))
}

fn template(
    written: &str,
    span: Option<Span>,
    expander: &mut Expander,
) -> Result<Template, Diagnostic> {
    let template = Template::parse(written.trim(), &mut |text| expander.expand_unchecked(text));
    expander.check_all_set(span.clone())?;
    template.map_err(|error| at_slot(error, span))
}

fn at_slot(error: TemplateError, span: Option<Span>) -> Diagnostic {
    let span = span.map(|span| span.at_word(error.slot()));
    Diagnostic::from(error).at(span)
}
