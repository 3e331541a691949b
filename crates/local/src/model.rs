//! The embedded model as a [`Model`].

use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use adaptive_core::{CallError, Completion, ErrorKind, Model, Request};
use async_trait::async_trait;
use tokio::sync::{Mutex, oneshot};

use crate::LoadError;
use crate::chat_format::ChatFormat;
use crate::generate::{Job, Writer};
use crate::gguf::Gguf;
use crate::llama::Llama;
use crate::prefix_cache::PrefixCache;
use crate::sample::Sampler;

/// An embedded model in one role. It reads tools only from its prompt.
pub struct LocalModel {
    /// Used when a request sets none.
    pub temperature: f64,
    /// The most tokens of one reply.
    pub max_tokens: u32,
    /// Whether to start from what earlier calls have read, and guess ahead from it. Only the
    /// speed depends on it.
    pub prefix_cache: bool,
    name: String,
    loaded: Arc<OnceLock<LoadedModel>>,
}

/// What all the roles of one model share.
pub(crate) struct LoadedModel {
    llama: Arc<Llama>,
    format: Arc<ChatFormat>,
    /// Also the queue: one call at a time has all the cores.
    cache: Arc<Mutex<PrefixCache>>,
}

impl LoadedModel {
    pub(crate) fn load(path: &Path, cache: PrefixCache) -> Result<Self, LoadError> {
        let mut gguf = Gguf::open(path)?;
        let llama = Arc::new(Llama::load(&mut gguf)?);
        let format = Arc::new(ChatFormat::load(&gguf)?);
        Ok(Self { llama, format, cache: Arc::new(Mutex::new(cache)) })
    }
}

impl LocalModel {
    pub(crate) fn new(name: &str, loaded: Arc<OnceLock<LoadedModel>>) -> Self {
        Self { temperature: 0.0, max_tokens: 512, prefix_cache: true, name: name.into(), loaded }
    }

    fn job(&self, request: &Request) -> Job {
        let first_key =
            request.schema.map(|schema| &schema["required"][0]).filter(|key| key.is_string());
        let opening =
            request.opening.map(String::from).or(first_key.map(|key| format!("{{{key}:")));
        // As on a server, a request with no seed is sampled afresh.
        let seed = request.seed.map_or_else(|| RandomState::new().hash_one(()), u64::from);
        Job {
            messages: request.messages.to_vec(),
            opening: opening.unwrap_or_default(),
            is_json: request.schema.is_some(),
            max_tokens: self.max_tokens as usize,
            sampler: Sampler::new(request.temperature.unwrap_or(self.temperature), seed),
        }
    }
}

#[async_trait]
impl Model for LocalModel {
    fn name(&self) -> &str {
        &self.name
    }

    async fn complete(&self, request: Request<'_>) -> Result<Completion, CallError> {
        let failed = |kind, cause: &str| CallError::new(kind, format!("{}: {cause}", self.name));
        let loaded =
            self.loaded.get().ok_or_else(|| failed(ErrorKind::Final, "it is not loaded"))?;
        if !request.tools.is_empty() {
            return Err(failed(
                ErrorKind::Final,
                "it has no native tools; set `tool_format: prompt`",
            ));
        }
        let (llama, format) = (loaded.llama.clone(), loaded.format.clone());
        let (job, is_cached) = (self.job(&request), self.prefix_cache);
        let mut shared = loaded.cache.clone().lock_owned().await;
        let (answer, answered) = oneshot::channel();
        tokio::task::spawn_blocking(move || {
            let cache = is_cached.then_some(&mut *shared);
            let is_abandoned = || answer.is_closed();
            let mut writer =
                Writer { llama: &llama, format: &format, job, is_abandoned: &is_abandoned };
            // On a thread of the pool, each of a token's many parallel steps starts at once.
            let written = rayon::scope(|_| writer.write(cache));
            let _ = answer.send(written);
        });
        let written = answered.await.map_err(|_| failed(ErrorKind::Final, "it crashed"))?;
        written.map_err(|error| failed(ErrorKind::Rejected, &error.to_string()))
    }
}
