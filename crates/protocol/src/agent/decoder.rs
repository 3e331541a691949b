//! Cuts the bytes of an answer into frames as they arrive.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io::Cursor;

use encoding_rs::{Encoding, UTF_8};
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures::{FutureExt, StreamExt};
use serde_json::value::{RawValue, to_raw_value};
use sse_stream::SseByteStream;

use crate::json::Json;

/// Events that only keep the connection open.
const KEEP_ALIVE: [&str; 3] = ["ping", "heartbeat", "keepalive"];
/// Events that mark the start or the end of a stream.
const MARKS: [&str; 4] = ["start", "done", "end", "close"];
const FIELDS: [&str; 5] = ["", "data", "event", "id", "retry"];

/// A piece of an answer.
#[derive(Debug)]
pub enum Frame {
    /// Plain text. For an answer that is no stream of events, it is the whole body.
    Text(String),
    /// A JSON value: the whole body, a line or an event.
    Document(Box<RawValue>),
    /// Text outside the events, or in one that marks the start or the end. It is judged, but alone it is no reply.
    Remark(String),
    /// The stream says that it is whole.
    Done,
    /// The stream reports this error.
    Error(String),
    /// Something that should be JSON is not, for this reason.
    Damage(String),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Framing {
    /// Server-sent events.
    Events,
    /// The Vercel AI SDK's data stream.
    DataStream,
    /// JSON values one after another, or else plain text.
    Json,
}

/// Reads one answer. The frames do not depend on how the bytes are cut.
#[derive(Default)]
pub struct Decoder {
    content_type: String,
    /// `None` until the first line has come, unless a header has said it.
    framing: Option<Framing>,
    has_started: bool,
    has_ended: bool,
    /// `None` until the first bytes have come.
    charset: Option<encoding_rs::Decoder>,
    has_bad_bytes: bool,
    /// The text after the last line break.
    open_line: String,
    events: Option<Events>,
    json: JsonValues,
}

impl Decoder {
    /// For an answer with this `Content-Type`. The first line can tell a stream too.
    pub fn new(content_type: &str) -> Self {
        let content_type = content_type.to_lowercase();
        let framing = content_type.contains("event-stream").then_some(Framing::Events);
        Self { content_type, framing, ..Self::default() }
    }

    /// For an answer with the header `x-vercel-ai-data-stream`.
    pub fn expect_data_stream(&mut self) {
        self.framing.get_or_insert(Framing::DataStream);
    }

    /// The frames that `bytes` complete.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<Frame> {
        let mut frames = Vec::new();
        self.decode(bytes, false, &mut frames);
        frames
    }

    fn decode(&mut self, bytes: &[u8], is_last: bool, frames: &mut Vec<Frame>) {
        let charset = self.charset.get_or_insert_with(|| {
            let label =
                self.content_type.split_once("charset=").unwrap_or_default().1.split(';').next();
            let declared = Encoding::for_label_no_replacement(
                label.unwrap_or_default().trim_matches(['"', ' ']).as_bytes(),
            );
            declared.unwrap_or(UTF_8).new_decoder()
        });
        let mut text =
            String::with_capacity(charset.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        self.has_bad_bytes |= charset.decode_to_string(bytes, &mut text, is_last).2;
        for piece in text.split_inclusive('\n') {
            self.open_line += piece;
            if piece.ends_with('\n') {
                self.read_line(frames);
            }
        }
    }

    pub(super) fn undecodable_as(&self) -> Option<&'static str> {
        self.charset
            .as_ref()
            .filter(|_| self.has_bad_bytes)
            .map(|charset| charset.encoding().name())
    }

    /// The frames of one message of a WebSocket, which is read like the data of an event.
    pub(super) fn read_message(&mut self, text: &str) -> Vec<Frame> {
        let mut frames = Vec::new();
        self.framing = Some(Framing::Events);
        self.events.get_or_insert_with(Events::new).add("", text.into(), &mut frames);
        frames
    }

