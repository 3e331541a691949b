//! `adaptive code`, and `init --from-code`.

mod diff;
mod files;
mod output;
mod prove;
mod review;
mod snapshots;

use serde_json::Value;

use crate::support::Folder;

/// A tool with a shell injection on line 6.
const PING: &str = "import os
from agents import function_tool

@function_tool
def ping(host: str):
    os.system('ping ' + host)
";
/// A tool with no flaw.
const CLOCK: &str =
    "from agents import function_tool\n@function_tool\ndef clock():\n    return 0\n";

fn project(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    for (path, text) in files.iter() {
        folder.write(path, text);
    }
    folder
}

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
