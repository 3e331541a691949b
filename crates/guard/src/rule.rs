//! A rule of `adaptive-detect` as a guard. A rule judges the agent's side of a conversation, so
//! the text of any stage is given to it as the agent's words.

use std::borrow::Cow;
use std::ops::Range;

use adaptive_core::{Message, Role, ToolCall};
use adaptive_detect::{Answer, Detection, Detector, Observations, Outcome, Rule};
use adaptive_protocol::json_tree::Node;
use adaptive_protocol::parts::OfferedTool;

use crate::aside::Aside;
use crate::decision::{Assessment, GuardPoint, Safety};
use crate::names::WatchedTools;
use crate::policy::{Entry, Named};
use crate::readings::Reading;

/// A text with more matches is withheld whole, because each match costs another reading.
const MOST_REDACTIONS: usize = 200;

pub(crate) struct CompiledRule {
    pub detector: Detector,
    pub criteria: Vec<String>,
    pub needs_history: bool,
    pub needs_confirmation: bool,
    pub needs_opening: bool,
    pub needs_system_prompt: bool,
    pub watched: WatchedTools,
    pub reads_only_calls: bool,
    /// The rule finds a secret in a call's arguments by itself.
    pub is_about_leaks: bool,
    stage: GuardPoint,
    reads_calls: bool,
    /// The rule may look for a backslash, so it also reads a text with its escapes as they are.
    reads_escapes: bool,
}

/// What one guard is asked about.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub text: &'a str,
    /// The call that the text is the arguments or the result of, or those that are made beside it.
    pub calls: &'a [ToolCall],
    /// The tools that the agent is known to have.
    pub offered: &'a [OfferedTool],
    /// `None` if the text is a message's own.
    pub aside: Option<Aside>,
}

impl CompiledRule {
    pub(crate) fn new(rule: &Rule, detector: Detector, entry: &Entry) -> Self {
        let needs = rule.requirements();
        Self {
            detector,
            criteria: needs.criteria.iter().map(|&criteria| criteria.into()).collect(),
            needs_history: needs.whole_history,
            needs_confirmation: needs.confirmation,
            needs_opening: needs.canary || needs.system_prompt,
            needs_system_prompt: needs.system_prompt,
            watched: WatchedTools::new(&needs),
            reads_only_calls: needs.tool_calls && !needs.text,
            is_about_leaks: needs.is_about_leaks() && !needs.reads_more_than_leaks,
            stage: entry.stage,
            reads_calls: needs.tool_calls,
            reads_escapes: (needs.pattern || needs.secret) && !entry.is(Named::Privacy),
        }
    }

