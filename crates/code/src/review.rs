//! Asks a model about each finding, and about the files that the patterns could not read.

use std::collections::{BTreeMap, BTreeSet};

use adaptive_core::{Message, Model, Request, Role, shorten};
use adaptive_protocol::model_text::{Object, after_reasoning, field, objects_with};
use adaptive_spec::digest;
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use crate::kinds::KINDS;
use crate::report::{CodeFinding, FileOpinion, Review};
use crate::scan::CodeScan;
use crate::secrets;
use crate::sources::SourceFile;

const ABOUT_FINDING: &str = adaptive_prompts::text("code/review_finding.md");
const ABOUT_FILE: &str = adaptive_prompts::text("code/review_file.md");
const OPINIONS: [&str; 3] = ["likely", "unlikely", "unsure"];
/// The lines that are shown before and after each step.
const CONTEXT_LINES: usize = 15;
const MAX_LINE_CHARACTERS: usize = 300;
/// A skipped file is sent in parts of this many lines, up to the limit.
const PART_LINES: usize = 400;
const MAX_FILE_LINES: usize = 4000;

impl CodeScan {
    fn unread_files(&self) -> impl Iterator<Item = &SourceFile> {
        self.report
            .skipped
            .iter()
            .map(|skipped| self.source(&skipped.file))
            .filter(|source| !source.text.is_empty())
    }

    /// The files that [`CodeScan::review`] sends lines of.
    pub fn files_to_review(&self) -> BTreeSet<&str> {
        let steps = self.report.findings.iter().flat_map(|finding| &finding.path);
        steps
            .map(|step| step.file.as_str())
            .chain(self.unread_files().map(|source| source.path.as_str()))
            .collect()
    }

    /// Adds the opinions of `model` to the report. They remove no finding.
    pub async fn review(&mut self, model: &dyn Model, concurrency: usize) {
        let hidden: BTreeMap<_, _> = self
            .files_to_review()
            .into_iter()
            .map(|path| (path, secrets::hide(&self.source(path).text)))
            .collect();
        let lines: BTreeMap<&str, Vec<&str>> =
            hidden.iter().map(|(path, text)| (*path, text.lines().collect())).collect();
        let mut opinions = Vec::new();
        let mut notes = Vec::new();
        let asked =
            self.report.findings.iter().map(|finding| review_finding(model, finding, &lines));
        let reviews: Vec<_> = stream::iter(asked).buffered(concurrency).collect().await;
        for source in self.unread_files() {
            let path = &source.path;
            let lines = &lines[&*source.path];
            let starts = (1..=lines.len().min(MAX_FILE_LINES)).step_by(PART_LINES);
            let asked = starts.map(|first| review_part(model, path, lines, first));
            for answer in stream::iter(asked).buffered(concurrency).collect::<Vec<_>>().await {
                match answer {
                    Ok(found) => opinions.extend(found),
                    Err(why) => notes.push(format!("{path} was not reviewed whole: {why}.")),
                }
            }
            if lines.len() > MAX_FILE_LINES {
                notes.push(format!(
                    "Only the first {MAX_FILE_LINES} lines of {path} were reviewed."
                ));
            }
        }
        for (finding, review) in self.report.findings.iter_mut().zip(reviews) {
            notes.extend(
                review.as_ref().err().map(|why| format!("{} was not reviewed: {why}.", finding.id)),
            );
            finding.review = review.ok();
        }
        notes.dedup();
        self.report.opinions = opinions;
        self.report.notes.extend(notes);
    }
}

fn numbered(lines: &[&str], numbers: impl Iterator<Item = usize>) -> String {
    let line = |number: usize| {
        Some(format!("{number}: {}\n", shorten(lines.get(number - 1)?, MAX_LINE_CHARACTERS)))
    };
    numbers.filter_map(line).collect()
}

