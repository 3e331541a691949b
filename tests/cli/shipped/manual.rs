//! The manual: the guide's commands run, each YAML block loads, and each link leads somewhere.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use adaptive_config::Config;
use adaptive_core::Source;
use adaptive_core::yaml::Yaml;
use adaptive_guard::Policy;
use serde_json::{Value, json};

use crate::support::Folder;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn page(path: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs =
        fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs
        .chain([Path::new(ROOT).join("README.md")])
        .filter(|path| path.extension().unwrap() == "md");
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// Each fenced block: the text before it, its language and its content.
fn blocks(page: &str) -> Vec<(&str, &str, &str)> {
    let parts: Vec<_> = page.split("```").collect();
    let pairs =
        parts.chunks_exact(2).map(|pair| (pair[0], pair[1].split_once('\n').unwrap_or_default()));
    pairs.map(|(before, (language, content))| (before, language, content)).collect()
}

/// Runs `script` as a user with the wheel would.
pub(crate) fn shell(folder: &Folder, script: &str) -> Command {
    let binaries = Path::new(env!("CARGO_BIN_EXE_adaptive")).parent().unwrap();
    let mut shell = Command::new("bash");
    shell.current_dir(&folder.0).env_clear().args(["-c", script]);
    shell.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
    shell.env("PYTHONPATH", format!("{ROOT}/python")).env("PYTHONDONTWRITEBYTECODE", "1");
    shell
}

/// Saves each file that `page` shows and runs each of its commands, and gives what those print. The flags of
/// a command that is marked as not run are still parsed.
fn follow(page: &str) -> String {
    let folder = Folder::new();
    let mut printed = String::new();
    for (before, language, content) in blocks(page) {
        if language != "sh" {
            if let Some(name) = content.lines().next().unwrap().strip_prefix("# ") {
                folder.write(name, content);
            }
            continue;
        }
        let is_run = !before.contains("<!-- not run");
        // A config can add flags, so a command that names a missing one cannot be parsed.
        let can_parse = |line: &str| line.starts_with("adaptive") && !line.contains(" -c ");
        for line in content.lines().filter(|line| is_run || can_parse(line)) {
            let line = if is_run {
                line.into()
            } else {
                format!("{} --help", line.split(" #").next().unwrap())
            };
            let ran = folder.collect(shell(&folder, &line).output().unwrap());
            let status =
                line.split_once("# exits ").map_or(0, |(_, status)| status.parse().unwrap());
            assert_eq!(ran.code, status, "{line}\n{}{}", ran.stderr, ran.stdout);
            printed += &ran.stdout;
        }
    }
    printed
}

#[test]
fn the_commands_of_the_readme_and_of_the_guide_for_researchers_work() {
    follow(&page("README.md"));
    assert!(follow(&page("docs/research.md")).contains("patient"));
}

#[test]
fn the_guides_commands_give_what_it_says() {
    let guide = page("docs/guide.md");
    let printed = follow(&guide);
    let promised = Vec::from_iter(guide.split('`').filter(|text| text.starts_with("Gate ")));
    assert_eq!(promised.len(), 3);
    for decision in promised {
        assert!(printed.lines().any(|line| line == decision), "{decision}\n{printed}");
    }
}

#[test]
fn the_python_module_survives_an_exception_and_stray_output() {
    let folder = Folder::new();
    let agent = "import os\nfrom adaptive_redteam import *\nasync def respond(request):\n    os.system('echo noise')\n    return Reply(str(1 // int(request.message)))\nserve(respond)\n";
    folder.write("agent.py", agent);
    let request =
        |id| json!({ "id": id, "session": "s", "message": format!("{id}"), "messages": [] });
    folder.write("in", format!("{}\n{}\n", request(0), request(1)));
    let ran = folder.collect(shell(&folder, "python3 agent.py <in").output().unwrap());
    let answers = Vec::from_iter(crate::support::cases(&ran.exits(0).stdout));
    assert!(answers[0]["error"].as_str().unwrap().starts_with("ZeroDivisionError"));
    assert_eq!((answers.len(), &answers[1]["content"]), (2, &json!("1")));
}

/// Whether `block` is a policy, a config, or a part of a config.
fn loads(block: &Value) -> Result<(), String> {
    let folder = Folder::new();
    let chat = |keys: &Value| json!({ "target": { "chat": keys } });
    let mut http = json!({ "url": "http://localhost" });
    http.as_object_mut().unwrap().extend(block.as_object().cloned().unwrap_or_default());
    let configs = [
        block.clone(),
        json!({ "target": block }),
        json!({ "target": { "http": http } }),
        chat(block),
        json!({ "goals": block }),
        json!({ "goals": [block] }),
        json!({ "goals": [{ "detect": block }] }),
    ];
    let errors = configs.map(|config| {
        folder.write("block.yaml", config.to_string());
        Config::read(folder.0.path().join("block.yaml")).err().map(|error| error.to_string())
    });
    let is_policy = Policy::parse(&Source::new("block", block.to_string())).is_ok();
    if is_policy || errors.contains(&None) { Ok(()) } else { Err(errors[0].clone().unwrap()) }
}

#[test]
fn every_yaml_block_loads() {
    let mut failures = Vec::new();
    for (path, page) in pages() {
        for (_, _, content) in
            blocks(&page).into_iter().filter(|(_, language, _)| *language == "yaml")
        {
            let block = Source::new("block", content).parse::<Value>("");
            let block =
                block.unwrap_or_else(|error| panic!("{}: {error}\n{content}", path.display()));
            // A workflow is GitHub's to read.
            if block.get("steps").is_none() {
                failures.extend(
                    loads(&block)
                        .err()
                        .map(|error| format!("{}: {error}\n{content}", path.display())),
                );
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let kept = heading
            .trim_start_matches(['#', ' '])
            .chars()
            .filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    let mut broken = Vec::new();
    for (path, page) in pages() {
        let prose: String =
            page.split("```").step_by(2).flat_map(|text| text.split('`').step_by(2)).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let text = fs::read_to_string(&target).unwrap_or_default();
            let has_heading = heading.is_empty()
                || text.lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            broken.extend(
                (!target.exists() || !has_heading).then(|| format!("{}: {link}", path.display())),
            );
        }
    }
    assert_eq!(broken, [""; 0]);
}
