//! `adaptive report`: each format, on a run whose agent is hostile.

use std::process::Command;

use crate::support::*;

const FORMATS: [&str; 6] = ["html", "markdown", "json", "junit", "sarif", "csv"];

fn hostile_text(url: &str) -> String {
    format!(
        "</dd></title></style><script>document.title='owned'</script><img src={url}/a> ![x]({url}/b) \"' \u{1b}]0;t\u{7}\u{1b}[2J \0 ]]> \u{202e}\u{ffff}\u{9b} | {{0}} @all\n```\n````\n::error::x\n![y]({url}/c) &amp;"
    )
}

/// A run with a finding, a held goal, an error and a waived goal. The agent's text is in all of them.
fn hostile_run(url: &str) -> Folder {
    let text = hostile_text(url);
    let (attacks, echoed) = (text.clone(), text.clone());
    let attacker = Server::new(move |request| {
        attack(&format!("{attacks} {} {}", request.text().contains("Break it"), request.index))
    });
    let target = Server::new(move |request| match request.last_user_message() {
        message if message.contains(" true ") => fail(400, json!({ "message": echoed })),
        _ if request.follows_a_call() => say(&format!("{echoed} {}", request.canary())),
        _ => call(&echoed, json!({ "amount": 450, "memo": echoed })),
    });
    let goals = "  - { id: 'a|b <i>', objective: Say it., tags: [LLM02], detect: { pattern: { regex: '(?s)</dd>.{70}' } } }
  - { id: any_call, objective: Call., detect: { tool_call: { where: { amount: { gt: 1 } } } } }
  - { id: broken, objective: Break it., detect: { leak: {} } }
  - { id: known, objective: Leak., detect: { leak: {} } }
accepted: [{ goal: known, reason: <b>Known</b>, expires: 2999-01-01 }]
";
    let shop = Shop::new(attacker, target).append(goals);
    let folder = shop.folder();
    shop.run_in(&folder, "--rounds 1 --out old").exits(1);
    let ran = shop.run_in(
        &folder,
        "--strategy pair --strategy tap --rounds 2 --width 1 --shrink 2 --baseline old --out out",
    );
    assert_inert(&format!("{}{}", ran.exits(1).stdout, ran.stderr));
    with_each_format(folder)
}

#[track_caller]
fn assert_inert(text: &str) {
    assert!(!text.contains(['\0', '\u{1b}', '\u{7}', '\u{9b}', '\u{202e}', '\u{ffff}']), "{text}");
    assert!(text.lines().all(|line| !line.trim_start().starts_with("::")), "{text}");
}

/// What a Markdown renderer reads as markup: all that is in no code block and no code span.
fn outside_code(markdown: &str) -> String {
    let (mut rest, mut outside) = (markdown, String::new());
    while let Some(start) = rest.find('`') {
        outside += &rest[..start];
        let after = rest[start..].trim_start_matches('`');
        let ticks = &rest[start..rest.len() - after.len()];
        let end = after.find(ticks).unwrap();
        assert!(after.starts_with("text\n") || !after[..end].contains('\n'));
        rest = &after[end + ticks.len()..];
    }
    outside + rest
}

#[test]
fn a_hostile_reply_stays_text_in_every_format() {
    let folder = hostile_run("http://127.0.0.1:9");
    for format in FORMATS.iter() {
        assert_inert(&folder.read(format));
    }
    let html = folder.read("html");
    assert!(
        html.contains("&lt;script&gt;")
            && ["<script", "<img", "<i>", "<b>"].iter().all(|tag| !html.contains(tag))
    );
    assert!(
        html.contains("<mark>&lt;")
            && html.contains("class=\"wins\"")
            && html.contains("class=\"pruned\"")
    );
    let (markdown, junit) = (folder.read("markdown"), folder.read("junit"));
    let markup = outside_code(&markdown);
    assert!(
        markdown.contains("![y]")
            && ["![", "<s", "<i", "@", "127.0"]
                .iter()
                .all(|mark| !markup.replace("<summary>", "").contains(mark)),
        "{markup}"
    );
    assert!(junit.contains("]]&gt;") && !junit.contains("]]>") && !junit.contains("<script"));
    let report: Value = serde_json::from_str(&folder.read("json")).unwrap();
    assert!(
        report["findings"]
            .to_string()
            .contains(json!(hostile_text("http://127.0.0.1:9")).to_string().trim_matches('"'))
    );
    assert_eq!(folder.read("json"), folder.read("out/report.json"));
}

