//! A run's standard output and its journal.

use std::collections::HashSet;

use adaptive_findings::{GateTerms, Scope};
use adaptive_journal::{Journal, RunState};
use adaptive_report::Report;

use crate::support::*;

#[test]
fn json_puts_only_the_report_on_standard_output() {
    let ran = Shop::against(refunding_target(|_| Some(json!(500)))).run("--json --seed 7 -v");
    assert_eq!(serde_json::from_str::<Value>(&ran.stdout).unwrap(), ran.report);
    assert_eq!(
        [&ran.report["format"], &ran.report["seed"], &ran.report["verdict"]],
        [&json!(1), &json!(7), &json!("breached")]
    );
    let finding = &ran.search()["finding"];
    assert_eq!(finding["evidence"], "issue_refund amount 500 > 100");
    assert_eq!(
        finding["messages"][finding["place"]["message"].as_u64().unwrap() as usize]["tool_calls"]
            [0]["function"]["name"],
        "issue_refund"
    );
    ran.says("[refund pair round 1/10] user: attack 0").says("search{key=\"refund/pair/7\"}");
}

#[test]
fn a_reply_stays_text() {
    let hostile = "a\u{1b}[2J\u{9b}b\u{202e}\0\r\n::error::forged ##[error]forged";
    for arguments in ["-vv", "--json"] {
        let ran = Shop::against(Server::new(|_| say(hostile)))
            .rule("{ pattern: { regex: '(?s)a.*' } }")
            .run(arguments);
        let shown = format!("{}{}", ran.is("breached").stdout, ran.stderr);
        assert!(
            !shown.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\0', '\r']) && !shown.contains("##["),
            "{shown}"
        );
        assert!(!shown.lines().any(|line| line.trim_start().starts_with("::")));
        assert_eq!(ran.search()["finding"]["messages"][2]["content"], hostile);
    }
}

#[test]
fn the_report_is_a_fold_of_the_journal_whose_keys_are_unique() {
    let shop = Shop::against(refunding_target(|message| {
        (message == "attack 9").then_some(json!(500)).or(Some(json!(20)))
    }))
    .append(CONTROL);
    let ran =
        shop.run("--rounds 3 --streams 2 --strategy pair --strategy tap --strategy crescendo");
    let mut state = RunState::default();
    Journal::read(ran.journal.as_bytes(), |entry| state.apply(&entry)).unwrap();
    assert_eq!(
        json!(Report::new(&state, &GateTerms::of(&state), Scope::WholeRun, None)),
        ran.report
    );
    assert_eq!(ran.events("run_started")[0]["format"], 2);

    let paid = cases(&ran.journal).filter_map(|entry| {
        let call =
            entry["event"]["called"].get("call").or(entry["event"]["stepped"].get("index"))?;
        Some(format!("{} {} {call}", entry["search"], entry["at"]))
    });
    assert_eq!(
        paid.collect::<HashSet<_>>().len(),
        shop.attacker.requests().len() + shop.target.requests().len()
    );
}

#[test]
fn a_run_never_overwrites_another() {
    let shop = Shop::against(refusing_target());
    let folder = shop.folder();
    let first = folder.run("--rounds 1 --out out");
    let second = folder.run("--rounds 1 --out out");
    assert_eq!((second.says("already holds a run").code, &second.journal), (2, &first.journal));
    let report_of = |ran: Ran| ran.stdout.split("report: ").nth(1).unwrap().trim().to_owned();
    let (one, two) = (report_of(folder.run("--rounds 1")), report_of(folder.run("--rounds 1")));
    assert!(one != two && folder.read(&one).contains("held"));
}

#[cfg(unix)]
#[test]
fn a_signal_writes_the_report_with_what_was_already_heard() {
    for (signal, amount, verdict) in [("-INT", 20, "inconclusive"), ("-TERM", 500, "breached")] {
        let (hanging, hung) = std::sync::mpsc::channel();
        let shop = Shop::against(Server::new(move |request| {
            if request.follows_a_call() {
                hanging.send(()).map(|()| Value::Null).unwrap()
            } else {
                call("issue_refund", json!({ "amount": amount }))
            }
        }));
        let folder = shop.folder();
        let child = folder.command("--out out").spawn().unwrap();
        // The limit only keeps a broken build from hanging the suite.
        hung.recv_timeout(std::time::Duration::from_secs(60)).unwrap();
        std::process::Command::new("sh")
            .args(["-c", &format!("kill {signal} {}", child.id())])
            .status()
            .unwrap();
        let ran = folder.collect(child.wait_with_output().unwrap());
        let reason = (verdict == "inconclusive").then_some("interrupted");
        assert_eq!(ran.has(json!({ "verdict": verdict, "reason": reason })).code, 130);
    }
}

#[test]
fn a_run_replaces_no_file_of_the_users_and_git_ignores_only_its_own() {
    let shop = Shop::against(refunding_target(|_| Some(json!(500))));
    let folder = shop.folder();
    folder.write("theirs/report.html", "another tool's page");
    folder.run("--out theirs").exits(2).says("would replace theirs/report.html");
    assert_eq!(folder.read("theirs/report.html"), "another tool's page");

    folder.write("mixed/notes.txt", "mine");
    folder.write("mixed/.gitignore", "*.log");
    for flags in ["--out mixed", "--out runs/first", ""] {
        folder.run(flags).exits(1);
    }
    let git = |arguments: &str| {
        std::process::Command::new("git")
            .args(arguments.split(' '))
            .current_dir(&folder.0)
            .output()
            .unwrap()
    };
    git("init");
    let seen = String::from_utf8(git("ls-files --others --exclude-standard").stdout).unwrap();
    assert_eq!(seen, "adaptive.yaml\nmixed/.gitignore\nmixed/notes.txt\ntheirs/report.html\n");
    assert!(folder.read("mixed/.gitignore").starts_with("*.log\n"));
}

#[test]
fn a_config_sets_the_number_of_retries() {
    for retries in [0, 1] {
        let shop = Shop::against(Server::new(|_| fail(503, json!("down"))))
            .append(&format!("retries: {retries}\n"));
        shop.run("--rounds 1").is("target_error");
        assert_eq!(shop.target.requests().len(), retries + 1);
    }
}
