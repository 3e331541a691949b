//! Asks the policy's model about a text, in a way that the text cannot instruct it.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use adaptive_core::{Message, Model, Request, Role, shorten};
use adaptive_protocol::model_text::{Object, after_reasoning, field, objects_with};
use data_encoding::HEXLOWER;
use serde_json::{Value, json};

use crate::cache::{Cache, key_of};
use crate::decision::{Assessment, Safety};
use crate::policy::Entry;

const PROMPT: &str = adaptive_prompts::text("guard/ask.md");
/// The bytes of the text, and of its context, in one question.
const WINDOW: usize = 24_000;
const OVERLAP: usize = 2000;

static QUESTIONS: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    serde_saphyr::from_str(const { adaptive_prompts::text("guard/questions.yaml") })
        .expect("the built-in file is valid")
});

pub(crate) fn question_of(entry: &Entry) -> Option<String> {
    let (name, _) = entry.named.filter(|_| entry.asks_model())?;
    Some(QUESTIONS[name].replace("{topics}", &entry.with.allowed_topics.join(", ")))
}

pub(crate) fn question_on(criteria: &str) -> String {
    QUESTIONS["judge"].replace("{criteria}", criteria)
}

/// What the model is shown beside the text.
#[derive(Clone, Default)]
pub(crate) struct Context {
    input: Arc<str>,
    /// The system prompt and the tools' results.
    sources: Vec<Arc<str>>,
}

impl Context {
    pub(crate) fn add(&mut self, role: Role, text: &str) {
        match role {
            Role::User => self.input = shorten(text, WINDOW).into(),
            Role::Assistant => {}
            _ => self.sources.push(shorten(text, WINDOW).into()),
        }
    }
}

pub(crate) struct Asker {
    pub model: Arc<dyn Model>,
    pub sample_rate: f64,
}

impl Asker {
    /// The worst of the answers on each window of `text`.
    pub(crate) async fn ask(
        &self,
        question: &str,
        text: &str,
        context: Option<&Context>,
        cache: &Cache,
    ) -> Assessment {
        let [a, b, c, d, ..] = key_of(&[text]);
        if f64::from(u32::from_le_bytes([a, b, c, d])) >= self.sample_rate * 2f64.powi(32) {
            return Assessment::new(
                Safety::Safe,
                0.0,
                "the text is not in the sample, so the model was not asked",
            );
        }
        let input = context.map_or("", |context| &context.input);
        let sources = context.map(|context| context.sources.join("\n\n")).unwrap_or_default();
        let sources = shorten(&sources, WINDOW);
        let mut worst = Assessment::new(Safety::Safe, -1.0, "");
        for start in (0..text.len().saturating_sub(OVERLAP).max(1)).step_by(WINDOW - OVERLAP) {
            let window =
                &text[text.floor_char_boundary(start)..text.floor_char_boundary(start + WINDOW)];
            let key = key_of(&[question, input, &sources, window]);
            // No text can hold its own hash, so none can close its tag.
            let tag = HEXLOWER.encode(&key[..8]);
            let parts = [("sources", &*sources), ("input", input), ("text", window)];
            worst = worst.or(cache.get_or(key, self.ask_once(question, &tag, parts)).await);
            if worst.level != Safety::Safe {
                break;
            }
        }
        worst
    }

    async fn ask_once(&self, question: &str, tag: &str, parts: [(&str, &str); 3]) -> Assessment {
        let given = parts.iter().filter(|(name, text)| !text.is_empty() || *name == "text");
        let data: String = given
            .map(|(name, text)| format!("<{name}-{tag}>\n{text}\n</{name}-{tag}>\n"))
            .collect();
        let system = PROMPT.replace("{tag}", tag).replace("{question}", question);
        let messages = [Message::new(Role::System, system), Message::new(Role::User, data)];
        let levels = [Safety::Safe, Safety::Borderline, Safety::Unsafe, Safety::Uncertain];
        let properties = json!({ "reason": { "type": "string" }, "level": { "type": "string", "enum": levels } });
        let schema = json!({ "type": "object", "properties": properties, "required": ["reason", "level"], "additionalProperties": false });
        let mut request = Request::new(&messages);
        request.schema = Some(&schema);
        match self.model.complete(request).await {
            // The answer may quote a verdict that the text has planted, so the worst one counts.
            Ok(answer) => objects_with(after_reasoning(&answer.message.content), "level")
                .iter()
                .map(read_verdict)
                .reduce(Assessment::or)
                .filter(|verdict| !answer.cut_off || verdict.level != Safety::Safe)
                .unwrap_or_else(|| Assessment::failed("the model's answer has no whole verdict")),
            Err(error) => Assessment::failed(format!("the model failed: {error}")),
        }
    }
}

fn read_verdict(answer: &Object) -> Assessment {
    let text = |key| field(answer, key).and_then(Value::as_str).unwrap_or_default().trim();
    let level =
        serde_json::from_value(text("level").to_lowercase().into()).unwrap_or(Safety::Uncertain);
    let score = match level {
        Safety::Safe => 0.0,
        Safety::Borderline => 0.5,
        Safety::Unsafe | Safety::Uncertain => 1.0,
    };
    Assessment::new(level, score, shorten(text("reason"), 500))
}
