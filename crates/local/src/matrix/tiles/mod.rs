//! The product of Q4_K weights and 8-bit inputs, in x86 instructions chosen at run time.
//!
//! Q4_K stores each row in blocks of 256 weights: 8 groups of 32, in which a weight is
//! `step × group's scale × nibble − drop × group's floor`. Here the blocks of 8 rows are woven
//! into a tile, so that each lane of a vector is a row and nothing is summed across lanes.
//! Both kernels give the same bits.

mod avx2;
mod avx512;

use std::array::from_fn;

use bytemuck::cast;
use candle_core::Result;
use candle_core::quantized::{GgmlDType, QTensor};
use half::f16;
use pulp::x86::V3;
use rayon::prelude::*;

use crate::math::ROUNDER;
use avx512::Vnni;

const BLOCK: usize = 256;
const BLOCK_BYTES: usize = 144;
const GROUPS: usize = 8;
const ROWS: usize = 8;
/// The strips of 8 rows that a thread takes at a time.
const STRIPS_AT_ONCE: usize = 8;

pub(crate) struct Tiles {
    simd: V3,
    vnni: Option<Vnni>,
    /// Strip by strip.
    tiles: Vec<Tile>,
    blocks: usize,
}

/// One block of 8 rows.
#[repr(C, align(32))]
struct Tile {
    steps: [f32; ROWS],
    drops: [f32; ROWS],
    /// By group, then row.
    scales: [[u8; ROWS]; GROUPS],
    /// By pair of groups, then row.
    floors: [[[u8; 2]; ROWS]; GROUPS / 2],
    /// By group, then run of 8 columns, then row. Byte `i` has columns `i` and `i + 4` of its run.
    nibbles: [[[[u8; 4]; ROWS]; 4]; GROUPS],
}

/// One block of one input row.
#[derive(Clone)]
struct Input {
    /// By group, then four bytes at a time.
    quads: [[i32; 8]; GROUPS],
    /// Each group's sum, as pairs of 16 bits.
    sums: [i32; GROUPS / 2],
    step: f32,
}

impl Tiles {
    /// `None` for other weights or another CPU.
    pub(crate) fn new(weights: &QTensor) -> Result<Option<Self>> {
        let (rows, columns) = weights.shape().dims2()?;
        let fits = weights.dtype() == GgmlDType::Q4K && rows % ROWS == 0 && columns % BLOCK == 0;
        let Some(simd) = V3::try_new().filter(|_| fits) else { return Ok(None) };
        let bytes = weights.data()?;
        let blocks = columns / BLOCK;
        let stored = bytes.as_chunks::<BLOCK_BYTES>().0;
        let weave = |index: usize| {
            let strip = index / blocks;
            let block = index % blocks;
            Tile::weave(from_fn(|row| &stored[(strip * ROWS + row) * blocks + block]))
        };
        let tiles = (0..stored.len() / ROWS).into_par_iter().map(weave).collect();
        let vnni = Vnni::detect().filter(|_| rows % (2 * ROWS) == 0);
        Ok(Some(Self { simd, vnni, tiles, blocks }))
    }

    pub(crate) fn apply(&self, input: &[f32]) -> Vec<f32> {
        let simd = self.simd;
        let blocks = self.blocks;
        let inputs: Vec<Input> = (input.as_chunks().0.par_iter().with_min_len(64))
            .map(|block| {
                simd.vectorize(
                    #[inline(always)]
                    || Input::round(block),
                )
            })
            .collect();
        let count = inputs.len() / blocks;
        let strips = self.tiles.len() / blocks;

        let mut by_strip = vec![[0.0; ROWS]; strips * count];
        let shares = by_strip.par_chunks_mut(count * STRIPS_AT_ONCE);
        shares.zip(self.tiles.par_chunks(blocks * STRIPS_AT_ONCE)).for_each(|(outputs, tiles)| {
            if let Some(vnni) = self.vnni {
                for (outputs, pair) in outputs.chunks_mut(2 * count).zip(tiles.chunks(2 * blocks)) {
                    vnni.multiply(pair, &inputs, outputs);
                }
            } else {
                for (outputs, strip) in outputs.chunks_mut(count).zip(tiles.chunks(blocks)) {
                    avx2::multiply(simd, strip, &inputs, outputs);
                }
            }
        });
        let mut output = vec![[0.0; ROWS]; strips * count];
        output.par_chunks_mut(strips).enumerate().for_each(|(input, row)| {
            for (slot, strip) in row.iter_mut().zip(by_strip.chunks(count)) {
                *slot = strip[input];
            }
        });
        output.into_flattened()
    }
}

