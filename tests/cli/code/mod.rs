//! `adaptive code`, and `init --from-code`.

mod snapshots;

use serde_json::Value;

use crate::support::Folder;

fn scan(folder: &Folder, arguments: &str) -> Value {
    let ran = folder.run(&format!("code --format json {arguments}"));
    serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{}", ran.stderr))
}

/// Each finding as `FILE:LINE KIND`.
fn places(report: &Value) -> Vec<String> {
    let place = |finding: &Value| {
        let [file, kind] = ["file", "kind"].map(|key| finding[key].as_str().unwrap());
        format!("{file}:{} {kind}", finding["line"])
    };
    report["findings"].as_array().unwrap().iter().map(place).collect()
}
