//! Logistic regression, by gradient descent from zero, so that every copy fits the same weights.

const STEPS: usize = 400;
const RATE: f32 = 8.0;
const DECAY: f32 = 2e-4;

pub(super) struct Logistic {
    weights: Vec<f32>,
    bias: f32,
}

impl Logistic {
    pub(super) fn fit(examples: &[(Vec<f32>, bool)]) -> Self {
        let mut model = Self { weights: vec![0.0; examples[0].0.len()], bias: 0.0 };
        for _ in 0..STEPS {
            let error = |(features, label): &(Vec<f32>, bool)| {
                (model.chance(features) - f32::from(*label)) / examples.len() as f32
            };
            let errors: Vec<f32> = examples.iter().map(error).collect();
            for weight in &mut model.weights {
                *weight *= 1.0 - RATE * DECAY;
            }
            for ((features, _), error) in examples.iter().zip(errors) {
                for (weight, feature) in model.weights.iter_mut().zip(features) {
                    *weight -= RATE * error * feature;
                }
                model.bias -= RATE / 4.0 * error;
            }
        }
        model
    }

    pub(super) fn chance(&self, features: &[f32]) -> f32 {
        1.0 / (1.0 + (-dot(&self.weights, features) - self.bias).exp())
    }
}

pub(super) fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
