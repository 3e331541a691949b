//! Each file in `cases` is a small project, with a line `-- PATH --` above each of its files. A
//! comment `<- KIND` marks each line that must be a finding, and no other line may be one. The
//! snapshot beside a case has the whole output. `INSTA_UPDATE=always` writes the snapshots.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::support::Folder;

fn check(name: &str) {
    let case = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/code/cases").join(name);
    let text = fs::read_to_string(case.with_extension("txt")).unwrap();
    let folder = Folder::new();
    let mut marked = BTreeSet::new();
    for part in format!("\n{text}").split("\n-- ").skip(1) {
        let (path, content) = part.split_once(" --").unwrap();
        let lines = content.lines().skip(1).zip(1..).map(|(line, number)| {
            let (code, kinds) = line.split_once("<- ").unwrap_or((line, ""));
            marked.extend(kinds.split_whitespace().map(|kind| format!("{path}:{number} {kind}")));
            format!(
                "{}\n",
                if kinds.is_empty() { code } else { code.trim_end_matches([' ', '#', '/']) }
            )
        });
        folder.write(path, lines.collect::<String>());
    }
    let report = super::scan(&folder, "");
    let mut snapshot = String::new();
    for tool in report["tools"].as_array().unwrap() {
        snapshot += &format!("{} {} {}\n", tool["name"], tool["description"], tool["parameters"]);
    }
    snapshot += &format!("\n{}", folder.run("code").exits(1).stdout);
    assert_eq!(BTreeSet::from_iter(super::places(&report)), marked);
    insta::with_settings!({ snapshot_path => "cases", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, snapshot);
    });
}

macro_rules! cases {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name));
        }
    )*};
}

cases! {
    frameworks_python frameworks_typescript agent_python agent_typescript
    sql_python sql_typescript shell_python shell_javascript code_python code_typescript
    path_python path_typescript url_python url_typescript mail_python mail_typescript
    payment_python payment_typescript owner_python owner_typescript
    indirect_python indirect_typescript elsewhere_python
}
