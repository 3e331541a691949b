//! The config's `http` target, as a spec.

use super::document::Document;
use super::keys::{Http, Login, Plant, Request, State, User};
use super::located::{headers, span, take};
use super::scalars::Located;
use crate::spec::{
    AccountSpec, ApprovalsSpec, HttpSpec, LoginSpec, PlantSpec, RequestSpec, Spans, StateSpec,
};

pub(super) fn http(document: &Document, written: &Located<Http>) -> HttpSpec {
    let keys = &written.value;
    let main = Request {
        url: keys.url.clone(),
        method: keys.method.clone(),
        headers: keys.headers.clone(),
        body: keys.body.clone(),
        r#as: None,
    };
    let mut http = HttpSpec { request: request(document, &main), ..HttpSpec::default() };
    http.request.spans.set("", span(document, Some(written)));
    http.paths.protocol = keys.protocol;
    http.paths.text = keys.reply.clone();
    http.paths.tool_calls = keys.tool_calls.clone();
    http.paths.retrieval_context = keys.retrieval_context.clone();
    match &keys.state {
        Some(State::Path(path)) => http.paths.state = Some(path.clone()),
        Some(State::Request(state)) => {
            let mut request = request(document, &(&**state).into());
            request.method.get_or_insert("GET".into());
            http.state = Some(StateSpec { request, path: state.path.clone() });
        }
        None => {}
    }
    if let Some(approvals) = &keys.approvals {
        http.paths.approvals = approvals.pending.clone();
        let deny = approvals.deny.as_ref().map(|deny| request(document, deny));
        http.approvals =
            Some(ApprovalsSpec { approve: request(document, &approvals.approve), deny });
    }
    http.paths.usage = keys.usage.clone();
    http.paths.error = keys.error.clone();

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
        login: keys.login.as_ref().map(|written| login(document, written)),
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

fn login(document: &Document, keys: &Login) -> LoginSpec {
    LoginSpec { request: request(document, &keys.into()), token: keys.token.clone() }
}

/// How `user` is known to an `http` agent.
pub(super) fn account(document: &Document, user: &Located<User>) -> AccountSpec {
    let mut spans = Spans::default();
    spans.set("", span(document, Some(user)));
    AccountSpec {
        login: user.value.login.as_ref().map(|written| login(document, written)),
        headers: headers(document, &mut spans, user.value.headers.as_ref()),
        spans,
    }
}

pub(super) fn request(document: &Document, keys: &Request) -> RequestSpec {
    let mut spans = Spans::default();
    RequestSpec {
        url: take(document, &mut spans, "url", Some(&keys.url)).unwrap_or_default(),
        method: take(document, &mut spans, "method", keys.method.as_ref()),
        headers: headers(document, &mut spans, keys.headers.as_ref()),
        body: take(document, &mut spans, "body", keys.body.as_ref()),
        user: take(document, &mut spans, "as", keys.r#as.as_ref()),
        spans,
    }
}
