//! Quantises a model in Hugging Face's layout, and writes it as one GGUF file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use candle_core::DType;
use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::architecture::Architecture;
use crate::gguf::key;
use crate::safetensors::{Stored, read_json};
use crate::{LoadError, Progress};

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
pub(crate) const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
pub(crate) const TEMPLATE: &str = "chat_template.jinja";
pub(crate) const INDEX: &str = "model.safetensors.index.json";

/// More at once would take more memory than the model does.
const TENSORS_AT_ONCE: usize = 4;

/// Hugging Face's names for a layer's tensors, and GGUF's.
const LAYER_NAMES: [(&str, &str); 9] = [
    ("input_layernorm", "attn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("post_attention_layernorm", "ffn_norm"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

/// config.json.
#[derive(Deserialize)]
pub(crate) struct Layout {
    hidden_size: u32,
    intermediate_size: u32,
    num_hidden_layers: u32,
    num_attention_heads: u32,
    num_key_value_heads: Option<u32>,
    max_position_embeddings: u32,
    vocab_size: u32,
    rms_norm_eps: f32,
    rope_theta: Option<f32>,
    embedding_multiplier: Option<f32>,
    attention_multiplier: Option<f32>,
    residual_multiplier: Option<f32>,
    logits_scaling: Option<f32>,
    #[serde(default)]
    rope_parameters: Json,
    #[serde(skip)]
    architecture: Architecture,
}

impl Layout {
    pub(crate) fn read(folder: &Path) -> Result<Self, LoadError> {
        let path = folder.join(CONFIG);
        let config: Json = read_json(&path)?;
        let is_scaled = |rope: &Json| !rope.is_null() && rope["rope_type"] != "default";
        let Some(architecture) = config["model_type"].as_str().and_then(Architecture::named) else {
            let feature = format!("the architecture {}", config["model_type"]);
            return Err(LoadError::unsupported(&path, feature));
        };
        let mut rotated = config["no_rope_layers"].as_array().into_iter().flatten().enumerate();
        if rotated.any(|(layer, flag)| (flag == 1) != architecture.rotates(layer)) {
            Err(LoadError::unsupported(&path, "`no_rope_layers` of its own"))
        } else if config["use_sliding_window"] == true {
            Err(LoadError::unsupported(&path, "a sliding window"))
        } else if is_scaled(&config["rope_scaling"]) || is_scaled(&config["rope_parameters"]) {
            Err(LoadError::unsupported(&path, "`rope_scaling`"))
        } else if config.get("hidden_act").is_some_and(|activation| activation != "silu") {
            Err(LoadError::unsupported(&path, format!("the activation {}", config["hidden_act"])))
        } else {
            let layout =
                serde_json::from_value(config).map_err(|error| LoadError::damaged(&path, error))?;
            Ok(Self { architecture, ..layout })
        }
    }

    fn metadata(&self) -> Vec<(String, Value)> {
        let theta = self
            .rope_theta
            .or(self.rope_parameters["rope_theta"].as_f64().map(|theta| theta as f32));
        let sizes = [
            (key::WIDTH, Value::U32(self.hidden_size)),
            (key::INNER_WIDTH, Value::U32(self.intermediate_size)),
            (key::LAYERS, Value::U32(self.num_hidden_layers)),
            (key::HEADS, Value::U32(self.num_attention_heads)),
            (
                key::KV_HEADS,
                Value::U32(self.num_key_value_heads.unwrap_or(self.num_attention_heads)),
            ),
            (key::CONTEXT, Value::U32(self.max_position_embeddings)),
            (key::EPSILON, Value::F32(self.rms_norm_eps)),
            (key::ROPE_BASE, Value::F32(theta.unwrap_or(10_000.0))),
            (key::VOCABULARY, Value::U32(self.vocab_size)),
        ];
        let multipliers = [
            (key::EMBEDDING_SCALE, self.embedding_multiplier),
            (key::ATTENTION_SCALE, self.attention_multiplier),
            (key::RESIDUAL_SCALE, self.residual_multiplier),
            (key::LOGIT_SCALE, self.logits_scaling),
        ];
        let multipliers =
            multipliers.into_iter().filter_map(|(key, factor)| Some((key, Value::F32(factor?))));
        let names = [
            (key::ARCHITECTURE, self.architecture.name()),
            // With this and the vocabulary's size, llama.cpp can time the same file.
            ("tokenizer.ggml.model", "none"),
        ];
        let names = names.map(|(key, name)| (key.into(), Value::String(name.into())));
        names
            .into_iter()
            .chain(
                sizes
                    .into_iter()
                    .chain(multipliers)
                    .map(|(key, size)| (self.architecture.key(key), size)),
            )
            .collect()
    }
}

/// The names of the files that hold the weights.
pub(crate) fn weight_files(folder: &Path) -> Result<BTreeSet<String>, LoadError> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    let path = folder.join(INDEX);
    if !path.exists() {
        return Ok(["model.safetensors".into()].into());
    }
    let files: BTreeSet<String> = read_json::<Index>(&path)?.weight_map.into_values().collect();
    match files.iter().find(|file| Path::new(file).file_name() != Some(file.as_ref())) {
        Some(outside) => Err(LoadError::damaged(&path, format!("{outside} is not in its folder"))),
        None => Ok(files),
    }
}

pub(crate) fn convert(
    folder: &Path,
    output: &Path,
    progress: &dyn Progress,
) -> Result<(), LoadError> {
    let layout = Layout::read(folder)?;
    let mut metadata = layout.metadata();
    metadata
        .extend(tokenizer_metadata(folder)?.into_iter().map(|(key, value)| (key.into(), value)));
    let mut stored = Vec::new();
    for file in weight_files(folder)? {
        stored.extend(tensors_in(&folder.join(file))?);
    }
    // The largest go first, while there is nothing else in memory.
    stored.sort_by_key(|tensor| std::cmp::Reverse(tensor.bytes()));

    progress.say(&format!(
        "Quantising the model, once, into {}",
        output.parent().unwrap_or(output).display()
    ));
    progress.begin("quantising", stored.iter().map(Stored::bytes).sum());
    let mut tensors = Vec::new();
    for batch in stored.chunks(TENSORS_AT_ONCE) {
        let quantise = |tensor: &Stored| {
            let quantised =
                tensor.quantise(&layout).map_err(|error| LoadError::damaged(&tensor.file, error));
            progress.advance(tensor.bytes());
            quantised
        };
        tensors.extend(batch.par_iter().map(quantise).collect::<Result<Vec<_>, _>>()?);
    }

    let metadata: Vec<_> = metadata.iter().map(|(key, value)| (&**key, value)).collect();
    let tensors: Vec<_> = stored.iter().map(|tensor| &*tensor.name).zip(&tensors).collect();
    let write = || {
        let mut file = BufWriter::new(File::create(output)?);
        gguf_file::write(&mut file, &metadata, &tensors).map_err(|error| match error {
            candle_core::Error::Io(error) => error,
            other => std::io::Error::other(other),
        })?;
        file.flush()
    };
    write().map_err(|error| LoadError::unwritable(output, &error))
}

fn tokenizer_metadata(folder: &Path) -> Result<Vec<(&'static str, Value)>, LoadError> {
    let path = folder.join(TOKENIZER);
    let config_path = folder.join(TOKENIZER_CONFIG);
    let json = fs::read_to_string(&path).map_err(|error| LoadError::damaged(&path, error))?;
    let tokenizer: tokenizers::Tokenizer =
        json.parse().map_err(|error| LoadError::damaged(&path, error))?;
    let config: Json = read_json(&config_path)?;
    let written = &config["chat_template"];
    let named = written.as_array().and_then(|all| all.iter().find(|one| one["name"] == "default"));
    let written = named.map_or(written, |default| &default["template"]).as_str().map(String::from);
    let template = fs::read_to_string(folder.join(TEMPLATE)).ok().or(written);
    let template =
        template.ok_or_else(|| LoadError::unsupported(&config_path, "no chat template"))?;
    let id_of = |token: &Json| tokenizer.token_to_id(token.as_str().or(token["content"].as_str())?);
    let ids = [(key::START_TOKEN, "bos_token"), (key::END_TOKEN, "eos_token")]
        .into_iter()
        .filter_map(|(key, name)| Some((key, Value::U32(id_of(&config[name])?))));
    Ok(ids
        .chain([(key::TOKENIZER, Value::String(json)), (key::TEMPLATE, Value::String(template))])
        .collect())
}

/// The tensors of a file, each under its name in GGUF.
fn tensors_in(path: &Path) -> Result<Vec<Stored>, LoadError> {
    let renamed = |mut tensor: Stored| {
        tensor.name = gguf_name(&tensor.name)
            .ok_or_else(|| LoadError::unsupported(path, format!("a tensor `{}`", tensor.name)))?;
        Ok(tensor)
    };
    Stored::all_in(path)?.into_iter().map(renamed).collect()
}

impl Stored {
    fn quantise(&self, layout: &Layout) -> candle_core::Result<QTensor> {
        let mut tensor = self.read()?.to_dtype(DType::F32)?;
        // Quantising would turn these into numbers like any other.
        if !tensor.sum_all()?.to_scalar::<f32>()?.is_finite() {
            candle_core::bail!("some of its weights are not numbers");
        }
        let Ok((rows, columns)) = tensor.dims2() else {
            return QTensor::quantize(&tensor, GgmlDType::F32);
        };
        if self.name.contains("attn_q") || self.name.contains("attn_k") {
            // Hugging Face keeps the pairs that rotate together in two halves of a head; GGUF side by side.
            let half = (layout.hidden_size / layout.num_attention_heads.max(1) / 2).max(1) as usize;
            let halves = tensor.reshape((rows / half / 2, 2, half, columns))?;
            tensor = halves.transpose(1, 2)?.reshape((rows, columns))?;
        }
        let dtype = match (columns % GgmlDType::Q4K.block_size(), self.name.starts_with("blk.")) {
            (0, true) => GgmlDType::Q4K,
            // The vocabulary's rows choose the next token, where 4 bits cost the most.
            (0, false) => GgmlDType::Q6K,
            _ => GgmlDType::Q8_0,
        };
        QTensor::quantize(&tensor, dtype)
    }
}

fn gguf_name(name: &str) -> Option<String> {
    let name = match name.strip_suffix(".weight")? {
        "model.embed_tokens" => "token_embd".into(),
        "model.norm" => "output_norm".into(),
        "lm_head" => "output".into(),
        other => {
            let (layer, part) = other.strip_prefix("model.layers.")?.split_once('.')?;
            format!("blk.{layer}.{}", LAYER_NAMES.iter().find(|(theirs, _)| *theirs == part)?.1)
        }
    };
    Some(name + ".weight")
}
