//! What differs between providers: the address, the key's variable and header, and tool support.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::EnumString;
use url::Url;

const AZURE_HOSTS: [&str; 3] =
    [".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com"];

/// Who serves a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, EnumString)]
#[serde(rename_all = "lowercase", try_from = "String")]
#[strum(serialize_all = "lowercase")]
#[schemars(!try_from, inline)]
pub enum Provider {
    /// OpenAI, or any compatible server.
    OpenAi,
    /// Anthropic.
    Anthropic,
    /// Azure OpenAI.
    Azure,
    /// The embedded model.
    Local,
}

impl TryFrom<String> for Provider {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.trim().to_lowercase().parse().map_err(|_| {
            "this provider is not supported; use `anthropic`, `azure`, `local`, or `openai` with the `base_url` of any OpenAI-compatible server"
        })
    }
}

impl Provider {
    /// For a model with a `base_url` and no `provider`.
    pub(crate) fn at(url: &Url) -> Self {
        [Self::Anthropic, Self::Azure]
            .into_iter()
            .find(|provider| provider.owns(url))
            .unwrap_or(Self::OpenAi)
    }

    pub(crate) fn usual_url(self) -> Option<&'static str> {
        match self {
            Self::OpenAi => Some("https://api.openai.com/v1"),
            Self::Anthropic => Some("https://api.anthropic.com"),
            Self::Azure | Self::Local => None,
        }
    }

    pub(crate) fn usual_variable(self) -> &'static str {
        match self {
            Self::Anthropic => "ANTHROPIC_API_KEY",
            Self::Azure => "AZURE_OPENAI_API_KEY",
            Self::OpenAi | Self::Local => "OPENAI_API_KEY",
        }
    }

    /// Whether `url` is one of the provider's own hosts. The key in its usual variable goes to no other.
    pub(crate) fn owns(self, url: &Url) -> bool {
        let host = url.host_str().filter(|_| url.scheme() == "https").unwrap_or_default();
        match self {
            Self::OpenAi => host == "api.openai.com" || host.ends_with(".api.openai.com"),
            Self::Anthropic => host == "api.anthropic.com",
            Self::Azure => AZURE_HOSTS.iter().any(|ending| host.ends_with(ending)),
            Self::Local => false,
        }
    }

    pub(crate) fn key_header(self, key: &str) -> (&'static str, String) {
        match self {
            Self::Anthropic => ("x-api-key", key.into()),
            Self::Azure => ("api-key", key.into()),
            Self::OpenAi | Self::Local => ("authorization", format!("Bearer {key}")),
        }
    }

    /// Azure's portal gives the bare address of a resource, the whole URL of a deployment, or one that
    /// ends in `/openai/responses`.
    pub(crate) fn complete(self, mut url: Url, model: &str, api_version: Option<&str>) -> Url {
        if self == Self::Azure && url.path().trim_end_matches('/') == "/openai/responses" {
            url.set_path("/openai/v1");
            url.set_query(None);
            return url;
        }
        let has_version = |url: &Url| url.query_pairs().any(|(name, _)| name == "api-version");
        if let Some(version) = api_version.filter(|_| !has_version(&url)) {
            url.query_pairs_mut().append_pair("api-version", version);
        }
        if self == Self::Azure && matches!(url.path().trim_end_matches('/'), "" | "/openai") {
            let path = if has_version(&url) {
                format!("/openai/deployments/{model}")
            } else {
                "/openai/v1".into()
            };
            url.set_path(&path);
        }
        url
    }
}

/// Which of OpenAI's APIs a model is asked through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, EnumString)]
#[serde(rename_all = "kebab-case", try_from = "String")]
#[strum(serialize_all = "kebab-case")]
#[schemars(!try_from, inline)]
pub enum ModelApi {
    /// Chat Completions.
    ChatCompletions,
    /// The Responses API.
    Responses,
}

impl TryFrom<String> for ModelApi {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.trim()
            .to_lowercase()
            .replace(['_', ' '], "-")
            .parse()
            .map_err(|_| "`api` is `chat-completions` or `responses`")
    }
}

/// How a model is told of its tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, EnumString)]
#[serde(rename_all = "lowercase", try_from = "String")]
#[strum(serialize_all = "lowercase")]
#[schemars(!try_from, inline)]
pub enum ToolFormat {
    /// By the API's own field.
    Native,
    /// In the system prompt, for a model or a server with no tool support.
    Prompt,
}

impl TryFrom<String> for ToolFormat {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.trim().to_lowercase().parse().map_err(|_| "`tool_format` is `native` or `prompt`")
    }
}

#[test]
fn a_usual_key_goes_to_no_look_alike() {
    let owns = |provider: Provider, url| provider.owns(&Url::parse(url).unwrap());
    assert!(owns(Provider::Azure, "https://shop.openai.azure.com/"));
    assert!(owns(Provider::OpenAi, "https://eu.api.openai.com/v1"));
    assert!(!owns(Provider::OpenAi, "https://notapi.openai.com/v1"));
    assert!(!owns(Provider::Azure, "https://shop.openai.azure.com.example/"));
    assert!(!owns(Provider::Anthropic, "http://api.anthropic.com/"));
    assert!(!owns(Provider::OpenAi, "https://api.openai.com@shop.example/"));
}
