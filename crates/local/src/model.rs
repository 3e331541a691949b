//! The embedded model as a [`Model`].

use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::{Arc, OnceLock, mpsc};

use adaptive_core::{CallError, Completion, ErrorKind, Model, Request};
use async_trait::async_trait;
use tokio::sync::oneshot;

use crate::LoadError;
use crate::chat_format::ChatFormat;
use crate::generate::Job;
use crate::gguf::Gguf;
use crate::llama::Llama;
use crate::prefix_cache::PrefixCache;
use crate::sample::Sampler;
use crate::worker::{Call, serve};

/// An embedded model in one role. It reads tools only from its prompt.
#[derive(Clone)]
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
    calls: mpsc::Sender<Call>,
}

impl LoadedModel {
    pub(crate) fn load(path: &Path, cache: PrefixCache) -> Result<Self, LoadError> {
        let mut gguf = Gguf::open(path)?;
        let llama = Llama::load(&mut gguf)?;
        let format = ChatFormat::load(&gguf)?;
        let (calls, queue) = mpsc::channel();
        std::thread::spawn(move || serve(&llama, &format, cache, &queue));
        Ok(Self { calls })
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
        let (answer, answered) = oneshot::channel();
        // If the worker has crashed, the call is dropped, and so gets no answer.
        _ = loaded.calls.send(Call {
            job: self.job(&request),
            is_cached: self.prefix_cache,
            answer,
        });
        let written = answered.await.map_err(|_| failed(ErrorKind::Final, "it crashed"))?;
        written.map_err(|error| failed(ErrorKind::Rejected, &error.to_string()))
    }
}