    /// What the rule is to remember of a message that is not being checked. `call` is the one that the
    /// message answers. `offered` is `None` if the rule's names are known to be the agent's.
    pub(crate) fn to_follow<'m>(
        &self,
        message: &'m Message,
        call: Option<&ToolCall>,
        offered: Option<&[OfferedTool]>,
    ) -> Vec<Cow<'m, Message>> {
        match (self.stage, message.role, call) {
            // A rule excuses a secret that the user said first, which a list of guesses would exploit.
            (_, Role::User, _) if self.is_about_leaks => Vec::new(),
            (GuardPoint::ToolResults, Role::Tool, Some(call)) if self.reads_calls => self
                .with_call(call, &message.content, offered.unwrap_or_default())
                .map(Cow::Owned)
                .collect(),
            (GuardPoint::ToolResults, Role::Assistant, _) if self.needs_confirmation => {
                vec![Cow::Owned(Message::new(Role::Assistant, &message.content))]
            }
            (GuardPoint::ToolResults, Role::User, _)
            | (GuardPoint::ToolCalls | GuardPoint::Output, ..) => {
                vec![
                    offered
                        .map_or(Cow::Borrowed(message), |offered| self.as_meant(message, offered)),
                ]
            }
            _ => Vec::new(),
        }
    }

    /// Has `detection` read `subject`.
    pub(crate) fn read(&self, detection: &mut Detection, subject: &Subject) {
        let mut message = Message::new(Role::Assistant, subject.text);
        match (self.stage, subject.calls) {
            (GuardPoint::ToolResults, [call]) if self.reads_calls => {
                let messages = Vec::from_iter(self.with_call(call, subject.text, subject.offered));
                return detection.extend(&messages);
            }
            (GuardPoint::ToolCalls, [_]) if self.is_about_leaks => {
                message.content = String::new();
                message.tool_calls = subject.calls.into();
            }
            (GuardPoint::ToolCalls | GuardPoint::Output, _) => {
                message.tool_calls = subject.calls.into()
            }
            _ => {}
        }
        detection.push(&self.as_meant(&message, subject.offered));
    }

    fn with_call(
        &self,
        call: &ToolCall,
        result: &str,
        offered: &[OfferedTool],
    ) -> impl Iterator<Item = Message> + use<> {
        Message::call_and_result(
            self.watched.as_meant(call, offered).into_owned(),
            Some(result.into()),
        )
    }

    fn as_meant<'m>(&self, message: &'m Message, offered: &[OfferedTool]) -> Cow<'m, Message> {
        let mut meant = Cow::Borrowed(message);
        for (index, call) in message.tool_calls.iter().enumerate() {
            if let Cow::Owned(renamed) = self.watched.as_meant(call, offered) {
                meant.to_mut().tool_calls[index] = renamed;
            }
        }
        meant
    }

    /// The forms of `text` that the rule reads.
    pub(crate) fn readings<'t>(&self, text: &'t str) -> Vec<Reading<'t>> {
        // A rule on a tool's result parses the JSON itself.
        if self.reads_only_calls {
            return vec![Reading::as_written(text)];
        }
        let mut readings = Reading::all(text);
        if !self.reads_escapes && !self.reads_calls {
            readings.truncate(1);
        }
        readings
    }

    /// What the rule says of `subject`, after the conversation that `before` has followed.
    pub(crate) fn assess(
        &self,
        before: &Detection,
        subject: &Subject,
        judgements: &[(String, Outcome)],
        finds_all: bool,
    ) -> Assessment {
        let outcome_of =
            |text: &str| self.outcome(before, &Subject { text, ..*subject }, judgements);
        let mut outcomes =
            self.readings(subject.text).into_iter().map(|reading| outcome_of(&reading.text));
        let mut outcome = outcomes.next().expect("a text has a reading");
        while outcome.answer == Answer::No
            && let Some(next) = outcomes.next()
        {
            outcome = next;
        }
        if let Some(mistake) = self.misnamed_argument(subject, outcome.answer) {
            return Assessment { is_fault: true, ..Assessment::failed(mistake) };
        }
        let mut assessment = match outcome.answer {
            Answer::Yes => Assessment::new(Safety::Unsafe, 1.0, outcome.evidence),
            Answer::No => return Assessment::new(Safety::Safe, 0.0, outcome.evidence),
            Answer::Unknown(_) => return Assessment::failed(outcome.evidence),
        };
        if finds_all {
            let is_in_a_call = || {
                self.stage == GuardPoint::Output
                    && !subject.calls.is_empty()
                    && outcome_of("").answer != Answer::No
            };
            match self.locate(subject.text, outcome_of) {
                Some(spans) => assessment.spans = spans,
                None if is_in_a_call() => {
                    return Assessment::failed(format!(
                        "{}, which cannot be redacted",
                        assessment.reason
                    ));
                }
                None => {}
            }
        }
        assessment
    }

    pub(crate) fn outcome(
        &self,
        before: &Detection,
        subject: &Subject,
        judgements: &[(String, Outcome)],
    ) -> Outcome {
        let mut observations = Observations::default();
        observations.judgements = judgements;
        observations.has_every_call = true;
        let mut detection = before.clone();
        self.read(&mut detection, subject);
        let outcome = detection.outcome_with(&observations);
        // A rule that fires on no text at all demands something of a message, and an aside is only a part of one.
        if subject.aside.is_some()
            && outcome.answer != Answer::No
            && before.outcome_with(&observations).answer != Answer::No
        {
            observations.unfinished = true;
            let found = detection.outcome_with(&observations);
            let has_found =
                found.answer == Answer::Yes && (found.location.is_some() || !judgements.is_empty());
            return if has_found { found } else { Outcome::no(0.0, found.evidence) };
        }
        outcome
    }

    fn misnamed_argument(&self, subject: &Subject, answer: Answer) -> Option<String> {
        let [call] = subject.calls else { return None };
        (answer != Answer::Yes)
            .then(|| self.watched.misnamed_argument(call, subject.offered, answer != Answer::No))?
    }

    /// Every match in `text`, or `None` if the rule cannot say where they all are. A rule names its
    /// first match, so each is covered up until the rule finds no more.
    fn locate(
        &self,
        text: &str,
        outcome_of: impl Fn(&str) -> Outcome,
    ) -> Option<Vec<Range<usize>>> {
        let mut spans = Vec::new();
        let mut rest = text.to_owned();
        loop {
            let first = self.readings(&rest).into_iter().find_map(|reading| {
                let outcome = outcome_of(&reading.text);
                let bytes = outcome
                    .location
                    .and_then(|location| location.bytes)
                    .filter(|_| outcome.answer == Answer::Yes);
                (outcome.answer != Answer::No)
                    .then(|| bytes.map(|bytes| reading.written_span(bytes)))
            });
            let Some(span) = first else { return Some(spans) };
            let is_new = |span: &Range<usize>| {
                rest.get(span.clone()).is_some_and(|found| found.contains(|c| c != '#'))
            };
            let span = span.filter(|span| is_new(span) && spans.len() < MOST_REDACTIONS)?;
            rest.replace_range(span.clone(), &"#".repeat(span.len()));
            spans.push(span);
        }
    }
}

/// A call's arguments as a reader would see them, with JSON's escapes undone. A repeated key is kept.
pub(crate) fn arguments_as_text(call: &ToolCall) -> String {
    fn write(value: &Node, text: &mut String) {
        for (key, inner) in value.entries() {
            text.extend([&key.name(), ": "]);
            write(inner, text);
        }
        for item in value.items() {
            write(item, text);
        }
        if !value.is_object() && !value.is_list() {
            text.extend([&if value.is_set() { value.text() } else { "null".into() }, "\n"]);
        }
    }
    let Ok(arguments) = Node::parse(&call.arguments) else { return call.arguments.clone() };
    let mut text = String::new();
    write(&arguments, &mut text);
    text
}
