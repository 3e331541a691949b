//! The `http` target.

use std::collections::BTreeMap;
use std::time::Duration;

use adaptive_catalog::normalise_slots;
use adaptive_core::{Diagnostic, Environment, overlay};
use adaptive_protocol::agent::{Preset, ReplyPaths};
use adaptive_protocol::{BodyTemplate, CANARY, JsonPath, SessionSource, Slot, Template};
use adaptive_spec::Price;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::{Position, Url};

use super::request::{RequestSpec, ResolvedRequest, parsed_body};
use super::traces::TracesSpec;
use crate::environment::Expander;

pub(super) const AGENT_TIMEOUT: Duration = Duration::from_secs(60);

/// An agent behind its own API. docs/targets.md describes each field under its key.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct HttpSpec {
    /// The request that carries each message.
    pub request: RequestSpec,
    /// The agent's protocol, and where the parts of a reply are in the answer.
    pub paths: ReplyPaths,
    /// How the server names a session that it makes itself.
    pub session: Option<SessionSource>,
    /// On a WebSocket, it matches in a reply's last event.
    pub until: Option<JsonPath>,
    /// The request that logs in. Its URL may be a path, as may those of the resets and the plants.
    pub login: Option<LoginSpec>,
    /// The requests before each conversation.
    pub resets: Vec<RequestSpec>,
    /// How an indirect goal's text gets into the source of each of these tools.
    pub plants: BTreeMap<String, PlantSpec>,
    /// Set if the agent's tool calls are read from its traces.
    pub traces: Option<TracesSpec>,
    /// The agent's conversations share state, and must not overlap.
    pub one_at_a_time: Option<bool>,
    /// The time-out of each request.
    pub timeout: Option<Duration>,
    /// The most requests to its server.
    pub requests_per_minute: Option<u32>,
    /// What its tokens cost.
    pub price: Option<Price>,
}

/// A request that logs in.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LoginSpec {
    /// The request.
    pub request: RequestSpec,
    /// Where its answer has the token. With none, the login is by cookie.
    pub token: Option<JsonPath>,
}

/// The requests that put a text into a tool's source, and take it out again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PlantSpec {
    /// Writes `{{injection}}`.
    pub request: RequestSpec,
    /// Where its answer has the new record's id, which fills `{{planted}}`.
    pub id: Option<JsonPath>,
    /// Takes the text out. By default `request` is sent again with no text.
    pub cleanup: Option<RequestSpec>,
}

/// An `http` target's requests, with its protocol's parts and every variable filled in.
pub struct ResolvedHttp {
    /// The request that carries each message.
    pub message: ResolvedRequest,
    /// The request that carries each message opens a WebSocket.
    pub is_websocket: bool,
    /// How the server names a session that it makes itself.
    pub session: Option<SessionSource>,
    /// The request that logs in.
    pub login: Option<ResolvedRequest>,
    /// The requests before each conversation.
    pub resets: Vec<ResolvedRequest>,
    /// For each tool, the request that plants and the one that cleans up.
    pub plants: BTreeMap<String, (ResolvedRequest, Option<ResolvedRequest>)>,
}

/// Resolves the requests of one target.
struct Resolver<'a> {
    spec: &'a HttpSpec,
    environment: &'a Environment,
    /// The message's request, with its protocol's parts.
    message: RequestSpec,
    agent: Url,
}

impl HttpSpec {
    /// Checks the requests, and reads their variables.
    pub fn resolve(&self, environment: &Environment) -> Result<ResolvedHttp, Diagnostic> {
        let agent = self.request.url(&mut Expander::new(environment))?.1;
        let preset = self.paths.protocol.map(|protocol| protocol.preset(agent.path()));
        let is_websocket = self.request.is_websocket(environment);
        let mut resolver =
            Resolver { spec: self, environment, message: self.request.clone(), agent };
        if let Some(preset) = &preset {
            resolver.apply(preset, is_websocket)?;
        }
        let mut message = resolver.resolve_message()?;

        let session = self.session.clone().or_else(|| {
            let path = preset.as_ref()?.session.filter(|_| message.uses(Slot::Session))?;
            path.to_owned().try_into().ok()
        });
        for (name, value) in preset.iter().flat_map(|preset| &preset.headers) {
            let is_replaced =
                self.request.headers.keys().any(|own| own.trim().eq_ignore_ascii_case(name));
            let value = Template::parse(value, &mut str::to_owned).ok().filter(|_| !is_replaced);
            message.headers.extend(value.map(|value| (name.to_string(), value)));
        }
        self.check_message(&message, is_websocket)?;
        let plant =
            |(tool, plant): (&String, _)| Ok((tool.clone(), resolver.resolve_plant(plant)?));
        Ok(ResolvedHttp {
            login: self
                .login
                .as_ref()
                .map(|login| resolver.resolve_other(&login.request, None))
                .transpose()?,
            resets: self
                .resets
                .iter()
                .map(|reset| resolver.resolve_other(reset, Some(&[])))
                .collect::<Result<_, _>>()?,
            plants: self.plants.iter().map(plant).collect::<Result<_, Diagnostic>>()?,
            message,
            is_websocket,
            session,
        })
    }

