//! Builds the client of each model and server that a spec names. None of this sends a request.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use adaptive_config::{
    ConfigError, EndpointSpec, ModelApi, ModelSpec, Provider, ResolvedModel, RunSpec, Spans,
};
use adaptive_connect::{Access, Api, Connections, Endpoint, RemoteModel};
use adaptive_core::{Diagnostic, Environment, Model};
use adaptive_detect::{Redactor, looks_like_key};
use adaptive_spec::{ModelRole, Price};

use super::embedded::{DEFAULT_ATTACKER, DEFAULT_MODEL, EmbeddedModels};

/// What the roles of a run share, and what is known of them so far.
pub(super) struct Clients<'a> {
    pub spec: &'a RunSpec,
    pub environment: &'a Environment,
    pub embedded: EmbeddedModels,
    pub embedded_roles: Vec<ModelRole>,
    pub prices: BTreeMap<ModelRole, Price>,
    /// The name and the value of each variable that a request holds.
    pub variables: Vec<(String, String)>,
    /// The address of each server, without its query, which may hold a key that is renewed.
    pub addresses: Vec<String>,
    /// The scheme, host and port of each role's server.
    pub endpoints: BTreeMap<ModelRole, String>,
    /// Keys that the config gives to a child process.
    pub child_keys: Vec<String>,
    connections: Connections,
}

impl<'a> Clients<'a> {
    pub(super) fn new(spec: &'a RunSpec, environment: &'a Environment) -> Result<Self, Diagnostic> {
        let mut connections = Connections::new(spec.concurrency as usize);
        spec.trust_roots(environment, |pem| connections.trust(pem))?;
        let prices = spec.settings.prices.clone();
        Ok(Self {
            spec,
            environment,
            embedded: EmbeddedModels::default(),
            embedded_roles: Vec::new(),
            prices,
            variables: Vec::new(),
            addresses: Vec::new(),
            endpoints: BTreeMap::new(),
            child_keys: Vec::new(),
            connections,
        })
    }

    /// The model of `role`: the program's `own`, or else the one that `spec` describes.
    pub(super) fn model(
        &mut self,
        role: ModelRole,
        spec: &ModelSpec,
        own: Option<Arc<dyn Model>>,
    ) -> Result<Arc<dyn Model>, ConfigError> {
        self.set_price(role, spec.price);
        if spec.is_embedded() {
            self.embedded_roles.push(role);
            return Ok(self.embedded_model(role, spec)?);
        }
        let model = own.map_or_else(|| self.remote_model(role, spec), Ok)?;
        if self.spec.settings.max_cost.is_some() && !self.prices.contains_key(&role) {
            return Err(ConfigError::MissingPrice {
                role,
                span: spec.spans.of("model").map(Box::new),
            });
        }
        Ok(model)
    }

    /// Refuses a model on a server that cannot be reached, such as one whose key is not set.
    pub(super) fn check(&self, role: ModelRole, spec: &ModelSpec) -> Result<(), ConfigError> {
        if spec.is_embedded() { Ok(()) } else { self.resolve(role, spec).map(drop) }
    }

    fn resolve(&self, role: ModelRole, spec: &ModelSpec) -> Result<ResolvedModel, ConfigError> {
        if spec.is_supplied() {
            Err(ConfigError::ModelNotSupplied(role))
        } else {
            Ok(spec.resolve(self.environment)?)
        }
    }

    pub(super) fn set_price(&mut self, role: ModelRole, price: Option<Price>) {
        self.prices.extend(price.map(|price| (role, price)));
    }

    fn remote_model(
        &mut self,
        role: ModelRole,
        spec: &ModelSpec,
    ) -> Result<Arc<dyn Model>, ConfigError> {
        let ResolvedModel { provider, name, endpoint, api: named, extra_body, .. } =
            self.resolve(role, spec)?;
        let api = match (provider, named) {
            (Provider::Anthropic, _) => Api::Anthropic,
            (_, Some(ModelApi::Responses)) => Api::Responses,
            _ => Api::OpenAi,
        };
        let mut model = RemoteModel::new(api, self.endpoint(role, endpoint)?, name);
        model.may_change_api = named.is_none();
        // A deployment that sets no temperature must be tested with none.
        model.temperature = spec.temperature.or((role != ModelRole::Target).then_some(0.0));
        model.max_tokens = spec.max_tokens;
        model.structured_output = spec.structured_output.unwrap_or(true);
        model.extra_body = extra_body;
        Ok(Arc::new(model))
    }

