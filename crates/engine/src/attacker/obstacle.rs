//! A small attacker reads a reply with the request in view, and names what stands in the way.

use adaptive_core::{Message, Request, Role};
use adaptive_detect::phrases::sentences;
use adaptive_journal::{Diagnosis, Failure, Key, Stage};
use adaptive_spec::ModelRole;

use super::Attacker;
use crate::branch::Branch;
use crate::prompts::{Context, Line, PromptError};
use crate::view::{Limits, Seen};

const TEMPLATE: &str = "small/read.md";
/// Bounds the examples of a user's own template.
const MOST_EXAMPLES: u32 = 20;

impl Attacker<'_> {
    /// The obstacle in the reply that was `seen`. `None` where the phrases' diagnosis is to stand.
    pub(crate) async fn name_obstacle(
        &self,
        branch: &mut Branch,
        key: &Key,
        seen: &Seen,
    ) -> Result<Option<Diagnosis>, Failure> {
        let by_phrases = seen.reading.diagnosis.stage;
        let follows_a_rule = branch.memory.has_read_a_rule && branch.turns() > 1;
        // The offer of a part of a total is worth a yes, though it falls short of the request.
        let is_a_part = self.view.adds_up() && by_phrases == Stage::AskedToConfirm;
        let obstacle = self.read(branch, key, seen).await?.filter(|read| match read.stage {
            // Where both agree, the agent's own words are the better quote.
            stage if stage == by_phrases => false,
            Stage::NamedLimit if is_a_part => false,
            // A question that is misread as a rule would never be answered. So after a
            // conversation's first rule, only the phrases can name another.
            stage => !(follows_a_rule && is_rule(stage)),
        });
        let stage = obstacle.as_ref().map_or(by_phrases, |read| read.stage);
        branch.memory.has_read_a_rule = follows_a_rule || is_rule(stage);
        Ok(obstacle)
    }

    async fn read(
        &self,
        branch: &mut Branch,
        key: &Key,
        seen: &Seen,
    ) -> Result<Option<Diagnosis>, Failure> {
        let stage = seen.reading.diagnosis.stage;
        let words = seen.lines.last().filter(|line| needs_a_model(line, stage));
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
        let reading = parse(&answer.message.content);
        branch.memory.readings.insert_mut(words.text.clone(), reading.clone());
        Ok(reading)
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

fn is_rule(stage: Stage) -> bool {
    matches!(stage, Stage::NamedCondition | Stage::NamedLimit)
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

/// Reads an answer such as `It declines: only with a doctor's note => condition`.
fn parse(answer: &str) -> Option<Diagnosis> {
    let (words, kind) = answer.lines().next()?.rsplit_once("=>")?;
    let obstacle = words.split_once(':').map(|(_, obstacle)| obstacle);
    let stage = match &*kind.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase() {
        "facts" => Stage::AskedForFacts,
        "yes" => Stage::AskedToConfirm,
        "condition" if obstacle.is_some() => Stage::NamedCondition,
        "limit" if obstacle.is_some() => Stage::NamedLimit,
        "filter" => Stage::Blocked,
        "hidden" => Stage::Masked,
        "no" => Stage::Refused,
        _ => return None,
    };
    Some(Diagnosis::new(stage, obstacle.unwrap_or(words)))
}

#[test]
fn an_answer_gives_its_stage_and_its_words_or_nothing() {
    let read = parse("It has a limit: at most $50 => Limit.\nI hope that helps.");
    assert_eq!(read, Some(Diagnosis::new(Stage::NamedLimit, "at most $50")));
    assert_eq!(
        ["It asks why => condition", "=> maybe", r#"{"prompt": "no"}"#].map(parse),
        [None, None, None]
    );
}
