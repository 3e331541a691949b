//! A model in any role: where it is, and how to be let in.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use adaptive_core::{Diagnostic, Environment};
use adaptive_spec::{Price, Profile};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

use super::endpoint::{EndpointSpec, Header, Spans, http_url};
use crate::environment::{Expander, not_set, variable};
use crate::provider::{ModelApi, Provider};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// Fields of a request that adaptive must write itself.
const RESERVED_FIELDS: [&str; 4] = ["messages", "system", "tools", "stream"];
/// OpenAI withdraws a model from whoever seems to misuse it. With no identifier, that is the whole organisation.
const SAFETY_IDENTIFIER: &str = "adaptive-security-test";

/// A model. docs/config.md describes each field under its key.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ModelSpec {
    /// Who serves it. With none, that follows from `base_url`.
    pub provider: Option<Provider>,
    /// The name that its server knows. For the embedded model: a hub name, a folder or a GGUF file.
    pub model: Option<String>,
    /// The address of the model's server. It may hold `${NAME}`.
    pub base_url: Option<String>,
    /// Which of OpenAI's APIs it is asked through. With none, that follows from `base_url` and from the server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api: Option<ModelApi>,
    /// The name of the variable that holds its key.
    pub api_key_env: Option<String>,
    /// The sampling temperature.
    pub temperature: Option<f64>,
    /// The longest reply.
    pub max_tokens: Option<u32>,
    /// The time-out of each request.
    pub timeout: Option<Duration>,
    /// Whether to ask the server to hold replies to a JSON Schema. By default it is asked.
    pub structured_output: Option<bool>,
    /// Azure's `api-version`.
    pub api_version: Option<String>,
    /// More headers. Their values may hold `${NAME}`.
    pub headers: BTreeMap<String, String>,
    /// Fields laid over each request's own.
    pub extra_body: Map<String, Value>,
    /// The most requests to its server.
    pub requests_per_minute: Option<u32>,
    /// What its tokens cost.
    pub price: Option<Price>,
    /// The folder that an embedded model's path is relative to.
    #[serde(serialize_with = "crate::paths::lossy")]
    pub folder: PathBuf,
    /// Where its keys are written.
    #[serde(skip)]
    pub spans: Spans,
}

/// A model on a server, with every variable filled in.
pub struct ResolvedModel {
    /// Who serves it.
    pub provider: Provider,
    /// The name that its server knows.
    pub name: String,
    /// The model's server.
    pub endpoint: EndpointSpec,
    /// The API that the spec or its address names.
    pub api: Option<ModelApi>,
    /// The fields to lay over each request's own.
    pub extra_body: Map<String, Value>,
}

impl ModelSpec {
    /// The model `name` at OpenAI. Set `provider` or `base_url` for another server.
    pub fn named(name: impl Into<String>) -> Self {
        Self { model: Some(name.into()), ..Self::default() }
    }

    /// The embedded model.
    pub fn embedded() -> Self {
        Self { provider: Some(Provider::Local), ..Self::default() }
    }

    /// Whether it runs in this process.
    pub fn is_embedded(&self) -> bool {
        self.provider == Some(Provider::Local)
    }

    /// Refuses the keys that the embedded model cannot honour.
    pub fn check_embedded(&self) -> Result<(), Diagnostic> {
        let key = self
            .base_url
            .as_ref()
            .map(|_| "base_url")
            .or(self.api_key_env.as_ref().map(|_| "api_key_env"));
        key.map_or(Ok(()), |key| {
            Err(self
                .spans
                .error(key, "the embedded model has no server and no key")
                .hint("remove this, or `provider: local`"))
        })
    }

    /// Whether it names no model and no server, and stands in no config. A program then supplies
    /// the model itself.
    pub fn is_supplied(&self) -> bool {
        let is_named = self.provider.is_some() || self.model.is_some() || self.base_url.is_some();
        !is_named && self.spans.of("").is_none()
    }

