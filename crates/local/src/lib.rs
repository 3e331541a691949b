//! A chat model of the Llama or SmolLM3 architecture that runs in this process, on the CPU.
//!
//! A [`ModelLoader`] hands out [`LocalModel`]s, then downloads, quantises and loads their weights,
//! once for each name. candle reads, quantises and multiplies the tensors, but for Q4_K on
//! x86, which has kernels here. An [`Encoder`] is a small BERT that embeds or classifies a text.
//!
//! This crate is internal to adaptive, and any release may change it.

mod architecture;
mod attention;
mod chat_format;
mod chat_template;
mod convert;
mod encoder;
mod error;
mod generate;
mod gguf;
mod hub;
mod llama;
mod loader;
mod math;
mod matrix;
mod model;
mod prefix_cache;
mod progress;
mod safetensors;
mod sample;
mod sequence;
mod shape;
mod store;
mod worker;

pub use encoder::Encoder;
pub use error::LoadError;
pub use loader::ModelLoader;
pub use model::LocalModel;
pub use progress::Progress;
