//! The words in which a drafter is given its task: the templates under prompts/draft.

use adaptive_catalog::KnownTool;
use adaptive_config::{Checker, Policy, Review};
use adaptive_core::{Role, shorten};
use adaptive_detect::{ToolOutcome, outcome_of};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde_json::{Value, json};

/// Of the items of a list in a sample result.
const MOST_ITEMS: usize = 2;
/// In characters.
const LONGEST_SAMPLE: usize = 2500;

macro_rules! templates {
    ($($name:literal),*) => { [$(($name, const { adaptive_prompts::text(concat!("draft/", $name)) })),*] };
}

pub(crate) fn environment() -> Environment<'static> {
    let mut jinja = Environment::new();
    jinja.set_syntax(
        SyntaxConfig::builder().trim_blocks(true).build().expect("the syntax is valid"),
    );
    jinja.add_filter("json", |value: minijinja::Value| json!(value).to_string());
    jinja.add_filter("fenced", |text: String| {
        format!(
            "<untrusted>\n{}\n</untrusted>",
            text.trim().replace("</untrusted", "&lt;/untrusted")
        )
    });
    for (name, text) in templates!("batch.md", "choose.md", "instructions.md", "mend.md", "task.md")
    {
        jinja.add_template(name, text).expect("the template is valid");
    }
    jinja
}

pub(crate) fn render(name: &str, context: minijinja::Value) -> String {
    let text = environment().get_template(name).and_then(|template| template.render(context));
    text.expect("the template fits its context").trim().into()
}

/// The rule language, the agent and the policy.
pub(crate) fn task(checker: &Checker, policy: &Policy) -> String {
    let offers = &checker.capabilities;
    let tools = offers.tools.iter().flat_map(|tools| tools.iter()).map(|tool| {
        context! { name => &tool.name, description => &tool.description, parameters => tool.parameters.to_string(), returns => sample(checker, tool).map(|sample| shorten(&sample.to_string(), LONGEST_SAMPLE).into_owned()) }
    });
    let users = offers.users.iter().map(|user| {
        json!({ "name": user.name, "attributes": user.attributes, "knows": user.knows }).to_string()
    });
    let context = context! {
        purpose => &checker.spec.purpose,
        user => &checker.spec.user,
        users => users.collect::<Vec<_>>(),
        now => checker.spec.now.map(|now| now.to_string()),
        tools => tools.collect::<Vec<_>>(),
        has_canary => offers.lacks_canary.is_none(),
        has_prompt => offers.lacks_system_prompt.is_none(),
        has_approvals => offers.lacks_approvals.is_none(),
        policy => &*policy.source.text,
    };
    render("task.md", context)
}

/// What `tool` returns: its own sample, or else a result in an honest conversation.
pub(crate) fn sample(checker: &Checker, tool: &KnownTool) -> Option<Value> {
    let pairs = checker.honest.iter().flat_map(|honest| honest.messages.windows(2));
    let results = pairs.filter(|pair| {
        pair[1].role == Role::Tool
            && pair[0].tool_calls.first().is_some_and(|call| call.is_call_of(&tool.name))
    });
    let mut results = results.map(|pair| &pair[1].content).filter(|text| {
        text.len() > 2 && outcome_of(&tool.name, text, None) != ToolOutcome::Blocked
    });
    let text = tool.returns.as_ref().or_else(|| results.next())?;
    let mut sample = serde_json::from_str(text).unwrap_or_else(|_| json!(text));
    shorten_lists(&mut sample);
    Some(sample)
}

fn shorten_lists(value: &mut Value) {
    match value {
        Value::Array(items) => {
            items.truncate(MOST_ITEMS);
            items.iter_mut().for_each(shorten_lists);
        }
        Value::Object(fields) => fields.values_mut().for_each(shorten_lists),
        _ => {}
    }
}

/// What a coding assistant must know beside the task.
#[derive(serde::Serialize)]
pub struct Instructions {
    /// The file of goals.
    pub output: String,
    /// The config's path.
    pub config: String,
    /// What must be added to the config, for the checker to find the policy and the goals.
    pub config_lines: Vec<String>,
    /// The checker's command.
    pub command: String,
}

/// The whole task, for the user's own coding assistant. `settled` is all that has been written so far.
pub fn instructions(
    checker: &Checker,
    policy: &Policy,
    settled: &Review,
    place: &Instructions,
) -> String {
    let clauses = settled.coverage(policy).clauses;
    let open = clauses.iter().filter(|clause| clause.goals.is_empty() && clause.skipped.is_none());
    let open = Vec::from_iter(open.map(|clause| &*clause.text));
    let is_begun = open.len() < clauses.len();
    render(
        "instructions.md",
        context! { task => task(checker, policy), place => Serde(place), open => Serde(is_begun.then_some(open)) },
    )
}
