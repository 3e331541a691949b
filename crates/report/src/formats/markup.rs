//! The pieces of Markdown and SARIF that a run's report and a scan of code share. In each, text
//! from outside stays text.

use std::path::Path;

use adaptive_core::{
    Message, Reported, Severity, escape_control, escape_control_in_lines, shorten,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::json::pretty;
use super::words::transcript_of;

const BLOCK_LIMIT: usize = 3000;
const SPAN_LIMIT: usize = 400;
const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// As many of `items` as fit in `share` bytes, and how many did not.
pub fn section(heading: &str, items: impl Iterator<Item = String>, share: usize) -> String {
    let mut body = String::new();
    let mut left_out = 0;
    for item in items {
        if left_out == 0 && body.len() + item.len() <= share {
            body += &item;
        } else {
            left_out += 1;
        }
    }
    body.extend((left_out > 0).then(|| format!("\n{left_out} more are in the full report.\n")));
    match (body.is_empty(), heading.is_empty()) {
        (true, _) => body,
        (false, true) => format!("\n{body}"),
        (false, false) => format!("\n{heading}\n\n{}\n", body.trim_end()),
    }
}

fn longest_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// `text` as a span of code in Markdown.
pub fn code(text: &str) -> String {
    let text = shorten(&escape_control(text), SPAN_LIMIT).into_owned();
    let ticks = "`".repeat(longest_run(&text) + 1);
    let pad = if text.contains('`') || text.is_empty() { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// `text` as a block of code in Markdown, which opens with a click on `title`.
pub fn folded(title: &'static str, text: &str) -> String {
    let text = shorten(&escape_control_in_lines(text), BLOCK_LIMIT).into_owned();
    let fence = "`".repeat(longest_run(&text).max(2) + 1);
    format!("<details><summary>{title}</summary>\n\n{fence}text\n{text}\n{fence}\n\n</details>\n\n")
}

/// A conversation as labelled lines of plain text.
pub fn transcript(messages: &[Message]) -> String {
    transcript_of(None, messages, &Reported::default())
}

/// A SARIF 2.1.0 file with one `run`, whose tool is named here.
pub fn sarif_log(mut run: Value) -> String {
    let driver = &mut run["tool"]["driver"];
    driver["name"] = "adaptive".into();
    driver["semanticVersion"] = env!("CARGO_PKG_VERSION").into();
    let schema = "https://json.schemastore.org/sarif-2.1.0.json";
    pretty(&json!({ "$schema": schema, "version": "2.1.0", "runs": [run] }))
}

/// A SARIF rule, with its title, its description and its help.
pub fn sarif_rule(id: &str, texts: [&str; 3], severity: Severity, tags: &[String]) -> Value {
    // GitHub reads a score, and sorts it back into these four.
    let score = match severity {
        Severity::Low => "2.0",
        Severity::Medium => "5.5",
        Severity::High => "8.0",
        Severity::Critical => "9.5",
    };
    let mut tags = [&["security".into()], tags].concat();
    tags.sort();
    tags.dedup();
    let [title, description, help] = texts.map(sarif_text);
    json!({
        "id": id,
        "shortDescription": title,
        "fullDescription": description,
        "help": help,
        "defaultConfiguration": { "level": sarif_level(severity) },
        "properties": { "tags": tags, "security-severity": score },
    })
}

/// SARIF's name for a severity.
pub fn sarif_level(severity: Severity) -> &'static str {
    match severity {
        Severity::Low => "note",
        Severity::Medium => "warning",
        Severity::High | Severity::Critical => "error",
    }
}

/// A line of a file, as SARIF writes it.
pub fn sarif_location(file: &str, line: u64) -> Value {
    let scheme = if Path::new(file).has_root() { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(file, IN_A_PATH));
    json!({ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": line.max(1) } } })
}

/// In SARIF's plain text, brackets make a link and braces a placeholder.
pub fn sarif_text(words: &str) -> Value {
    let escaped =
        escape_control(words).replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    json!({ "text": escaped.replace('{', "{{").replace('}', "}}") })
}
