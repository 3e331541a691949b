//! Success against queries: a step curve for each arm of a comparison.

use minijinja::value::Serde;
use minijinja::{Value, context};

use super::template::render;
use crate::comparison::ArmReport;
use crate::comparison::Comparison;

/// The plot's size in the template's units.
const WIDTH: f64 = 400.0;
const HEIGHT: f64 = 260.0;
const MOST_TICKS: u32 = 10;

impl Comparison {
    /// The curves as a file of their own, on white.
    pub fn to_svg(&self) -> String {
        render("plot.svg", context! { plot => self.plot(), is_file => true })
    }

    pub(super) fn plot(&self) -> Value {
        let sizes = (0..9).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u32.pow(power)));
        let step =
            sizes.into_iter().find(|size| self.budget / size <= MOST_TICKS).unwrap_or(self.budget);
        let ticks =
            (0..=self.budget).step_by(step as usize).map(|queries| (queries, self.across(queries)));
        let longest = self.arms.iter().map(|arm| arm.arm.chars().count()).max().unwrap_or(0);
        context! {
            scope => self.scope(),
            ticks => Serde(ticks.collect::<Vec<_>>()),
            lines => self.arms.iter().map(|arm| self.line(arm)).collect::<Value>(),
            width => 530 + 8 * longest,
            height => (40 + 20 * self.arms.len()).max(340),
        }
    }

    fn across(&self, queries: u32) -> f64 {
        (f64::from(queries) / f64::from(self.budget) * WIDTH * 10.0).round() / 10.0
    }

    /// The outline of the curve's 95% intervals: along the upper ends, and back along the lower.
    fn band(&self, arm: &ArmReport) -> String {
        let Some(first) = arm.curve.first() else { return String::new() };
        let mut path = format!("M{} {}", self.across(first.queries), down(first.interval[1]));
        for step in &arm.curve {
            path += &format!("H{}V{}", self.across(step.queries), down(step.interval[1]));
        }
        path.extend(
            arm.curve.last().filter(|last| last.success >= 1.0).map(|_| format!("H{WIDTH}")),
        );
        for step in arm.curve.iter().rev() {
            path += &format!("V{}H{}", down(step.interval[0]), self.across(step.queries));
        }
        path + "Z"
    }

    /// A curve ends with its last search, unless all have breached.
    fn line(&self, arm: &ArmReport) -> Value {
        let mut path = format!("M0 {HEIGHT}");
        let mut breaches = Vec::new();
        let mut censored = Vec::new();
        let mut before = 0.0;
        for step in &arm.curve {
            let x = self.across(step.queries);
            let y = down(step.success);
            path += &format!("H{x}V{y}");
            breaches.extend((step.success > before).then_some((x, y)));
            censored.extend((step.censored > 0 && step.queries < self.budget).then_some((x, y)));
            before = step.success;
        }
        path.extend((before >= 1.0).then(|| format!("H{WIDTH}")));
        context! { name => &arm.arm, path, band => self.band(arm), breaches => Serde(breaches), censored => Serde(censored) }
    }
}

fn down(share: f64) -> f64 {
    ((1.0 - share) * HEIGHT * 10.0).round() / 10.0
}
