//! The two JSON Schemas are generated from the types. To write them again after a change:
//! `UPDATE_SCHEMAS=1 cargo test --test schemas`.

use std::path::Path;

#[test]
fn the_committed_schemas_are_those_of_the_types() {
    let schemas = [
        ("adaptive.schema.json", adaptive_config::config_schema()),
        ("report.schema.json", adaptive_report::report_schema()),
    ];
    for (name, schema) in schemas {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            std::fs::write(&path, format!("{:#}\n", schema.as_value())).unwrap();
        }
        let committed: serde_json::Value =
            serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        assert!(committed == *schema.as_value(), "{name} is out of date; see the top of this file");
    }
}
