//! What holds for any source code.

use std::fs;

use adaptive_code::{CodeReport, CodeScan};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

const PYTHON: &str = include_str!("../../../tests/cli/code/cases/frameworks_python.txt");
const SCRIPT: &str = include_str!("../../../tests/cli/code/cases/frameworks_typescript.txt");

/// Statements that keep the text of `x` in `x`.
const KEEPS: [&str; 10] = [
    "x = x.strip()",
    "x = f'a {x} b'",
    "x = same(x)",
    "y, x = 1, x",
    "x = {'key': x}['key']",
    "x = ' '.join([x, 'a'])",
    "x = Box(x).text",
    "if flag(): x = x + 'a'",
    "for y in other(): x = '%s' % x",
    "try: x = same(text=x)\n    except OSError: pass",
];
/// Statements after which `x` can start no command.
const CHECKS: [&str; 4] =
    ["x = shlex.quote(x)", "x = 'fixed'", "x = str(int(x))", "if x not in ['a']: return"];

fn scan(name: &str, text: &str) -> CodeReport {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    CodeScan::new(folder.path(), None).unwrap().report
}

fn findings(statements: &[&str]) -> usize {
    let start = "import os, shlex\ndef same(text): return text\nclass Box:\n    def __init__(self, text): self.text = text\n";
    let body: String = statements.iter().map(|statement| format!("    {statement}\n")).collect();
    scan("a.py", &format!("{start}@tool\ndef run(x):\n{body}    os.system(x)\n")).findings.len()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_flow_is_found_unless_a_check_stands_in_it(
        mut statements in prop::collection::vec(select(&KEEPS[..]), 0..12),
        check in select(&CHECKS[..]),
        at: Index,
    ) {
        prop_assert_eq!(findings(&statements), 1);
        statements.insert(at.index(statements.len() + 1), check);
        prop_assert_eq!(findings(&statements), 0);
    }

    #[test]
    fn damaged_code_is_scanned_and_each_finding_is_on_a_line_of_it(
        (name, text) in select(vec![("a.py", PYTHON), ("a.ts", SCRIPT), ("a.jsx", SCRIPT), ("a.py", SCRIPT)]),
        edits in prop::collection::vec((any::<Index>(), 0..40usize, "[\\PC\n(){}'\"\\\\]{0,4}"), 0..20),
    ) {
        let mut text = text.to_owned();
        for (at, length, new) in edits {
            let start = text.floor_char_boundary(at.index(text.len()));
            text.replace_range(start..text.floor_char_boundary(start + length), &new);
        }
        let report = scan(name, &text);
        prop_assert!(report.findings.iter().all(|finding| (1..=report.lines).contains(&finding.line)));
    }
}
