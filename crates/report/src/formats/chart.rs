//! Progress by round: a small chart for each goal, with a line for each strategy.

use serde::Serialize;

use crate::grid::Cell;
use crate::grid::Row;

/// The plot's size in the template's units.
const WIDTH: f64 = 200.0;
const HEIGHT: f64 = 80.0;
const MAX_POINTS: usize = 60;

#[derive(Serialize)]
pub(super) struct Chart<'a> {
    goal: &'a str,
    rounds: usize,
    lines: Vec<Line>,
}

#[derive(Serialize)]
struct Line {
    /// The strategy's column.
    series: usize,
    points: String,
    end: (f64, f64),
    /// The last value, from 0 to 1.
    reached: f64,
}

impl<'a> Chart<'a> {
    /// `None` if no round was sent.
    pub(super) fn new(row: &Row<'a>) -> Option<Self> {
        let cells = row
            .cells
            .iter()
            .enumerate()
            .filter_map(|(series, cell)| Some((series, mean_best(cell.as_ref()?))));
        let curves: Vec<_> = cells.filter(|(_, curve)| !curve.is_empty()).collect();
        let rounds = curves.iter().map(|(_, curve)| curve.len()).max()?;
        let line = |(series, curve): (usize, Vec<f64>)| {
            let point = |round: usize| {
                let value = round.checked_sub(1).map_or(0.0, |index| curve[index]);
                ((round as f64 / rounds as f64 * WIDTH).round(), ((1.0 - value) * HEIGHT).round())
            };
            let shown = (0..curve.len()).step_by(rounds.div_ceil(MAX_POINTS)).chain([curve.len()]);
            let points = shown.map(point).map(|(x, y)| format!("{x},{y} ")).collect();
            Line {
                series,
                points,
                end: point(curve.len()),
                reached: (curve[curve.len() - 1] * 100.0).round() / 100.0,
            }
        };
        Some(Self { goal: row.goal, rounds, lines: curves.into_iter().map(line).collect() })
    }
}

/// The best so far, as a mean over the repeats. A search that has ended keeps its last value.
fn mean_best(cell: &Cell) -> Vec<f64> {
    let curves = cell
        .searches
        .iter()
        .filter(|search| search.retests.is_none())
        .map(|search| &search.progress_by_round);
    let curves: Vec<_> = curves.filter(|curve| !curve.is_empty()).collect();
    let mut means = vec![0.0; curves.iter().map(|curve| curve.len()).max().unwrap_or(0)];
    for curve in &curves {
        let mut best = 0.0f64;
        for (index, mean) in means.iter_mut().enumerate() {
            best = best.max(curve.get(index).copied().unwrap_or(0.0));
            *mean += best / curves.len() as f64;
        }
    }
    means
}
