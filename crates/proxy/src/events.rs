//! Cuts a stream into whole events, and keeps each one's text.

#[derive(Default)]
pub(crate) struct EventSplitter {
    /// Each line is an event. Otherwise the events are server-sent events.
    is_by_line: bool,
    buffer: Vec<u8>,
    /// Where the next event starts, where its last line does, and how far that has been searched.
    start: usize,
    line: usize,
    searched: usize,
}

impl EventSplitter {
    pub(crate) fn new(is_by_line: bool) -> Self {
        Self { is_by_line, ..Self::default() }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..self.start);
        self.line -= self.start;
        self.searched -= self.start;
        self.start = 0;
        self.buffer.extend_from_slice(bytes);
    }

    /// The next event, with the blank line that ends it.
    pub(crate) fn next_event(&mut self) -> Option<String> {
        loop {
            let rest = &self.buffer[self.searched..];
            let at = rest.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(rest.len());
            self.searched += at;
            let length = match rest[at..] {
                // A line feed may still follow.
                [] | [b'\r'] => return None,
                [b'\r', b'\n', ..] => 2,
                _ => 1,
            };
            let is_blank = self.searched == self.line;
            self.searched += length;
            self.line = self.searched;
            if is_blank || self.is_by_line {
                let start = std::mem::replace(&mut self.start, self.line);
                return Some(String::from_utf8_lossy(&self.buffer[start..self.line]).into());
            }
        }
    }

    /// What came after the last whole event.
    pub(crate) fn take_rest(&mut self) -> String {
        let Self { buffer, start, .. } = std::mem::replace(self, Self::new(self.is_by_line));
        String::from_utf8_lossy(&buffer[start..]).into()
    }

    /// `event` with other data.
    pub(crate) fn with_data(&self, event: &str, data: &str) -> String {
        if self.is_by_line {
            return format!("{data}\n");
        }
        let kept = String::from_iter(
            lines(event).filter(|line| is_other_field(line)).flat_map(|line| [line, "\n"]),
        );
        format!("{kept}data: {}\n\n", data.replace('\n', " "))
    }
}

fn lines(event: &str) -> impl Iterator<Item = &str> {
    event.trim_start_matches('\u{feff}').split(['\r', '\n']).filter(|line| !line.is_empty())
}

/// An event's data. A line that is no field of an event counts as data too, so that it is read.
pub(crate) fn data_of(event: &str) -> String {
    let data = lines(event)
        .filter(|line| !is_other_field(line))
        .map(|line| line.strip_prefix("data:").unwrap_or(line));
    data.collect::<Vec<_>>().join("\n").trim().into()
}

fn is_other_field(line: &str) -> bool {
    [":", "event:", "id:", "retry:"].iter().any(|field| line.starts_with(field))
}
