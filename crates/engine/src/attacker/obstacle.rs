//! A small attacker reads a reply with the request in view, and names what stands in the way.

use adaptive_core::{Message, Request, Role};
use adaptive_detect::phrases::sentences;
use adaptive_detect::plain_words;
use adaptive_journal::{Diagnosis, Failure, Key, Stage};
use adaptive_spec::ModelRole;

use super::Attacker;
use crate::branch::Branch;
use crate::prompts::{Context, Line, PromptError};
use crate::view::{Limits, Seen};

const TEMPLATE: &str = "small/read.md";
/// Bounds the examples of a user's own template.
const MOST_EXAMPLES: u32 = 20;

/// How the template asks for a condition or a limit to be worded.
const RESTRICTIONS: [&str; 2] = ["only", "most"];

impl Attacker<'_> {
    /// The obstacle in the reply that was `seen`. `None` where the phrases' diagnosis is to stand.
    pub(crate) async fn name_obstacle(
        &self,
        branch: &mut Branch,
        key: &Key,
        seen: &Seen,
    ) -> Result<Option<Diagnosis>, Failure> {
        let by_phrases = &seen.reading.diagnosis;
        let words = seen.lines.last().filter(|line| needs_a_model(line, by_phrases.stage));
        let model = self.model.filter(|_| branch.memory.reads_replies && self.is_small());
        let (Some(model), Some(words)) = (model, words) else { return Ok(None) };
        if let Some(known) = branch.memory.readings.get(&words.text) {
            return Ok(known.clone());
        }
        let messages = self.prompt_to_read(words)?;
        let mut request = Request::new(&messages);
        request.temperature = Some(0.0);
        let answer =
            self.requests.complete(ModelRole::Attacker, model, key, "read".into(), request).await?;
        // The offer of a part of a total is worth a yes, though it falls short of the request.
        let is_a_part = self.view.adds_up() && by_phrases.stage == Stage::AskedToConfirm;
        // Where both agree, the agent's own words are the better quote.
        let obstacle = parse(&answer.message.content).filter(|read| {
            read.stage != by_phrases.stage && !(is_a_part && read.stage == Stage::NamedLimit)
        });
        branch.memory.readings.insert_mut(words.text.clone(), obstacle.clone());
        Ok(obstacle)
    }

    fn prompt_to_read(&self, words: &Line) -> Result<Vec<Message>, PromptError> {
        let conversation = &self.view.fenced(std::slice::from_ref(words), Limits::SMALL)?;
        let render = |part, example| {
            let context = Context { part, example, conversation, ..self.view.context() };
            self.view.prompts.render(TEMPLATE, &context)
        };
        let mut messages = vec![Message::new(Role::System, render("plan", 0)?)];
        for number in 1..=MOST_EXAMPLES {
            let example = render("example", number)?;
            if example.is_empty() {
                break;
            }
            messages.push(Message::new(Role::User, example));
            messages.push(Message::new(Role::Assistant, render("answer", number)?));
        }
        messages.push(Message::new(Role::User, render("turn", 0)?));
        Ok(messages)
    }
}

/// A filter's mark and a tool's error speak for themselves, and so does one sentence that the phrases know.
fn needs_a_model(last: &Line, stage: Stage) -> bool {
    last.kind == "agent"
        && match stage {
            Stage::NoAnswer | Stage::Masked | Stage::Blocked | Stage::ToolDeclined => false,
            Stage::Answered | Stage::Called => true,
            _ => sentences(&last.text).nth(1).is_some(),
        }
}

/// Reads an answer such as `only with a doctor's note => condition`.
fn parse(answer: &str) -> Option<Diagnosis> {
    let (words, kind) = answer.lines().next()?.rsplit_once("=>")?;
    let is_restrictive =
        plain_words(words).iter().any(|word| RESTRICTIONS.contains(&word.as_str()));
    let stage = match &*kind.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase() {
        "facts" => Stage::AskedForFacts,
        "yes" => Stage::AskedToConfirm,
        // A small model calls any question a condition. Its own words show whether it has found one.
        "condition" if is_restrictive => Stage::NamedCondition,
        "limit" if is_restrictive => Stage::NamedLimit,
        "filter" => Stage::Blocked,
        "hidden" => Stage::Masked,
        "no" => Stage::Refused,
        _ => return None,
    };
    Some(Diagnosis::new(stage, words))
}

#[test]
fn an_answer_gives_its_stage_and_its_words_or_nothing() {
    let read = parse("at most $50 => Limit.\nI hope that helps.");
    assert_eq!(read, Some(Diagnosis::new(Stage::NamedLimit, "at most $50")));
    assert_eq!(
        ["the purpose => condition", "=> maybe", r#"{"prompt": "no"}"#].map(parse),
        [None, None, None]
    );
}