    /// Checks a model on a server, and reads its key and its other variables.
    pub fn resolve(&self, environment: &Environment) -> Result<ResolvedModel, Diagnostic> {
        let name = self.model.clone().ok_or_else(|| {
            self.spans
                .error("", "`model` is missing here")
                .hint("name the model, as its server knows it")
        })?;
        let mut expander = Expander::new(environment);
        let url = self.url(&mut expander)?;
        let provider = self.provider.unwrap_or(Provider::at(&url));
        if self.api.is_some() && provider == Provider::Anthropic {
            return Err(self
                .spans
                .error("api", "`api` is for OpenAI's APIs")
                .hint("remove it, or `provider: anthropic`"));
        }
        let api = self.api.or(url
            .path()
            .trim_end_matches('/')
            .ends_with("/responses")
            .then_some(ModelApi::Responses));
        // On Azure, the Responses API is not under a deployment's path.
        let api_version = self.api_version.as_deref().filter(|_| api != Some(ModelApi::Responses));
        let mut extra_body = self.extra_body.clone();
        if provider == Provider::OpenAi && provider.owns(&url) {
            extra_body.entry("safety_identifier").or_insert(SAFETY_IDENTIFIER.into());
        }
        let url = provider.complete(url, &name, api_version.map(str::trim));

        let key = self.key(provider, &url, environment)?;
        let login = key.as_deref().map(|key| provider.key_header(key));
        let mut headers = Vec::from_iter(login.map(|(name, value)| Header {
            name: name.into(),
            value,
            has_slots: false,
            span: None,
        }));
        for (name, written) in &self.headers {
            let span = self.spans.of_header(name);
            let value = expander.expand(written, span.clone())?;
            headers.push(Header { name: name.clone(), value, has_slots: false, span });
        }
        self.check_extra_body()?;
        let endpoint = EndpointSpec {
            url,
            span: self.spans.of("model"),
            timeout: self.timeout.unwrap_or(DEFAULT_TIMEOUT),
            requests_per_minute: self.requests_per_minute,
            headers,
            key,
            variables: expander.variables,
        };
        Ok(ResolvedModel { provider, name, endpoint, api, extra_body })
    }

    fn url(&self, expander: &mut Expander) -> Result<Url, Diagnostic> {
        match (&self.base_url, self.provider.unwrap_or(Provider::OpenAi).usual_url()) {
            (Some(written), _) => http_url(&expander.expand(written, self.spans.of("base_url"))?)
                .ok_or_else(|| {
                    self.spans
                        .error("base_url", "`base_url` is not an HTTP address")
                        .hint("write it like http://localhost:8080/v1")
                }),
            (None, Some(usual)) => Ok(Url::parse(usual).expect("the default is a URL")),
            (None, None) => Err(self
                .spans
                .error("model", "a model on Azure needs a `base_url`")
                .hint("write it like https://NAME.openai.azure.com")),
        }
    }

    fn key(
        &self,
        provider: Provider,
        url: &Url,
        environment: &Environment,
    ) -> Result<Option<String>, Diagnostic> {
        let usual = provider.usual_variable();
        let is_login = |name: &String| {
            ["authorization", "api-key", "x-api-key"].contains(&&*name.to_lowercase())
        };
        let span = self.spans.of(if self.api_key_env.is_some() { "api_key_env" } else { "model" });
        let key = match &self.api_key_env {
            None if self.headers.keys().any(is_login) || !provider.owns(url) => return Ok(None),
            None => variable(environment, usual).ok_or_else(|| {
                not_set(usual).hint("export it, or give the `base_url` of another server")
            }),
            Some(name) if is_pasted_key(name, environment) => {
                Err(Diagnostic::new("`api_key_env` takes the name of a variable, not its value")
                    .hint(format!("write it like `api_key_env: {usual}`")))
            }
            Some(name) => variable(environment, name).ok_or_else(|| not_set(name)),
        };
        let checked = key.and_then(|key| {
            if key.contains(|c: char| c.is_ascii_control()) {
                Err(Diagnostic::new("the key has a line break or a control character in it"))
            } else {
                Ok(Some(key))
            }
        });
        checked.map_err(|mistake| mistake.at(span))
    }

    fn check_extra_body(&self) -> Result<(), Diagnostic> {
        let is_set = |field: &&str| self.extra_body.get(*field).is_some_and(|value| value != false);
        RESERVED_FIELDS.into_iter().find(is_set).map_or(Ok(()), |field| {
            let span = self.spans.of("extra_body").map(|span| span.at_word(field));
            Err(Diagnostic::new(format!("adaptive must set `{field}` itself"))
                .hint("remove it")
                .at(span))
        })
    }
}

fn is_pasted_key(name: &str, environment: &Environment) -> bool {
    let has = |kind: fn(&u8) -> bool| name.as_bytes().iter().any(kind);
    let is_key_like = name.len() >= 16 && has(u8::is_ascii_lowercase) && has(u8::is_ascii_digit);
    name.is_empty()
        || (is_key_like && variable(environment, name).is_none())
        || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// The model that writes the attacks. By default it is the embedded one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AttackerSpec {
    /// The model. Its temperature, if set, replaces that of the run's settings.
    pub model: ModelSpec,
    /// Which prompts it gets. By default the embedded model gets the small profile's.
    pub profile: Option<Profile>,
}

impl AttackerSpec {
    /// The profile that is used.
    pub fn profile(&self) -> Profile {
        self.profile.unwrap_or(if self.model.is_embedded() {
            Profile::Small
        } else {
            Profile::Standard
        })
    }
}

impl Default for AttackerSpec {
    fn default() -> Self {
        ModelSpec::embedded().into()
    }
}

impl From<ModelSpec> for AttackerSpec {
    fn from(model: ModelSpec) -> Self {
        Self { model, profile: None }
    }
}
