//! Comments such as `# adaptive: ignore[sql_injection] The name comes from a fixed list.`

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::sources::SourceFile;

static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)(?:#|//|/\*)\s*adaptive\s*:\s*ignore\b\s*(?:\[([^\]]*)\])?[\s:,–—-]*(.*?)\s*(?:\*/\s*\}?)?$";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The reason in a comment on the first or the last of `lines`, or alone on the line above, that is
/// about this `kind`. It may be empty.
pub(crate) fn reason<'s>(
    kind: &str,
    [first, last]: [usize; 2],
    source: &'s SourceFile,
) -> Option<&'s str> {
    let above = source.line(first - 1).trim_start().trim_start_matches('{');
    let alone = COMMENT.captures(end_of(above)).filter(|comment| comment.get_match().start() == 0);
    let comments = [beside(source.line(first)), beside(source.line(last)), alone];
    comments.into_iter().flatten().find_map(|comment| {
        let is_named =
            |kinds: &str| kinds.split(',').any(|named| named.trim().eq_ignore_ascii_case(kind));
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

/// The comment after the code on `line`. The same words in a string are none.
fn beside(line: &str) -> Option<Captures<'_>> {
    static STRING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`"#).expect("the pattern is valid")
    });
    let line = end_of(line);
    let is_quoted = |at: usize| STRING.find_iter(line).any(|string| string.range().contains(&at));
    COMMENT.captures(line).filter(|comment| !is_quoted(comment.get_match().start()))
}
