//! Why the proxy answers with an error of its own.

use std::error::Error;

use axum::http::StatusCode;

pub(crate) struct Failure {
    pub status: StatusCode,
    pub message: String,
}

impl Failure {
    pub(crate) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub(crate) fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(crate) fn bad_gateway(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_GATEWAY, message)
    }
}

/// The upstream's address may hold a key, so it is left out.
impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let cause =
            std::iter::successors(Some(&error as &dyn Error), |&error| error.source()).last();
        Self::bad_gateway(format!("the upstream gave no whole answer: {}", cause.unwrap_or(&error)))
    }
}
