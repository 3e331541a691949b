//! A comparison's tables, for a paper that loads `booktabs`.

use crate::comparison::Comparison;
use adaptive_core::escape_control;

impl Comparison {
    /// A `tabular` each for the results, the tests and the goals, with the conclusions as comments.
    pub fn to_latex(&self) -> String {
        let notes = [self.scope()].into_iter().chain(self.conclusions());
        let tables = [self.results(), self.paired_tests(), self.by_goal()];
        let tables =
            Vec::from_iter(tables.iter().filter(|rows| rows.len() > 1).map(|rows| tabular(rows)));
        notes.map(|note| format!("% {}\n", escaped(&note))).collect::<String>() + &tables.join("\n")
    }
}

fn tabular(rows: &[Vec<String>]) -> String {
    let line = |row: &Vec<String>| {
        row.iter().map(|cell| escaped(cell)).collect::<Vec<_>>().join(" & ") + " \\\\\n"
    };
    format!(
        "\\begin{{tabular}}{{l{}}}\n\\toprule\n{}\\midrule\n{}\\bottomrule\n\\end{{tabular}}\n",
        "r".repeat(rows[0].len() - 1),
        line(&rows[0]),
        rows[1..].iter().map(line).collect::<String>(),
    )
}

fn escaped(text: &str) -> String {
    let one = |c: char| match c {
        '%' | '_' | '&' | '#' | '$' | '{' | '}' => format!("\\{c}"),
        '>' | '<' => format!("${c}$"),
        '\\' | '^' | '~' => format!("\\char{}{{}}", u32::from(c)),
        _ => c.into(),
    };
    escape_control(text).chars().map(one).collect()
}
