//! Copies a config's values into a spec, and notes where each is written.

use std::collections::BTreeMap;

use adaptive_core::Span;
use adaptive_core::yaml::Yaml;

use super::document::Document;
use super::keys::Headers;
use super::scalars::Located;
use crate::spec::Spans;

pub(super) fn span<T>(document: &Document, value: Option<&Located<T>>) -> Option<Span> {
    value.map(|value| document.source.span_of(value))
}

/// The value, with its location noted in `spans`.
pub(super) fn take<T: Clone>(
    document: &Document,
    spans: &mut Spans,
    key: &str,
    value: Option<&Located<T>>,
) -> Option<T> {
    spans.set(key, span(document, value));
    value.map(|value| value.value.clone())
}

pub(super) fn headers(
    document: &Document,
    spans: &mut Spans,
    written: Option<&Headers>,
) -> BTreeMap<String, String> {
    let header = |(name, value): (&String, &Located<String>)| {
        spans.set_header(name, span(document, Some(value)));
        (name.clone(), value.value.clone())
    };
    written.iter().flat_map(|headers| &headers.0).map(header).collect()
}
