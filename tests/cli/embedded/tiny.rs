//! A Llama model of one layer with random weights, in Hugging Face's layout.

use std::collections::BTreeMap;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::support::*;

const WIDTH: usize = 256;
const WORDS: usize = 64;
pub(super) const WEIGHTS: &str = "model.safetensors";

pub(super) type Files = BTreeMap<String, Vec<u8>>;

pub(super) fn files() -> Files {
    let config = json!({
        "model_type": "llama", "hidden_size": WIDTH, "intermediate_size": WIDTH, "num_hidden_layers": 1,
        "num_attention_heads": 4, "max_position_embeddings": 1024, "vocab_size": WORDS, "rms_norm_eps": 1e-5,
    });
    let vocabulary: BTreeMap<String, usize> = (0..WORDS).map(|id| (format!("w{id}"), id)).collect();
    let tokenizer = json!({
        "model": { "type": "WordLevel", "vocab": vocabulary, "unk_token": "w0" },
        "pre_tokenizer": { "type": "WhitespaceSplit" },
    });
    let chat = json!({ "chat_template": "{% for message in messages %}{{ message.content }} {% endfor %}" });
    let texts =
        [("config.json", config), ("tokenizer.json", tokenizer), ("tokenizer_config.json", chat)];
    let texts = texts.map(|(name, json)| (name.into(), json.to_string().into_bytes()));
    texts.into_iter().chain([(WEIGHTS.into(), weights())]).collect()
}

fn weights() -> Vec<u8> {
    let matrices = "self_attn.q_proj self_attn.k_proj self_attn.v_proj self_attn.o_proj mlp.gate_proj mlp.up_proj mlp.down_proj";
    let matrices = matrices.split(' ').map(|name| (format!("layers.0.{name}"), vec![WIDTH, WIDTH]));
    let gains = ["norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"]
        .map(|name| (name.into(), vec![WIDTH]));
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let (mut header, mut data) = (json!({}), Vec::new());
    for (name, shape) in matrices.chain(gains).chain([("embed_tokens".into(), vec![WORDS, WIDTH])])
    {
        let start = data.len();
        data.extend(
            (0..shape.iter().product()).flat_map(|_| rng.random_range(-0.5f32..0.5).to_le_bytes()),
        );
        header[format!("model.{name}.weight")] =
            json!({ "dtype": "F32", "shape": shape, "data_offsets": [start, data.len()] });
    }
    let header = header.to_string().into_bytes();
    [&(header.len() as u64).to_le_bytes(), &header[..], &data].concat()
}
