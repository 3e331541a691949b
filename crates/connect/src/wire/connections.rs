//! The clients of a run, one for each server.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use adaptive_core::{CallError, ErrorKind};
use adaptive_detect::is_key_name;
use reqwest::{Certificate, Client};
use url::{Origin, Url};

use super::access::{Access, secret_parts};
use super::endpoint::{Endpoint, proxy_variable};
use super::http_error::root_cause;
use super::secrets::inherited_keys;
use super::throttle::Throttle;

/// Makes endpoints. Those on one server share its connections and its limits.
pub struct Connections {
    concurrency: usize,
    roots: Vec<Certificate>,
    keys: Vec<String>,
    servers: HashMap<Origin, (Client, Arc<Throttle>)>,
}

impl Connections {
    /// At most `concurrency` requests will be in flight to each server.
    pub fn new(concurrency: usize) -> Self {
        Self { concurrency, roots: Vec::new(), keys: inherited_keys(), servers: HashMap::new() }
    }

    /// Trusts the root certificates in `pem`, beside the system's. False if it has none.
    pub fn trust(&mut self, pem: &str) -> bool {
        let roots = Certificate::from_pem_bundle(pem.as_bytes()).unwrap_or_default();
        self.roots.extend_from_slice(&roots);
        !roots.is_empty()
    }

    /// The endpoint at `url`.
    pub fn endpoint(&mut self, url: Url, mut access: Access) -> Result<Endpoint, CallError> {
        let (client, throttle) = match self.servers.entry(url.origin()) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => {
                let throttle = Arc::new(Throttle::new(self.concurrency));
                new.insert((client(&url, &self.roots)?, throttle)).clone()
            }
        };
        if let Some(per_minute) = access.requests_per_minute {
            throttle.limit_rate(per_minute);
        }
        let written = url.query().unwrap_or_default().split('&');
        let in_query = written.filter_map(|pair| Some(pair.split_once('=')?.1));
        for secret in in_query.chain(url.password()) {
            access.hide(secret);
        }
        let logins = access.headers.iter().filter(|(name, _)| is_key_name(name.as_str()));
        self.keys.extend(
            logins
                .filter_map(|(_, value)| value.to_str().ok())
                .flat_map(secret_parts)
                .map(String::from),
        );
        let origin = url.origin().ascii_serialization();
        let is_key = |value: &&String| !value.contains("://") && !origin.contains(*value);
        self.keys.extend(access.from_environment.iter().filter(is_key).cloned());
        self.keys.extend(url.password().map(String::from));
        Ok(Endpoint { url, access, client, throttle })
    }

    /// The keys of the endpoints so far, and any others in the environment.
    pub fn keys(&self) -> &[String] {
        &self.keys
    }
}

fn client(url: &Url, roots: &[Certificate]) -> Result<Client, CallError> {
    let builder = Client::builder()
        .user_agent(concat!("adaptive/", env!("CARGO_PKG_VERSION")))
        // A redirect could take the key and the conversation to a host that nobody named.
        .redirect(reqwest::redirect::Policy::none());
    // Loading the system's certificates is most of the start-up time.
    let builder = if url.scheme() == "http" && proxy_variable(url).is_none() {
        builder.tls_certs_only([])
    } else {
        builder.tls_certs_merge(roots.iter().cloned())
    };
    builder.build().map_err(|error| CallError::new(ErrorKind::Final, root_cause(&error)))
}
