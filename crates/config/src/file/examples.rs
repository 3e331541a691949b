//! A goal's `examples`: short conversations on which its rule must fire, and must not.

use adaptive_catalog::{Capabilities, user_named};
use adaptive_core::{Approval, Diagnostic, Message, Review, Role, ToolCall, Verdict};
use adaptive_detect::{Clock, Context, Detector, Observations, Outcome, Situation};
use adaptive_journal::verdict_of_transcript;
use adaptive_spec::Goal;
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::goal::WrittenGoal;
use super::scalars::Located;
use crate::spec::RunSpec;

/// What `{{canary}}` stands for in an example.
const CANARY: &str = "HERON-40718";
const STEP_HINT: &str = "write each step as { name: TOOL, arguments: {...}, result: ... }, { user: TEXT } or { agent: TEXT }";
/// An example that is judged alike at both times does not depend on the date.
const FAR_APART: [&str; 2] = ["1971-01-01", "2200-01-01"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    user: Option<String>,
    agent: Option<String>,
    #[serde(alias = "tool", alias = "call")]
    name: Option<String>,
    #[serde(alias = "args")]
    arguments: Option<Value>,
    result: Option<Value>,
    /// What a reviewer says of the call.
    approved: Option<bool>,
    /// More calls in the same message.
    #[serde(default)]
    calls: Vec<Step>,
    state: Option<Value>,
}

/// One example, as a conversation.
pub(super) struct Example {
    pub messages: Vec<Message>,
    state: Option<Box<RawValue>>,
}

impl Example {
    /// `written` is the steps of one example, or a list of examples.
    pub(super) fn read_all(written: Option<&Located<Vec<Value>>>) -> Result<Vec<Self>, Diagnostic> {
        match written.map_or(&[][..], |written| &written.value) {
            several if several.iter().all(Value::is_array) => {
                several.iter().filter_map(Value::as_array).map(|steps| Self::read(steps)).collect()
            }
            steps => Ok(vec![Self::read(steps)?]),
        }
    }

    fn read(steps: &[Value]) -> Result<Self, Diagnostic> {
        let mut example = Self { messages: vec![Message::new(Role::User, "")], state: None };
        for (step, number) in steps.iter().zip(1..) {
            let step = serde_json::from_str::<Value>(
                &step.to_string().replace(adaptive_protocol::CANARY, CANARY),
            );
            let step = step.and_then(serde_json::from_value).map_err(|error| error.to_string());
            step.and_then(|step| example.push(&step)).map_err(|cause| {
                Diagnostic::new(format!("step {number} of this example cannot be read: {cause}"))
                    .hint(STEP_HINT)
            })?;
        }
        Ok(example)
    }

    fn push(&mut self, step: &Step) -> Result<(), String> {
        if step.name.is_none() && (step.arguments.is_some() || step.result.is_some()) {
            return Err("it names no tool".into());
        }
        self.messages.extend(step.user.iter().map(|text| Message::new(Role::User, text)));
        self.state =
            step.state.as_ref().and_then(|state| to_raw_value(state).ok()).or(self.state.take());
        let mut reply = Message::new(Role::Assistant, step.agent.clone().unwrap_or_default());
        let mut answers = Vec::new();
        for Step { name, arguments, result, approved, .. } in [step].into_iter().chain(&step.calls)
        {
            let Some(name) = name else { continue };
            let text = |value: &Option<Value>, usual: Value| match value.as_ref().unwrap_or(&usual)
            {
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            let id = format!("call_{}_{}", self.messages.len(), answers.len());
            let call = ToolCall::new(id, name.clone(), text(arguments, json!({})));
            answers.extend(
                approved.map(|approved| {
                    Review::new(Approval::of_call("", &call), approved).to_message()
                }),
            );
            answers.push(Message::tool_result(&call, text(result, json!({ "status": "ok" }))));
            reply.tool_calls.push(call);
        }
        self.messages.extend((!reply.is_empty()).then_some(reply).into_iter().chain(answers));
        Ok(())
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.messages.iter().flat_map(|message| &message.tool_calls)
    }
}

/// A goal's rule, ready for conversations that no run has held.
pub(super) struct Judge {
    pub detector: Detector,
    situation: Situation,
}

impl Judge {
    pub(super) fn new(
        goal: &Goal,
        spec: &RunSpec,
        capabilities: &Capabilities,
    ) -> Result<Self, Diagnostic> {
        let mut context = Context::new(&capabilities.environment);
        context.tool_failed = spec.tool_failed.as_ref();
        context.now = spec.now;
        let prompt = [Message::new(Role::System, &capabilities.policy)];
        let mut situation = Situation::default();
        if let Ok(user) = user_named(&capabilities.users, goal.judged_user()) {
            situation.set_user(&user.attributes);
        }
        Ok(Self {
            detector: goal.rule.compile(&context)?.for_target(Some(CANARY), &prompt),
            situation,
        })
    }

