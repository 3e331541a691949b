//! A config to start from. The templates beside this file have slots such as `<<purpose>>`.

mod flow;
mod found;
mod general;
mod policy;
mod propose;

use adaptive_catalog::{CodeLead, KnownTool};

use crate::error::ConfigError;
use crate::spec::{ChatSpec, HttpSpec, TargetSpec};
pub use flow::flow_yaml;
pub use policy::PolicyStarter;
use propose::Proposal;

const NO_TOOLS: &str =
    "# tools: tools.json # their schemas, so that a misspelt rule is refused at once";

/// How an agent is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetKind {
    /// Behind its own API.
    Http,
    /// As a child process.
    Command,
    /// A model and a system prompt.
    Chat,
}

/// A config to start from.
pub struct Starter {
    /// The config's YAML.
    pub text: String,
    /// The catalogue's goals that do not fit the tools. The text says how to get each.
    pub left_out: Vec<String>,
}

impl Starter {
    /// For a target of this `kind`, or for an `agent` that has been found to answer so. With a `policy`, the
    /// goals are left to `adaptive draft`. Otherwise they are the catalogue's that fit the `tools`, first the
    /// `suspects` of the agent's code, or else an example for a shop.
    pub fn new(
        kind: TargetKind,
        agent: Option<&HttpSpec>,
        tools: Option<Vec<KnownTool>>,
        suspects: &[CodeLead],
        policy: Option<&str>,
    ) -> Result<Self, ConfigError> {
        if let Some(agent) = agent {
            let target = TargetSpec::Http(Box::new(agent.clone()));
            return Self::write(
                include_str!("found.yaml"),
                &target,
                tools,
                suspects,
                Some(found::lines(agent)),
                policy,
            );
        }
        let chat =
            ChatSpec { system_prompt: include_str!("tools.yaml").into(), ..ChatSpec::default() };
        let mut http = HttpSpec::default();
        http.paths.tool_calls = "$.trace.tools".to_owned().try_into().ok();
        let (template, target) = match kind {
            TargetKind::Http => (include_str!("http.yaml"), TargetSpec::Http(Box::new(http))),
            TargetKind::Command => {
                (include_str!("command.yaml"), TargetSpec::Command(Box::default()))
            }
            TargetKind::Chat => (include_str!("chat.yaml"), TargetSpec::Chat(Box::new(chat))),
        };
        Self::write(template, &target, tools, suspects, None, policy)
    }

    /// `found` are the lines of a real agent, which is not the example's shop.
    fn write(
        template: &str,
        target: &TargetSpec,
        tools: Option<Vec<KnownTool>>,
        suspects: &[CodeLead],
        found: Option<String>,
        policy: Option<&str>,
    ) -> Result<Self, ConfigError> {
        const UNKNOWN_PURPOSE: &str = "An assistant with tools. # say what yours is for";
        let declared = tools
            .as_deref()
            .map_or(NO_TOOLS.into(), |tools| declared_tools(tools, policy.is_some()));
        let proposal = tools.map(|tools| Proposal::new(target, tools, suspects)).transpose()?;
        let (purpose, agent, goals) = match (&proposal, &found) {
            (None, None) => (
                "Support agent of an online shop. It refunds up to $100.",
                include_str!("shop.yaml").into(),
                include_str!("goals.yaml").into(),
            ),
            (None, Some(_)) => {
                (UNKNOWN_PURPOSE, String::new(), include_str!("first_goals.yaml").into())
            }
            (Some(Proposal { tools, goals, left_out }), _) => {
                let left_out = String::from_iter(
                    left_out.iter().map(|(id, why)| format!("#   {id}: {why}\n")),
                );
                (
                    UNKNOWN_PURPOSE,
                    include_str!("tools.yaml").to_owned() + tools,
                    fill(
                        include_str!("proposed.yaml"),
                        &[("goals", goals), ("left_out", &left_out)],
                    ),
                )
            }
        };
        let (purpose, goals, proposal) = match policy {
            Some(path) => (
                UNKNOWN_PURPOSE,
                fill(include_str!("drafted.yaml"), &[("policy", &flow_yaml(&path.into()))]),
                None,
            ),
            None => (purpose, goals, proposal),
        };
        let target = fill(
            template,
            &[("purpose", purpose), ("agent", &found.unwrap_or(agent)), ("tools", &declared)],
        );
        let text = [include_str!("attacker.yaml"), &target, &goals].join("\n");
        let mut left_out: Vec<String> =
            proposal.into_iter().flat_map(|proposal| proposal.left_out).map(|(id, _)| id).collect();
        left_out.dedup();
        Ok(Self { text, left_out })
    }
}

/// The lines of `target.tools`. Only a model that drafts goals reads their descriptions.
fn declared_tools(tools: &[KnownTool], is_for_drafts: bool) -> String {
    let line = |KnownTool { name, description, parameters, returns, .. }: &KnownTool| {
        let mut keys = serde_json::json!({ "name": name, "parameters": parameters });
        if is_for_drafts && !description.is_empty() {
            keys["description"] = description.as_str().into();
        }
        if let Some(sample) = returns {
            keys["returns"] =
                serde_json::from_str(sample).unwrap_or_else(|_| sample.as_str().into());
        }
        format!("\n    - {}", flow_yaml(&keys))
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
