//! Checks what a request gives the model to read. The request holds the whole conversation, so a
//! proxy needs no state of its own.

use std::ops::Range;

use adaptive_core::{Message, Role};
use adaptive_detect::Situation;
use adaptive_protocol::json_tree::Node;
use adaptive_protocol::parts::{Author, Field, Request, Turn};

use crate::aside::Aside;
use crate::cache::key_of;
use crate::conversation::Conversation;
use crate::decision::{Decision, GuardResult};
use crate::guard::Guard;
use crate::masks::Masks;
use crate::redaction::joined;

/// What the guards know once a request has passed.
pub struct Heard {
    /// The conversation, which is ready for the model's answer.
    pub conversation: Conversation,
    /// The values that the model was not given.
    pub masks: Masks,
}

/// How a request is checked.
#[derive(Clone, Copy, Default)]
pub struct RequestOptions<'a> {
    /// The canary that is planted in the conversation.
    pub canary: Option<&'a str>,
    /// Who the caller is.
    pub situation: Option<&'a Situation>,
    /// The request asks for no reply, as when it counts tokens. All that would block it is withheld.
    pub only_withholds: bool,
}

/// A decision, and which of a turn's [fields](Turn::fields) it is about.
type Check = (Range<usize>, Decision);

impl Guard {
    /// Checks `request`, and redacts its turns. `record` is given each decision on a new turn.
    ///
    /// A blocked turn since the model's last one blocks the request, unless the user has written again
    /// after it. Any other was blocked in an earlier request, so it is withheld and the conversation goes on.
    pub async fn check_request(
        &self,
        request: &mut Request,
        options: RequestOptions<'_>,
        record: &(dyn Fn(&Decision) + Sync),
    ) -> Result<Heard, GuardResult> {
        let turns = &mut request.turns;
        let prompts = turns.iter().filter(|turn| turn.author == Author::Application);
        let prompts =
            Vec::from_iter(prompts.map(|turn| Message::new(Role::System, joined(turn.fields()))));
        let mut conversation = self.begin(&prompts, options.canary);
        if let Some(situation) = options.situation {
            conversation.set_situation(situation);
        }
        conversation.offer(std::mem::take(&mut request.tools));
        let mut masks = Masks::after(request.hidden_history.map_or(0, |_| fresh_offset(turns)));
        let first_new = first_new(turns);
        let last_written =
            turns.iter().rfind(|turn| turn.author == Author::User && !turn.words.is_empty());
        let last_written = last_written.map_or(0, |turn| turn.position);
        let mut spans = Vec::new();
        for (index, turn) in turns.iter_mut().enumerate() {
            let mut checks = check_turn(&conversation, turn).await;
            let is_new = index >= first_new && turn.author != Author::Model;
            for (_, decision) in checks.iter().filter(|_| is_new) {
                record(decision);
            }
            if let Some(blocker) = checks.iter().find_map(|(_, decision)| decision.blocker()) {
                if is_new && turn.position >= last_written && !options.only_withholds {
                    return Err(blocker.clone());
                }
                turn.withhold();
                masks.reserve_plain_mark();
                checks.clear();
            }
            if let Some(message) = turn.to_message() {
                let own = checks.first().filter(|_| turn.author != Author::Model);
                conversation.add_redacted(&message, own.map(|(_, decision)| decision));
            }
            spans.push(learn(&mut masks, turn, &checks));
        }
        // Only now are all values known, and a tool's result may repeat one that the user gave later.
        for (turn, spans) in
            turns.iter_mut().zip(spans).filter(|(turn, _)| turn.author != Author::Application)
        {
            hide(&masks, turn, spans);
        }
        Ok(Heard { conversation, masks })
    }
}

/// The index of the first turn that the model has not answered. A request may end with the first
/// words of the answer.
fn first_new(turns: &[Turn]) -> usize {
    let is_heard = |turn: &Turn| matches!(turn.author, Author::User | Author::Tool(_));
    let last_heard = turns.iter().rposition(is_heard).unwrap_or(0);
    turns[..last_heard]
        .iter()
        .rposition(|turn| turn.author == Author::Model)
        .map_or(0, |last| last + 1)
}

/// The provider remembers the marks of earlier requests, which must not get this request's values.
fn fresh_offset(turns: &[Turn]) -> usize {
    let [a, b, ..] = key_of(&[&joined(turns.iter().flat_map(Turn::fields))]);
    100 * (1 + usize::from(u16::from_le_bytes([a, b])))
}

async fn check_turn(conversation: &Conversation, turn: &Turn) -> Vec<Check> {
    let all = 0..turn.fields().count();
    let words = 0..turn.words.len();
    let others = words.end..all.end;
    let (own, aside) = match turn.author {
        Author::Application => (None, None),
        Author::User => (Some(all), Some((Aside::Untrusted, others))),
        Author::Tool(_) => (Some(words), Some((Aside::Untrusted, others))),
        Author::Model => (None, Some((Aside::History, all))),
        Author::Unknown => (None, Some((Aside::Unknown, all))),
    };
    let text_of = |fields: &Range<usize>| joined(turn.fields().take(fields.end).skip(fields.start));
    let mut checks = Vec::new();
    // A message of pictures alone has nothing to check, but an empty result may still matter.
    if let Some(fields) = own.filter(|fields| !fields.is_empty() || turn.author != Author::User)
        && let Some(mut message) = turn.to_message()
    {
        message.content = text_of(&fields);
        checks.push((fields, conversation.check(&message).await));
    }
    if let Some((aside, fields)) = aside {
        let decision = conversation.check_aside(aside, &text_of(&fields)).await;
        checks.push((fields, decision));
    }
    checks
}

/// Gives the spans to redact in each field of `turn`.
fn learn(masks: &mut Masks, turn: &Turn, checks: &[Check]) -> Vec<Vec<Range<usize>>> {
    let fields: Vec<&Field> = turn.fields().collect();
    let mut spans = vec![Vec::new(); fields.len()];
    for (range, decision) in checks {
        for (own, found) in
            spans[range.clone()].iter_mut().zip(masks.learn(&fields[range.clone()], decision))
        {
            own.extend(found);
        }
    }
    spans
}

fn hide(masks: &Masks, turn: &mut Turn, spans: Vec<Vec<Range<usize>>>) {
    let first_call = turn.words.len() + turn.others.len();
    for (index, (field, spans)) in turn.fields_mut().zip(spans).enumerate() {
        let was_json =
            index >= first_call && !spans.is_empty() && Node::parse(field.text()).is_ok();
        masks.hide(field, spans);
        // Servers parse the arguments of earlier calls.
        if was_json && Node::parse(field.text()).is_err() {
            field.replace("{}".into());
        }
    }
}
