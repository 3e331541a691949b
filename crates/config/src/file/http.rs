//! The config's `http` target, as a spec.

use super::document::Document;
use super::keys::{Http, Login, Plant, Request};
use super::located::{headers, span, take};
use super::scalars::Located;
use crate::spec::{HttpSpec, LoginSpec, PlantSpec, RequestSpec, Spans};

pub(super) fn http(document: &Document, written: &Located<Http>) -> HttpSpec {
    let keys = &written.value;
    let main = Request {
        url: keys.url.clone(),
        method: keys.method.clone(),
        headers: keys.headers.clone(),
        body: keys.body.clone(),
    };
    let mut http = HttpSpec { request: request(document, &main), ..HttpSpec::default() };
    http.request.spans.set("", span(document, Some(written)));
    http.paths.protocol = keys.protocol;
    http.paths.text = keys.reply.clone();
    http.paths.tool_calls = keys.tool_calls.clone();
    http.paths.retrieval_context = keys.retrieval_context.clone();
    http.paths.state = keys.state.clone();
    http.paths.usage = keys.usage.clone();
    http.paths.error = keys.error.clone();
    let login = |login: &Login| LoginSpec {
        request: request(document, &login.into()),
        token: login.token.clone(),
    };
    let plant = |(tool, plant): (&String, &Plant)| {
        let cleanup = plant.cleanup.as_ref().map(|cleanup| request(document, cleanup));
        (
            tool.clone(),
            PlantSpec { request: request(document, &plant.into()), id: plant.id.clone(), cleanup },
        )
    };
    HttpSpec {
        session: take(document, &mut http.request.spans, "session", keys.session.as_ref()),
        until: take(document, &mut http.request.spans, "until", keys.until.as_ref()),
        login: keys.login.as_ref().map(login),
        resets: keys
            .reset
            .iter()
            .flat_map(|resets| &resets.0)
            .map(|reset| request(document, reset))
            .collect(),
        plants: keys.plant.iter().flatten().map(plant).collect(),
        one_at_a_time: keys.one_at_a_time,
        timeout: keys.timeout.map(|timeout| timeout.0),
        requests_per_minute: keys.requests_per_minute.map(|count| count.0),
        price: keys.price.map(Into::into),
        ..http
    }
}

pub(super) fn request(document: &Document, keys: &Request) -> RequestSpec {
    let mut spans = Spans::default();
    RequestSpec {
        url: take(document, &mut spans, "url", Some(&keys.url)).unwrap_or_default(),
        method: take(document, &mut spans, "method", keys.method.as_ref()),
        headers: headers(document, &mut spans, keys.headers.as_ref()),
        body: take(document, &mut spans, "body", keys.body.as_ref()),
        spans,
    }
}