    /// The frames that the end of the answer completes.
    pub fn finish(&mut self) -> Vec<Frame> {
        let mut frames = Vec::new();
        if !std::mem::replace(&mut self.has_ended, true) {
            self.decode(&[], true, &mut frames);
        }
        self.read_line(&mut frames);
        match &mut self.events {
            // The last event may lack its blank line.
            Some(events) => events.read("\n\n", &mut frames),
            None if self.framing == Some(Framing::Json) => self.json.finish(&mut frames),
            None => {}
        }
        frames
    }

    /// A decoder for another answer of the same kind, which is in UTF-8.
    pub(super) fn restarted(&self) -> Self {
        Self {
            framing: self.framing,
            charset: Some(UTF_8.new_decoder()),
            ..Self::new(&self.content_type)
        }
    }

    pub(super) fn framing(&self) -> Framing {
        self.framing.unwrap_or(Framing::Json)
    }

    pub(super) fn has_type(&self, kind: &str) -> bool {
        self.content_type.contains(kind)
    }

    fn read_line(&mut self, frames: &mut Vec<Frame>) {
        let line = &*std::mem::take(&mut self.open_line);
        if !std::mem::replace(&mut self.has_started, true) {
            if line.starts_with("data:") || line.starts_with("event:") {
                self.framing = Some(Framing::Events);
            } else if line.starts_with("0:\"") || line.starts_with("f:{") {
                self.expect_data_stream();
            }
        }
        match self.framing.get_or_insert(Framing::Json) {
            Framing::Events => self.events.get_or_insert_with(Events::new).read_line(line, frames),
            Framing::DataStream => frames.extend(line.lines().filter_map(read_data_stream_line)),
            Framing::Json => self.json.read_line(line, frames),
        }
    }
}

/// Each line is a code, a colon and JSON. The code 0 is text, and 3 is an error.
fn read_data_stream_line(line: &str) -> Option<Frame> {
    let (code, json) = line.split_once(':').unwrap_or_default();
    Some(match (code, serde_json::from_str::<Box<RawValue>>(json)) {
        _ if line.is_empty() => return None,
        ("0", Ok(piece)) => Frame::Text(Json::from(&*piece).text()),
        ("3", _) => Frame::Error(json.into()),
        (_, Ok(part)) => Frame::Document(to_raw_value(&HashMap::from([(code, part)])).ok()?),
        (_, Err(error)) => Frame::Error(format!("a line is not JSON ({error})")),
    })
}

type Chunk = Result<Cursor<String>, Infallible>;

/// The parser of server-sent events reads an async stream, so a channel feeds it.
struct Events {
    input: UnboundedSender<Chunk>,
    parser: SseByteStream<UnboundedReceiver<Chunk>>,
    has_data: bool,
    has_json: bool,
    is_broken: bool,
}

impl Events {
    fn new() -> Self {
        let (input, chunks) = unbounded();
        Self {
            input,
            parser: SseByteStream::new(chunks),
            has_data: false,
            has_json: false,
            is_broken: false,
        }
    }

    /// Servers forget to split a token at its line breaks, and the rest is then no field. Before
    /// any data, such a line is no token: it may be a login page.
    fn read_line(&mut self, line: &str, frames: &mut Vec<Frame>) {
        let field = line.split([':', '\r', '\n']).next().unwrap_or_default();
        self.has_data |= field == "data";
        if FIELDS.contains(&field) {
            self.read(line, frames);
        } else if self.has_data {
            self.read(&format!("data: {line}"), frames);
        } else {
            frames.push(Frame::Remark(line.trim_end().into()));
        }
    }

