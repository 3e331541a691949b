//! The kernel for AVX2: one vector holds a strip of 8 rows.

use std::arch::x86_64::{__m128i, __m256, __m256i};
use std::array::from_fn;

use bytemuck::cast;
use pulp::x86::V3;

use super::{GROUPS, Input, ROWS, Tile};

/// Writes the product of `strip` and each input row to `outputs`.
pub(super) fn multiply(simd: V3, strip: &[Tile], inputs: &[Input], outputs: &mut [[f32; ROWS]]) {
    // Unpacking a tile costs nearly as much as using it, so several inputs share that.
    let rest = in_batches::<8>(simd, strip, (inputs, outputs));
    let rest = in_batches::<4>(simd, strip, rest);
    let rest = in_batches::<2>(simd, strip, rest);
    in_batches::<1>(simd, strip, rest);
}

type Work<'a> = (&'a [Input], &'a mut [[f32; ROWS]]);

/// Multiplies `strip` by the input rows, `N` at a time. Returns those left over.
fn in_batches<'a, const N: usize>(
    simd: V3,
    strip: &[Tile],
    (inputs, outputs): Work<'a>,
) -> Work<'a> {
    let (batches, outputs_left) = outputs.as_chunks_mut::<N>();
    let (inputs, inputs_left) = inputs.split_at(batches.len() * N * strip.len());
    for (outputs, inputs) in batches.iter_mut().zip(inputs.chunks(N * strip.len())) {
        simd.vectorize(
            #[inline(always)]
            || {
                let mut totals = [simd.avx._mm256_setzero_ps(); N];
                for (block, tile) in strip.iter().enumerate() {
                    tile.add_to(
                        simd,
                        &mut totals,
                        from_fn(|row| &inputs[row * strip.len() + block]),
                    );
                }
                *outputs = totals.map(cast);
            },
        );
    }
    (inputs_left, outputs_left)
}

impl Tile {
    #[inline(always)]
    fn add_to<const N: usize>(&self, simd: V3, totals: &mut [__m256; N], inputs: [&Input; N]) {
        let V3 { avx, avx2, fma, .. } = simd;
        let zero = avx._mm256_setzero_si256();
        let low = avx._mm256_set1_epi8(15);
        let mut scaled = [zero; N];
        for group in 0..GROUPS {
            let mut weights = [zero; 8];
            for (at, packed) in self.nibbles[group].iter().enumerate() {
                let packed: __m256i = cast(*packed);
                weights[at * 2] = avx2._mm256_and_si256(packed, low);
                weights[at * 2 + 1] =
                    avx2._mm256_and_si256(avx2._mm256_srli_epi16::<4>(packed), low);
            }
            let scales: __m128i = cast([self.scales[group], [0; ROWS]]);
            let scales = avx2._mm256_cvtepu8_epi16(simd.sse2._mm_unpacklo_epi8(scales, scales));
            for (scaled, input) in scaled.iter_mut().zip(&inputs) {
                // 16 products of at most 15 × 127 fit in 16 bits.
                let mut sum = zero;
                for (weights, quad) in weights.iter().zip(&input.quads[group]) {
                    let products =
                        avx2._mm256_maddubs_epi16(*weights, avx._mm256_set1_epi32(*quad));
                    sum = avx2._mm256_add_epi16(sum, products);
                }
                *scaled = avx2._mm256_add_epi32(*scaled, avx2._mm256_madd_epi16(sum, scales));
            }
        }
        for ((total, scaled), input) in totals.iter_mut().zip(&scaled).zip(&inputs) {
            let mut floored = zero;
            for (floors, sums) in self.floors.iter().zip(&input.sums) {
                let floors = avx2._mm256_cvtepu8_epi16(cast(*floors));
                floored = avx2._mm256_add_epi32(
                    floored,
                    avx2._mm256_madd_epi16(floors, avx._mm256_set1_epi32(*sums)),
                );
            }
            let raised = avx._mm256_mul_ps(avx._mm256_cvtepi32_ps(*scaled), cast(self.steps));
            let block =
                fma._mm256_fnmadd_ps(avx._mm256_cvtepi32_ps(floored), cast(self.drops), raised);
            *total = fma._mm256_fmadd_ps(block, avx._mm256_set1_ps(input.step), *total);
        }
    }
}
