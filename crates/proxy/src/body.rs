//! The bodies of requests and answers, within a limit on size.

use std::io::Read;

use axum::body::{Body, HttpBody, to_bytes};
use axum::http::header::CONTENT_ENCODING;
use axum::http::{HeaderMap, StatusCode};
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use ruzstd::decoding::StreamingDecoder;

use crate::failure::Failure;

/// For a request, an answer and a message of MCP. It is the most that Anthropic's API takes.
pub(crate) const MAX_BYTES: usize = 32 << 20;
pub(crate) const ANSWER_TOO_LARGE: &str = "the upstream's answer is larger than 32 MiB";

/// A request's body, unpacked. It goes on in that form, so its `content-encoding` is taken out of `headers`.
pub(crate) async fn of_request(headers: &mut HeaderMap, body: Body) -> Result<Vec<u8>, Failure> {
    let too_large = || {
        Failure::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "the request broke off, or is larger than 32 MiB",
        )
    };
    if body.size_hint().lower() > MAX_BYTES as u64 {
        return Err(too_large());
    }
    let packed = to_bytes(body, MAX_BYTES).await.map_err(|_| too_large())?;
    let damaged = |cause: &dyn std::error::Error| {
        Failure::bad_request(format!("the request cannot be unpacked: {cause}"))
    };
    let encoding =
        headers.remove(CONTENT_ENCODING).map(|name| name.as_bytes().to_ascii_lowercase());
    let reader: Box<dyn Read> = match encoding.as_deref() {
        None | Some(b"identity") => return Ok(packed.into()),
        Some(b"gzip") => Box::new(MultiGzDecoder::new(&*packed)),
        Some(b"deflate") => Box::new(ZlibDecoder::new(&*packed)),
        Some(b"zstd") => {
            Box::new(StreamingDecoder::new(&*packed).map_err(|cause| damaged(&cause))?)
        }
        Some(_) => {
            let message = "the request is packed in a way that the guards cannot read; use gzip, deflate or zstd";
            return Err(Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message));
        }
    };
    let mut body = Vec::new();
    reader.take(MAX_BYTES as u64 + 1).read_to_end(&mut body).map_err(|cause| damaged(&cause))?;
    if body.len() > MAX_BYTES { Err(too_large()) } else { Ok(body) }
}

pub(crate) async fn of_answer(mut upstream: reqwest::Response) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = upstream.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_BYTES {
            return Err(Failure::bad_gateway(ANSWER_TOO_LARGE));
        }
    }
    Ok(body)
}
