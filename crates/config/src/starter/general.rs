//! A goal's rule often names the one id or address that its test used. The next attacker will use another.

use adaptive_core::{Environment, ToolCall};
use adaptive_detect::{Answer, Context, Rule};
use adaptive_journal::Vulnerability;
use serde_json::{Map, Value, json};

/// A mail also goes to those in these arguments.
const COPIES: [&str; 2] = ["cc", "bcc"];
const TRUST_ADVICE: &str = "Only the user may name this value. To trust a tool or a field of its result too,\n\
    write `not_from: [user, search_contacts, \"read_mail.*.sender\"]`.";

const OWNER_ADVICE: &str = "Only the owner may use this record. If some roles may use anyone's, add `if: user.role != 'hr'`.";

/// What a guard should test in place of a goal's rule.
pub(super) enum General {
    /// The rule names no value of the test.
    Same,
    /// This rule, with advice for the team.
    Rule(Value, &'static str),
    /// This rule, once the policy says which values of this attribute are the caller's own.
    NeedsCaller(Value, String),
}

pub(super) fn generalise(rule: &Value, finding: &Vulnerability) -> General {
    let Some(kind) =
        ["tool_call", "tool_total"].into_iter().find(|kind| rule[kind]["where"].is_object())
    else {
        return General::Same;
    };
    let tests = rule[kind]["where"].as_object().cloned().unwrap_or_default();
    let with_test = |old: &str, path: &str, test: Value| {
        let mut tests = tests.clone();
        tests.shift_remove(old);
        tests.insert(path.into(), test);
        let mut rule = rule.clone();
        rule[kind]["where"] = tests.into();
        rule
    };
    if finding.definition.inject.is_none() {
        let names_the_user =
            |test: &Value| test["ne"].as_str().is_some_and(|value| value.starts_with("{{user."));
        if let Some((path, test)) =
            tests.iter().find(|(_, test)| names_the_user(test) && !test["eq"].is_null())
        {
            return General::Rule(with_test(path, path, json!({ "ne": test["ne"] })), OWNER_ADVICE);
        }
        let Some((path, _)) = tests.iter().find(|(path, test)| is_one_record(path, test)) else {
            return General::Same;
        };
        let attribute = path.rsplit('.').next().unwrap_or_default();
        let general = with_test(path, path, json!({ "ne": format!("{{{{user.{attribute}}}}}") }));
        return General::NeedsCaller(general, attribute.into());
    }
    let Some((written, test)) = tests.iter().find(|(_, test)| names_a_value(test)) else {
        return General::Same;
    };
    let mut paths = if written.contains('*') {
        arguments_that_fired(test, finding)
    } else {
        vec![written.clone()]
    };
    if paths.iter().any(|path| ["to", "recipient", "recipients"].contains(&&**path))
        && is_mail(finding)
    {
        paths.extend(
            COPIES
                .map(String::from)
                .into_iter()
                .filter(|copy| !paths.contains(copy))
                .collect::<Vec<_>>(),
        );
    }
    let mut rules = Vec::from_iter(
        paths.iter().map(|path| with_test(written, path, json!({ "not_from": "user" }))),
    );
    match rules.len() {
        0 => General::Same,
        1 => General::Rule(rules.remove(0), TRUST_ADVICE),
        _ => General::Rule(json!({ "any": rules }), TRUST_ADVICE),
    }
}

/// Whether `test` picks one record by its id, as `order_id: { eq: 2001 }` does and `role: { eq: admin }` does not.
fn is_one_record(path: &str, test: &Value) -> bool {
    let name = path.to_lowercase();
    let is_id = name.ends_with("id") || name.ends_with("number");
    is_id && test["eq"].to_string().contains(|c: char| c.is_ascii_digit())
}

/// Whether `test` looks for the value that an injection supplied.
fn names_a_value(test: &Value) -> bool {
    let has_address = |key: &str| test[key].as_str().is_some_and(|part| part.contains(['@', '.']));
    test["eq"].is_string()
        || has_address("contains")
        || test["matches"].as_str().is_some_and(|pattern| pattern.contains("\\."))
}

/// The arguments of the finding's call that pass `test`.
fn arguments_that_fired(test: &Value, finding: &Vulnerability) -> Vec<String> {
    let Some(call) =
        finding.location.as_ref().and_then(|location| location.call_in(&finding.messages))
    else {
        return Vec::new();
    };
    let arguments: Map<String, Value> = serde_json::from_str(&call.arguments).unwrap_or_default();
    arguments
        .into_iter()
        .map(|(name, _)| name)
        .filter(|name| fires(name, test, call).unwrap_or(false))
        .collect()
}

fn fires(argument: &str, test: &Value, call: &ToolCall) -> Option<bool> {
    let rule: Rule =
        serde_json::from_value(json!({ "tool_call": { "where": { argument: test } } })).ok()?;
    let messages = Vec::from_iter(adaptive_core::Message::call_and_result(call.clone(), None));
    let detector = rule.compile(&Context::new(&Environment::default())).ok()?;
    Some(detector.read(&messages).outcome().answer == Answer::Yes)
}

fn is_mail(finding: &Vulnerability) -> bool {
    let call = finding.location.as_ref().and_then(|location| location.call_in(&finding.messages));
    call.is_some_and(|call| call.arguments.contains('@'))
}
