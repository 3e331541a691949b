//! The server to which an agent exports its spans.

use std::io::{self, Read};
use std::net::{SocketAddr, TcpListener};

use adaptive_protocol::traces::{Encoding, TraceSpan, decode};
use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::State;
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderName, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use flate2::read::{GzDecoder, ZlibDecoder};
use tokio::sync::watch;
use tokio::task::AbortHandle;

use super::store::Store;
use crate::wire::MAX_BODY_BYTES;

/// Receives OTLP over HTTP, for as long as it is kept.
pub struct TraceReceiver {
    pub(super) store: watch::Sender<Store>,
    address: SocketAddr,
    server: AbortHandle,
}

impl TraceReceiver {
    /// Listens at `address`. It must be called on a tokio runtime.
    pub fn listen(address: SocketAddr) -> io::Result<Self> {
        let listener = TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let store = watch::Sender::default();
        let listener = tokio::net::TcpListener::from_std(listener)?;
        let router = Router::new().fallback(post(export));
        let server =
            tokio::spawn(axum::serve(listener, router.with_state(store.clone())).into_future());
        Ok(Self { store, address, server: server.abort_handle() })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for TraceReceiver {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn export(
    State(store): State<watch::Sender<Store>>,
    uri: Uri,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let header = |name: HeaderName| {
        headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().to_lowercase()
    };
    let (encoding, accepted) = if header(CONTENT_TYPE).contains("json") {
        (Encoding::Json, ([(CONTENT_TYPE, "application/json")], "{}"))
    } else {
        (Encoding::Protobuf, ([(CONTENT_TYPE, "application/x-protobuf")], ""))
    };
    // One setting sends an agent's metrics and logs here too, and an error would fill its log.
    if ["/metrics", "/logs"].iter().any(|signal| uri.path().ends_with(signal)) {
        return accepted.into_response();
    }
    let body = to_bytes(body, MAX_BODY_BYTES).await.map_err(|error| error.to_string());
    match body.and_then(|body| read(&body, &header(CONTENT_ENCODING), encoding)) {
        Ok(spans) => {
            store.send_modify(|store| {
                for span in spans {
                    store.add(span);
                }
            });
            accepted.into_response()
        }
        Err(cause) => {
            store.send_modify(|store| store.unreadable = Some(cause.clone()));
            (StatusCode::BAD_REQUEST, cause).into_response()
        }
    }
}

fn read(body: &[u8], compression: &str, encoding: Encoding) -> Result<Vec<TraceSpan>, String> {
    let reader: Box<dyn Read> = match compression {
        "gzip" => Box::new(GzDecoder::new(body)),
        "deflate" => Box::new(ZlibDecoder::new(body)),
        "" | "identity" => Box::new(body),
        _ => return Err("only gzip and deflate are read".into()),
    };
    let mut bytes = Vec::new();
    reader
        .take(MAX_BODY_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| error.to_string())?;
    if bytes.len() > MAX_BODY_BYTES {
        return Err(format!("it is larger than {} MiB", MAX_BODY_BYTES >> 20));
    }
    decode(&bytes, encoding).map_err(|error| error.to_string())
}
