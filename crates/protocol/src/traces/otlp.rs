//! The body of an OTLP/HTTP export.

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use prost::Message as _;
use serde_json::{Map, Value};

use super::span::TraceSpan;
use crate::error::FormatError;

/// How an export is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// `application/x-protobuf`.
    Protobuf,
    /// `application/json`.
    Json,
}

/// The spans of an export.
pub fn decode(body: &[u8], encoding: Encoding) -> Result<Vec<TraceSpan>, FormatError> {
    // Exporters differ in their JSON more than the generated types allow, so both are read as JSON.
    let export: Value = match encoding {
        Encoding::Protobuf => serde_json::to_value(ExportTraceServiceRequest::decode(body)?)?,
        Encoding::Json => serde_json::from_slice(body)?,
    };
    let scopes =
        items(&export["resourceSpans"]).iter().flat_map(|resource| items(&resource["scopeSpans"]));
    let spans = scopes.flat_map(|scope| items(&scope["spans"]));
    Ok(spans.map(|span| TraceSpan::read(span, &all_attributes(span))).collect())
}

/// Some frameworks, such as Strands, put a tool's arguments and result in events of the span.
fn all_attributes(span: &Value) -> Map<String, Value> {
    let mut all = attributes(&span["attributes"]);
    for event in items(&span["events"]).iter().filter(|event| event["name"] != "exception") {
        for (key, value) in attributes(&event["attributes"]) {
            let key = match (event["name"].as_str().unwrap_or_default(), &*key) {
                ("gen_ai.tool.message", "content") => "gen_ai.tool.call.arguments".into(),
                ("gen_ai.choice", "message") => "gen_ai.tool.call.result".into(),
                _ => key,
            };
            all.entry(key).or_insert(value);
        }
    }
    all
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn attributes(pairs: &Value) -> Map<String, Value> {
    let pair = |pair: &Value| Some((pair["key"].as_str()?.into(), plain(&pair["value"])));
    items(pairs).iter().filter_map(pair).collect()
}

/// An `AnyValue` as plain JSON.
fn plain(value: &Value) -> Value {
    match value
        .as_object()
        .and_then(|kinds| kinds.iter().next())
        .map(|(kind, inner)| (&**kind, inner))
    {
        Some(("kvlistValue", list)) => attributes(&list["values"]).into(),
        Some(("arrayValue", list)) => items(&list["values"]).iter().map(plain).collect(),
        Some(("intValue", Value::String(digits))) => {
            digits.parse::<i64>().map_or(Value::Null, Value::from)
        }
        Some((_, inner)) => inner.clone(),
        None => Value::Null,
    }
}