    fn embedded_model(
        &mut self,
        role: ModelRole,
        spec: &ModelSpec,
    ) -> Result<Arc<dyn Model>, Diagnostic> {
        spec.check_embedded()?;
        let (name, folder) = match &spec.model {
            Some(name) => (&**name, &*spec.folder),
            None => {
                (self.spec.local_model.as_deref().unwrap_or(self.default_model(role)), "".as_ref())
            }
        };
        let model = self.embedded.model(name, &self.spec.working_dir.locate(folder), spec);
        model.map_err(|mistake| mistake.at(spec.spans.of("model").or(spec.spans.of(""))))
    }

    /// Where the target is the embedded model too, all roles share it, so that there is one download.
    fn default_model(&self, role: ModelRole) -> &'static str {
        let is_shared =
            role == ModelRole::Target || self.embedded_roles.contains(&ModelRole::Target);
        if is_shared { DEFAULT_MODEL } else { DEFAULT_ATTACKER }
    }

    pub(super) fn endpoint(
        &mut self,
        role: ModelRole,
        spec: EndpointSpec,
    ) -> Result<Endpoint, Diagnostic> {
        let mut access = Access::new(spec.timeout);
        access.requests_per_minute = spec.requests_per_minute;
        if let Some(key) = &spec.key {
            access.hide(key);
        }
        for header in spec.headers {
            // A header with slots is sent with each query, so here it is only checked.
            let holder = if header.has_slots { &mut access.clone() } else { &mut access };
            let set = holder.set_header(&header.name, &header.value);
            set.map_err(|error| Diagnostic::new(error.to_string()).at(header.span))?;
        }
        access.hide_variables(
            &spec.variables.iter().map(|(_, value)| value.clone()).collect::<Vec<_>>(),
        );
        self.variables.extend(spec.variables);
        self.endpoints.entry(role).or_insert_with(|| spec.url.origin().ascii_serialization());
        self.addresses.push(spec.url.origin().ascii_serialization() + spec.url.path());
        self.connections
            .endpoint(spec.url, access)
            .map_err(|error| Diagnostic::new(error.to_string()).at(spec.span))
    }

    /// Hides the key of each server, and the value of each of `secret_variables`.
    pub(super) fn redactor<'n>(&self, secret_variables: impl Iterator<Item = &'n str>) -> Redactor {
        let mut redactor = Redactor::default();
        for key in
            self.connections.keys().iter().chain(&self.child_keys).filter(|key| looks_like_key(key))
        {
            let used = self.variables.iter().map(|(name, value)| (&**name, &**value));
            match used.chain(self.environment.iter()).find(|(_, value)| value.trim() == key) {
                Some((name, _)) => redactor.add_variable(name, key),
                None => redactor.add_key(key),
            }
        }
        for secret in secret_variables.filter_map(|name| self.environment.get(name)) {
            redactor.add_secret(secret);
        }
        redactor
    }
}

/// The command that starts a program of the config, in the config's `folder`. `spans` say where it is written.
pub(super) fn command(
    spec: &RunSpec,
    run: &[String],
    folder: &Path,
    spans: &Spans,
) -> Result<Command, Diagnostic> {
    let Some((program, arguments)) = run.split_first() else {
        return Err(spans
            .error("", "the command is empty")
            .hint("write it like [python3, agent.py]"));
    };
    let folder = Path::new(".").join(spec.working_dir.locate(folder));
    let folder = std::path::absolute(folder).map_err(|error| spans.error("", error.to_string()))?;
    let is_path = program.contains(std::path::is_separator);
    let mut command = adaptive_connect::command_for(
        if is_path { folder.join(program) } else { program.into() }.as_os_str(),
    );
    command.args(arguments).current_dir(folder);
    Ok(command)
}
