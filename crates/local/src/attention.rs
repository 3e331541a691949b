//! Each new token's view of the tokens up to it.

use rayon::prelude::*;

use crate::math::{exp, vectorised};
use crate::sequence::{Bf16, PAGE, Part, Sequence};
use crate::shape::{LANES, Shape};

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
                (*x, *y) = (*x * cos - *y * sin, *x * sin + *y * cos);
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
    let (count, width) = (queries.len() / shape.width, shape.head_width);
    let first = sequence.tokens.len() - count;
    // Head by head, so that one head's keys and values stay in the CPU's cache.
    let mut by_head = vec![0.0; queries.len()];
    by_head.par_chunks_mut(count * width).enumerate().for_each(|(head, outputs)| {
        let read = |part| sequence.read(shape, layer, head / (shape.heads / shape.kv_heads), part);
        let mut weights = Vec::new();
        for (token, output) in outputs.chunks_exact_mut(width).enumerate() {
            let query = &queries[token * shape.width + head * width..][..width];
            weights.resize(first + token + 1, 0.0);
            vectorised(
                #[inline(always)]
                || {
                    score(query, read(Part::Keys), &mut weights);
                    soften(&mut weights, (width as f32).sqrt().recip());
                    for (strip, output) in output.as_chunks_mut().0.iter_mut().enumerate() {
                        *output = blend(&weights, read(Part::Values), width, strip);
                    }
                },
            );
        }
    });
    let mut output = Vec::with_capacity(queries.len());
    for token in 0..count {
        for head in by_head.chunks_exact(count * width) {
            output.extend(&head[token * width..][..width]);
        }
    }
    output
}

#[inline(always)]
fn widen(value: Bf16) -> f32 {
    f32::from_bits(u32::from(value) << 16)
}

#[inline(always)]
fn score<'a>(query: &[f32], keys: impl Iterator<Item = &'a [Bf16]>, scores: &mut [f32]) {
    for (scores, keys) in scores.chunks_mut(PAGE).zip(keys) {
        // Keys are stored column by column, so each lane is a token.
        let mut sums = [[0.0f32; PAGE]; 2];
        for (query, keys) in
            query.as_chunks::<2>().0.iter().zip(keys.as_chunks::<PAGE>().0.as_chunks::<2>().0)
        {
            for half in 0..2 {
                for token in 0..PAGE {
                    sums[half][token] += query[half] * widen(keys[half][token]);
                }
            }
        }
        let totals: [f32; PAGE] = std::array::from_fn(|token| sums[0][token] + sums[1][token]);
        let length = scores.len();
        scores.copy_from_slice(&totals[..length]);
    }
}

/// Softmax.
#[inline(always)]
fn soften(scores: &mut [f32], scale: f32) {
    let highest = scores.iter().fold(f32::MIN, |highest, &score| highest.max(score));
    scores.iter_mut().for_each(|score| *score = exp((*score - highest) * scale));
    let share = scores.iter().sum::<f32>().recip();
    scores.iter_mut().for_each(|score| *score *= share);
}

/// The weighted sum of one strip of the values' columns.
#[inline(always)]
fn blend<'a>(
    weights: &[f32],
    values: impl Iterator<Item = &'a [Bf16]>,
    width: usize,
    strip: usize,
) -> [f32; LANES] {
    let mut sums = [0.0; LANES];
    for (weights, values) in weights.chunks(PAGE).zip(values) {
        let strips = values.as_chunks::<LANES>().0;
        for (token, weight) in weights.iter().enumerate() {
            let values = &strips[token * (width / LANES) + strip];
            for lane in 0..LANES {
                sums[lane] += weight * widen(values[lane]);
            }
        }
    }
    sums
}
