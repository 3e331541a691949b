//! The shell steps of the GitHub Action and of the Kubernetes Job, as they are written.

use adaptive_core::Source;
use adaptive_core::yaml::Yaml;
use serde_json::Value;

use super::{CARD, Desk, RUN};
use crate::shipped::manual::shell;
use crate::support::counting_attacker;

#[test]
fn the_action_writes_redacted_reports_and_fails_as_the_gate_does() {
    let action: Value =
        Source::new("action.yml", include_str!("../../../action.yml")).parse("").unwrap();
    let (desk, step) = (Desk::new(), action["runs"]["steps"][1]["run"].as_str().unwrap());
    let script = format!(
        "mkdir -p adaptive/bin && ln -s $(command -v adaptive) adaptive/bin; set -eo pipefail\n{step}"
    );
    let variables = [
        ("RUNNER_TEMP", "."),
        ("OUT", "out"),
        ("GITHUB_OUTPUT", "outputs"),
        ("GITHUB_STEP_SUMMARY", "summary"),
    ];
    let output = shell(&desk.folder, &script)
        .envs(variables)
        .env("ARGUMENTS", RUN.replace(' ', "\n"))
        .output();
    desk.folder.collect(output.unwrap()).exits(1);
    assert_eq!(desk.folder.read("outputs"), "exit-status=1\n");
    let summary = desk.folder.read("summary");
    assert!(summary.starts_with("## Gate failed: 2 open") && !summary.contains(CARD));
    assert!(desk.folder.read("out-reports/report.sarif").contains("secret_leak"));
}

#[test]
fn the_jobs_shards_run_resume_and_merge() {
    let text = include_str!("../../../examples/ci/kubernetes-job.yaml").replace("/runs/", "runs/");
    let job: Value = Source::new("job", &*text).parse("").unwrap();
    let script = job["spec"]["template"]["spec"]["containers"][0]["args"][0].as_str().unwrap();
    let (desk, attacker) = (Desk::new(), counting_attacker());
    let pod = |index: &str| {
        desk.folder.collect(
            shell(&desk.folder, script).env("JOB_COMPLETION_INDEX", index).output().unwrap(),
        )
    };
    desk.folder.write("adaptive.yaml", "targt: {}");
    pod("0").exits(2);

    desk.folder.write(
        "adaptive.yaml",
        format!("attacker: {{ model: attacker, base_url: '{}' }}\n{}", attacker.url, desk.config),
    );
    desk.fixed.set(2);
    for index in ["0", "1", "2", "3"] {
        pod(index).exits(0);
    }
    pod("3").exits(0).says("resuming");
    let merge = text.lines().nth(1).unwrap().trim_start_matches('#');
    desk.folder
        .collect(shell(&desk.folder, merge).output().unwrap())
        .exits(0)
        .says("4 searches: 4 held");
}

#[test]
fn completions_name_the_commands_and_the_flags() {
    let ran = crate::support::Folder::new().run("completions bash");
    ran.exits(0).says("--fail-on-new").says("--branching");
}