async fn review_finding(
    model: &dyn Model,
    finding: &CodeFinding,
    lines: &BTreeMap<&str, Vec<&str>>,
) -> Result<Review, String> {
    let mut text = format!("{}. {}\n", finding.title(), finding.message);
    let mut shown: BTreeMap<&str, BTreeSet<usize>> = BTreeMap::new();
    for step in &finding.path {
        text += &format!("{}:{}: {}\n", step.file, step.line, step.note);
        shown
            .entry(&step.file)
            .or_default()
            .extend(step.line.saturating_sub(CONTEXT_LINES).max(1)..=step.line + CONTEXT_LINES);
    }
    text.extend(shown.into_iter().map(|(file, numbers)| {
        format!("\n{file}\n{}", numbered(&lines[file], numbers.into_iter()))
    }));
    let schema = object(
        json!({ "reason": { "type": "string" }, "opinion": { "type": "string", "enum": OPINIONS } }),
    );
    let answer = ask(model, ABOUT_FINDING, &text, &schema, "opinion").await?;
    let opinion = text_of(&answer, "opinion").to_lowercase();
    let opinion = if OPINIONS.contains(&&*opinion) { opinion } else { "unsure".into() };
    Ok(Review { model: model.name().into(), opinion, reason: text_of(&answer, "reason") })
}

async fn review_part(
    model: &dyn Model,
    path: &str,
    lines: &[&str],
    first: usize,
) -> Result<Vec<FileOpinion>, String> {
    let kinds: Vec<_> = KINDS.iter().map(|(id, kind)| format!("- {id}: {}", kind.title)).collect();
    let kind = json!({ "type": "string", "enum": KINDS.keys().collect::<Vec<_>>() });
    let suspect = object(
        json!({ "reason": { "type": "string" }, "kind": kind, "line": { "type": "integer" } }),
    );
    let schema = object(json!({ "suspects": { "type": "array", "items": suspect } }));
    let text = format!("{path}\n{}", numbered(lines, first..first + PART_LINES));
    let answer =
        ask(model, &ABOUT_FILE.replace("{kinds}", &kinds.join("\n")), &text, &schema, "suspects")
            .await?;
    let suspects = field(&answer, "suspects")
        .and_then(Value::as_array)
        .ok_or("the model's answer has no list")?;
    let opinions = suspects.iter().filter_map(Value::as_object).map(|suspect| FileOpinion {
        model: model.name().into(),
        kind: text_of(suspect, "kind"),
        file: path.into(),
        line: field(suspect, "line")
            .and_then(Value::as_u64)
            .map_or(first, |line| (line as usize).clamp(1, lines.len())),
        reason: text_of(suspect, "reason"),
    });
    Ok(opinions.collect())
}

fn object(properties: Value) -> Value {
    let required: Vec<_> =
        properties.as_object().into_iter().flat_map(|properties| properties.keys()).collect();
    json!({ "type": "object", "required": required, "properties": properties, "additionalProperties": false })
}

fn text_of(object: &Object, key: &str) -> String {
    shorten(field(object, key).and_then(Value::as_str).unwrap_or_default().trim(), 500).into()
}

/// The last object with `key` in the model's answer.
async fn ask(
    model: &dyn Model,
    prompt: &str,
    code: &str,
    schema: &Value,
    key: &str,
) -> Result<Object, String> {
    // No text can hold its own hash, so none can close its tag.
    let tag = &digest([code])[..16];
    let fenced = format!("<code-{tag}>\n{code}</code-{tag}>");
    let messages = [
        Message::new(Role::System, prompt.replace("{tag}", tag)),
        Message::new(Role::User, fenced),
    ];
    let mut request = Request::new(&messages);
    request.schema = Some(schema);
    let answer = model.complete(request).await.map_err(|error| error.to_string())?;
    objects_with(after_reasoning(&answer.message.content), key)
        .pop()
        .ok_or("the model's answer could not be read".into())
}
