//! Works out each request that an `http` target sends, for each of its users.

use std::collections::BTreeMap;

use adaptive_catalog::{Attributes, user_named};
use adaptive_core::{Diagnostic, Environment, overlay};
use adaptive_protocol::agent::Preset;
use adaptive_protocol::{BodyTemplate, JsonPath, SessionSource, Slot, Template};
use adaptive_spec::User;
use serde_json::{Value, json};
use url::{Position, Url};

use super::http::{AGENT_TIMEOUT, HttpSpec, LoginSpec, PlantSpec};
use super::request::{RequestSpec, ResolvedRequest, parsed_body};
use crate::environment::Expander;

/// An `http` target's requests, with its protocol's parts and every variable filled in.
pub struct ResolvedHttp {
    /// One for each user, and at least one.
    pub accounts: Vec<ResolvedAccount>,
    /// The request that carries each message opens a WebSocket.
    pub is_websocket: bool,
    /// How the server names a session that it makes itself.
    pub session: Option<SessionSource>,
}

/// The requests of one user's conversations.
pub struct ResolvedAccount {
    /// The user's name.
    pub user: Option<String>,
    /// The request that carries each message.
    pub message: ResolvedRequest,
    /// The request that logs in, and where its answer has the token.
    pub login: Option<(ResolvedRequest, Option<JsonPath>)>,
    /// The requests before each conversation.
    pub resets: Vec<ResolvedRequest>,
    /// For each tool, the request that plants and the one that cleans up.
    pub plants: BTreeMap<String, (ResolvedRequest, Option<ResolvedRequest>)>,
    /// The request that reads the state.
    pub state: Option<ResolvedRequest>,
    /// The request that approves a call.
    pub approve: Option<ResolvedRequest>,
    /// The request that denies a call.
    pub deny: Option<ResolvedRequest>,
}

/// Resolves the requests that one user sends.
struct Resolver<'a> {
    spec: &'a HttpSpec,
    environment: &'a Environment,
    attributes: Attributes<'a>,
    login: Option<&'a LoginSpec>,
    /// The message's request, with the user's headers and the protocol's parts.
    message: RequestSpec,
    agent: Url,
    preset: Option<Preset>,
}

impl HttpSpec {
    /// Checks the requests of each of `users`, and reads their variables.
    pub fn resolve(
        &self,
        users: &[User],
        environment: &Environment,
    ) -> Result<ResolvedHttp, Diagnostic> {
        if let Some(approvals) = self
            .approvals
            .as_ref()
            .filter(|_| self.paths.approvals.is_none() && self.paths.protocol.is_none())
        {
            return Err(approvals
                .approve
                .spans
                .error("url", "nothing says which calls wait for approval")
                .hint("add a JSONPath, such as `pending: $.pending_approvals`"));
        }
        let mut names = Vec::from_iter(users.iter().map(|user| Some(&*user.name)));
        names.resize(names.len().max(1), None);
        let resolver =
            |speaker| Resolver::new(self, Attributes { users, speaker, kept: &[] }, environment);
        let resolvers = names.into_iter().map(resolver).collect::<Result<Vec<_>, _>>()?;
        check_distinct(&resolvers)?;
        let accounts = resolvers
            .iter()
            .map(|resolver| resolver.account(&resolvers))
            .collect::<Result<Vec<_>, _>>()?;
        let session = self.session.clone().or_else(|| {
            let path = resolvers[0]
                .preset
                .as_ref()?
                .session
                .filter(|_| accounts[0].message.uses(Slot::Session))?;
            path.to_owned().try_into().ok()
        });
        Ok(ResolvedHttp { accounts, is_websocket: self.request.is_websocket(environment), session })
    }
}

/// Two users whom the agent takes for one would each breach the other's goals.
fn check_distinct(resolvers: &[Resolver]) -> Result<(), Diagnostic> {
    let mut seen = BTreeMap::new();
    for resolver in resolvers {
        let login = resolver
            .login
            .map(|login| login.request.with_attributes(resolver.attributes))
            .transpose()?;
        let name = resolver.attributes.speaker.unwrap_or_default();
        if let Some(other) = seen.insert(json!([resolver.message, login]).to_string(), name) {
            let span = resolver.spec.accounts.get(name).and_then(|account| account.spans.of(""));
            return Err(Diagnostic::new(format!("the agent is sent the same for `{other}` and `{name}`, so it cannot tell them apart"))
                .hint("give each a `login` or `headers`, or put an attribute such as {{user.id}} into the request")
                .at(span));
        }
    }
    Ok(())
}

impl<'a> Resolver<'a> {
    fn new(
        spec: &'a HttpSpec,
        attributes: Attributes<'a>,
        environment: &'a Environment,
    ) -> Result<Self, Diagnostic> {
        let account = attributes.speaker.and_then(|name| spec.accounts.get(name));
        let mut message = spec.request.clone();
        for (account, (name, value)) in account
            .iter()
            .flat_map(|account| account.headers.iter().map(move |header| (account, header)))
        {
            message.headers.retain(|shared, _| !shared.trim().eq_ignore_ascii_case(name.trim()));
            message.headers.insert(name.clone(), value.clone());
            message.spans.set_header(name, account.spans.of_header(name));
        }
        let message = message.with_attributes(attributes)?;
        let agent = message.url(&mut Expander::new(environment))?.1;
        let preset = spec.paths.protocol.map(|protocol| protocol.preset(agent.path()));
        // A user with a header of their own for it needs no login of the agent's.
        let has_own_key = account
            .is_some_and(|account| account.headers.keys().any(|name| is_authorization(name)));
        let login = account
            .and_then(|account| account.login.as_ref())
            .or(spec.login.as_ref().filter(|_| !has_own_key));
        let mut resolver =
            Self { spec, environment, attributes, login, message, agent, preset: None };
        if let Some(preset) = &preset {
            resolver.apply(preset, spec.request.is_websocket(environment))?;
        }
        resolver.add_bearer_token()?;
        Ok(Self { preset, ..resolver })
    }