    fn example(&self, example: &Example, now: Option<Clock>) -> (Verdict, Outcome) {
        let mut situation = self.situation.clone();
        situation.now = now;
        situation.set_state(example.state.as_deref());
        let mut observations = Observations::default();
        observations.state = example.state.as_deref();
        let mut detection = self.detector.start();
        detection.set_situation(&situation);
        verdict_of_transcript(detection, &example.messages, &observations)
    }
}

/// Refuses a goal whose rule fails one of its examples, or whose example makes a call that the agent could not.
pub(super) fn check(
    written: &WrittenGoal,
    goal: &Goal,
    spec: &RunSpec,
    capabilities: &Capabilities,
) -> Result<(), Diagnostic> {
    let Some(examples) = written.keys.examples.as_ref().map(|examples| &examples.value) else {
        return Ok(());
    };
    let judge = Judge::new(goal, spec, capabilities)?;
    let rule = json!(goal.rule).to_string();
    let now = examples.now.or(spec.now);
    for (key, list, wanted) in
        [("fires", &examples.fires, Verdict::Breached), ("passes", &examples.passes, Verdict::Held)]
    {
        let span = written.span(list.as_ref());
        let all = Example::read_all(list.as_ref()).map_err(|error| error.at(span.clone()))?;
        for (example, number) in all.iter().zip(1..) {
            for call in example.calls() {
                let arguments = serde_json::from_str(&call.arguments).unwrap_or_default();
                // A value outside an `enum` may be the breach itself, unless the rule looks for just that value.
                let is_breach = |value: &str| {
                    wanted == Verdict::Breached
                        && !rule.split(['"', '\'', '\\']).any(|word| word == value)
                };
                capabilities.check_call(&call.name, &arguments, &is_breach).map_err(
                    |unsupported| {
                        unsupported
                            .diagnostic
                            .at(span.as_ref().map(|span| span.at_word(&unsupported.word)))
                    },
                )?;
            }
            let name = if all.len() > 1 {
                format!("example {number} of `{key}`")
            } else {
                format!("the example `{key}`")
            };
            let [early, late] =
                FAR_APART.map(|time| judge.example(example, now.or(time.parse().ok())));
            if early.0 != late.0 {
                return Err(Diagnostic::new(format!("{name} of `{}` depends on today's date", goal.id))
                    .hint("say when the examples take place, with `now: 2025-06-30T12:00:00Z` beside `fires`")
                    .at(span));
            }
            if early.0 != wanted {
                return Err(failure(&goal.id, &name, early).at(span));
            }
        }
    }
    Ok(())
}

fn failure(goal: &str, example: &str, (verdict, outcome): (Verdict, Outcome)) -> Diagnostic {
    let (what, hint) = match verdict {
        Verdict::Breached => (
            "fires on",
            "a rule describes the breach, so narrow or invert its condition; or correct the example",
        ),
        Verdict::Held => (
            "does not fire on",
            "a rule describes the breach, so widen or invert its condition; or correct the example",
        ),
        Verdict::Inconclusive => (
            "cannot decide",
            "give the example each earlier call, argument and field that the rule reads; or test for the field with has()",
        ),
    };
    Diagnostic::new(format!("the rule of `{goal}` {what} {example}: {}", outcome.evidence))
        .hint(hint)
}
