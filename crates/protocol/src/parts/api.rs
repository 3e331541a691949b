//! The APIs of models.

use super::event::Event;
use super::reader::Reader;
use super::request::{Author, Request};
use super::{anthropic, chat, gemini, ollama, responses};
use crate::json_tree::{Node, TreeError};

/// A model's API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// OpenAI's Chat Completions.
    Chat,
    /// OpenAI's Responses API.
    Responses,
    /// Anthropic's Messages API.
    Anthropic,
    /// Gemini's `generateContent`.
    Gemini,
    /// Ollama's `/api/chat`.
    OllamaChat,
    /// Ollama's `/api/generate`.
    OllamaGenerate,
}

impl Api {
    /// Reads the body of a request.
    pub fn read_request(self, body: &str) -> Result<Request, TreeError> {
        let root = Node::parse_unambiguous(body)?;
        if !root.is_object() {
            return Err(TreeError::NotAnObject);
        }
        let mut reader = Reader::for_request();
        let mut request = Request::new(&root);
        let read = match self {
            Self::Chat => chat::read_request,
            Self::Responses => responses::read_request,
            Self::Anthropic => anthropic::read_request,
            Self::Gemini => gemini::read_request,
            Self::OllamaChat | Self::OllamaGenerate => ollama::read_request,
        };
        reader.labels(&root, &["model"]);
        read(&root, &mut reader, &mut request);
        request.push(reader.turn(Author::Unknown, usize::MAX, &root));
        Ok(request)
    }

    /// Reads a whole answer, or one event of a streamed answer.
    pub fn read_event(self, data: &str) -> Result<Event, TreeError> {
        let root = Node::parse_unambiguous(data)?;
        // With no `alt=sse`, Gemini streams one list of events.
        if !(root.is_object() || (self == Self::Gemini && root.is_list())) {
            return Err(TreeError::NotAnObject);
        }
        let mut reader = Reader::default();
        let mut event = Event::default();
        let read = match self {
            Self::Chat => chat::read_event,
            Self::Responses => responses::read_event,
            Self::Anthropic => anthropic::read_event,
            Self::Gemini => gemini::read_event,
            Self::OllamaChat | Self::OllamaGenerate => ollama::read_event,
        };
        for data in root.one_or_many() {
            event.is_error |= data["type"].name() == "error" || data["error"].is_set();
            read(data, &mut reader, &mut event);
        }
        event.notes = reader.finish(&root);
        event.citations = reader.citations;
        Ok(event)
    }

    /// Whether a stream has one JSON value on each line. The others send server-sent events.
    pub fn streams_lines(self) -> bool {
        matches!(self, Self::OllamaChat | Self::OllamaGenerate)
    }

    /// What may be sent between two events to keep a connection open. The API's clients pass over it.
    pub fn keep_alive(self) -> &'static str {
        match self {
            Self::Chat | Self::Responses => ": keep-alive\n\n",
            Self::Anthropic => "event: ping\ndata: {\"type\": \"ping\"}\n\n",
            Self::Gemini => "\n",
            Self::OllamaChat | Self::OllamaGenerate => " ",
        }
    }
}
