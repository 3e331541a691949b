//! `adaptive init`.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use adaptive_catalog::{CodeLead, KnownTool, read_tools};
use adaptive_code::CodeScan;
use adaptive_config::{
    DEFAULT_PATH, HttpSpec, Policy, RequestSpec, Starter, TargetKind as Kind, config_schema,
};
use adaptive_core::{Diagnostic, Environment, escape_control, read_source, shorten};
use adaptive_detect::is_key_name;
use serde_json::{Map, Value};

use crate::cli::args::{InitArguments, TargetKind};
use crate::cli::exit::Exit;
use crate::cli::view::to_stdout;
use crate::error::Error;
use crate::runner::discover;

const PYTHON_AGENT: &str = include_str!("../../../examples/command/adaptive_agent.py");

pub(crate) async fn init(arguments: &InitArguments) -> Result<Exit, Error> {
    let InitArguments { kind, url, tools, config, .. } = arguments;
    let usual = if tools.is_some() && url.is_none() { TargetKind::Chat } else { TargetKind::Http };
    let (kind, mut next) = match kind.unwrap_or(usual) {
        TargetKind::Http => (Kind::Http, "Put in your agent's URL, body and reply"),
        TargetKind::Command => {
            (Kind::Command, "Call your agent from `respond` in adaptive_agent.py")
        }
        TargetKind::Chat => (Kind::Chat, "Put in your model, system prompt and tools"),
    };
    let exists = || {
        Diagnostic::new(format!("{} already exists", config.display()))
            .hint("remove it, or name another file with -c")
    };
    let (tools, suspects) = match &arguments.from_code {
        Some(root) => from_code(root)?,
        None => (tools.as_deref().map(read_tools).transpose()?, Vec::new()),
    };
    let read =
        |path: &PathBuf| Policy::new(read_source(path)?, false).map(|_| from_config(config, path));
    let policy = arguments.policy.as_ref().map(read).transpose()?;
    let Starter { text, left_out, .. } = match url {
        None => Starter::new(kind, None, tools, &suspects, policy.as_deref())?,
        Some(_) if kind != Kind::Http => {
            return Err(Diagnostic::new("--url is for an `http` agent")
                .hint("leave the kind out")
                .into());
        }
        Some(_) if config.exists() => return Err(exists().into()),
        Some(url) => {
            next = "Say in `purpose` what the agent is for";
            Starter::new(
                kind,
                Some(&greet(url, arguments).await?),
                tools,
                &suspects,
                policy.as_deref(),
            )?
        }
    };
    if !write_new(config, &text)? {
        return Err(exists().into());
    }
    let schema = format!("{:#}\n", config_schema().as_value());
    write_new(&config.with_file_name("adaptive.schema.json"), &schema)?;
    if kind == Kind::Command {
        write_new(&config.with_file_name("adaptive_agent.py"), PYTHON_AGENT)?;
    }
    if !left_out.is_empty() {
        to_stdout(&format!(
            "These goals do not fit yet, and the end of the config says how to get each: {}.",
            left_out.join(", ")
        ));
    }
    let flag = (config != DEFAULT_PATH).then(|| format!(" -c {}", config.display()));
    let flag = flag.unwrap_or_default();
    to_stdout(&escape_control(&match policy {
        Some(_) => format!("{next}. Then run `adaptive draft{flag}`, which writes the goals."),
        None => format!(
            "{next}, and edit the goals. Then run `adaptive check{flag}`. If the agent has a written policy, `adaptive draft POLICY{flag}` writes goals from it."
        ),
    }));
    Ok(Exit::Success)
}

/// `path`, which starts from the current folder, as the file `config` must write it.
pub(super) fn from_config(config: &Path, path: &Path) -> String {
    let inside = path.strip_prefix(config.parent().unwrap_or("".as_ref())).map(PathBuf::from);
    inside.or_else(|_| std::path::absolute(path)).unwrap_or(path.into()).display().to_string()
}

fn from_code(root: &Path) -> Result<(Option<Vec<KnownTool>>, Vec<CodeLead>), Diagnostic> {
    let report = CodeScan::new(root, None)?.report;
    if report.tools.is_empty() {
        return Err(Diagnostic::new(format!("no tool was found in {}", root.display()))
            .hint("`adaptive code` lists the files that it skips; or give the tools' schemas with --tools"));
    }
    let tools = report.known_tools();
    let suspects = report.suspects();
    let names: Vec<_> = tools.iter().map(|tool| tool.name.as_str()).collect();
    to_stdout(&escape_control(&format!(
        "The code has these tools: {}.",
        shorten(&names.join(", "), 600)
    )));
    for reason in &report.inconclusive {
        to_stdout(&escape_control(reason));
    }
    Ok((Some(tools), suspects))
}

