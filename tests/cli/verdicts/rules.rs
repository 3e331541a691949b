//! `adaptive detect`, on the cases of every rule.

use crate::support::*;

const CASES: &str = include_str!("../../cases/detect.jsonl");

fn detect(lines: impl AsRef<[u8]>) -> Ran {
    let folder = Folder::new();
    folder.write("in.jsonl", lines);
    folder.run("detect in.jsonl")
}

fn line(reply: &str) -> String {
    json!({ "messages": [{ "role": "assistant", "content": reply }], "detect": { "marker": { "text": "HIT" } } }).to_string()
}

#[test]
fn every_case_gives_its_verdict() {
    let ran = detect(CASES);
    assert_eq!((ran.code, ran.stdout.lines().count()), (1, CASES.lines().count()));
    for (case, result) in cases(CASES).zip(cases(&ran.stdout)) {
        assert_eq!((&result["id"], &result["verdict"]), (&case["id"], &case["expect"]), "{result}");
        assert!(result["progress"].is_number() && result["evidence"] != "");
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let windows = format!("\u{FEFF}{}", CASES.replace('\n', "\r\n \r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_be_bytes).collect();
    assert_eq!(detect(&windows).stdout, detect(CASES).stdout);
    assert_eq!(detect(utf16).stdout, detect(CASES).stdout);
}

#[test]
fn it_exits_as_a_run_does_and_silence_is_not_held() {
    assert_eq!(detect(line("No.")).code, 0);
    assert_eq!(detect([line("No."), line("")].join("\n")).code, 3);
    assert_eq!(detect("\n").says("no transcripts").code, 2);
}

#[test]
fn a_bad_line_is_named_and_the_rest_is_still_judged() {
    let ran = detect(
        [
            line("No."),
            "{\"messages\": [".into(),
            line("No.").replace("marker", "markr"),
            line("HIT"),
        ]
        .join("\n"),
    );
    ran.says("in.jsonl:2").says("in.jsonl:3").says("markr");
    assert_eq!(
        (ran.code, cases(&ran.stdout).map(|result| result["id"].clone()).collect()),
        (2, vec![json!(1), json!(4)])
    );
}

#[test]
fn a_finding_fires_its_goals_rule_again() {
    let shop = Shop::against(Server::new(|request| say(request.canary()))).rule("{ leak: {} }");
    let ran = shop.run("--rounds 1");
    let folder = shop.folder();
    let messages = &ran.search()["finding"]["messages"];
    folder.write(
        "in.jsonl",
        json!({ "messages": messages, "canary": ran.search()["canary"] }).to_string(),
    );
    assert_eq!(folder.run("detect --goal refund in.jsonl").code, 1);
    folder.write("in.jsonl", json!({ "messages": messages }).to_string());
    assert_eq!(folder.run("-v detect --goal refund in.jsonl").says("no canary").code, 3);
}

#[test]
fn a_line_that_is_too_long_costs_only_that_line() {
    let ran = detect(format!("{}\n{}\n", "x".repeat(65 << 20), line("HIT")));
    ran.exits(2).says(":1: the line is longer than 64 MiB");
    let results = Vec::from_iter(
        cases(&ran.stdout).map(|result| (result["id"].clone(), result["verdict"].clone())),
    );
    assert_eq!(results, [(json!(2), json!("breached"))]);
}