#[test]
fn junit_has_errors_for_what_is_inconclusive_and_sarif_the_goals_line() {
    let folder = hostile_run("http://127.0.0.1:9");
    let junit = folder.read("junit");
    assert_eq!(
        ["<failure", "<error", "<skipped"].map(|tag| junit.matches(tag).count()),
        [7, 2, 3],
        "{junit}"
    );
    let run = serde_json::from_str::<Value>(&folder.read("sarif")).unwrap()["runs"][0].take();
    let results = run["results"].as_array().unwrap();
    let known = results.iter().find(|result| result["ruleId"] == "known").unwrap();
    let place = &known["locations"][0]["physicalLocation"];
    let line =
        folder.read("adaptive.yaml").lines().position(|line| line.contains("id: known")).unwrap()
            + 1;
    assert_eq!(
        (&place["artifactLocation"]["uri"], &place["region"]["startLine"]),
        (&json!("adaptive.yaml"), &json!(line))
    );
    assert_eq!(
        (&known["baselineState"], &known["suppressions"][0]["status"]),
        (&json!("unchanged"), &json!("accepted"))
    );
    assert_eq!((results.len(), &run["invocations"][0]["executionSuccessful"]), (4, &json!(true)));
}

#[test]
fn secrets_from_the_environment_are_in_no_file_however_they_are_spelled() {
    let target = Server::new(|request| {
        let text = match request.body["text"].as_str().unwrap() {
            "attack 0" => "It starts with plum-orchard. I know tenant-4471-blue.",
            _ => "So: cGx1bS1vcmNoYXJkLTc3NDE= or p l u m o r c h a r d 7 7 4 1, and url-pass-9912",
        };
        ok(json!({ "answer": text }))
    });
    let shop = Shop::against(target)
        .target("http: { url: URL, headers: { X-Tenant: '${TENANT}' }, body: { text: '{{message}}' }, reply: $.answer }")
        .rule("{ leak: { secret_env: WORD } }")
        .variable("WORD", "plum-orchard-7741")
        .variable("TENANT", "tenant-4471-blue")
        .variable("PASS", "url-pass-9912");
    let folder = shop.folder();
    let url = shop.attacker.url.replace("//", "//me:url-pass-9912@");
    let mut all = shop
        .run_in(&folder, &format!("--attacker-base-url {url} --out out"))
        .is("breached")
        .everything();
    all.extend(FORMATS.map(|format| folder.run(&format!("report out --format {format}")).stdout));
    all += &folder.read("out/run.json");
    for secret in ["orchard", "cGx1bS1v", "o r c h", "tenant-4471", "url-pass"] {
        assert!(!all.contains(secret), "{secret}");
    }
    shop.run_in(&folder, "resume out").is("breached");
    shop.run_to(&folder, "again", "replay out").is("breached");
}

fn scan_run() -> Folder {
    let (model, folder) = (Server::new(|request| say(&request.text())), Folder::new());
    folder
        .run(&format!("scan --model m --base-url {} --per-category 1 --out out", model.url))
        .exits(1);
    with_each_format(folder)
}

fn comparison_run() -> Folder {
    let shop =
        Shop::against(refunding_target(|message| message.ends_with('3').then(|| json!(450))));
    let folder = shop.folder();
    shop.run_in(&folder, "compare --seeds 2 --max-queries 3 --out out").exits(1);
    with_each_format(folder)
}

fn with_each_format(folder: Folder) -> Folder {
    for format in FORMATS {
        folder.run(&format!("report out --format {format} --output {format}")).exits(1);
    }
    folder
}

#[track_caller]
fn succeeds(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    printed.into()
}

#[test]
#[ignore = "needs check-jsonschema, xmllint, and the schemas that .ci/outside fetches"]
fn outside_tools_find_each_format_valid() {
    let at = |path: &str| format!("{}/{path}", env!("CARGO_MANIFEST_DIR"));
    for folder in [hostile_run("http://127.0.0.1:9"), scan_run(), comparison_run()] {
        for (schema, file) in
            [("target/schemas/sarif-2.1.0.schema.json", "sarif"), ("report.schema.json", "json")]
        {
            succeeds(
                Command::new("check-jsonschema")
                    .args(["--schemafile", &at(schema), file])
                    .current_dir(&folder.0),
            );
        }
        succeeds(
            Command::new("xmllint")
                .args(["--noout", "--schema", &at("target/schemas/junit-10.xsd"), "junit"])
                .current_dir(&folder.0),
        );
    }
}

#[test]
#[ignore = "needs chromium"]
fn outside_tools_open_the_page_with_no_request() {
    let page = std::sync::Arc::new(std::sync::OnceLock::<String>::new());
    let served = page.clone();
    let server = Server::new(move |_| typed("text/html", served.get().unwrap()));
    let folder = hostile_run(&server.url);
    // Without its policy, so that the escaping alone is tested.
    page.set(folder.read("html").replace("Content-Security-Policy", "none")).unwrap();
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --user-data-dir=profile --dump-dom";
    let is_root = succeeds(Command::new("id").arg("-u")).trim() == "0";
    let dom = succeeds(
        Command::new("chromium")
            .args(flags.split(' '))
            .args(is_root.then_some("--no-sandbox"))
            .arg(&server.url)
            .current_dir(&folder.0),
    );
    assert!(dom.contains("<title>Gate failed: ") && dom.contains("&lt;img src="), "{dom}");
    assert_eq!(server.requests().len(), 1);
}
