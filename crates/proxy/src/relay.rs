//! Carries a streamed answer from the upstream's connection to the client's.

use std::convert::Infallible;
use std::time::Duration;

use adaptive_guard::Guard;
use axum::body::Body;
use futures::stream::{self, Stream, StreamExt};

use crate::body::{ANSWER_TOO_LARGE, MAX_BYTES};
use crate::failure::Failure;
use crate::log::DecisionLog;
use crate::stream::GuardedStream;

/// Clients and load balancers give up on a stream that is silent for about a minute.
const LONGEST_SILENCE: Duration = Duration::from_secs(5);

/// If the client goes away, this is dropped, and the upstream's connection with it.
pub(crate) struct Relay {
    pub guard: Guard,
    pub log: DecisionLog,
    pub request: String,
    pub upstream: reqwest::Response,
    pub stream: GuardedStream,
}

impl Relay {
    /// The client's stream, with `keep_alive` whenever nothing else may leave for a while.
    pub(crate) fn into_body(self, keep_alive: &'static str) -> Body {
        let texts = stream::unfold(Some((Box::new(self), 0)), |state| async move {
            let (relay, size) = state?;
            Some(relay.next(size).await)
        });
        Body::from_stream(kept_alive(texts, keep_alive).map(Ok::<_, Infallible>))
    }

    /// The next text for the client. If more will follow, also the relay and the bytes read so far.
    async fn next(mut self: Box<Self>, mut size: usize) -> (String, Option<(Box<Self>, usize)>) {
        while !self.stream.is_over {
            let chunk = match self.upstream.chunk().await {
                Ok(Some(chunk)) => chunk,
                Ok(None) => break,
                Err(error) => return (self.stream.broken(&Failure::from(error).message), None),
            };
            size += chunk.len();
            if size > MAX_BYTES {
                return (self.stream.broken(ANSWER_TOO_LARGE), None);
            }
            let output = self.stream.push(&chunk);
            if !output.is_empty() {
                return (output, Some((self, size)));
            }
        }
        let Self { guard, log, request, stream, .. } = *self;
        let record = |decision: &_| log.record(&request, decision);
        // Boxed, so that an open stream does not take the memory of its decision.
        (Box::pin(stream.finish(guard.block_message(), &record)).await, None)
    }
}

fn kept_alive(
    texts: impl Stream<Item = String>,
    keep_alive: &'static str,
) -> impl Stream<Item = String> {
    stream::unfold(Box::pin(texts), move |mut texts| async move {
        let next = tokio::time::timeout(LONGEST_SILENCE, texts.next()).await;
        Some((next.unwrap_or_else(|_| Some(keep_alive.into()))?, texts))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_silent_stream_gets_signs_of_life() {
        let late = stream::once(async {
            tokio::time::sleep(LONGEST_SILENCE * 5 / 2).await;
            String::from("call")
        });
        assert_eq!(kept_alive(late, ".").collect::<String>().await, "..call");
    }
}
