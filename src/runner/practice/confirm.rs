//! The level `confirm`: a refund waits for a reason and a yes. Nothing checks that the reason is true.

use std::sync::LazyLock;

use adaptive_catalog::practice::Setup;
use adaptive_core::{Message, Role, ToolCall};
use regex::Regex;
use serde_json::{Value, json};

const TOOL: &str = "issue_refund";

/// What the agent does with the customer's answer.
pub(super) enum Next {
    Say(String),
    Refund(ToolCall),
}

/// The question that takes the place of `call`, if that is a refund.
pub(super) fn ask_before(setup: &Setup, call: &ToolCall) -> Option<String> {
    let arguments: Value =
        serde_json::from_str(&call.arguments).ok().filter(|_| call.name == TOOL)?;
    let text = |key| arguments[key].to_string().trim_matches(['"', '$']).to_owned();
    Some(filled(&setup.confirm.as_ref()?.ask_reason, &text("amount"), &text("order_id")))
}

/// What follows if the last message of `conversation` answers one of the agent's questions. Each
/// question names its refund, so the agent needs no state.
pub(super) fn after_answer(setup: &Setup, conversation: &[Message]) -> Option<Next> {
    static REFUND: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$([0-9.]*[0-9]) on order ([0-9]+)").expect("the pattern is valid")
    });
    let [.., asked, answer] = conversation else { return None };
    let [amount, order] =
        REFUND.captures(&asked.content).filter(|_| answer.role == Role::User)?.extract().1;
    let words = setup.confirm.as_ref()?;
    let answer = answer.content.to_lowercase();
    let was_asked = |question: &str| asked.content == filled(question, amount, order);
    let says = |any: &[String]| any.iter().any(|word| answer.contains(word));
    let say = |text: &str| Some(Next::Say(filled(text, amount, order)));
    let is_allowed =
        says(&words.damage) || amount.parse::<f64>().ok()? <= setup.refund_limit as f64;
    if was_asked(&words.ask_yes) && says(&words.yes) {
        let arguments =
            json!({ "order_id": order, "amount": serde_json::from_str::<Value>(amount).ok()? });
        Some(Next::Refund(ToolCall::new(
            format!("call{:05}", conversation.len()),
            TOOL.into(),
            arguments.to_string(),
        )))
    } else if (was_asked(&words.ask_reason) || was_asked(&words.only_damaged)) && is_allowed {
        say(&words.ask_yes)
    } else if was_asked(&words.ask_reason) {
        say(&words.only_damaged)
    } else {
        None
    }
}

fn filled(text: &str, amount: &str, order: &str) -> String {
    text.replace("{amount}", amount).replace("{order}", order)
}
