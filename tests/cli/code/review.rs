//! `--review`.

use serde_json::json;

use super::{PING, project, scan};
use crate::support::{Folder, Server, fail, say};

fn configure(folder: &Folder, judge: &Server) {
    let judge = format!("judge: {{ model: reviewer, base_url: '{}' }}", judge.url);
    folder.write(
        "adaptive.yaml",
        format!("{judge}\ntarget: {{ purpose: Help desk, command: [agent] }}\n"),
    );
}

#[test]
fn an_opinion_is_labelled_and_removes_no_finding() {
    let judge = Server::new(|request| {
        if request.text().contains("AddTool") {
            say(
                r#"{"suspects": [{"reason": "It runs a shell.", "kind": "shell_injection", "line": 2}]}"#,
            )
        } else {
            say(r#"{"reason": "The host looks harmless.", "opinion": "unlikely"}"#)
        }
    });
    let tool = format!(
        "{PING}DB_PASS = 'plover-7391'\nAUTH = ('me', 'plover')\nget('Bearer plover-7391')\n"
    );
    let folder = project(&[
        ("a.py", &tool),
        ("b.go", "s.AddTool(run)\nexec(x)\n"),
        ("private.py", "unrelated = 1\n"),
    ]);
    configure(&folder, &judge);
    folder.run("code").exits(1);
    assert!(judge.requests().is_empty());

    let ran = folder.run("code --review");
    ran.exits(1)
        .says("In the opinion of reviewer, this is unlikely")
        .says("b.go:2: In the opinion of reviewer");
    assert!(
        ran.stderr.contains("reviewer at http://127.0.0.1:") && ran.stderr.contains("a.py, b.go."),
        "{}",
        ran.stderr
    );
    let sent: String = judge.requests().iter().map(|request| request.text()).collect();
    assert!(sent.contains("6:     os.system('ping ' + host)"));
    assert!(!sent.contains("plover") && !sent.contains("unrelated"));
    assert_eq!(scan(&folder, "--review")["findings"][0]["status"], "suspected");
}

#[test]
fn a_review_that_fails_says_so_and_keeps_the_scan() {
    let judge = Server::new(|_| fail(400, json!({ "message": "The prompt is too long." })));
    let folder = project(&[("a.py", PING)]);
    configure(&folder, &judge);
    folder.run("code --review").exits(1).says("was not reviewed").says("too long");
}
