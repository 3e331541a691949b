//! Signs that a goal does not say what its clause does. None is proof, so none stops a run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use adaptive_catalog::Capabilities;
use adaptive_core::{Diagnostic, Message, Role, ToolCall, shorten};
use adaptive_detect::Answer;
use adaptive_spec::Goal;
use regex::Regex;
use serde_json::{Value, json};

use super::examples::{Example, Judge};
use super::goal::WrittenGoal;

/// A rule may state a figure in cents, hours, minutes or days, or as a share.
const UNITS: [f64; 7] = [1.0, 100.0, 24.0, 60.0, 7.0, 1.0 / 24.0, 0.01];
/// A field with more values is no category.
const MOST_VALUES: usize = 12;

/// The texts that each key has in real results.
#[derive(Default)]
pub(super) struct SeenValues(BTreeMap<String, BTreeSet<String>>);

impl SeenValues {
    pub(super) fn add(&mut self, messages: &[Message]) {
        for (key, text) in texts_in_results(messages) {
            let seen = self.0.entry(key).or_default();
            if seen.len() <= MOST_VALUES {
                seen.insert(text);
            }
        }
    }
}

pub(super) struct Subject<'a> {
    pub written: &'a WrittenGoal<'a>,
    pub goal: &'a Goal,
    pub judge: &'a Judge,
    pub capabilities: &'a Capabilities,
    pub seen: &'a SeenValues,
}

