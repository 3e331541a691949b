//! The content parts of OpenAI's APIs, Anthropic's and MCP. No two of them use one `type` differently.

use super::reader::Reader;
use crate::json_tree::Node;

impl Reader {
    /// Takes a message's content: a string, a list of parts, or a tool's own JSON.
    pub(super) fn content(&mut self, content: &Node) {
        if content.is_list() {
            for part in content.items() {
                self.part(part);
            }
        } else if !self.known_part(content) {
            self.take_words(content);
        }
    }

    /// Takes content that the message's author has passed on, and has not written.
    pub(super) fn attachment(&mut self, content: &Node) {
        let own = self.words.len();
        self.content(content);
        self.others.extend(self.words.drain(own..));
    }

    pub(super) fn part(&mut self, part: &Node) {
        if part.is_string() {
            self.take_words(part);
        } else if !self.known_part(part) {
            self.take_other(part);
        }
    }

    fn known_part(&mut self, part: &Node) -> bool {
        match &*part["type"].name() {
            "text" | "input_text" | "output_text" => {
                self.take_words(&part["text"]);
                for citation in part["citations"].items().iter().chain(part["annotations"].items())
                {
                    self.citation(citation);
                }
            }
            "refusal" => self.take_words(&part["refusal"]),
            "summary_text" | "reasoning_text" => self.take_reasoning(&part["text"]),
            "thinking" => {
                let own = self.words.len();
                self.content(&part["thinking"]);
                self.reasoning.extend(self.words.drain(own..));
                self.opaque(&part["signature"]);
            }
            "redacted_thinking" => self.opaque(&part["data"]),
            "compaction" => self.opaque(&part["encrypted_content"]),
            "image_url" => {
                let picture = &part["image_url"];
                self.media(if picture.is_string() { picture } else { &picture["url"] }, "");
                self.labels(picture, &["detail"]);
            }
            "input_image" | "computer_screenshot" => self.media(&part["image_url"], ""),
            "input_audio" => {
                self.media(&part["input_audio"]["data"], "");
                self.labels(&part["input_audio"], &["format"]);
            }
            "file" => self.file(&part["file"]),
            "input_file" => self.file(part),
            "image" | "audio" | "document" => {
                self.source(&part["source"]);
                self.media(&part["data"], &part["mimeType"].name());
            }
            "resource" => self.resource(&part["resource"]),
            "resource_link" => {}
            // What a provider's own tool has found, such as `web_search_result`.
            kind if kind.ends_with("_result") => {
                self.attachment(&part["content"]);
                self.opaque(&part["encrypted_content"]);
                self.labels(part, &["tool_use_id"]);
            }
            _ => return false,
        }
        let labels =
            ["type", "detail", "file_id", "mimeType", "cache_control", "prompt_cache_breakpoint"];
        self.labels(part, &labels);
        true
    }

    pub(super) fn citation(&mut self, citation: &Node) {
        self.labels(citation, &["type", "file_id", "container_id"]);
        self.opaque(&citation["encrypted_index"]);
        let texts = self.rest(citation);
        self.citations.extend(texts.iter().map(|field| field.text().into()));
        self.others.extend(texts);
    }

    fn file(&mut self, file: &Node) {
        self.media(&file["file_data"], "");
        self.media(&file["file_url"], "");
        self.labels(file, &["file_id"]);
    }

    fn source(&mut self, source: &Node) {
        match &*source["type"].name() {
            "base64" => self.media(&source["data"], &source["media_type"].name()),
            "url" => self.media(&source["url"], ""),
            "content" => self.attachment(&source["content"]),
            _ => {}
        }
        self.labels(source, &["type", "media_type", "file_id"]);
    }

    pub(super) fn resource(&mut self, resource: &Node) {
        self.take_words(&resource["text"]);
        self.media(&resource["blob"], &resource["mimeType"].name());
        self.labels(resource, &["mimeType"]);
    }
}
