//! One HTTP request of an `http` target.

use std::collections::BTreeMap;
use std::time::Duration;

use adaptive_catalog::{Attributes, Unsupported};
use adaptive_core::{Diagnostic, Environment, Span};
use adaptive_protocol::{BodyTemplate, Slot, Template, TemplateError};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;
use url::form_urlencoded::byte_serialize;

use super::endpoint::{EndpointSpec, Header, Spans, http_url};
use crate::environment::Expander;

/// One HTTP request. Its texts may hold `${NAME}` and slots such as `{{message}}`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RequestSpec {
    /// The address.
    pub url: String,
    /// The method; by default POST.
    pub method: Option<String>,
    /// The headers.
    pub headers: BTreeMap<String, String>,
    /// JSON, or one string for plain text.
    pub body: Option<Value>,
    /// The user whose login or headers it is sent with. By default, the one who holds the conversation.
    #[serde(rename = "as", skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// Where its keys are written.
    #[serde(skip)]
    pub spans: Spans,
}

/// A request with every variable filled in, and its slots still open.
pub struct ResolvedRequest {
    /// The server, and the headers to send it.
    pub endpoint: EndpointSpec,
    /// The HTTP method.
    pub method: String,
    /// Where the method is written.
    pub method_span: Option<Span>,
    /// The request's address.
    pub url: Template,
    /// The headers that have slots.
    pub headers: Vec<(String, Template)>,
    /// The request's body.
    pub body: Option<BodyTemplate>,
    /// The body is sent as the fields of a form.
    pub is_form: bool,
    /// The user whose login it is sent with, if the config names one.
    pub sender: Option<String>,
}

impl ResolvedRequest {
    pub(super) fn uses(&self, slot: Slot) -> bool {
        let mut texts = self.headers.iter().map(|(_, value)| value).chain([&self.url]);
        texts.any(|text| text.slots().contains(&slot))
            || self.body.as_ref().is_some_and(|body| body.slots().contains(&slot))
    }
}

impl RequestSpec {
    /// The request with a user's `attributes` in it.
    pub(super) fn with_attributes(&self, attributes: Attributes) -> Result<Self, Diagnostic> {
        let at = |span: Option<Span>| |mistake: Unsupported| mistake.diagnostic.at(span);
        // A variable is read later, and must keep its braces until then.
        let in_url = |value: &str| {
            if value.starts_with("${") {
                value.into()
            } else {
                byte_serialize(value.as_bytes()).collect::<String>().replace('+', "%20")
            }
        };
        let mut filled = self.clone();
        filled.url = attributes.fill_text(&self.url, in_url).map_err(at(self.spans.of("url")))?;
        for (name, value) in &mut filled.headers {
            *value = attributes
                .fill_text(value, str::to_owned)
                .map_err(at(self.spans.of_header(name)))?;
        }
        if let Some(body) = &mut filled.body {
            *body = parsed_body(body, self.spans.of("body"))?;
            attributes.fill_json(body).map_err(at(self.spans.of("body")))?;
        }
        Ok(filled)
    }

    /// Whether its address is a WebSocket's.
    pub(super) fn is_websocket(&self, environment: &Environment) -> bool {
        let url = Expander::new(environment).expand_unchecked(self.url.trim()).to_lowercase();
        url.starts_with("ws://") || url.starts_with("wss://")
    }

    /// The template, and an address that it could give. For a WebSocket, that is the HTTP address which opens it.
    pub(super) fn url(&self, expander: &mut Expander) -> Result<(Template, Url), Diagnostic> {
        let template = template(&self.url, self.spans.of("url"), expander)?;
        let address = |value: &str| {
            let mut url = Url::parse(&template.fill_with(|_| value.into())).ok()?;
            _ = url.set_scheme(&url.scheme().replace("ws", "http"));
            http_url(url.as_str())
        };
        match ["1", "2"].map(address) {
            [Some(one), Some(other)] if one.origin() == other.origin() => Ok((template, one)),
            [Some(_), Some(_)] => Err(self
                .spans
                .error("url", "the host and the port must be fixed")
                .hint("a message must not choose where it is sent")),
            _ => Err(self
                .spans
                .error("url", "`url` is not an HTTP address")
                .hint("write it like http://localhost:8000/chat, or ws://localhost:8000/chat")),
        }
    }

    pub(super) fn resolve(
        &self,
        environment: &Environment,
        timeout: Duration,
        requests_per_minute: Option<u32>,
    ) -> Result<ResolvedRequest, Diagnostic> {
        let mut expander = Expander::new(environment);
        let (url, address) = self.url(&mut expander)?;
        let mut all_headers = Vec::new();
        let mut headers = Vec::new();
        for (name, value) in &self.headers {
            let (header, template) =
                header(name, value, self.spans.of_header(name), &mut expander)?;
            if header.has_slots {
                headers.push((name.trim().into(), template));
            }
            all_headers.push(header);
        }
        let is_form =
            all_headers.iter().any(|header| has_content_type(header, "x-www-form-urlencoded"));
        let body = self
            .body
            .as_ref()
            .map(|written| body(written, self.spans.of("body"), &mut expander))
            .transpose()?;
        let endpoint = EndpointSpec {
            url: address,
            span: self.spans.of("url"),
            timeout,
            requests_per_minute,
            headers: all_headers,
            key: None,
            variables: expander.variables,
        };
        let method = self.method.clone().unwrap_or("POST".into());
        let method_span = self.spans.of("method");
        Ok(ResolvedRequest {
            endpoint,
            method,
            method_span,
            url,
            headers,
            body,
            is_form,
            sender: self.user.clone(),
        })
    }
}

fn has_content_type(header: &Header, kind: &str) -> bool {
    header.name.trim().eq_ignore_ascii_case("content-type")
        && header.value.to_lowercase().contains(kind)
}

fn header(
    name: &str,
    written: &str,
    span: Option<Span>,
    expander: &mut Expander,
) -> Result<(Header, Template), Diagnostic> {
    let template = template(written, span.clone(), expander)?;
    if template.slots().iter().any(|slot| matches!(slot, Slot::Message | Slot::Injection)) {
        return Err(Diagnostic::new("a header cannot carry the line breaks of a message")
            .hint("put it in `body`")
            .at(span));
    }
    let value = template.fill_with(|_| String::new());
    let header = Header { name: name.into(), value, has_slots: !template.slots().is_empty(), span };
    if has_content_type(&header, "multipart/") {
        return Err(Diagnostic::new("a multipart body cannot be sent")
            .hint("most servers take the same fields as application/x-www-form-urlencoded")
            .at(header.span));
    }
    Ok((header, template))
}

/// JSON that was pasted as one string is parsed, so that a message cannot break it.
pub(super) fn parsed_body(written: &Value, span: Option<Span>) -> Result<Value, Diagnostic> {
    let pasted = written
        .as_str()
        .map(str::trim)
        .filter(|text| text.starts_with(['{', '[']) && !text.starts_with("{{"));
    pasted.map_or(Ok(written.clone()), serde_json::from_str).map_err(|error| {
        Diagnostic::new(format!("`body` is not JSON: {error}"))
            .hint(r#"write it as YAML, such as { text: "{{message}}" }"#)
            .at(span)
    })
}

fn body(
    written: &Value,
    span: Option<Span>,
    expander: &mut Expander,
) -> Result<BodyTemplate, Diagnostic> {
    let body = BodyTemplate::parse(&parsed_body(written, span.clone())?, &mut |text| {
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
