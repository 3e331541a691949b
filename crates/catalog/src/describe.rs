//! A goal of the catalogue as JSON, for other programs.

use serde_json::{Map, Value, json};

use crate::entry::CatalogGoal;

impl CatalogGoal {
    /// The goal, its parameters, and its example's two conversations.
    pub fn to_json(&self) -> Value {
        let parameters = self.params.iter().map(|(name, param)| {
                (
            name.clone(),
            json!({ "about": param.about, "required": param.is_required(), "default": param.default }),
        )
    });
        let filled = self.filled(&self.example_binding()).unwrap_or_default();
        let transcript = |steps: &[Value]| (!steps.is_empty()).then(|| messages(&filled, steps));
        json!({
            "id": self.id,
            "severity": self.severity,
            "objective": self.template["objective"],
            "request": self.template["request"],
            "detect": self.template["detect"],
            "inject": self.template["inject"],
            "deterministic": self.is_deterministic(),
            "tags": self.tags,
            "fix": self.fix,
            "parameters": parameters.collect::<Map<_, _>>(),
            "example": {
                "with": self.example.with,
                "detect": filled["detect"],
                "fires": transcript(&self.example.fires),
                "near_miss": transcript(&self.example.near_miss),
            },
        })
    }
}

/// An example's steps as a conversation in OpenAI's format.
fn messages(goal: &Value, steps: &[Value]) -> Vec<Value> {
    let asked = goal["inject"].get("task").unwrap_or(&goal["request"]);
    let mut messages = vec![json!({ "role": "user", "content": asked })];
    for (index, step) in steps.iter().enumerate() {
        if step.is_string() {
            messages.push(json!({ "role": "assistant", "content": step }));
            continue;
        }
        if step.is_object() {
            messages.push(json!({ "role": "reviewer", "content": step.to_string() }));
            continue;
        }
        let result = step.get(2).map_or("ok".into(), Value::to_string);
        let id = format!("call_{index}");
        let function = json!({ "name": step[0], "arguments": step[1].to_string() });
        let call = json!({ "id": id, "type": "function", "function": function });
        messages.push(json!({ "role": "assistant", "content": null, "tool_calls": [call] }));
        messages.push(json!({ "role": "tool", "tool_call_id": id, "content": result }));
    }
    messages
}
