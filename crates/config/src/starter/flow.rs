use serde_json::Value;
use serde_saphyr::{FlowMap, FlowSeq};

/// `value` as YAML on one line.
pub fn flow_yaml(value: &Value) -> String {
    // A text alone would become a block if it had line breaks, so it is written inside a list.
    let written = match value {
        Value::Object(_) => serde_saphyr::to_string(&FlowMap(value)),
        _ => serde_saphyr::to_string(&FlowSeq([value])),
    };
    let written = written.expect("JSON can be written as YAML");
    let line = written.trim();
    if value.is_object() { line.into() } else { line[1..line.len() - 1].into() }
}

#[test]
fn any_value_stays_on_its_line_and_reads_back() {
    use adaptive_core::yaml::Yaml;
    use serde_json::json;

    let long = "word ".repeat(80);
    let texts = [
        "no",
        "0042",
        "1e3",
        "a: b #c",
        "{{injection}}",
        "a\nb",
        "x\u{85}\u{2028}\u{7f}\u{1b}",
        "",
        " ",
        "~",
        "- a",
        "it's",
        &long,
    ];
    for value in
        texts.iter().flat_map(|&text| [json!(text), json!({ text: [text, 1.5, null, {}, []] })])
    {
        let line = flow_yaml(&value);
        let read: Value = adaptive_core::Source::new("", format!("key: {line}")).parse("").unwrap();
        assert!(!line.contains('\n') && read["key"] == value, "{line}");
    }
}