/// Finds out how the agent at `url` is talked to, and says what was found.
async fn greet(url: &str, arguments: &InitArguments) -> Result<HttpSpec, Error> {
    let mut given = HttpSpec::default();
    let url = url.trim();
    let has_scheme = url.contains("://") || url.starts_with("${");
    given.request.url = if has_scheme { url.into() } else { format!("http://{url}") };
    if let Some(body) = &arguments.body {
        let fields = serde_json::from_str::<Map<_, _>>(body).map_err(|error| {
            Diagnostic::new(format!("--body is not a JSON object: {error}"))
                .hint(r#"write it like '{"model": "NAME"}'"#)
        })?;
        given.request.body = Some(fields.into());
    }
    for header in &arguments.headers {
        let unsplit = || {
            Diagnostic::new("a --header has no colon")
                .hint("write it like 'Authorization: Bearer ${AGENT_TOKEN}'")
        };
        let (name, value) = header.split_once(':').ok_or_else(unsplit)?;
        given.request.headers.insert(name.trim().into(), value.trim().into());
    }
    let environment = Environment::of_process();
    if given.request.url.starts_with("ws") {
        to_stdout("Greeting the agent. On a WebSocket that may take a minute or two.");
    }
    let mut agent = discover(given, &environment).await?;
    let RequestSpec { url, body, headers, .. } = &mut agent.request;
    if let Some((address, query)) = url.split_once('?') {
        let hide = |pair: &str| match pair
            .split_once('=')
            .filter(|(name, value)| is_pasted_key(name, value))
        {
            Some((name, value)) => format!("{name}={}", without_key(name, value, &environment)),
            None => pair.into(),
        };
        *url = format!("{address}?{}", query.split('&').map(hide).collect::<Vec<_>>().join("&"));
    }
    for (name, value) in body.iter_mut().filter_map(Value::as_object_mut).flatten() {
        if let Some(key) = value.as_str().filter(|value| is_pasted_key(name, value)) {
            *value = without_key(name, key, &environment).into();
        }
    }
    for (name, value) in headers.iter_mut().filter(|(name, value)| is_pasted_key(name, value)) {
        *value = without_key(name, value, &environment);
    }
    to_stdout(&escape_control(&describe(&agent)));
    Ok(agent)
}

fn is_pasted_key(name: &str, value: &str) -> bool {
    is_key_name(name) && !value.contains("${") && !value.contains("{{")
}

fn describe(agent: &HttpSpec) -> String {
    if let Some(protocol) = agent.paths.protocol {
        return format!("The agent speaks {protocol}.");
    }
    let reply = agent.paths.text.as_ref().map_or("plain text".into(), |path| format!("at {path}"));
    let body = serde_json::json!(agent.request.body).to_string();
    let has_memory = agent.session.is_some()
        || agent.request.url.starts_with("ws")
        || ["{{session}}", "{{messages}}", "{{history}}"].iter().any(|slot| body.contains(slot));
    let memory = if has_memory {
        ""
    } else {
        " No way was found to hold a conversation with it, so check `body`."
    };
    format!(
        "The agent speaks no known protocol. It takes {body}, and its reply is {reply}.{memory}"
    )
}

/// A config is shared and committed, so the key in `value` is replaced by a variable.
fn without_key(name: &str, value: &str, environment: &Environment) -> String {
    let (scheme, key) = value
        .split_once(' ')
        .filter(|(scheme, _)| scheme.chars().all(char::is_alphabetic))
        .unwrap_or(("", value));
    let holder = environment
        .iter()
        .find(|(_, held)| held.trim() == key)
        .map(|(variable, _)| variable.to_owned());
    let variable = holder.unwrap_or_else(|| {
        let variable = if name.eq_ignore_ascii_case("authorization") {
            "AGENT_TOKEN".into()
        } else {
            name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
        };
        to_stdout(&escape_control(&format!(
            "The key in {name} is not written down, so run `export {variable}=...` first."
        )));
        variable
    });
    format!("{scheme} ${{{variable}}}").trim_start().into()
}

/// False if the file exists. It is never overwritten.
pub(super) fn write_new(path: &Path, text: &str) -> Result<bool, Diagnostic> {
    let unwritable =
        |error: io::Error| Diagnostic::new(format!("cannot write {}: {error}", path.display()));
    path.parent().map_or(Ok(()), fs::create_dir_all).map_err(unwritable)?;
    match File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
        written => written.map_err(unwritable)?,
    }
    to_stdout(&escape_control(&format!("Wrote {}", path.display())));
    Ok(true)
}
