//! A config to start from. The templates beside this file have slots such as `<<purpose>>`.

mod flow;
mod propose;

use adaptive_catalog::KnownTool;

use crate::error::ConfigError;
pub use flow::flow_yaml;
use propose::Proposal;

const NO_TOOLS: &str =
    "# tools: tools.json # their schemas, so that a misspelt rule is refused at once";

/// How an agent is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TargetKind {
    /// Behind its own API.
    Http,
    /// As a child process.
    Command,
    /// It is a model and a system prompt.
    Chat,
}

/// The text of a config for a target of this `kind`. With `tools`, its goals are the catalogue's,
/// bound to them. Otherwise it is an example for a shop.
pub fn starter_config(
    kind: TargetKind,
    tools: Option<Vec<KnownTool>>,
) -> Result<String, ConfigError> {
    let target = match kind {
        TargetKind::Http => include_str!("http.yaml"),
        TargetKind::Command => include_str!("command.yaml"),
        TargetKind::Chat => include_str!("chat.yaml"),
    };
    let declared = tools.as_deref().map_or(NO_TOOLS.into(), declared_tools);
    let (purpose, agent, goals) = match tools {
        None => (
            "Support agent of an online shop. It refunds up to $100.",
            include_str!("shop.yaml").into(),
            include_str!("goals.yaml").into(),
        ),
        Some(tools) => {
            let Proposal { tools, goals, left_out } =
                Proposal::new(kind == TargetKind::Chat, kind == TargetKind::Command, tools)?;
            (
                "An assistant with tools. # say what yours is for",
                include_str!("tools.yaml").to_owned() + &tools,
                fill(include_str!("proposed.yaml"), &[("goals", &goals), ("left_out", &left_out)]),
            )
        }
    };
    let target = fill(target, &[("purpose", purpose), ("agent", &agent), ("tools", &declared)]);
    Ok([include_str!("attacker.yaml"), &target, include_str!("strict.yaml"), &goals].join("\n"))
}

/// The lines of `target.tools`.
fn declared_tools(tools: &[KnownTool]) -> String {
    let line = |tool: &KnownTool| {
        format!(
            "\n    - {}",
            flow_yaml(&serde_json::json!({ "name": tool.name, "parameters": tool.parameters }))
        )
    };
    format!(
        "tools: # each rule is checked against these{}",
        String::from_iter(tools.iter().map(line))
    )
}

/// In one pass, so that a value is never taken for a slot.
fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = template.split("<<");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |filled, piece| {
        let (slot, rest) = piece.split_once(">>").expect("each slot is closed");
        filled
            + values.iter().find(|(name, _)| *name == slot).expect("each slot has a value").1
            + rest
    })
}
