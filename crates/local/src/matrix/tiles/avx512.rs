//! The kernel for AVX-512 VNNI: one vector holds two strips, and one instruction sums four products.

use std::arch::x86_64::*;
use std::array::from_fn;

use bytemuck::{Pod, cast};

use super::{GROUPS, Input, ROWS, Tile};

/// The bytes of a cache line.
const LINE: usize = 64;
/// How far ahead weights are asked for, in bytes. The CPU's own guess stops at each page of memory.
const AHEAD: usize = 4096;

/// Proof that this CPU has the kernel's instructions.
#[derive(Clone, Copy)]
pub(super) struct Vnni(());

impl Vnni {
    pub(super) fn detect() -> Option<Self> {
        let has_all =
            is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vnni");
        has_all.then_some(Self(()))
    }

    /// Writes the product of the first strip of `pair` and each input row, and then the second's.
    #[expect(unsafe_code, reason = "pulp has no safe form of these instructions")]
    pub(super) fn multiply(self, pair: &[Tile], inputs: &[Input], outputs: &mut [[f32; ROWS]]) {
        // SAFETY: the function needs only the CPU features that `detect` has found.
        unsafe { multiply(pair, inputs, outputs) }
    }
}

#[target_feature(enable = "avx512bw,avx512vnni")]
fn multiply(pair: &[Tile], inputs: &[Input], outputs: &mut [[f32; ROWS]]) {
    let done = in_batches::<8>(pair, inputs, outputs, 0);
    let done = in_batches::<4>(pair, inputs, outputs, done);
    let done = in_batches::<2>(pair, inputs, outputs, done);
    in_batches::<1>(pair, inputs, outputs, done);
}

/// Multiplies the input rows after the first `done`, `N` at a time. Returns how many are then done.
#[target_feature(enable = "avx512bw,avx512vnni")]
fn in_batches<const N: usize>(
    pair: &[Tile],
    inputs: &[Input],
    outputs: &mut [[f32; ROWS]],
    mut done: usize,
) -> usize {
    let blocks = pair.len() / 2;
    let count = outputs.len() / 2;
    while done + N <= count {
        let mut totals = [_mm512_setzero_ps(); N];
        for block in 0..blocks {
            let inputs = from_fn(|row| &inputs[(done + row) * blocks + block]);
            add_to(&mut totals, [&pair[block], &pair[blocks + block]], inputs);
        }
        for total in totals {
            [outputs[done], outputs[count + done]] = cast::<_, [[f32; ROWS]; 2]>(total);
            done += 1;
        }
    }
    done
}

#[inline]
#[target_feature(enable = "avx512bw,avx512vnni")]
fn add_to<const N: usize>(totals: &mut [__m512; N], tiles: [&Tile; 2], inputs: [&Input; N]) {
    let zero = _mm512_setzero_si512();
    let low = _mm512_set1_epi8(15);
    let mut scaled = [zero; N];
    for group in 0..GROUPS {
        for tile in tiles {
            let ahead = (&raw const *tile).cast::<i8>().wrapping_add(AHEAD + group * 3 * LINE);
            for line in 0..3 {
                _mm_prefetch::<_MM_HINT_T1>(ahead.wrapping_add(line * LINE));
            }
        }
        let mut sums = [zero; N];
        for at in 0..4 {
            let packed = joined(tiles, |tile| tile.nibbles[group][at]);
            let first = _mm512_and_si512(packed, low);
            let second = _mm512_and_si512(_mm512_srli_epi16::<4>(packed), low);
            for (sum, input) in sums.iter_mut().zip(&inputs) {
                let quads = &input.quads[group][at * 2..];
                *sum = _mm512_dpbusd_epi32(*sum, first, _mm512_set1_epi32(quads[0]));
                *sum = _mm512_dpbusd_epi32(*sum, second, _mm512_set1_epi32(quads[1]));
            }
        }
        let scales = _mm512_cvtepu8_epi32(joined(tiles, |tile| tile.scales[group]));
        for (scaled, sum) in scaled.iter_mut().zip(&sums) {
            *scaled = _mm512_add_epi32(*scaled, _mm512_mullo_epi32(*sum, scales));
        }
    }
    let steps = joined(tiles, |tile| tile.steps);
    let drops = joined(tiles, |tile| tile.drops);
    for ((total, scaled), input) in totals.iter_mut().zip(&scaled).zip(&inputs) {
        let mut floored = zero;
        for (at, sums) in input.sums.iter().enumerate() {
            let floors = _mm512_cvtepu8_epi16(joined(tiles, |tile| tile.floors[at]));
            floored = _mm512_dpwssd_epi32(floored, floors, _mm512_set1_epi32(*sums));
        }
        let raised = _mm512_mul_ps(_mm512_cvtepi32_ps(*scaled), steps);
        let block = _mm512_fnmadd_ps(_mm512_cvtepi32_ps(floored), drops, raised);
        *total = _mm512_fmadd_ps(block, _mm512_set1_ps(input.step), *total);
    }
}

/// The same part of two tiles, as one vector.
#[inline(always)]
fn joined<Part: Pod, Vector: Pod>(tiles: [&Tile; 2], part: impl Fn(&Tile) -> Part) -> Vector {
    cast([part(tiles[0]), part(tiles[1])])
}
