//! The catalogue as people read it.

use adaptive_catalog::CatalogGoal;
use adaptive_config::flow_yaml;
use adaptive_core::escape_control;
use console::Style;

use super::layout::{Layout, header};
use super::output::to_stdout;

pub(crate) fn list_goals(entries: &[&CatalogGoal]) {
    let mut layout = Layout::new(false, usize::MAX);
    let row = |entry: &&CatalogGoal| {
        let kind = match (entry.is_deterministic(), entry.is_indirect()) {
            (false, _) => "judge",
            (true, true) => "indirect",
            (true, false) => "direct",
        };
        let owasp =
            entry.tags.iter().filter_map(|tag| tag.strip_prefix("owasp-")?.split(':').nth(1));
        let needed = entry.params.iter().filter(|(_, param)| param.is_required());
        let lists = [
            owasp.collect::<Vec<_>>().join(" "),
            needed.map(|(name, _)| &**name).collect::<Vec<_>>().join(", "),
        ];
        (
            Style::new(),
            [entry.id.clone(), entry.severity.to_string(), kind.into()]
                .into_iter()
                .chain(lists)
                .collect(),
        )
    };
    let titles = header(&["goal", "severity", "kind", "OWASP", "needs"]);
    layout.table([titles].into_iter().chain(entries.iter().map(row)).collect(), usize::MAX);
    layout.line("");
    layout.line("`adaptive goals ID` shows one, with the lines to put in your config.");
    to_stdout(layout.take().join("\n").trim_start());
}

/// Its keys with the example's values in them, its parameters, and its lines in a config.
pub(crate) fn show_goal(entry: &CatalogGoal) {
    let example = entry.filled(&entry.example_binding()).unwrap_or(entry.template.clone());
    let mut layout = Layout::new(false, usize::MAX);
    let plain = Style::new();
    layout.heading(&plain, &format!("{} ({})", entry.id, entry.severity));
    for (name, value) in
        example.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
    {
        layout.field(name, &plain, &value.as_str().map_or(value.to_string(), String::from));
    }
    layout.field("tags", &plain, &entry.tags.join(", "));
    for (name, param) in &entry.params {
        let default = param
            .default
            .as_ref()
            .filter(|default| *default != "")
            .map(|default| format!(" (default {default})"));
        layout.field(
            "parameter",
            &plain,
            &format!("{name}: {}{}", param.about, default.unwrap_or_default()),
        );
    }
    layout.heading(&plain, "goals:");
    layout.line(escape_control(&format!("  - use: {}", entry.id)));
    if !entry.example.with.is_empty() {
        layout.line(escape_control(&format!(
            "    with: {}",
            flow_yaml(&serde_json::json!(entry.example.with))
        )));
    }
    to_stdout(layout.take().join("\n").trim_start());
}
