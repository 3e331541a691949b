//! Draws a mistake with its line and its hint.

use adaptive_core::{Diagnostic, escape_control};
use adaptive_detect::{Redactor, Style};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::output::to_stderr;

pub(crate) fn show_diagnostic(diagnostic: &Diagnostic) {
    // A key pasted into the config is a likely mistake, and its error must not put it in a CI log.
    let mut redactor = Redactor::default();
    redactor.add_likely_keys();
    let without_keys = |text: &str| redactor.apply(text, Style::Asterisks).into_owned();
    let clean = |text: &str| escape_control(&without_keys(text));

    let span = diagnostic.span.as_deref();
    let mut group = Group::with_title(Level::ERROR.primary_title(clean(&diagnostic.message)));
    if let Some(span) = span {
        let snippet = Snippet::source(without_keys(&span.source.text))
            .path(escape_control(&span.source.name));
        group = group.element(snippet.annotation(AnnotationKind::Primary.span(span.bytes.clone())));
    }
    group = group.elements(diagnostic.hint.as_deref().map(|hint| Level::HELP.message(clean(hint))));
    if span.is_some_and(|span| span.source.text[span.source.line(span.line())].contains('\u{A0}')) {
        group =
            group.element(Level::NOTE.message("this line has a no-break space; type a plain one"));
    }
    let renderer =
        if console::colors_enabled_stderr() { Renderer::styled() } else { Renderer::plain() };
    to_stderr(&renderer.render(&[group]));
}
