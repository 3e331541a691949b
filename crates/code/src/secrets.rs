//! Finds secrets that are written in code, and hides them wherever code is shown or sent.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::patterns::{CHECKS, read};

const HIDDEN: &str = "[secret]";

static SECRETS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let credentials: Vec<String> = read(const { adaptive_prompts::text("guard/credentials.yaml") });
    let credentials = format!("(?<secret>{})", credentials.join("|"));
    CHECKS.secret_texts.iter().chain([&credentials]).map(|pattern| compile(pattern)).collect()
});
static ASSIGNMENTS: LazyLock<Vec<Regex>> =
    LazyLock::new(|| CHECKS.secret_assignments.iter().map(|pattern| compile(pattern)).collect());

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the built-in pattern is valid")
}

fn ranges<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    pattern.captures_iter(text).filter_map(|found| Some(found.get(1)?.range()))
}

/// Where the first secret in a string's value is.
pub(crate) fn find(text: &str) -> Option<Range<usize>> {
    let matching = SECRETS.iter().find(|pattern| text.len() >= 12 && pattern.is_match(text))?;
    ranges(matching, text).next()
}

/// `code` with no secret in it, and with as many lines.
pub(crate) fn hide(code: &str) -> String {
    let patterns = SECRETS.iter().chain(&*ASSIGNMENTS);
    let mut found: Vec<_> = patterns.flat_map(|pattern| ranges(pattern, code)).collect();
    found.sort_by_key(|range| range.start);
    let mut hidden = String::new();
    let mut kept_from = 0;
    for range in found {
        if range.start >= kept_from {
            hidden.extend([&code[kept_from..range.start], HIDDEN]);
        }
        hidden.extend(code[range.start.max(kept_from).min(range.end)..range.end].matches('\n'));
        kept_from = kept_from.max(range.end);
    }
    hidden + &code[kept_from..]
}
