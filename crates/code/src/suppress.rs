//! Comments such as `# adaptive: ignore[sql_injection] The name comes from a fixed list.`

use std::sync::LazyLock;

use regex::Regex;

use crate::report::Finding;
use crate::sources::SourceFile;

static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)(?:#|//|/\*)\s*adaptive\s*:\s*ignore\b\s*(?:\[([^\]]*)\])?[\s:,–—-]*(.*?)\s*(?:\*/\s*\}?)?$";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The reason in a comment on the sink's line, or alone on the line above. It may be empty.
pub(crate) fn reason<'s>(finding: &Finding, source: &'s SourceFile) -> Option<&'s str> {
    let above = source.line(finding.line - 1).trim_start().trim_start_matches('{');
    let comments = [
        COMMENT.captures(end_of(source.line(finding.line))),
        COMMENT.captures(end_of(above)).filter(|comment| comment.get_match().start() == 0),
    ];
    comments.into_iter().flatten().find_map(|comment| {
        let is_named = |kinds: &str| {
            kinds.split(',').any(|kind| kind.trim().eq_ignore_ascii_case(&finding.kind))
        };
        comment
            .get(1)
            .is_none_or(|kinds| is_named(kinds.as_str()))
            .then(|| comment.get(2).map_or("", |reason| reason.as_str()))
    })
}

/// A bundle may have thousands of findings on one line.
fn end_of(line: &str) -> &str {
    &line[line.floor_char_boundary(line.len().saturating_sub(1000))..]
}
