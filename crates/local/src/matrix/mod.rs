//! A matrix of weights, and its product with a batch of rows.

#[cfg(target_arch = "x86_64")]
mod tiles;

use std::sync::Arc;

use candle_core::quantized::{QMatMul, QTensor};
use candle_core::{Device, Module, Result, Tensor};

pub(crate) enum Matrix {
    /// candle's own Q4_K product keeps a second, larger copy of the weights on x86.
    #[cfg(target_arch = "x86_64")]
    Tiles(tiles::Tiles),
    Candle(QMatMul),
}

impl Matrix {
    pub(crate) fn new(weights: Arc<QTensor>) -> Result<Self> {
        #[cfg(target_arch = "x86_64")]
        if let Some(tiles) = tiles::Tiles::new(&weights)? {
            return Ok(Self::Tiles(tiles));
        }
        QMatMul::from_arc(weights).map(Self::Candle)
    }

    /// One output row for each of the `count` rows in `input`.
    pub(crate) fn apply(&self, input: &[f32], count: usize) -> Result<Vec<f32>> {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Tiles(tiles) => Ok(tiles.apply(input)),
            Self::Candle(weights) => {
                let input = Tensor::from_slice(input, (count, input.len() / count), &Device::Cpu)?;
                weights.forward(&input)?.flatten_all()?.to_vec1()
            }
        }
    }
}
