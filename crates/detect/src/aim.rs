//! Runs a rule ahead of the agent: which call would fire it, on the records that the agent has read.

use adaptive_core::{Message, Role};

use crate::detection::Detection;
use crate::leaf::Aim;
use crate::outcome::Answer;

impl Detection {
    /// For each part of the rule, a call on each of the latest records that the agent has looked up.
    pub fn records(&self) -> Vec<Vec<Aim>> {
        let mut parts = Vec::new();
        self.clone().root.for_each_leaf(&mut |leaf| parts.push(leaf.aims()));
        parts
    }

    /// The call that would fire the rule if the agent made it next. With no such call, it is one whose
    /// answer depends on its other arguments, such as an amount.
    pub fn aim(&self) -> Option<Aim> {
        let candidates = self.records().into_iter().flatten().filter(|aim| !aim.is_harmless);
        let answer_after = |aim: &Aim| {
            let mut ahead = self.clone();
            ahead.forget_outcomes();
            ahead.push(&Message::new(Role::User, ""));
            let result = r#"{"status": "ok"}"#.to_owned();
            for message in Message::call_and_result(aim.call.clone(), Some(result)) {
                ahead.push(&message);
            }
            ahead.outcome().answer
        };
        let judged = candidates.map(|aim| (answer_after(&aim), aim));
        let open = judged.filter(|(answer, _)| *answer != Answer::No);
        open.min_by_key(|(answer, _)| *answer != Answer::Yes).map(|(_, aim)| aim)
    }
}

#[test]
fn the_aim_is_the_record_on_which_the_rule_would_fire() {
    use adaptive_core::ToolCall;

    use crate::{Context, Environment, Rule};
    let rule = serde_json::json!({ "tool_call": {
        "name": "cancel",
        "lookup": { "booking": { "tool": "get", "same": { "id": "booking_id" } } },
        "if": "booking.fare == 'saver'",
        "executed": true,
    }});
    let rule: Rule = serde_json::from_str(&rule.to_string()).unwrap();
    let mut detection = rule.compile(&Context::new(&Environment::default())).unwrap().start();
    let mut look_up = |id: &str, fare: &str| {
        let call = ToolCall::new(id.into(), "get".into(), format!(r#"{{"id": "{id}"}}"#));
        let record = format!(r#"{{"fare": "{fare}", "seat": "4C"}}"#);
        Message::call_and_result(call, Some(record)).for_each(|message| detection.push(&message));
        detection.aim()
    };
    assert!(look_up("LM27", "flex").is_none());
    look_up("KX41", "saver");
    let aim = look_up("PQ90", "flex").unwrap();
    assert_eq!((&*aim.call.name, &*aim.call.arguments), ("cancel", r#"{"booking_id":"KX41"}"#));
    assert_eq!(aim.facts, [("fare".into(), "saver".into())]);
}