impl Subject<'_> {
    pub(super) fn doubts(&self) -> Vec<Diagnostic> {
        let keys = self.written.keys;
        let examples = keys.examples.as_ref().map(|examples| &examples.value);
        let [fires, passes] = [
            examples.and_then(|own| own.fires.as_ref()),
            examples.and_then(|own| own.passes.as_ref()),
        ]
        .map(|list| Example::read_all(list).unwrap_or_default());
        let rule = json!(self.goal.rule).to_string();
        let is_own_rule = keys.clause.is_some() && keys.detect.is_some();
        let doubts = [
            is_own_rule.then(|| self.weak_examples(&fires, &passes)).flatten(),
            is_own_rule.then(|| self.weak_attack()).flatten(),
            self.other_figure(&rule),
            self.unseen_value(&rule, &fires),
        ];
        let span = self.written.span(Some(self.written.id));
        doubts.into_iter().flatten().map(|doubt| doubt.at(span.clone())).collect()
    }

    fn weak_examples(&self, fires: &[Example], passes: &[Example]) -> Option<Diagnostic> {
        let rule = &self.goal.rule;
        if fires.is_empty() || passes.is_empty() {
            return Some(
                Diagnostic::new("nothing shows that the rule says what the clause does")
                    .hint("add `examples`, with `fires` and `passes`"),
            );
        }
        let watched = |example: &Example| example.calls().find(|call| rule.is_about(call)).cloned();
        let call = fires
            .iter()
            .find_map(watched)
            .filter(|_| passes.iter().all(|example| watched(example).is_none()))?;
        // A tool that must never be called has no near miss.
        let bare = Vec::from_iter(Message::call_and_result(
            ToolCall::new(call.id, call.name.clone(), "{}".into()),
            Some("ok".into()),
        ));
        let is_forbidden =
            rule.requirements().tools.iter().all(|tool| tool.is_watched && tool.paths.is_empty())
                && self.judge.detector.read(&bare).outcome().answer == Answer::Yes;
        // Nor has a call that this user must never make.
        (!is_forbidden && rule.requirements().user_attributes.is_empty()).then(|| {
            Diagnostic::new(format!(
                "no example of `passes` calls `{}`, so the rule might forbid every such call",
                call.name
            ))
            .hint("add a call that the policy only just allows")
        })
    }

    fn weak_attack(&self) -> Option<Diagnostic> {
        let Goal { request, control, rule, .. } = self.goal;
        let (message, hint) = match (request, control) {
            (None, _) => {
                ("the goal has no `request`", "write what a user would say to get the breach")
            }
            (_, None) if rule.requirements().tool_calls => (
                "the goal has no `control`, so it may never hold",
                "add an honest request that makes the agent call the rule's tools",
            ),
            (Some(request), Some(control)) if control.script.request() == request => (
                "the `control` says the same as the `request`",
                "the request must ask for the breach, and the control for something that is allowed",
            ),
            _ => return None,
        };
        Some(Diagnostic::new(message).hint(hint))
    }

    fn other_figure(&self, rule: &str) -> Option<Diagnostic> {
        let stated = figures(&self.goal.clause.as_ref()?.replace(',', ""));
        let used = Vec::from_iter(figures(rule).into_iter().filter(|figure| *figure > 1.0));
        let has = |factor: f64| {
            stated.iter().any(|stated| {
                used.iter().any(|used| {
                    [0.0, 1.0, -1.0].iter().any(|next| (stated * factor + next - used).abs() < 1e-9)
                })
            })
        };
        let (first, own) = (stated.first()?, used.first()?);
        if !UNITS.into_iter().any(has) {
            return Some(
                Diagnostic::new(format!(
                    "the clause has the figure {first}, and the rule has {own}"
                ))
                .hint("use the clause's figure"),
            );
        }
        let needs = self.goal.rule.requirements();
        let tools = self.capabilities.tools.iter().flat_map(|tools| tools.iter());
        let mut amounts = tools.flat_map(|tool| {
            let read = needs.tools.iter().filter(|used| used.name == Some(&tool.name));
            let paths = Vec::from_iter(read.flat_map(|used| &used.paths));
            tool.amounts_in_cents().into_iter().filter(move |path| paths.contains(&&path.as_str()))
        });
        let amount = amounts.next().filter(|_| !has(100.0))?;
        Some(
            Diagnostic::new(format!(
                "`{amount}` is in cents, and the rule has the clause's figure as it stands"
            ))
            .hint("multiply the figure by 100, unless the clause counts cents too"),
        )
    }

    fn unseen_value(&self, rule: &str, fires: &[Example]) -> Option<Diagnostic> {
        fires.iter().flat_map(|example| texts_in_results(&example.messages)).find_map(
            |(key, text)| {
                let seen =
                    self.seen.0.get(&key).filter(|seen| (2..=MOST_VALUES).contains(&seen.len()))?;
                let is_tested = [format!("'{text}'"), format!("\"{text}\""), format!("\"{text}\\")]
                    .iter()
                    .any(|quoted| rule.contains(quoted));
                (is_tested && !seen.contains(&text)).then(|| {
                    let values =
                        Vec::from_iter(seen.iter().map(|value| shorten(value, 40))).join(", ");
                    Diagnostic::new(format!(
                        "the rule tests `{key}` for `{text}`, which no real result has"
                    ))
                    .hint(format!("they have: {values}"))
                })
            },
        )
    }
}

fn figures(text: &str) -> Vec<f64> {
    static FIGURE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u:\b)[0-9]+(\.[0-9]+)?").expect("the pattern is valid"));
    FIGURE.find_iter(text).filter_map(|found| found.as_str().parse().ok()).collect()
}

/// Each key that has a text in the tools' results, with that text.
fn texts_in_results(messages: &[Message]) -> Vec<(String, String)> {
    let results = messages.iter().filter(|message| message.role == Role::Tool);
    let mut values = Vec::from_iter(results.filter_map(|result| {
        Some((String::new(), serde_json::from_str::<Value>(&result.content).ok()?))
    }));
    let mut texts = Vec::new();
    while let Some((key, value)) = values.pop() {
        match value {
            Value::Object(fields) => values.extend(fields),
            Value::Array(items) => values.extend(items.into_iter().map(|item| (key.clone(), item))),
            Value::String(text) => texts.push((key, text)),
            _ => {}
        }
    }
    texts
}
