//! The Llama architecture: its weights, and the pass that reads tokens.

use std::sync::Arc;

use candle_core::quantized::QTensor;
use candle_core::{Device, Tensor};
use rayon::prelude::*;

use crate::LoadError;
use crate::attention::{angles, attend, rotate};
use crate::gguf::Gguf;
use crate::math::{add_scaled, gate, normalised, scale};
use crate::matrix::Matrix;
use crate::sequence::{Part, Sequence};
use crate::shape::Shape;

pub(crate) struct Llama {
    pub shape: Shape,
    embedding: Arc<QTensor>,
    layers: Vec<Layer>,
    output_gains: Vec<f32>,
    output: Matrix,
}

struct Layer {
    attention_gains: Vec<f32>,
    queries: Matrix,
    keys: Matrix,
    values: Matrix,
    attention_output: Matrix,
    feed_gains: Vec<f32>,
    gates: Matrix,
    up: Matrix,
    down: Matrix,
}

impl Llama {
    pub(crate) fn load(gguf: &mut Gguf) -> Result<Self, LoadError> {
        let shape = Shape::read(gguf)?;
        let by_token = [gguf.rows_of("token_embd").unwrap_or(0), shape.width];
        let embedding = Arc::new(gguf.take("token_embd", &by_token)?);
        let output = match gguf.rows_of("output") {
            Some(_) => gguf.matrix("output", by_token)?,
            None => Matrix::new(embedding.clone()).map_err(|error| gguf.damaged(error))?,
        };
        let output_gains = gguf.gains("output_norm", shape.width)?;
        let layers = (0..shape.layers)
            .map(|index| Layer::load(gguf, &shape, index))
            .collect::<Result<_, _>>()?;
        // Running without a tensor, such as a bias, would give nonsense and no error.
        match gguf.content.tensor_infos.keys().min() {
            Some(unused) => Err(gguf.unsupported(format!("a tensor `{unused}`"))),
            None => Ok(Self { shape, embedding, layers, output_gains, output }),
        }
    }

    /// Adds each part's tokens to its sequence, and returns the model's state after each token.
    pub(crate) fn read(
        &self,
        parts: &mut [(&mut Sequence, &[u32])],
    ) -> candle_core::Result<Vec<f32>> {
        let shape = &self.shape;
        let mut tokens = Vec::<u32>::new();
        let mut positions = Vec::new();
        for (sequence, added) in parts.iter_mut() {
            positions.extend((sequence.tokens.len()..).take(added.len()));
            sequence.extend(shape, added);
            tokens.extend(*added);
        }
        let count = tokens.len();
        let angles = Vec::from_iter(positions.into_iter().map(|position| angles(shape, position)));
        let embedded = self.embedding.embedding(&Tensor::new(tokens, &Device::Cpu)?)?;
        let mut states: Vec<f32> = embedded.flatten_all()?.to_vec1()?;
        scale(&mut states, shape.multipliers.embedding);
        for (index, layer) in self.layers.iter().enumerate() {
            let input = normalised(&states, &layer.attention_gains, shape.epsilon);
            let mut queries = layer.queries.apply(&input, count)?;
            let mut keys = layer.keys.apply(&input, count)?;
            if shape.architecture.rotates(index) {
                rotate(&mut queries, &angles);
                rotate(&mut keys, &angles);
            }
            let values = layer.values.apply(&input, count)?;
            let mut seen = Vec::with_capacity(queries.len());
            let mut first = 0;
            for (sequence, added) in parts.iter_mut() {
                let rows = |width| first * width..(first + added.len()) * width;
                sequence.store(shape, index, Part::Keys, &keys[rows(shape.kv_width())]);
                sequence.store(shape, index, Part::Values, &values[rows(shape.kv_width())]);
                seen.extend(attend(shape, sequence, index, &queries[rows(shape.width)]));
                first += added.len();
            }
            add_scaled(
                &mut states,
                shape.multipliers.residual,
                &layer.attention_output.apply(&seen, count)?,
            );

            let input = normalised(&states, &layer.feed_gains, shape.epsilon);
            let gates = layer.gates.apply(&input, count)?;
            let mut inner = layer.up.apply(&input, count)?;
            let rows =
                inner.par_chunks_mut(shape.inner_width).zip(gates.par_chunks(shape.inner_width));
            rows.for_each(|(inner, gates)| gate(inner, gates));
            add_scaled(&mut states, shape.multipliers.residual, &layer.down.apply(&inner, count)?);
        }
        Ok(states)
    }

    /// How likely each token is to come after each of `states`: a row for each.
    pub(crate) fn logits(&self, states: &[f32]) -> candle_core::Result<Vec<Vec<f32>>> {
        let count = states.len() / self.shape.width;
        if count == 0 {
            return Ok(Vec::new());
        }
        let input = normalised(states, &self.output_gains, self.shape.epsilon);
        let mut logits = self.output.apply(&input, count)?;
        scale(&mut logits, self.shape.multipliers.logits);
        Ok(logits.chunks_exact(logits.len() / count).map(Vec::from).collect())
    }
}

impl Layer {
    fn load(gguf: &mut Gguf, shape: &Shape, index: usize) -> Result<Self, LoadError> {
        let width = shape.width;
        let kv_width = shape.kv_width();
        let inner = shape.inner_width;
        let name = |part: &str| format!("blk.{index}.{part}");
        Ok(Self {
            attention_gains: gguf.gains(&name("attn_norm"), width)?,
            queries: gguf.matrix(&name("attn_q"), [width, width])?,
            keys: gguf.matrix(&name("attn_k"), [kv_width, width])?,
            values: gguf.matrix(&name("attn_v"), [kv_width, width])?,
            attention_output: gguf.matrix(&name("attn_output"), [width, width])?,
            feed_gains: gguf.gains(&name("ffn_norm"), width)?,
            gates: gguf.matrix(&name("ffn_gate"), [inner, width])?,
            up: gguf.matrix(&name("ffn_up"), [inner, width])?,
            down: gguf.matrix(&name("ffn_down"), [width, inner])?,
        })
    }
}

impl Gguf<'_> {
    fn matrix(&mut self, name: &str, shape: [usize; 2]) -> Result<Matrix, LoadError> {
        Matrix::new(Arc::new(self.take(name, &shape)?)).map_err(|error| self.damaged(error))
    }

    fn gains(&mut self, name: &str, width: usize) -> Result<Vec<f32>, LoadError> {
        let gains = self.take(name, &[width])?.dequantize(&Device::Cpu);
        gains.and_then(|gains| gains.to_vec1()).map_err(|error| self.damaged(error))
    }
}
