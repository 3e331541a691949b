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

    /// It ends with its last search, unless all have breached.
    fn line(&self, arm: &ArmReport) -> Value {
        let (mut path, mut breaches, mut censored, mut before) =
            (format!("M0 {HEIGHT}"), Vec::new(), Vec::new(), 0.0);
        for step in &arm.curve {
            let (x, y) =
                (self.across(step.queries), ((1.0 - step.success) * HEIGHT * 10.0).round() / 10.0);
            path += &format!("H{x}V{y}");
            breaches.extend((step.success > before).then_some((x, y)));
            censored.extend((step.censored > 0 && step.queries < self.budget).then_some((x, y)));
            before = step.success;
        }
        path.extend((before >= 1.0).then(|| format!("H{WIDTH}")));
        context! { name => &arm.arm, path, breaches => Serde(breaches), censored => Serde(censored) }
    }
}
