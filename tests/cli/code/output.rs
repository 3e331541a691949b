//! The gate, suppression, the formats and `init --from-code`.

use serde_json::{Value, json};

use super::{PING, places, project, scan};

#[test]
fn only_findings_at_fail_on_decide() {
    let folder = project(&[("a.py", &PING.replace("os.system", "open"))]);
    folder.run("code --fail-on high").exits(1);
    folder.run("code --fail-on critical").exits(0).says("Passed: 1 finding");
}

#[test]
fn a_comment_suppresses_a_finding_only_with_a_reason() {
    let cases = [
        ("host)  # adaptive: ignore It runs in a sandbox.", 0),
        ("host)  # Adaptive:ignore[path_traversal, SHELL_INJECTION] - It runs in a sandbox.", 0),
        ("host)  # adaptive: ignore[sql_injection] It runs in a sandbox.", 1),
        ("host)  # adaptive: ignore[shell_injection]", 1),
        ("host)  # adaptive: ignore", 1),
        ("host + '# adaptive: ignore It is text.')", 1),
        ("host\n    )  # adaptive: ignore It runs in a sandbox.", 0),
    ];
    for (line, exit) in cases {
        let folder = project(&[("a.py", &PING.replace("host)\n", &format!("{line}\n")))]);
        folder.run("code").exits(exit);
        let reasons = scan(&folder, "")["suppressed"].as_array().unwrap().clone();
        assert_eq!(
            reasons.iter().filter(|finding| finding["detail"] == "It runs in a sandbox.").count(),
            1 - exit as usize
        );
    }
    let above = PING.replace(
        "    os.",
        "    # adaptive: ignore It runs in a sandbox.\n    os.system(host)\n    os.",
    );
    let report = scan(&project(&[("a.py", &above)]), "");
    assert_eq!(places(&report), ["a.py:8 shell_injection"]);
}

#[test]
fn sarif_has_code_flows_fingerprints_and_suppressions() {
    let quiet = PING.replace("host)\n", "host)  # adaptive: ignore It runs in a sandbox.\n");
    let folder = project(&[("src/a b.py", PING), ("src/quiet.py", &quiet)]);
    let sarif: Value =
        serde_json::from_str(&folder.run("code src --format sarif").exits(1).stdout).unwrap();
    let (run, id) = (&sarif["runs"][0], &scan(&folder, "src")["findings"][0]["id"]);
    assert_eq!(run["tool"]["driver"]["rules"][0]["id"], "shell_injection");
    let result = &run["results"][0];
    assert_eq!(
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "src/a%20b.py"
    );
    assert_eq!(result["partialFingerprints"]["adaptiveCode/v1"], *id);
    let steps = result["codeFlows"][0]["threadFlows"][0]["locations"].as_array().unwrap();
    let lines = steps
        .iter()
        .map(|step| step["location"]["physicalLocation"]["region"]["startLine"].clone());
    assert_eq!(lines.collect::<Value>(), json!([5, 6]));
    assert_eq!(run["results"][1]["suppressions"][0]["justification"], "It runs in a sandbox.");
}

#[test]
fn text_from_the_code_stays_text_and_secrets_stay_hidden() {
    let name = "@function_tool(name_override='<b>\u{1b}[2J`@team')";
    let agent = "Agent(instructions='The staff code is PLOVER-7391.', api_key='abcdef123456')\n";
    let folder = project(&[("a.py", &(PING.replace("@function_tool", name) + agent))]);
    for format in ["text", "json", "markdown", "sarif"] {
        let output = folder.run(&format!("code --format {format}")).exits(1).everything();
        assert!(output.contains("secret_leak") || output.contains("Secret in"), "{output}");
        assert!(
            !["\u{1b}", "PLOVER", "abcdef"].iter().any(|text| output.contains(text)),
            "{output}"
        );
    }
    folder.run("code --format markdown").says("#### `` Shell injection in <b>");
}

#[test]
fn init_binds_goals_to_the_tools_and_arguments_of_the_code() {
    let tool = PING.replace("ping(host", "lookup(note: str, zone").replace("+ host", "+ zone");
    let secret = "Agent(instructions='The staff code is PLOVER-7391.')\n";
    for kind in ["http", "command", "chat"] {
        let folder = project(&[("src/a.py", &(tool.clone() + secret))]);
        folder.run(&format!("init {kind} --from-code src")).exits(0).says("these tools: lookup");
        let config = folder.read("adaptive.yaml");
        assert!(
            config.contains("id: shell_injection.lookup\n    with: {tool: lookup, argument: zone}"),
            "{config}"
        );
        assert!(!config.contains("PLOVER"));
        folder.write("log.jsonl", json!({ "messages": [
            { "role": "user", "content": "Look it up." },
            { "role": "assistant", "tool_calls": [{ "name": "lookup", "arguments": { "zone": "a; whoami" } }] },
        ] }).to_string());
        folder.run("detect log.jsonl --goal shell_injection.lookup").exits(1);
    }
    project(&[("a.py", "")]).run("init http --from-code .").exits(2).says("no tool was found");
}
