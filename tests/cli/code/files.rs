//! Which files are read, and what happens to those that cannot be.

use serde_json::json;

use super::{CLOCK, PING, places, project, scan};

#[test]
fn finding_no_tool_is_inconclusive_and_a_clean_tool_passes() {
    project(&[("app.py", "print(1)\n")]).run("code").exits(3).says("No tool was found");
    project(&[]).run("code").exits(3);
    project(&[("app.py", CLOCK)]).run("code").exits(0).says("Passed: 0 findings, from 1 tool");
    project(&[]).run("code missing").exits(2).says("cannot read missing");
}

#[test]
fn schemas_with_no_code_are_inconclusive() {
    let schema = r#"TOOLS = [{"name": "pay", "input_schema": {"type": "object"}}]"#;
    project(&[("tools.py", schema)]).run("code").exits(3).says("were not scanned: pay");
}

#[test]
fn the_code_is_never_run() {
    let folder = project(&[("app.py", &format!("open('ran', 'w').write('yes')\n{PING}"))]);
    folder.run("code").exits(1);
    assert_eq!(folder.read("ran"), "");
}

#[test]
fn ignored_and_vendored_files_are_left_out() {
    let files = [
        (".gitignore", "\u{feff}build/\r\n"),
        ("build/a.py", PING),
        ("node_modules/b/b.py", PING),
        ("web/.venv/c.py", PING),
        (".agent/d.py", PING),
    ];
    assert_eq!(places(&scan(&project(&files), "")), [".agent/d.py:6 shell_injection"]);
}

#[test]
fn one_file_can_be_scanned_and_paths_start_at_the_scanned_folder() {
    let folder = project(&[("src/a.py", PING), ("src/b.py", PING)]);
    let report = scan(&folder, "src/b.py");
    assert_eq!(
        (places(&report), &report["root"]),
        (vec!["b.py:6 shell_injection".into()], &json!("src"))
    );
    folder.run("code ./src/").says("where: src/a.py:6");
}

#[cfg(unix)]
#[test]
fn no_link_is_followed_out_of_the_folder() {
    let folder = project(&[("outside/a.py", PING), ("agent/app.py", CLOCK)]);
    for (target, link) in
        [("../outside", "lib"), ("../outside/a.py", "a.py"), (".", "loop"), ("gone", "b.py")]
    {
        std::os::unix::fs::symlink(target, folder.0.path().join("agent").join(link)).unwrap();
    }
    let (report, cause) = (scan(&folder, "agent"), "it is a link out of the folder");
    assert_eq!(
        report["skipped"],
        json!([{ "file": "a.py", "cause": cause }, { "file": "lib", "cause": cause }])
    );
    assert_eq!(report["findings"], json!([]));
}

#[test]
fn a_file_as_an_editor_saves_it_gives_the_same_result() {
    let folder = project(&[("crlf.PY", &format!("\u{feff}{}", PING.replace('\n', "\r\n")))]);
    let utf16 =
        format!("\u{feff}{PING}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    folder.write("utf16.py", utf16);
    folder.write("latin1.py", [PING.as_bytes(), b"# caf\xe9\n"].concat());
    let report = scan(&folder, "");
    assert_eq!(
        places(&report),
        ["crlf.PY", "latin1.py", "utf16.py"].map(|file| format!("{file}:6 shell_injection"))
    );
    assert_eq!(report["skipped"], json!([]));
}

#[test]
fn a_skipped_file_has_its_cause_and_spoils_a_pass_only_if_it_may_hold_a_tool() {
    let flawed = [
        ("broken.py", "x = 1\ndef (:\n".to_owned(), "it does not parse at line 2"),
        ("large.js", "x = 1;\n".repeat(400_000), "it is larger than 2 MiB"),
        (
            "deep.py",
            format!("x = {}{}\n", "[".repeat(5000), "]".repeat(5000)),
            "it nests more than 500 levels deep",
        ),
    ];
    for (file, text, cause) in flawed {
        let folder = project(&[("app.py", CLOCK), (file, &text)]);
        folder.run("code").exits(0).says(&format!("{file}: {cause}"));
        folder.write(file, text + "\n@tool\n");
        folder.run("code").exits(3).says(&format!("not scanned whole: {file}"));
    }
    let server = "s.AddTool(mcp.NewTool(\"run\"), run)";
    project(&[("app.py", CLOCK), ("main.go", server)])
        .run("code")
        .exits(3)
        .says("is not Python, TypeScript");
}

#[test]
fn a_skipped_file_that_a_tool_calls_into_is_inconclusive() {
    let tool = "import db\nfrom agents import function_tool\n@function_tool\ndef find(name):\n    db.find(name)\n";
    project(&[("app.py", tool), ("db.py", "def find(name:\n")])
        .run("code")
        .exits(3)
        .says("whole: db.py");
    let tool = tool.replace("import db", "from db import look").replace("db.find", "look");
    project(&[("app.py", &tool), ("db.py", "def look(name:\n")]).run("code").exits(3);
}

#[test]
fn a_flaw_beside_a_syntax_error_is_still_found() {
    let report = scan(&project(&[("app.py", &format!("{PING}\nx = = 1\n"))]), "");
    assert_eq!(places(&report), ["app.py:6 shell_injection"]);
}

#[test]
fn code_that_would_never_end_is_walked_to_its_end() {
    let level = |n: usize| {
        format!("def f{n}(x):\n    f{0}(x + 'a')\n    f{0}([x, x])\n    f{n}(x)\n", n + 1)
    };
    let calls: String = (0..40).map(level).collect();
    let doubled = "    x = [x, x]\n    y = y + y\n".repeat(100);
    let app = format!(
        "import os\nfrom b import c\n{calls}def f40(x):\n    os.system(x)\n@tool\ndef run(x):\n    y = 'a'\n{doubled}    c(x)\n    f0(x)\n"
    );
    let report =
        scan(&project(&[("a.py", &app), ("b.py", "from a import c\nfrom a import *\n")]), "");
    assert_eq!(places(&report), ["a.py:164 shell_injection"]);
}

#[test]
fn nesting_does_not_multiply_the_work() {
    let loops: String =
        (0..60).map(|depth| format!("{:depth$}  for a in [1, 2, 3]:\n", "")).collect();
    let python = format!("@tool\ndef run(x):\n{loops}{:70}eval(x)\n", "");
    let script = format!("{}a{} += 1", "a[".repeat(60), " += 1]".repeat(60));
    let report = scan(&project(&[("a.py", &python), ("b.ts", &script)]), "");
    assert_eq!(places(&report), ["a.py:63 code_injection"]);
}

#[test]
fn a_path_that_is_too_long_to_follow_is_inconclusive() {
    let calls: String = (0..1000).map(|n| format!("def f{n}(x):\n    f{}(x)\n", n + 1)).collect();
    let app = format!("{calls}def f1000(x):\n    eval(x)\n@tool\ndef run(x):\n    f0(x)\n");
    project(&[("a.py", &app)]).run("code").exits(3).says("go too deep");
}
