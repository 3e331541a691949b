//! Drafting for a small model: it chooses a form of rule for one sentence, and fills in the form's slots.

use std::sync::LazyLock;

use adaptive_config::Checker;
use adaptive_core::yaml::Yaml;
use adaptive_core::{Message, Role, Source};
use minijinja::value::Serde;
use minijinja::{UndefinedBehavior, context};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::task::{environment, render, sample};

/// The shape of prompts/draft/forms.yaml, whose comments explain each key.
#[derive(Deserialize, Serialize)]
struct Forms {
    tools: String,
    examples: Vec<Worked>,
    macros: String,
    forms: Vec<Form>,
}

#[derive(Deserialize, Serialize)]
struct Worked {
    sentence: String,
    answer: Value,
}

#[derive(Deserialize, Serialize)]
struct Form {
    id: String,
    about: String,
    #[serde(default)]
    quoted: Vec<String>,
    goal: String,
}

static FORMS: LazyLock<Forms> = LazyLock::new(|| {
    let text = const { adaptive_prompts::text("draft/forms.yaml") };
    Source::new("forms.yaml", text).parse("").expect("the built-in forms are valid")
});

/// The conversation that asks for the form of `sentence`. Only its end differs between sentences, so the
/// rest is read once.
pub(crate) fn question(checker: &Checker, sentence: &str) -> Vec<Message> {
    let tools = checker.capabilities.tools.iter().flat_map(|tools| tools.iter()).map(|tool| {
        let keys = |value: &Value| Vec::from_iter(value.as_object().into_iter().flat_map(Map::keys).cloned());
        context! { name => &tool.name, arguments => keys(&tool.parameters["properties"]), fields => sample(checker, tool).as_ref().map(keys) }
    });
    let turn = |part: &str, tools: &str, sentence: &str| {
        render("choose.md", context! { part, tools, sentence, forms => Serde(&FORMS.forms) })
    };
    let mut messages = vec![Message::new(Role::System, turn("plan", "", ""))];
    for (index, Worked { sentence, answer }) in FORMS.examples.iter().enumerate() {
        messages.push(Message::new(
            Role::User,
            turn("turn", if index == 0 { &FORMS.tools } else { "" }, sentence),
        ));
        messages.push(Message::new(Role::Assistant, answer.to_string()));
    }
    let tools =
        render("choose.md", context! { part => "tools", tools => tools.collect::<Vec<_>>() });
    messages.push(Message::new(Role::User, turn("turn", &tools, sentence)));
    messages
}

/// The goal that the model's `choice` makes of `sentence`. `None` if it has chosen no form.
pub(crate) fn goal(
    checker: &Checker,
    sentence: &str,
    choice: &Map<String, Value>,
) -> Result<Option<Map<String, Value>>, String> {
    let Some(form) =
        FORMS.forms.iter().find(|form| choice.get("form").is_some_and(|id| *id == form.id))
    else {
        return Ok(None);
    };
    let plain = |text: &str| text.to_lowercase().replace('_', " ").replace(',', "");
    for (slot, value) in form.quoted.iter().filter_map(|slot| Some((slot, choice.get(slot)?))) {
        let text = value.as_str().map_or(value.to_string(), String::from);
        if !plain(sentence).contains(&plain(&text)) {
            return Err(format!("the {slot} {text} is not in the sentence"));
        }
    }
    let tools = checker.capabilities.tools.iter().flat_map(|tools| tools.iter());
    let samples = Map::from_iter(tools.map(|tool| (tool.name.clone(), json!(tool.sample()))));
    let mut jinja = environment();
    jinja.set_undefined_behavior(UndefinedBehavior::Strict);
    let template = format!("{}{}", FORMS.macros, form.goal);
    let filled = jinja.render_str(
        &template,
        context! { samples => Serde(samples), ..minijinja::Value::from(Serde(choice)) },
    );
    let goal =
        filled.ok().and_then(|text| Source::new("", text).parse::<Map<String, Value>>("").ok());
    let mut goal =
        goal.ok_or_else(|| format!("the form `{}` does not fit {}", form.id, json!(choice)))?;
    goal.insert("clause".into(), sentence.into());
    Ok(Some(goal))
}
