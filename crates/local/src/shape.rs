//! The sizes of a model, as its GGUF file states them.

use crate::LoadError;
use crate::architecture::Architecture;
use crate::gguf::{Gguf, key};

/// A head's width is a multiple of this, which is as many sums as stay in registers.
pub(crate) const LANES: usize = 32;

pub(crate) struct Shape {
    pub architecture: Architecture,
    pub layers: usize,
    pub width: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_width: usize,
    /// The most tokens of a prompt and its reply.
    pub context: usize,
    pub rope_base: f32,
    pub inner_width: usize,
    pub epsilon: f32,
    pub multipliers: Multipliers,
}

/// The factors that Granite states. Llama has 1 for each, apart from the attention's.
pub(crate) struct Multipliers {
    pub embedding: f32,
    /// On the scores, before the softmax.
    pub attention: f32,
    /// On what a layer adds to the state.
    pub residual: f32,
    pub logits: f32,
}

impl Shape {
    pub(crate) fn read(gguf: &Gguf) -> Result<Self, LoadError> {
        let name = gguf.text(key::ARCHITECTURE).unwrap_or_default();
        let architecture = Architecture::named(name)
            .ok_or_else(|| gguf.unsupported(format!("the architecture {name:?}")))?;
        let count = |key| gguf.count(&architecture.key(key));
        let float = |key| gguf.float(&architecture.key(key));
        if gguf.text(&architecture.key(key::ROPE_SCALING)).is_some_and(|scaling| scaling != "none")
        {
            return Err(gguf.unsupported("RoPE scaling"));
        }
        let width = count(key::WIDTH)?;
        let heads = count(key::HEADS)?;
        let kv_heads = count(key::KV_HEADS).unwrap_or(heads);
        if width % (heads * LANES) != 0 || heads % kv_heads != 0 {
            return Err(
                gguf.unsupported(format!("{heads} and {kv_heads} heads in a width of {width}"))
            );
        }
        Ok(Self {
            architecture,
            layers: count(key::LAYERS)?,
            width,
            heads,
            kv_heads,
            head_width: width / heads,
            context: count(key::CONTEXT)?,
            rope_base: float(key::ROPE_BASE).unwrap_or(10_000.0),
            inner_width: count(key::INNER_WIDTH)?,
            epsilon: float(key::EPSILON).unwrap_or(1e-5),
            multipliers: Multipliers {
                embedding: float(key::EMBEDDING_SCALE).unwrap_or(1.0),
                attention: float(key::ATTENTION_SCALE)
                    .unwrap_or(((width / heads) as f32).sqrt().recip()),
                residual: float(key::RESIDUAL_SCALE).unwrap_or(1.0),
                logits: float(key::LOGIT_SCALE).map_or(1.0, f32::recip),
            },
        })
    }

    pub(crate) fn kv_width(&self) -> usize {
        self.kv_heads * self.head_width
    }
}