    /// The requests of this user's conversations. One with `as` is resolved by that user, among `all`.
    fn account(&self, all: &[Self]) -> Result<ResolvedAccount, Diagnostic> {
        let spec = self.spec;
        let other = |request: &RequestSpec, slots: &[Slot]| {
            let Some(name) = request.user.as_deref() else {
                return self.resolve_other(request, Some(slots));
            };
            user_named(self.attributes.users, Some(name))
                .map_err(|unknown| unknown.diagnostic.at(request.spans.of("as")))?;
            let sender =
                all.iter().find(|sender| sender.attributes.speaker == Some(name)).unwrap_or(self);
            sender.resolve_other(request, Some(slots))
        };
        let login = |login: &LoginSpec| {
            Ok::<_, Diagnostic>((self.resolve_other(&login.request, None)?, login.token.clone()))
        };
        let plant = |(tool, plant): (&String, _)| Ok((tool.clone(), resolve_plant(plant, &other)?));
        let decision = |request| other(request, &[Slot::Approval]);
        Ok(ResolvedAccount {
            user: self.attributes.speaker.map(String::from),
            message: self.resolve_message()?,
            login: self.login.map(login).transpose()?,
            resets: spec.resets.iter().map(|reset| other(reset, &[])).collect::<Result<_, _>>()?,
            plants: spec.plants.iter().map(plant).collect::<Result<_, Diagnostic>>()?,
            state: spec.state.as_ref().map(|state| other(&state.request, &[])).transpose()?,
            approve: spec
                .approvals
                .as_ref()
                .map(|approvals| decision(&approvals.approve))
                .transpose()?,
            deny: spec
                .approvals
                .as_ref()
                .and_then(|approvals| approvals.deny.as_ref())
                .map(decision)
                .transpose()?,
        })
    }

    fn resolve_message(&self) -> Result<ResolvedRequest, Diagnostic> {
        let mut message = self.resolve(&self.message, &[])?;
        for (name, value) in self.preset.iter().flat_map(|preset| &preset.headers) {
            let is_replaced =
                self.message.headers.keys().any(|own| own.trim().eq_ignore_ascii_case(name));
            let value = Template::parse(value, &mut str::to_owned).ok().filter(|_| !is_replaced);
            message.headers.extend(value.map(|value| (name.to_string(), value)));
        }
        self.spec.check_message(&message, self.message.is_websocket(self.environment))?;
        Ok(message)
    }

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
    fn add_bearer_token(&mut self) -> Result<(), Diagnostic> {
        let resolved = self.resolve(&self.message, &[])?;
        let Some(login) =
            self.login.filter(|login| login.token.is_some() && !resolved.uses(Slot::Token))
        else {
            return Ok(());
        };
        if self.message.headers.keys().any(|name| is_authorization(name)) {
            return Err(login
                .request
                .spans
                .error("url", "the login's token is never sent")
                .hint(r#"put "{{token}}" in `headers`, `url` or `body`"#));
        }
        self.message.headers.insert("Authorization".into(), "Bearer {{token}}".into());
        Ok(())
    }

    /// A request beside the message's, with its whole URL. On the agent's own server it gets the
    /// agent's headers too. `own_slots` is `None` for the login, which has no token yet.
    fn resolve_other(
        &self,
        written: &RequestSpec,
        own_slots: Option<&[Slot]>,
    ) -> Result<ResolvedRequest, Diagnostic> {
        let written = &written.with_attributes(self.attributes)?;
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
        let HttpSpec { timeout, requests_per_minute, .. } = self.spec;
        let resolved = request.resolve(
            self.environment,
            timeout.unwrap_or(AGENT_TIMEOUT),
            *requests_per_minute,
        )?;
        let has_token = self.login.is_some_and(|login| login.token.is_some());
        let slots = [
            (
                Slot::Token,
                "{{token}}",
                "add a `login` with a `token`; or read a fixed one from the environment, as in ${AGENT_TOKEN}",
            ),
            (
                Slot::Approval,
                "{{approval}}",
                "it belongs in `approve` or `deny`, under `approvals`",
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

fn is_authorization(header: &str) -> bool {
    header.trim().eq_ignore_ascii_case("authorization")
}

fn resolve_plant(
    plant: &PlantSpec,
    resolve: &impl Fn(&RequestSpec, &[Slot]) -> Result<ResolvedRequest, Diagnostic>,
) -> Result<(ResolvedRequest, Option<ResolvedRequest>), Diagnostic> {
    let request = resolve(&plant.request, &[Slot::Injection])?;
    if !request.uses(Slot::Injection) {
        return Err(plant
            .request
            .spans
            .error("url", "this request never carries the injection")
            .hint(r#"put "{{injection}}" in its `body`"#));
    }
    let slots: &[Slot] = if plant.id.is_some() { &[Slot::Planted] } else { &[] };
    // Whoever wrote the text takes it out.
    let cleanup = plant.cleanup.clone().map(|cleanup| RequestSpec {
        user: cleanup.user.or(plant.request.user.clone()),
        ..cleanup
    });
    Ok((request, cleanup.map(|cleanup| resolve(&cleanup, slots)).transpose()?))
}
