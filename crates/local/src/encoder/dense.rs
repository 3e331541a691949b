//! A dense layer of 32-bit weights.

use rayon::prelude::*;

use crate::math::vectorised;

/// A tile of so many outputs and so many rows has its sums in the registers of AVX2.
const OUTPUTS: usize = 16;
const ROWS: usize = 6;

type Lanes = [f32; OUTPUTS];

pub(super) struct Dense {
    inputs: usize,
    /// For each panel of [`OUTPUTS`] outputs, the weights of each input side by side.
    panels: Vec<Lanes>,
    biases: Vec<f32>,
}

impl Dense {
    /// `weights` has a row for each of the `biases`.
    pub(super) fn new(weights: &[f32], biases: Vec<f32>) -> Self {
        let inputs = weights.len() / biases.len();
        let panel = |rows: &[f32]| {
            let lanes = |input: usize| {
                std::array::from_fn(|lane| rows.get(lane * inputs + input).copied().unwrap_or(0.0))
            };
            Vec::from_iter((0..inputs).map(lanes))
        };
        Self { inputs, panels: weights.chunks(inputs * OUTPUTS).flat_map(panel).collect(), biases }
    }

    /// The outputs of each of `rows`.
    pub(super) fn apply(&self, rows: &[f32]) -> Vec<f32> {
        let count = rows.len() / self.inputs;
        let mut sums = vec![[0.0; OUTPUTS]; self.panels.len() / self.inputs * count];
        sums.par_chunks_mut(count).zip(self.panels.par_chunks(self.inputs)).for_each(
            |(sums, panel)| {
                vectorised(
                    #[inline(always)]
                    || multiply(panel, rows, sums),
                );
            },
        );
        let mut outputs = self.biases.repeat(count);
        for (row, outputs) in outputs.chunks_mut(self.biases.len()).enumerate() {
            for (panel, outputs) in outputs.chunks_mut(OUTPUTS).enumerate() {
                crate::math::add(outputs, &sums[panel * count + row]);
            }
        }
        outputs
    }
}

#[inline(always)]
fn multiply(panel: &[Lanes], rows: &[f32], sums: &mut [Lanes]) {
    for (rows, sums) in rows.chunks(ROWS * panel.len()).zip(sums.chunks_mut(ROWS)) {
        match sums.len() {
            1 => tile::<1>(panel, rows, sums),
            2 => tile::<2>(panel, rows, sums),
            3 => tile::<3>(panel, rows, sums),
            4 => tile::<4>(panel, rows, sums),
            5 => tile::<5>(panel, rows, sums),
            _ => tile::<ROWS>(panel, rows, sums),
        }
    }
}

#[inline(always)]
fn tile<const N: usize>(panel: &[Lanes], rows: &[f32], output: &mut [Lanes]) {
    let rows: [&[f32]; N] = std::array::from_fn(|row| &rows[row * panel.len()..][..panel.len()]);
    let mut sums = [[0.0f32; OUTPUTS]; N];
    for input in 0..panel.len() {
        for (sums, row) in sums.iter_mut().zip(&rows) {
            for (sum, weight) in sums.iter_mut().zip(&panel[input]) {
                *sum = weight.mul_add(row[input], *sum);
            }
        }
    }
    output.copy_from_slice(&sums);
}

#[test]
fn a_layer_of_any_shape_gives_the_plain_product() {
    for (count, inputs, outputs) in [(1, 3, 6), (7, 5, 16), (17, 8, 35)] {
        let numbers =
            |length: usize| Vec::from_iter((0..length).map(|at| (at * 7 % 11) as f32 - 5.0));
        let rows = numbers(count * inputs);
        let weights = numbers(outputs * inputs);
        let biases = numbers(outputs);
        let expected = rows.chunks(inputs).flat_map(|row| {
            let output = move |(own, bias): (&[f32], &f32)| {
                bias + row.iter().zip(own).map(|(a, b)| a * b).sum::<f32>()
            };
            weights.chunks(inputs).zip(&biases).map(output)
        });
        assert_eq!(Dense::new(&weights, biases.clone()).apply(&rows), Vec::from_iter(expected));
    }
}
