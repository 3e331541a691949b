//! The cookies of one conversation.

use std::convert::Infallible;

use cookie_store::{Cookie, CookieStore, RawCookie};
use reqwest::header::{HeaderMap, SET_COOKIE};
use serde::{Deserialize, Serialize};
use url::Url;

/// The cookies of one server, each with its path and its expiry.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct CookieJar(Vec<Cookie<'static>>);

impl CookieJar {
    /// The value of the `Cookie` header for a request to `url`.
    pub(super) fn header_for(&self, url: &Url) -> String {
        let store = self.to_store();
        let pairs = store.get_request_values(url).map(|(name, value)| format!("{name}={value}"));
        pairs.collect::<Vec<_>>().join("; ")
    }

    /// Takes in the cookies that the answer from `url` sets.
    pub(super) fn store(&mut self, headers: &HeaderMap, url: &Url) {
        let read = |header: &reqwest::header::HeaderValue| {
            let mut cookie = RawCookie::parse(header.to_str().ok()?.to_owned()).ok()?;
            // A test deployment often runs on plain HTTP, and under another host name than its
            // cookies say. And the cookie of a reset request is meant for the chat's URL too.
            cookie.unset_domain();
            cookie.set_secure(false);
            if cookie.path().is_none() {
                cookie.set_path("/");
            }
            Some(cookie)
        };
        let mut store = self.to_store();
        store.store_response_cookies(headers.get_all(SET_COOKIE).iter().filter_map(read), url);
        self.0 = store.iter_unexpired().cloned().collect();
    }

    fn to_store(&self) -> CookieStore {
        let cookies = self.0.iter().cloned().map(Ok::<_, Infallible>);
        let Ok(store) = CookieStore::from_cookies(cookies, false);
        store
    }
}

#[test]
fn a_cookie_goes_only_to_its_path_and_only_until_it_expires() {
    let url = |path: &str| Url::parse(&format!("http://agent.test{path}")).unwrap();
    let mut jar = CookieJar::default();
    let mut set = |cookie: &str| {
        jar.store(
            &HeaderMap::from_iter([(SET_COOKIE, cookie.parse().unwrap())]),
            &url("/test/reset"),
        );
        // The jar is kept as JSON between queries.
        jar = serde_json::from_value(serde_json::json!(jar)).unwrap();
        jar.header_for(&url("/chat"))
    };
    assert_eq!(set("sid=1; Secure; Domain=shop.example"), "sid=1");
    assert_eq!(set("admin=2; Path=/admin"), "sid=1");
    assert_eq!(set("sid=; Max-Age=0"), "");
}
