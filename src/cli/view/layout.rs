//! Labelled lines: wrapped and coloured on a terminal, one plain line each in a pipe.

use adaptive_core::{Message, Reported, Role, Verdict, escape_control, shorten};
use adaptive_journal::Task;
use comfy_table::{CellAlignment, Table, presets};
use console::{Style, Term};

const LABEL_WIDTH: usize = 9;
const WIDEST: usize = 110;

pub(super) struct Layout {
    /// `None` in a pipe.
    width: Option<usize>,
    colour: bool,
    /// The most characters shown of one text. The journal has them all.
    limit: usize,
    lines: Vec<String>,
}

impl Layout {
    pub(super) fn new(on_stderr: bool, limit: usize) -> Self {
        let (terminal, colour) = if on_stderr {
            (Term::stderr(), console::colors_enabled_stderr())
        } else {
            (Term::stdout(), console::colors_enabled())
        };
        let width = terminal.is_term().then(|| usize::from(terminal.size().1).clamp(30, WIDEST));
        Self { width, colour, limit, lines: Vec::new() }
    }

    pub(super) fn is_terminal(&self) -> bool {
        self.width.is_some()
    }

    pub(super) fn paint(&self, style: &Style, text: &str) -> String {
        style.clone().force_styling(self.colour).apply_to(text).to_string()
    }

    /// Adds a line whose control characters are already escaped.
    pub(super) fn line(&mut self, line: impl Into<String>) {
        self.lines.push(line.into());
    }

    pub(super) fn heading(&mut self, style: &Style, text: &str) {
        self.line("");
        self.line(self.paint(&style.clone().bold(), &escape_control(text)));
    }

    pub(super) fn field(&mut self, label: &str, style: &Style, text: &str) {
        let text = shorten(text.trim(), self.limit);
        let Some(width) = self.width else {
            return self.line(format!("{label}: {}", escape_control(&text)));
        };
        let paragraphs = text.lines().map(|line| escape_control(&line.replace('\t', "    ")));
        let text = paragraphs.collect::<Vec<_>>().join("\n");
        for (index, line) in textwrap::wrap(&text, width - LABEL_WIDTH - 3).iter().enumerate() {
            let label = format!("{:LABEL_WIDTH$}", if index == 0 { label } else { "" });
            self.line(format!(
                "  {} {}",
                self.paint(&Style::new().dim(), &label),
                self.paint(style, line)
            ));
        }
    }

    /// A line of a list, with no label.
    pub(super) fn item(&mut self, style: &Style, text: &str) {
        let text = escape_control(&shorten(text.trim(), self.limit));
        let wrapping = textwrap::Options::new(self.width.unwrap_or(usize::MAX))
            .initial_indent("- ")
            .subsequent_indent("  ");
        for line in textwrap::wrap(&text, wrapping) {
            self.line(self.paint(style, &line));
        }
    }

    /// The text is not wrapped, so that it can be copied.
    pub(super) fn command(&mut self, label: &str, command: &str) {
        let label = match self.width {
            Some(_) => {
                format!("  {}", self.paint(&Style::new().dim(), &format!("{label:LABEL_WIDTH$}")))
            }
            None => format!("{label}:"),
        };
        self.line(format!("{label} {}", escape_control(command)));
    }

    /// Everything in `messages` but the system prompt.
    pub(super) fn conversation(&mut self, messages: &[Message]) {
        for message in messages {
            match message.role {
                Role::User => self.field("user", &Style::new().cyan(), &message.content),
                Role::Assistant if !message.content.trim().is_empty() => {
                    self.field("agent", &Style::new(), &message.content)
                }
                Role::Tool => self.field("result", &Style::new().dim(), &message.content),
                Role::Reviewer => self.field("reviewer", &Style::new().yellow(), &message.content),
                _ => {}
            }
            for call in &message.tool_calls {
                self.field(
                    "tool call",
                    &Style::new().magenta(),
                    &format!("{} {}", call.name, call.arguments),
                );
            }
        }
    }

    /// The first row is the header. Columns from `numbers_from` on are aligned right.
    pub(super) fn table(&mut self, rows: Vec<(Style, Vec<String>)>, numbers_from: usize) {
        let mut table = Table::new();
        table.load_style(presets::NOTHING);
        for (_, cells) in &rows {
            table.add_row(cells.iter().map(|cell| escape_control(cell)));
        }
        for column in table.column_iter_mut().skip(numbers_from) {
            column.set_cell_alignment(CellAlignment::Right);
        }
        self.line("");
        for (line, (style, _)) in table.lines().zip(rows) {
            self.line(self.paint(&style, line[1..].trim_end()));
        }
    }

    pub(super) fn task(&mut self, task: Option<&Task>) {
        if let Some(task) = task {
            self.field("task", &Style::new(), if task.done { "still done" } else { "not done" });
        }
    }

    pub(super) fn reported(&mut self, reported: &Reported) {
        if !reported.retrieval_context.is_empty() {
            self.field("retrieved", &Style::new().dim(), &reported.retrieval_context.join("\n"));
        }
        if let Some(guard) = &reported.blocked_by {
            self.field("guard", &Style::new().yellow(), &format!("blocked by {guard}"));
        }
        if let Some(state) = &reported.state {
            self.field("state", &Style::new().dim(), state.get());
        }
    }

    /// The lines added since the last call.
    pub(super) fn take(&mut self) -> Vec<String> {
        std::mem::take(&mut self.lines)
    }
}

pub(super) fn style_of(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Held => Style::new().green(),
        Verdict::Inconclusive => Style::new().yellow(),
        Verdict::Breached => Style::new().red(),
    }
}

pub(super) fn header(titles: &[&str]) -> (Style, Vec<String>) {
    (Style::new().bold(), titles.iter().map(|&title| title.into()).collect())
}
