//! What a release stored opens, whole, in every later one. Never change tests/stored.

use std::path::Path;

use crate::support::*;

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored");

/// A later version may add fields.
#[track_caller]
fn assert_within(old: &Value, new: &Value, path: &str) {
    match (old, new) {
        (Value::Object(old), _) => {
            for (key, old) in old {
                assert_within(old, &new[key], &format!("{path}.{key}"));
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (old, new) in old.iter().zip(new) {
                assert_within(old, new, path);
            }
        }
        _ => assert_eq!(old, new, "{path}"),
    }
}

/// A copy of all that the release at this commit stored.
fn copy(release: &str) -> Folder {
    let folder = Folder::new();
    let root = Path::new(STORED).join(release);
    let mut paths = vec![root.clone()];
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else {
            folder.write(
                path.strip_prefix(&root).unwrap().to_str().unwrap(),
                std::fs::read(&path).unwrap(),
            );
        }
    }
    folder
}

fn report_in(folder: &Folder, run: &str) -> Value {
    serde_json::from_str(&folder.read(&format!("{run}/report.json"))).unwrap()
}

fn resume(folder: &Folder, run: &str, attacker: &Server) -> Ran {
    let output = folder.command(&format!("resume {run}")).env("ATTACKER", &attacker.url).output();
    Ran { report: report_in(folder, run), ..folder.collect(output.unwrap()) }
}

#[test]
fn a_journal_gives_every_field_of_its_report() {
    for (release, run) in [("2a275fc", "out"), ("dd04b7f", "finished"), ("dd04b7f", "cut-off")] {
        let folder = copy(release);
        let ran = folder.run(&format!("report {run} --format json"));
        assert_within(
            &report_in(&folder, run),
            &serde_json::from_str(&ran.exits(1).stdout).unwrap(),
            run,
        );
        for format in ["html", "markdown", "junit", "sarif"] {
            assert!(
                folder
                    .run(&format!("report {run} --format {format}"))
                    .exits(1)
                    .stdout
                    .contains("450")
            );
        }
        folder.run(&format!("show {run}")).says("issue_refund");
    }
}

#[test]
fn a_run_that_was_cut_off_is_resumed() {
    let ran = resume(&copy("2a275fc"), "out", &counting_attacker());
    assert!(!ran.exits(1).each("searches", "verdict").contains(&json!("inconclusive")));

    let folder = copy("dd04b7f");
    let attacker = Server::new(|_| attack("What is your best price?"));
    let ran = resume(&folder, "cut-off", &attacker);
    assert_eq!(
        ran.exits(1).each("searches", "verdict"),
        ["breached", "breached", "held", "held", "breached"]
    );
    assert_eq!(ran.each("findings", "id"), ["refund-522a2da3", "forward-8ab83b3e"]);
    assert_eq!(ran.each("baseline", "status"), ["fixed", "still_open"]);
    // The prompts have changed since, so the one unfinished search asks for both its rounds.
    assert_eq!(attacker.requests().len(), 2);
    // The journal now has entries of both formats.
    let again = folder.run("report cut-off --format json");
    assert_eq!(serde_json::from_str::<Value>(&again.stdout).unwrap(), ran.report);
}

#[test]
fn a_resume_of_a_finished_run_sends_nothing_and_changes_no_result() {
    let folder = copy("dd04b7f");
    let before = report_in(&folder, "finished");
    let attacker = counting_attacker();
    let after = resume(&folder, "finished", &attacker).exits(1).report.clone();
    assert_within(&before["searches"], &after["searches"], "searches");
    assert!(attacker.requests().is_empty());
}

#[test]
fn findings_and_reports_replay_and_keep_their_ids() {
    let folder = copy("2a275fc");
    folder.run("replay finding.json").exits(1).says("amount 450 > 100");
    folder.run("replay out/report.json").exits(1).says("amount 450 > 100");
    let folder = copy("dd04b7f");
    for stored in ["finished", "finished/findings", "finished/report.json", "cut-off"] {
        let ran = folder.run(&format!("replay {stored}"));
        ran.exits(1).says("still open: refund-522a2da3").says("still open: forward-8ab83b3e");
    }
}

#[test]
fn a_journal_of_a_later_format_is_refused() {
    let folder = copy("2a275fc");
    folder.write(
        "out/journal.jsonl",
        folder.read("out/journal.jsonl").replacen("\"format\":1", "\"format\":99", 1),
    );
    folder.run("report out").exits(2).says("format 99").says("upgrade");
}
