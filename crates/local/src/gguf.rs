//! Reads a GGUF file, with errors that name it.

use std::fmt::Display;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use candle_core::Device;
use candle_core::quantized::QTensor;
use candle_core::quantized::gguf_file::{Content, Value};

use crate::LoadError;

/// The keys of the metadata. Those from `WIDTH` to `ROPE_SCALING` follow the architecture's name.
pub(crate) mod key {
    pub(crate) const ARCHITECTURE: &str = "general.architecture";
    pub(crate) const WIDTH: &str = "embedding_length";
    pub(crate) const INNER_WIDTH: &str = "feed_forward_length";
    pub(crate) const LAYERS: &str = "block_count";
    pub(crate) const HEADS: &str = "attention.head_count";
    pub(crate) const KV_HEADS: &str = "attention.head_count_kv";
    pub(crate) const CONTEXT: &str = "context_length";
    pub(crate) const EPSILON: &str = "attention.layer_norm_rms_epsilon";
    pub(crate) const VOCABULARY: &str = "vocab_size";
    pub(crate) const EMBEDDING_SCALE: &str = "embedding_scale";
    pub(crate) const ATTENTION_SCALE: &str = "attention.scale";
    pub(crate) const RESIDUAL_SCALE: &str = "residual_scale";
    pub(crate) const LOGIT_SCALE: &str = "logit_scale";
    pub(crate) const ROPE_BASE: &str = "rope.freq_base";
    pub(crate) const ROPE_SCALING: &str = "rope.scaling.type";
    pub(crate) const TOKENIZER: &str = "tokenizer.huggingface.json";
    pub(crate) const WORD_SPLITTER: &str = "tokenizer.ggml.pre";
    pub(crate) const TEMPLATE: &str = "tokenizer.chat_template";
    pub(crate) const START_TOKEN: &str = "tokenizer.ggml.bos_token_id";
    pub(crate) const END_TOKEN: &str = "tokenizer.ggml.eos_token_id";
}

pub(crate) struct Gguf<'a> {
    pub content: Content,
    path: &'a Path,
    file: BufReader<File>,
}

impl<'a> Gguf<'a> {
    pub(crate) fn open(path: &'a Path) -> Result<Self, LoadError> {
        let mut file =
            BufReader::new(File::open(path).map_err(|error| LoadError::damaged(path, error))?);
        let content = Content::read(&mut file).map_err(|error| {
            LoadError::damaged(path, format!("it is no GGUF file that candle knows: {error}"))
        })?;
        Ok(Self { content, path, file })
    }

    pub(crate) fn damaged(&self, cause: impl Display) -> LoadError {
        LoadError::damaged(self.path, cause)
    }

    pub(crate) fn unsupported(&self, feature: impl Display) -> LoadError {
        LoadError::unsupported(self.path, feature)
    }

    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        Some(self.content.metadata.get(key)?.to_string().ok()?)
    }

    pub(crate) fn float(&self, key: &str) -> Option<f32> {
        self.content.metadata.get(key)?.to_f32().ok()
    }

    pub(crate) fn id(&self, key: &str) -> Option<u32> {
        self.content.metadata.get(key).map(Value::to_u32)?.ok()
    }

    pub(crate) fn count(&self, key: &str) -> Result<usize, LoadError> {
        let count = self.id(key).filter(|&count| count > 0);
        count.map(|count| count as usize).ok_or_else(|| self.damaged(format!("`{key}` is missing")))
    }

    /// The number of rows of a tensor that has not been taken.
    pub(crate) fn rows_of(&self, name: &str) -> Option<usize> {
        self.content.tensor_infos.get(&format!("{name}.weight"))?.shape.dims().first().copied()
    }

    /// Each tensor can be taken once, so that those left over can be told.
    pub(crate) fn take(&mut self, name: &str, shape: &[usize]) -> Result<QTensor, LoadError> {
        let name = format!("{name}.weight");
        match self.content.tensor_infos.remove(&name) {
            Some(info) if info.shape.dims() == shape => info
                .read(&mut self.file, self.content.tensor_data_offset, &Device::Cpu)
                .map_err(|error| self.damaged(error)),
            Some(info) => Err(self.unsupported(format!("`{name}` in the shape {:?}", info.shape))),
            None => Err(self.unsupported(format!("no tensor `{name}`"))),
        }
    }
}
