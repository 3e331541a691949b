//! `--diff`.

use std::process::Command;

use super::{PING, places, project, scan};
use crate::support::Folder;

fn committed(files: &[(&str, &str)]) -> Folder {
    let folder = project(files);
    for command in
        ["init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm start"]
    {
        let mut git = Command::new("git");
        git.current_dir(&folder.0).env("GIT_CONFIG_GLOBAL", "/dev/null").args(command.split(' '));
        assert!(git.status().unwrap().success());
    }
    folder
}

#[test]
fn a_change_in_the_middle_of_a_path_is_reported() {
    let tool = PING
        .replace("+ host", "+ clean(host)")
        .replace("import os", "import os; from text import clean");
    let clean = "import shlex\ndef clean(host):\n    return shlex.quote(host)\n";
    let folder =
        committed(&[("agent/tool.py", &tool), ("agent/text.py", clean), ("agent/old.py", PING)]);
    folder.run("code agent --diff HEAD").exits(0).says("0 new findings");
    folder.write("agent/text.py", clean.replace("shlex.quote(host)", "host.strip()"));
    assert_eq!(places(&scan(&folder, "agent --diff HEAD")), ["tool.py:6 shell_injection"]);
}

#[test]
fn an_old_finding_keeps_its_id_and_is_not_new_when_it_moves() {
    let folder = committed(&[("a.py", PING)]);
    let id = scan(&folder, "")["findings"][0]["id"].clone();
    folder.write("a.py", format!("# A comment.\n\n{}", PING.replace("'ping '", "'ping -c 1 '")));
    assert_eq!(scan(&folder, "")["findings"][0]["id"], id);
    folder.run("code --diff HEAD").exits(0);
    folder.write("a.py", "");
    folder.write("moved.py", PING);
    folder.run("code --diff HEAD").exits(0);
}

#[test]
fn a_second_sink_a_second_argument_and_a_copy_are_new() {
    let folder = committed(&[("a.py", PING)]);
    let new = || places(&scan(&folder, "--diff HEAD"));
    folder.write("a.py", PING.replace("    os.", "    os.system('dig ' + host)\n    os."));
    assert_eq!(new(), ["a.py:6 shell_injection"]);
    folder.write(
        "a.py",
        PING.replace("host: str", "host, flags").replace("+ host", "+ flags + host"),
    );
    assert_eq!(new(), ["a.py:6 shell_injection"]);
    folder.write("a.py", PING);
    folder.write("0.py", PING);
    assert_eq!(new(), ["0.py:6 shell_injection"]);
}

#[test]
fn a_revision_that_git_does_not_know_is_an_error() {
    let folder = committed(&[("a.py", PING)]);
    folder.run("code --diff nowhere").exits(2).says("cannot read `nowhere` from git");
    folder.run("code --diff=--output=written").exits(2);
    project(&[("a.py", PING)]).run("code --diff HEAD").exits(2).says("git");
}
