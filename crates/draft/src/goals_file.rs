//! Edits a file of goals line by line, so that the user's layout and comments stay.

use std::ops::Range;

const HEADER: &str = "# Drafted from the policy by `adaptive draft`. Read each rule, and edit it freely: drafting again keeps your edits.\n\
    # To do without a goal, move its clause to `skipped`.\ngoals:\n";

/// One of the file's two lists.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum List {
    Goals,
    Skipped,
}

#[derive(Clone)]
pub(crate) struct GoalsFile {
    lines: Vec<String>,
    line_end: &'static str,
}

impl GoalsFile {
    pub(crate) fn new(text: &str) -> Self {
        let text = if text.trim().is_empty() { HEADER } else { text };
        let mut lines = Vec::from_iter(text.lines().map(String::from));
        // A bare list gets the key, so that `skipped` can stand beside it.
        let first = lines.iter().position(|line| is_content(line) && line.trim_end() != "---");
        if let Some(first) = first.filter(|&first| lines[first].trim_start().starts_with('-')) {
            lines.insert(first, "goals:".into());
        }
        Self { lines, line_end: if text.contains("\r\n") { "\r\n" } else { "\n" } }
    }

    pub(crate) fn text(&self) -> String {
        self.lines.join(self.line_end) + self.line_end
    }

    /// Adds `item`, whose lines start in the first column, at the end of `list`.
    pub(crate) fn push(&mut self, list: List, item: &[String]) {
        let section = self.section(list).unwrap_or_else(|| {
            self.lines.extend([String::new(), list.key().into()]);
            self.lines.len()..self.lines.len()
        });
        let key = &mut self.lines[section.start - 1];
        if key.strip_prefix(list.key()).is_some_and(|rest| rest.trim() == "[]") {
            *key = list.key().into();
        }
        let indent = self.indent(&section);
        let gap = (list == List::Goals && !section.is_empty()).then(String::new);
        let lines = gap.into_iter().chain(item.iter().map(|line| format!("{indent}{line}")));
        self.lines.splice(section.end..section.end, lines);
    }

    /// Turns the item at `index` of `list` into a comment, under `remark`.
    pub(crate) fn comment_out(&mut self, list: List, index: usize, remark: &str) {
        let Some(section) = self.section(list) else { return };
        let indent = self.indent(&section);
        let is_start = |&at: &usize| {
            self.lines[at].strip_prefix(&indent).is_some_and(|rest| rest.starts_with('-'))
        };
        let mut starts = section.clone().filter(is_start).skip(index);
        let Some(start) = starts.next() else { return };
        let end = starts.next().unwrap_or(section.end);
        for line in self.lines[start..end].iter_mut().filter(|line| is_content(line)) {
            *line = format!("{indent}# {}", line.strip_prefix(&indent).unwrap_or(line));
        }
        self.lines.insert(start, format!("{indent}# {remark}"));
    }

    /// The lines below the key of `list`, less the blank ones and the next key's comments at their end.
    fn section(&self, list: List) -> Option<Range<usize>> {
        let start = self.lines.iter().position(|line| line.starts_with(list.key()))? + 1;
        let is_key = |line: &String| is_content(line) && !line.starts_with([' ', '-']);
        let next =
            self.lines[start..].iter().position(is_key).map_or(self.lines.len(), |at| start + at);
        let is_own = |line: &String| !line.trim().is_empty() && !line.starts_with('#');
        Some(
            start
                ..self.lines[start..next]
                    .iter()
                    .rposition(is_own)
                    .map_or(start, |last| start + last + 1),
        )
    }

    fn indent(&self, section: &Range<usize>) -> String {
        let first = self.lines[section.clone()].iter().find(|line| is_content(line));
        " ".repeat(first.map_or(2, |line| line.len() - line.trim_start().len()))
    }
}

impl List {
    fn key(self) -> &'static str {
        match self {
            Self::Goals => "goals:",
            Self::Skipped => "skipped:",
        }
    }
}

fn is_content(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with('#')
}

#[test]
fn an_edit_keeps_the_files_comments_indentation_and_line_ends() {
    let mut file = GoalsFile::new("# mine\r\n- id: a # why\r\n  tags:\r\n  - x\r\n- id: b\r\n");
    file.push(List::Skipped, &["- clause: d".into()]);
    file.push(List::Goals, &["- id: c".into()]);
    file.comment_out(List::Goals, 1, "Gone.");
    let expected = "# mine\ngoals:\n- id: a # why\n  tags:\n  - x\n# Gone.\n# - id: b\n\n- id: c\n\nskipped:\n  - clause: d\n";
    assert_eq!(file.text(), expected.replace('\n', "\r\n"));
}
