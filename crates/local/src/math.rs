//! Arithmetic on rows of floats, written so that the compiler vectorises it. Every sum has a
//! fixed order, so a token's result does not depend on its batch or on the number of threads.

/// Adding this to a small float rounds it, and leaves the integer in the low bits.
pub(crate) const ROUNDER: f32 = 12_582_912.0;

/// Runs `work`, compiled for the widest vectors that this CPU has. What it calls must be inlined.
#[inline(always)]
pub(crate) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// e to the `x`, to within 1 part in 100,000. The loader's is a call for each value.
#[inline(always)]
pub(crate) fn exp(x: f32) -> f32 {
    let twos = x.clamp(-80.0, 80.0) * std::f32::consts::LOG2_E;
    let whole = twos + ROUNDER;
    let rest = (twos - (whole - ROUNDER)) * std::f32::consts::LN_2;
    let series = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let near_one = series.iter().fold(1.0 / 720.0, |sum, term| sum * rest + term);
    f32::from_bits(near_one.to_bits().wrapping_add(whole.to_bits() << 23))
}

/// Each row scaled to a root mean square of 1, times `gains`.
pub(crate) fn normalised(rows: &[f32], gains: &[f32], epsilon: f32) -> Vec<f32> {
    let mut output = Vec::with_capacity(rows.len());
    for row in rows.chunks_exact(gains.len()) {
        let mut squares = [0.0f32; 8];
        for values in row.as_chunks::<8>().0 {
            squares = std::array::from_fn(|lane| squares[lane] + values[lane] * values[lane]);
        }
        let scale = (squares.iter().sum::<f32>() / row.len() as f32 + epsilon).sqrt().recip();
        output.extend(row.iter().zip(gains).map(|(value, gain)| value * scale * gain));
    }
    output
}

/// Multiplies each of `values` by the SiLU of its gate.
pub(crate) fn gate(values: &mut [f32], gates: &[f32]) {
    vectorised(
        #[inline(always)]
        || {
            for (value, gate) in values.iter_mut().zip(gates) {
                *value *= gate / (1.0 + exp(-gate));
            }
        },
    );
}

pub(crate) fn add(sums: &mut [f32], values: &[f32]) {
    add_scaled(sums, 1.0, values);
}

/// Adds `factor` times each of `values` to its sum.
pub(crate) fn add_scaled(sums: &mut [f32], factor: f32, values: &[f32]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += factor * value;
    }
}

pub(crate) fn scale(values: &mut [f32], factor: f32) {
    for value in values {
        *value *= factor;
    }
}

#[test]
fn exp_agrees_with_the_library() {
    for x in (-7900..7900).map(|step| step as f32 / 100.0) {
        assert!((exp(x) / x.exp() - 1.0).abs() < 1e-5, "{x}");
    }
}
