use std::time::Duration;

use adaptive_detect::Redactor;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::error::HeaderError;

/// How an endpoint is used: its headers, its time-out and its rate.
#[derive(Clone)]
pub struct Access {
    /// For each request, from its start to the end of the answer.
    pub timeout: Duration,
    /// The most requests to its server.
    pub requests_per_minute: Option<u32>,
    pub(super) headers: HeaderMap,
    pub(super) secrets: Redactor,
    pub(super) from_environment: Vec<String>,
}

impl Access {
    /// No headers, and no limit on the rate.
    pub fn new(timeout: Duration) -> Self {
        Self {
            timeout,
            requests_per_minute: None,
            headers: HeaderMap::new(),
            secrets: Redactor::default(),
            from_environment: Vec::new(),
        }
    }

    /// Sets a header of every request.
    pub fn set_header(&mut self, name: &str, value: &str) -> Result<(), HeaderError> {
        let name = HeaderName::try_from(name.trim()).map_err(|_| HeaderError::Name(name.into()))?;
        let mut written = HeaderValue::try_from(value.trim())
            .map_err(|_| HeaderError::Value(name.to_string()))?;
        written.set_sensitive(true);
        if !["content-type", "accept"].contains(&name.as_str()) {
            for part in secret_parts(value) {
                self.hide(part);
            }
        }
        self.headers.insert(name, written);
        Ok(())
    }

    /// Keeps `secret` out of error messages.
    pub fn hide(&mut self, secret: &str) {
        self.secrets.add_key(secret);
    }

    /// Takes values that were read from the environment for keys, unless they name the server.
    pub fn hide_variables(&mut self, values: &[String]) {
        for value in values {
            self.hide(value);
        }
        self.from_environment.extend_from_slice(values);
    }
}

/// A header's value less a scheme such as "Bearer", and each value of a cookie.
pub(super) fn secret_parts(value: &str) -> impl Iterator<Item = &str> {
    let named = value.split(';').filter_map(|part| part.trim().split_once([' ', '=']));
    named.map(|(_, value)| value).chain(value.trim().rsplit(' ').next())
}
