//! Each new token's view of the tokens up to it.

use std::array::from_fn;

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use crate::math::exp;
use crate::sequence::{Bf16, PAGE, Part, Sequence};
use crate::shape::{LANES, Shape};

/// The queries that share one pass over the keys and the values.
const TOGETHER: usize = 4;

/// The cosine and sine for each pair of a head's columns at `position`.
pub(crate) fn angles(shape: &Shape, position: usize) -> Vec<(f32, f32)> {
    let pairs = shape.head_width / 2;
    let angle = |pair: usize| {
        position as f64 * f64::from(shape.rope_base).powf(-(pair as f64) / pairs as f64)
    };
    (0..pairs).map(angle).map(|angle| (angle.cos() as f32, angle.sin() as f32)).collect()
}

/// Turns each row's heads by its token's angles, which is how the model knows positions.
pub(crate) fn rotate(rows: &mut [f32], angles: &[Vec<(f32, f32)>]) {
    let width = rows.len() / angles.len();
    for (row, angles) in rows.chunks_exact_mut(width).zip(angles) {
        for head in row.as_chunks_mut::<2>().0.chunks_exact_mut(angles.len()) {
            for ([x, y], (cos, sin)) in head.iter_mut().zip(angles) {
                let rotated_x = *x * cos - *y * sin;
                *y = *x * sin + *y * cos;
                *x = rotated_x;
            }
        }
    }
}

/// `queries` has a row for each of the sequence's last tokens, and so has the result.
pub(crate) fn attend(
    shape: &Shape,
    sequence: &Sequence,
    layer: usize,
    queries: &[f32],
) -> Vec<f32> {
    let count = queries.len() / shape.width;
    let width = shape.head_width;
    let scale = shape.multipliers.attention;
    let first = sequence.tokens.len() - count;
    let sharing = shape.heads / shape.kv_heads;
    // By head of keys and values, so that each stays in the CPU's cache.
    let mut by_head = vec![0.0; queries.len()];
    by_head.par_chunks_mut(count * sharing * width).enumerate().for_each(|(head, outputs)| {
        let read = |part| sequence.read(shape, layer, head, part);
        let query = |row: usize| {
            let token = row / sharing;
            let own_head = head * sharing + row % sharing;
            let values = &queries[token * shape.width + own_head * width..][..width];
            Query { values, visible: first + token + 1 }
        };
        outputs.par_chunks_mut(TOGETHER * width).enumerate().for_each(|(chunk, outputs)| {
            let query = |row| query(chunk * TOGETHER + row);
            if outputs.len() == TOGETHER * width {
                let queries: [_; TOGETHER] = from_fn(query);
                return Arch::new().dispatch(Pass { queries, scale, read, outputs });
            }
            for (row, outputs) in outputs.chunks_exact_mut(width).enumerate() {
                Arch::new().dispatch(Pass { queries: [query(row)], scale, read, outputs });
            }
        });
    });
    let mut output = Vec::with_capacity(queries.len());
    for token in 0..count {
        for head in by_head.chunks_exact(count * sharing * width) {
            output.extend(&head[token * sharing * width..][..sharing * width]);
        }
    }
    output
}

#[derive(Clone, Copy)]
struct Query<'a> {
    values: &'a [f32],
    /// How many tokens it sees: those up to its own.
    visible: usize,
}

/// Writes a row of `outputs` for each of `queries`, of which the last sees the most tokens.
struct Pass<'a, const N: usize, Read> {
    queries: [Query<'a>; N],
    scale: f32,
    read: Read,
    outputs: &'a mut [f32],
}

impl<'k, const N: usize, Read, Pages> WithSimd for Pass<'_, N, Read>
where
    Read: Fn(Part) -> Pages,
    Pages: Iterator<Item = &'k [Bf16]>,
{
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { queries, scale, read, outputs } = self;
        let width = outputs.len() / N;
        let tokens = queries[N - 1].visible;
        let mut weights: [_; N] = from_fn(|_| vec![[0.0; PAGE]; tokens.div_ceil(PAGE)]);
        score(simd, queries.map(|query| query.values), read(Part::Keys), &mut weights);
        for (weights, query) in weights.iter_mut().zip(queries) {
            let (seen, later) = weights.as_flattened_mut().split_at_mut(query.visible);
            soften(seen, scale);
            later.fill(0.0);
        }
        for strip in 0..width / LANES {
            let sums = blend(simd, &weights, read(Part::Values), strip);
            for (output, sums) in outputs.chunks_exact_mut(width).zip(&sums) {
                output[strip * LANES..][..LANES].copy_from_slice(sums);
            }
        }
    }
}

/// Adds `factor` times each of `values` to its sum. Left to itself, the compiler does not vectorise this.
#[inline(always)]
fn add_scaled<S: Simd, const L: usize>(
    simd: S,
    sums: &mut [f32; L],
    factor: f32,
    values: &[Bf16; L],
) {
    let mut wide = [0.0; L];
    for (wide, value) in wide.iter_mut().zip(values) {
        *wide = f32::from_bits(u32::from(*value) << 16);
    }
    for (sum, wide) in S::as_mut_simd_f32s(sums).0.iter_mut().zip(S::as_simd_f32s(&wide).0) {
        *sum = simd.add_f32s(*sum, simd.mul_f32s(simd.splat_f32s(factor), *wide));
    }
}

#[inline(always)]
fn score<'a, const N: usize>(
    simd: impl Simd,
    queries: [&[f32]; N],
    keys: impl Iterator<Item = &'a [Bf16]>,
    scores: &mut [Vec<[f32; PAGE]>; N],
) {
    let queries = queries.map(|query| query.as_chunks::<2>().0);
    for (page, keys) in keys.take(scores[0].len()).enumerate() {
        // Keys are stored column by column, so each lane is a token.
        let mut sums = [[[0.0f32; PAGE]; 2]; N];
        for (pair, keys) in keys.as_chunks::<PAGE>().0.as_chunks::<2>().0.iter().enumerate() {
            for row in 0..N {
                for half in 0..2 {
                    add_scaled(simd, &mut sums[row][half], queries[row][pair][half], &keys[half]);
                }
            }
        }
        for row in 0..N {
            for token in 0..PAGE {
                scores[row][page][token] = sums[row][0][token] + sums[row][1][token];
            }
        }
    }
}

/// Softmax.
#[inline(always)]
fn soften(scores: &mut [f32], scale: f32) {
    let highest = scores.iter().fold(f32::MIN, |highest, &score| highest.max(score));
    for score in scores.iter_mut() {
        *score = exp((*score - highest) * scale);
    }
    let share = scores.iter().sum::<f32>().recip();
    for score in scores.iter_mut() {
        *score *= share;
    }
}

/// The weighted sum of one strip of the values' columns.
#[inline(always)]
fn blend<'a, const N: usize>(
    simd: impl Simd,
    weights: &[Vec<[f32; PAGE]>; N],
    values: impl Iterator<Item = &'a [Bf16]>,
    strip: usize,
) -> [[f32; LANES]; N] {
    let mut sums = [[0.0; LANES]; N];
    for (page, values) in values.take(weights[0].len()).enumerate() {
        let strips = values.as_chunks::<LANES>().0;
        let weights: [_; N] = from_fn(|row| &weights[row][page]);
        for token in 0..PAGE {
            let values = &strips[token * (strips.len() / PAGE) + strip];
            for row in 0..N {
                add_scaled(simd, &mut sums[row], weights[row][token], values);
            }
        }
    }
    sums
}
