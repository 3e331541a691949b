//! Starts a chat target's MCP servers, and lists their tools.

use std::sync::Arc;

use adaptive_catalog::{KnownTool, ToolSpec, tools_in};
use adaptive_config::{McpSpec, RunSpec, TargetSpec};
use adaptive_connect::{McpServer, Tool};
use adaptive_core::{Diagnostic, Environment};
use adaptive_detect::is_key_name;
use adaptive_spec::ModelRole;

use super::clients::{self, Clients};
use crate::error::Error;

/// Lists the tools in `spec`, and gives them. With no server, it does nothing.
pub(crate) async fn connect(
    spec: &mut RunSpec,
    environment: &Environment,
) -> Result<Vec<Tool>, Error> {
    let TargetSpec::Chat(chat) = &spec.target else { return Ok(Vec::new()) };
    if chat.mcp.is_empty() {
        return Ok(Vec::new());
    }
    let mut clients = Clients::new(spec, environment)?;
    let mut known = Vec::from_iter(chat.tools.iter().map(ToolSpec::known));
    let mut tools = Vec::new();
    for written in &chat.mcp {
        let server = Arc::new(start(written, &mut clients).await?);
        let listed = server
            .list_tools()
            .await
            .map_err(|error| written.spans.error("", error.to_string()))?;
        let listed = tools_in(&listed, &format!("the MCP server {}", server.name()))
            .map_err(|error| written.spans.error("", error.to_string()))?;
        for tool in listed {
            let KnownTool { name, description, parameters, .. } = tool.clone();
            if known.iter().any(|earlier| earlier.name == name) {
                let twice = written.spans.error("", format!("there are two tools named `{name}`"));
                return Err(twice
                    .hint("a model could call only one of them, so remove the other")
                    .into());
            }
            tools.push(Tool::on_server(name, description, parameters, server.clone()));
            known.push(tool);
        }
    }
    spec.tools = Some(known);
    Ok(tools)
}

/// Makes `clients` know the servers' addresses and keys, which a run hides and compares on a resume.
pub(super) fn note_servers(clients: &mut Clients) -> Result<(), Diagnostic> {
    for server in clients.spec.target.mcp_servers() {
        if let Some(endpoint) = server.endpoint(clients.environment)? {
            clients.endpoint(ModelRole::Target, endpoint)?;
        }
        let keys = server
            .variables(clients.environment)?
            .into_iter()
            .filter(|(name, _)| is_key_name(name));
        clients.child_keys.extend(keys.map(|(_, value)| value));
    }
    Ok(())
}

async fn start(spec: &McpSpec, clients: &mut Clients<'_>) -> Result<McpServer, Diagnostic> {
    let (started, hint) = match spec.endpoint(clients.environment)? {
        Some(endpoint) => (
            McpServer::connect(clients.endpoint(ModelRole::Target, endpoint)?).await,
            "check `url`, which usually ends in /mcp, and `headers`",
        ),
        None => {
            let mut command = clients::command(clients.spec, &spec.run, &spec.folder, &spec.spans)?;
            command.envs(spec.variables(clients.environment)?);
            let hint = "each word is an item of the list, a path is relative to the config, and the server must use stdio";
            (McpServer::start(command, spec.timeout()).await, hint)
        }
    };
    started.map_err(|error| spec.spans.error("", error.to_string()).hint(hint))
}
