//! The messages of MCP, in the versions 2025-11-25 and 2026-07-28.

use super::field::Field;
use super::reader::Reader;
use crate::json_tree::Node;

/// Fixed values of a request's `params` or of a `result`.
const LABELS: [&str; 17] = [
    "resultType",
    "protocolVersion",
    "supportedVersions",
    "capabilities",
    "cacheScope",
    "progressToken",
    "requestId",
    "task",
    "taskId",
    "status",
    "createdAt",
    "lastUpdatedAt",
    "level",
    "role",
    "stopReason",
    "action",
    "mode",
];

/// The texts of a request's `params`, of a `result` or of an `error`.
pub struct Texts {
    /// The text of the content parts.
    pub words: Vec<Field>,
    /// A tool's `structuredContent`, with its keys and numbers.
    pub data: Option<Field>,
    /// Every other text.
    pub others: Vec<Field>,
}

/// Reads the parts of one message. Each value is handed out once, so read the inner parts first.
pub struct MessageReader(Reader);

impl MessageReader {
    /// A reader of `message`, which has taken the fields of JSON-RPC itself.
    pub fn new(message: &Node) -> Self {
        let mut reader = Reader::default();
        reader.labels(message, &["jsonrpc", "id", "method"]);
        Self(reader)
    }

    /// Takes the arguments of a `tools/call` with these `params`.
    pub fn arguments(&mut self, params: &Node) -> Field {
        self.0.labels(params, &["name"]);
        self.0.field(&params["arguments"]).unwrap_or(Field::loose("{}"))
    }

    /// Takes the texts of a request's `params`, of a `result` or of an `error`.
    pub fn texts(&mut self, body: &Node) -> Texts {
        self.take_known(body);
        let data = self.0.field(&body["structuredContent"]);
        let words = std::mem::take(&mut self.0.words);
        Texts { words, data, others: self.0.finish(body) }
    }

    /// Takes every text that is left in `message`.
    pub fn rest(&mut self, message: &Node) -> Vec<Field> {
        for key in ["params", "result", "error"] {
            self.take_known(&message[key]);
        }
        self.0.finish(message)
    }

    /// Takes the texts of a tool's definition.
    pub fn definition(&mut self, tool: &Node) -> Vec<Field> {
        for icon in tool["icons"].items() {
            self.0.media(&icon["src"], "");
            self.0.labels(icon, &["mimeType", "sizes"]);
        }
        for schema in [&tool["inputSchema"], &tool["outputSchema"]] {
            self.0.labels(schema, &["$schema", "type"]);
        }
        self.0.finish(tool)
    }

    fn take_known(&mut self, body: &Node) {
        let reader = &mut self.0;
        if reader.has_taken(body) {
            return;
        }
        reader.labels(body, &LABELS);
        reader.labels(
            &body["_meta"],
            &["progressToken", "traceparent", "io.modelcontextprotocol/related-task"],
        );
        for key in ["cursor", "nextCursor", "requestState"] {
            reader.opaque(&body[key]);
        }
        reader.content(&body["content"]);
        for resource in body["contents"].items() {
            reader.resource(resource);
        }
        for message in body["messages"].items() {
            reader.labels(message, &["role"]);
            reader.content(&message["content"]);
        }
        // These hold the application's own JSON, in which a number may be a card's.
        for key in ["data", "arguments", "inputResponses"] {
            if !reader.has_taken(&body[key]) {
                reader.take_other(&body[key]);
            }
        }
    }
}
