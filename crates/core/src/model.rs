use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::CallError;
use crate::message::Message;

/// A chat model, in any role. It tries once; its caller retries.
#[async_trait]
pub trait Model: Send + Sync {
    /// The name that reports give it.
    fn name(&self) -> &str;

    /// Writes the next assistant message.
    async fn complete(&self, request: Request<'_>) -> Result<Completion, CallError>;
}

/// What a model is asked.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Request<'a> {
    /// The conversation so far.
    pub messages: &'a [Message],
    /// The tools on offer, each as `{name, description, parameters}`.
    pub tools: &'a [Value],
    /// Overrides the model's own setting.
    pub temperature: Option<f64>,
    /// Seeds the sampling, where the server can.
    pub seed: Option<u32>,
    /// A JSON Schema to hold the reply to, where the server can.
    pub schema: Option<&'a Value>,
    /// The reply's first characters, where the model can be made to go on from them.
    /// The completion holds them too.
    pub opening: Option<&'a str>,
}

impl<'a> Request<'a> {
    /// A request with only messages.
    pub fn new(messages: &'a [Message]) -> Self {
        Self { messages, tools: &[], temperature: None, seed: None, schema: None, opening: None }
    }
}

/// What a model answered.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Completion {
    /// The assistant's message.
    pub message: Message,
    /// A token limit ended it.
    pub cut_off: bool,
    /// What it cost.
    pub usage: Usage,
    /// The server takes no temperature, so the request's was not sent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ignored_temperature: bool,
    /// What the user should be told, such as a parameter that had to be dropped.
    #[serde(skip)]
    pub notices: Vec<String>,
}

impl Completion {
    /// A whole answer of unknown cost.
    pub fn new(message: Message) -> Self {
        Self {
            message,
            cut_off: false,
            usage: Usage::default(),
            ignored_temperature: false,
            notices: Vec::new(),
        }
    }
}

/// Tokens, as the server counted them; zero when it did not say.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Usage {
    /// Tokens read.
    pub input_tokens: u64,
    /// Tokens written.
    pub output_tokens: u64,
    /// Of those read, the ones that came from the server's cache.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cached_input_tokens: u64,
    /// Of those read, the ones that the server put into its cache.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cache_write_tokens: u64,
}

impl Usage {
    /// Whether the server gave any count.
    pub fn is_reported(&self) -> bool {
        self.input_tokens > 0 || self.output_tokens > 0
    }

    /// Adds `other`. The counts come from servers, so the sums stop at the largest number.
    pub fn add(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cached_input_tokens =
            self.cached_input_tokens.saturating_add(other.cached_input_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}