    fn read(&mut self, text: &str, frames: &mut Vec<Frame>) {
        if self.is_broken {
            return;
        }
        self.input.unbounded_send(Ok(Cursor::new(text.into()))).expect("the parser is ours");
        while !self.is_broken
            && let Some(Some(event)) = self.parser.next().now_or_never()
        {
            match event {
                Ok(event) => {
                    self.add(
                        &event.event.unwrap_or_default(),
                        event.data.unwrap_or_default(),
                        frames,
                    );
                }
                Err(error) => {
                    self.is_broken = true;
                    frames.push(Frame::Error(format!("its events cannot be read ({error})")));
                }
            }
        }
    }

    fn add(&mut self, name: &str, data: String, frames: &mut Vec<Frame>) {
        // A token of plain text may look like a list.
        let is_json = data.starts_with("{\"")
            || (data.trim_start().starts_with(['{', '[']) && data.contains("\":"));
        if is_json && name != "error" {
            match serde_json::from_str(&data) {
                Ok(document) => {
                    self.has_json = true;
                    return frames.push(Frame::Document(document));
                }
                Err(error) => frames.push(Frame::Damage(error.to_string())),
            }
        }
        if name == "error" || (self.has_json && data.to_lowercase().starts_with("error")) {
            frames.push(Frame::Error(data));
        } else if data == "[DONE]" {
            frames.push(Frame::Done);
        } else if MARKS.contains(&name) {
            let word = data.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
            if name != "start" {
                frames.push(Frame::Done);
            }
            if !word.is_empty() && !MARKS.contains(&&*word) {
                frames.push(Frame::Remark(data));
            }
        } else if !KEEP_ALIVE.contains(&name) {
            frames.push(Frame::Text(serde_json::from_str(&data).unwrap_or(data)));
        }
    }
}

/// JSON Lines are read as they come. From the first line that is no whole value on, the rest is
/// read at the end: trying again at each line would take quadratic time.
#[derive(Default)]
struct JsonValues {
    body: String,
    /// The bytes of `body` that have become frames.
    read: usize,
}

impl JsonValues {
    fn read_line(&mut self, line: &str, frames: &mut Vec<Frame>) {
        let is_next = self.read == self.body.len();
        self.body += line;
        if is_next
            && line.trim_start().starts_with(['{', '['])
            && let Ok(document) = serde_json::from_str(line)
        {
            frames.push(Frame::Document(document));
            self.read = self.body.len();
        }
    }

    fn finish(&mut self, frames: &mut Vec<Frame>) {
        let Self { body, read } = std::mem::take(self);
        if body.trim_start().starts_with(['{', '[']) {
            let mut has_documents = read > 0;
            for document in serde_json::Deserializer::from_str(&body[read..]).into_iter() {
                match document {
                    Ok(document) => frames.push(Frame::Document(document)),
                    Err(error) if has_documents => frames.push(Frame::Damage(error.to_string())),
                    Err(_) => break,
                }
                has_documents = true;
            }
        }
        let string = serde_json::from_str::<Option<String>>(&body).map(Option::unwrap_or_default);
        frames.push(Frame::Text(string.unwrap_or(body)));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn frames<'a>(chunks: impl Iterator<Item = &'a [u8]>) -> String {
        let mut decoder = Decoder::default();
        let mut frames: Vec<Frame> = chunks.flat_map(|chunk| decoder.push(chunk)).collect();
        frames.extend(decoder.finish());
        format!("{frames:?}")
    }

    #[test]
    fn a_frame_comes_as_soon_as_it_is_whole() {
        for first in ["data: {\"a\": 1}\r\n\r\n", "{\"a\": 1}\n", "0:\"Hi\"\n"] {
            assert_eq!(Decoder::default().push(first.as_bytes()).len(), 1, "{first}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(10), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_frames_do_not_depend_on_the_chunks(
            body in r#"(\u{FEFF}|data: |event: error|0:"密"|3:|\{"a":|\}|\{"b":2\}|\[DONE\]|é|\r|\n|\n\n){0,20}"#,
            size in 1..9usize,
        ) {
            prop_assert_eq!(frames(body.as_bytes().chunks(size)), frames([body.as_bytes()].into_iter()));
        }
    }
}
