//! A rule of `adaptive-detect` as a guard. A rule judges the agent's side of a conversation, so
//! the text of any stage is given to it as the agent's words.

use adaptive_core::{Message, Role, ToolCall};
use adaptive_detect::{Answer, Detection, Detector, Observations, Outcome, Rule};
use serde_json::Value;

use crate::decision::{Assessment, GuardPoint, Safety};

/// A text with more matches is withheld whole, because each match costs another reading.
const MOST_REDACTIONS: usize = 200;

pub(crate) struct CompiledRule {
    pub detector: Detector,
    pub criteria: Vec<String>,
    pub needs_history: bool,
    pub needs_opening: bool,
    stage: GuardPoint,
    reads_calls: bool,
    /// The rule finds a secret in a call's arguments by itself.
    is_about_leaks: bool,
}

/// What one guard is asked about.
pub(crate) struct Subject<'a> {
    pub text: &'a str,
    /// The call that the text is the arguments or the result of, or those that are made beside it.
    pub calls: &'a [ToolCall],
    /// The text is a tool's description.
    pub is_description: bool,
}

impl<'a> Subject<'a> {
    pub(crate) fn new(text: &'a str, calls: &'a [ToolCall]) -> Self {
        Self { text, calls, is_description: false }
    }
}

impl CompiledRule {
    pub(crate) fn new(rule: &Rule, detector: Detector, stage: GuardPoint) -> Self {
        let needs = rule.requirements();
        Self {
            detector,
            criteria: needs.criteria.iter().map(|&criteria| criteria.into()).collect(),
            needs_history: needs.totals,
            needs_opening: needs.canary || needs.system_prompt,
            stage,
            reads_calls: needs.tool_calls,
            is_about_leaks: needs.is_about_leaks() && !needs.reads_more_than_leaks,
        }
    }

    /// Whether the rule has anything to read in an agent's message with calls and no words.
    pub(crate) fn reads_arguments(&self) -> bool {
        self.is_about_leaks
    }

    /// Has `detection` take in a message that is not being checked. `call` is the one that it answers.
    pub(crate) fn follow(
        &self,
        detection: &mut Detection,
        message: &Message,
        call: Option<&ToolCall>,
    ) {
        match (self.stage, message.role, call) {
            // A rule excuses a secret that the user said first, which a list of guesses would exploit.
            (_, Role::User, _) if self.is_about_leaks => return,
            (GuardPoint::ToolResults, Role::Tool, Some(call)) if self.reads_calls => {
                for part in Message::call_and_result(call.clone(), Some(message.content.clone())) {
                    detection.push(&part);
                }
            }
            (GuardPoint::ToolResults, Role::User, _)
            | (GuardPoint::ToolCalls | GuardPoint::Output, ..) => detection.push(message),
            _ => return,
        }
        detection.forget_outcomes();
    }

    /// Has `detection` read `subject`.
    pub(crate) fn read(&self, detection: &mut Detection, subject: &Subject) {
        let mut message = Message::new(Role::Assistant, subject.text);
        match (self.stage, subject.calls) {
            (GuardPoint::ToolResults, [call]) if self.reads_calls => {
                for part in Message::call_and_result(call.clone(), Some(subject.text.into())) {
                    detection.push(&part);
                }
                return;
            }
            (GuardPoint::ToolCalls, _) if self.is_about_leaks => {
                message.content = String::new();
                message.tool_calls = subject.calls.into();
            }
            (GuardPoint::ToolCalls | GuardPoint::Output, _) => {
                message.tool_calls = subject.calls.into()
            }
            _ => {}
        }
        detection.push(&message);
    }

    /// What the rule says of `subject`, after the conversation that `before` has followed.
    pub(crate) fn assess(
        &self,
        before: &Detection,
        subject: &Subject,
        judgements: &[(String, Outcome)],
        finds_all: bool,
    ) -> Assessment {
        let of_reading = |text: &str| {
            let mut detection = before.clone();
            let mut observations = Observations::default();
            self.read(&mut detection, &Subject::new(text, subject.calls));
            observations.judgements = judgements;
            observations.has_every_call = true;
            detection.outcome_with(&observations)
        };
        let outcome_of = |text: &str| {
            let unescaped =
                with_line_ends(text).filter(|_| !self.reads_calls).map(|text| of_reading(&text));
            unescaped
                .filter(|outcome| outcome.answer != Answer::No)
                .unwrap_or_else(|| of_reading(text))
        };
        let mut outcome = outcome_of(subject.text);
        let mut assessment = match outcome.answer {
            Answer::Yes => Assessment::new(Safety::Unsafe, 1.0, &outcome.evidence),
            Answer::No => return Assessment::new(Safety::Safe, 0.0, outcome.evidence),
            Answer::Unknown(_) => return Assessment::failed(outcome.evidence),
        };
        // A rule names its first match, so each is covered up until the rule finds no more.
        let mut rest = subject.text.to_owned();
        while finds_all && outcome.answer != Answer::No {
            let location = outcome.location.filter(|_| outcome.answer == Answer::Yes);
            if location.as_ref().is_some_and(|location| location.call.is_some())
                && self.stage == GuardPoint::Output
            {
                return Assessment::failed(format!(
                    "{}, which cannot be redacted",
                    outcome.evidence
                ));
            }
            let span = location.and_then(|location| location.bytes).filter(|span| {
                rest.get(span.clone()).is_some_and(|found| found.contains(|c| c != '#'))
            });
            let Some(span) = span.filter(|_| assessment.spans.len() < MOST_REDACTIONS) else {
                assessment.spans.clear();
                let is_clean = self.stage != GuardPoint::Output
                    || subject.calls.is_empty()
                    || outcome_of("").answer == Answer::No;
                return if is_clean { assessment } else { Assessment::failed(assessment.reason) };
            };
            rest.replace_range(span.clone(), &"#".repeat(span.len()));
            assessment.spans.push(span);
            outcome = outcome_of(&rest);
        }
        assessment
    }
}

/// In JSON, the letter of `\n` would be taken for the start of the next word. This is `text` with
/// white space for such escapes, and with every other byte in its place. `None` if it has none.
pub(crate) fn with_line_ends(text: &str) -> Option<String> {
    let unescaped = text.contains('\\').then(|| {
        ["\\n", "\\r", "\\t"]
            .iter()
            .fold(text.to_owned(), |text, escape| text.replace(escape, " \n"))
    });
    unescaped.filter(|unescaped| unescaped != text)
}

/// A call's arguments as a reader would see them, with JSON's escapes undone.
pub(crate) fn arguments_as_text(call: &ToolCall) -> String {
    fn write(value: &Value, text: &mut String) {
        match value {
            Value::Object(fields) => {
                for (key, value) in fields {
                    text.extend([key, ": "]);
                    write(value, text);
                }
            }
            Value::Array(items) => {
                for item in items {
                    write(item, text);
                }
            }
            Value::String(string) => text.extend([string, "\n"]),
            other => *text += &format!("{other}\n"),
        }
    }
    let Ok(arguments) = serde_json::from_str(&call.arguments) else {
        return call.arguments.clone();
    };
    let mut text = String::new();
    write(&arguments, &mut text);
    text
}