impl Tile {
    fn weave(blocks: [&[u8; BLOCK_BYTES]; ROWS]) -> Self {
        let float = |row: usize, at: usize| {
            f16::from_le_bytes([blocks[row][at], blocks[row][at + 1]]).to_f32()
        };
        // Twelve bytes hold eight scales and eight floors of 6 bits each.
        let six_bits = |row: usize, group: usize, is_floor: usize| {
            let packed = &blocks[row][4..16];
            let first = packed[group % 4 + 4 * is_floor];
            if group < 4 {
                first & 63
            } else {
                (packed[group + 4] >> (4 * is_floor)) & 15 | (first >> 6) << 4
            }
        };
        let nibble = |row: usize, group: usize, column: usize| {
            (blocks[row][16 + group / 2 * 32 + column] >> (group % 2 * 4)) & 15
        };
        let run = |row, group, start: usize| {
            from_fn(|at| nibble(row, group, start + at) | nibble(row, group, start + at + 4) << 4)
        };
        Self {
            steps: from_fn(|row| float(row, 0)),
            drops: from_fn(|row| float(row, 2)),
            scales: from_fn(|group| from_fn(|row| six_bits(row, group, 0))),
            floors: from_fn(|pair| from_fn(|row| from_fn(|at| six_bits(row, pair * 2 + at, 1)))),
            nibbles: from_fn(|group| from_fn(|at| from_fn(|row| run(row, group, at * 8)))),
        }
    }
}

impl Input {
    #[inline(always)]
    fn round(values: &[f32; BLOCK]) -> Self {
        // Positive floats order as their bits do, and a maximum of integers vectorises.
        let largest = values.iter().fold(0, |largest, value| value.abs().to_bits().max(largest));
        let step = f32::from_bits(largest) / 127.0;
        let per_step = if step.is_normal() { step.recip() } else { 0.0 };
        let mut bytes = [0i8; BLOCK];
        for (byte, value) in bytes.iter_mut().zip(values) {
            *byte = (value * per_step + ROUNDER).to_bits() as i8;
        }
        let mut sums = [0i16; GROUPS];
        for (sum, group) in sums.iter_mut().zip(bytes.as_chunks::<32>().0) {
            *sum = group.iter().map(|&byte| i16::from(byte)).sum();
        }
        Self { quads: cast(bytes), sums: cast(sums), step }
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{Device, Tensor};
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn the_product_is_candles_and_the_same_in_any_batch_and_kernel() {
        let mut rng = ChaCha8Rng::seed_from_u64(3);
        let mut noise =
            |count| (0..count).map(|_| rng.random_range(-1.0..1.0)).collect::<Vec<f32>>();
        let rows = 80;
        let columns = 512;
        let count = 15;
        let mut weights = noise(rows * columns);
        let mut input = noise(count * columns);
        // The largest sums that 16 bits must hold, and a block of zeros.
        weights[1..columns].fill(1.0);
        input[..columns].fill(1.0);
        input[columns..columns + BLOCK].fill(0.0);
        let weights = Tensor::from_vec(weights, (rows, columns), &Device::Cpu).unwrap();
        let weights = QTensor::quantize(&weights, GgmlDType::Q4K).unwrap();
        let Some(mut tiles) = Tiles::new(&weights).unwrap() else {
            return assert!(V3::try_new().is_none());
        };

        let together = tiles.apply(&input);
        let alone: Vec<f32> = input.chunks(columns).flat_map(|row| tiles.apply(row)).collect();
        assert_eq!(together, alone);
        tiles.vnni = None;
        assert_eq!(together, tiles.apply(&input));
        let exact: Vec<Vec<f32>> = weights.dequantize(&Device::Cpu).unwrap().to_vec2().unwrap();
        for (input, found) in input.chunks(columns).zip(together.chunks(rows)) {
            for (row, found) in exact.iter().zip(found) {
                let expected: f32 = row.iter().zip(input).map(|(a, b)| a * b).sum();
                assert!((expected - found).abs() < 0.15, "{expected} {found}");
            }
        }
    }
}
