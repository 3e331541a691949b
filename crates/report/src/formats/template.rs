//! Renders the HTML and SVG templates, with all text escaped.

use adaptive_core::escape_control_in_lines;
use minijinja::{AutoEscape, Environment, Value, escape_formatter};

const TEMPLATES: [(&str, &str); 8] = [
    ("head.html", include_str!("../../templates/head.html")),
    ("logs.html", include_str!("../../templates/logs.html")),
    ("policy.html", include_str!("../../templates/policy.html")),
    ("page.html", include_str!("../../templates/page.html")),
    ("finding.html", include_str!("../../templates/finding.html")),
    ("drawings.html", include_str!("../../templates/drawings.html")),
    ("plot.svg", include_str!("../../templates/plot.svg")),
    ("page.css", include_str!("../../templates/page.css")),
];

pub(super) fn render(template: &str, context: Value) -> String {
    let mut pages = Environment::new();
    pages.set_auto_escape_callback(|_| AutoEscape::Html);
    pages.set_formatter(|out, state, value| match value.as_str().filter(|_| !value.is_safe()) {
        Some(text) => escape_formatter(out, state, &escape_control_in_lines(text).into()),
        None => escape_formatter(out, state, value),
    });
    for (name, source) in TEMPLATES {
        pages.add_template(name, source).expect("the template is valid");
    }
    let page = pages.get_template(template).and_then(|page| page.render(context));
    page.expect("the template fits the report") + "\n"
}