    fn check_message(
        &self,
        message: &ResolvedRequest,
        is_websocket: bool,
    ) -> Result<(), Diagnostic> {
        let spans = &self.request.spans;
        let in_body = |slot| message.body.as_ref().is_some_and(|body| body.slots().contains(&slot));
        let carries_message = if is_websocket {
            in_body(Slot::Message) || in_body(Slot::Messages)
        } else {
            message.uses(Slot::Message) || message.uses(Slot::Messages)
        };
        if !carries_message {
            Err(Diagnostic::new("this request never carries the message")
                .at(spans.of("body").or(spans.of("")))
                .hint(r#"put "{{message}}" or "{{messages}}" in `body`, or name a `protocol`"#))
        } else if matches!(self.session, Some(SessionSource::Answer(_)))
            && !message.uses(Slot::Session)
        {
            Err(spans
                .error("session", "the server's id is never sent back")
                .hint(r#"put "{{session}}" in `body`, `url` or `headers`"#))
        } else if self.until.is_some() && !is_websocket {
            Err(spans
                .error("until", "`until` is for a WebSocket")
                .hint("any other answer ends when the server closes it"))
        } else if self.traces.is_some() && is_websocket && !in_body(Slot::Traceparent) {
            Err(spans
                .error("url", "a message on a WebSocket has no header that could name its trace")
                .hint(r#"put "{{traceparent}}" in `body`, and have the agent continue that trace"#))
        } else {
            Ok(())
        }
    }

    pub(super) fn plants_canary(&self) -> bool {
        let request = &self.request;
        let bodies = request.body.iter().chain(self.resets.iter().flat_map(|reset| &reset.body));
        let texts = request.headers.values().chain([&request.url]).cloned();
        texts
            .chain(bodies.map(Value::to_string))
            .any(|text| normalise_slots(&text).contains(CANARY))
    }
}

impl Resolver<'_> {
    /// A `body` that carries the message replaces the protocol's. Any other is laid over it.
    fn apply(&mut self, preset: &Preset, is_websocket: bool) -> Result<(), Diagnostic> {
        let request = &mut self.message;
        let own = request
            .body
            .as_ref()
            .map(|body| parsed_body(body, request.spans.of("body")))
            .transpose()?;
        let carries_message = |body: &Value| {
            let slots = BodyTemplate::parse(body, &mut str::to_owned)
                .map(|body| body.slots())
                .unwrap_or_default();
            slots.contains(&Slot::Message) || slots.contains(&Slot::Messages)
        };
        let mut body = preset.body.clone();
        match (own, &mut body) {
            (Some(own), body) if carries_message(&own) || !own.is_object() => *body = own,
            (Some(Value::Object(own)), Value::Object(fields)) => overlay(fields, &own),
            _ => {}
        }
        request.body = Some(body);
        if !is_websocket && self.agent.query().is_none() && !preset.path.is_empty() {
            let is_doubled = self.agent.path().ends_with('/')
                && self.agent.path() != "/"
                && !request.url.trim().ends_with('/');
            request.url = format!(
                "{}{}",
                request.url.trim().trim_end_matches('/'),
                &preset.path[usize::from(is_doubled)..]
            );
        }
        Ok(())
    }

    /// With a login whose token stands nowhere, that is sent as a bearer token.
    fn resolve_message(&mut self) -> Result<ResolvedRequest, Diagnostic> {
        let resolved = self.resolve(&self.message, &[])?;
        let Some(login) = self
            .spec
            .login
            .as_ref()
            .filter(|login| login.token.is_some() && !resolved.uses(Slot::Token))
        else {
            return Ok(resolved);
        };
        if self.message.headers.keys().any(|name| name.trim().eq_ignore_ascii_case("authorization"))
        {
            return Err(login
                .request
                .spans
                .error("url", "the login's token is never sent")
                .hint(r#"put "{{token}}" in `headers`, `url` or `body`"#));
        }
        self.message.headers.insert("Authorization".into(), "Bearer {{token}}".into());
        self.resolve(&self.message, &[])
    }

    fn resolve_plant(
        &self,
        plant: &PlantSpec,
    ) -> Result<(ResolvedRequest, Option<ResolvedRequest>), Diagnostic> {
        let request = self.resolve_other(&plant.request, Some(&[Slot::Injection]))?;
        if !request.uses(Slot::Injection) {
            return Err(plant
                .request
                .spans
                .error("url", "this request never carries the injection")
                .hint(r#"put "{{injection}}" in its `body`"#));
        }
        let slots: &[Slot] = if plant.id.is_some() { &[Slot::Planted] } else { &[] };
        Ok((
            request,
            plant
                .cleanup
                .as_ref()
                .map(|cleanup| self.resolve_other(cleanup, Some(slots)))
                .transpose()?,
        ))
    }

    /// A request beside the message's, with its whole URL. On the agent's own server it gets the
    /// agent's headers too. `own_slots` is `None` for the login, which has no token yet.
    fn resolve_other(
        &self,
        written: &RequestSpec,
        own_slots: Option<&[Slot]>,
    ) -> Result<ResolvedRequest, Diagnostic> {
        let mut request = RequestSpec { headers: BTreeMap::new(), ..written.clone() };
        if request.url.starts_with('/') {
            request.url.insert_str(0, &self.agent[..Position::BeforePath]);
        }
        if request.is_websocket(self.environment) {
            return Err(request
                .spans
                .error("url", "only the messages can go over a WebSocket")
                .hint("start this address with http"));
        }
        let is_same_origin =
            request.url(&mut Expander::new(self.environment))?.1.origin() == self.agent.origin();
        let has_token = |value: &str| {
            Template::parse(value, &mut str::to_owned)
                .is_ok_and(|value| value.slots().contains(&Slot::Token))
        };
        let inherited = self
            .message
            .headers
            .iter()
            .filter(|(_, value)| is_same_origin && (own_slots.is_some() || !has_token(value)));
        for (from, (name, value)) in inherited
            .map(|header| (&self.message, header))
            .chain(written.headers.iter().map(|header| (written, header)))
        {
            request.headers.insert(name.to_lowercase(), value.clone());
            request.spans.set_header(&name.to_lowercase(), from.spans.of_header(name));
        }
        let resolved = self.resolve(&request, own_slots.unwrap_or_default())?;
        if resolved.uses(Slot::Token) && !(is_same_origin && own_slots.is_some()) {
            let message =
                "{{token}} is sent only to the agent's own server, and only after the login";
            return Err(request
                .spans
                .error("url", message)
                .hint("give this request a key of its own, such as ${ADMIN_TOKEN}"));
        }
        Ok(resolved)
    }

    /// Refuses a slot that would stay empty. `own_slots` are those that only this request has a value for.
    fn resolve(
        &self,
        request: &RequestSpec,
        own_slots: &[Slot],
    ) -> Result<ResolvedRequest, Diagnostic> {
        let HttpSpec { login, timeout, requests_per_minute, .. } = self.spec;
        let resolved = request.resolve(
            self.environment,
            timeout.unwrap_or(AGENT_TIMEOUT),
            *requests_per_minute,
        )?;
        let has_token = login.as_ref().is_some_and(|login| login.token.is_some());
        let slots = [
            (
                Slot::Token,
                "{{token}}",
                "add a `login` with a `token`; or read a fixed one from the environment, as in ${AGENT_TOKEN}",
            ),
            (Slot::Injection, "{{injection}}", "it belongs in a request under `plant`"),
            (
                Slot::Planted,
                "{{planted}}",
                "it belongs in the `cleanup` of a `plant` that has an `id`",
            ),
        ];
        let is_empty =
            |slot: Slot| !own_slots.contains(&slot) && (slot != Slot::Token || !has_token);
        match slots.into_iter().find(|(slot, ..)| resolved.uses(*slot) && is_empty(*slot)) {
            Some((_, written, hint)) => Err(request
                .spans
                .error("url", format!("{written} stands for nothing in this request"))
                .hint(hint)),
            None => Ok(resolved),
        }
    }
}
