//! Keeps long computations off the thread that runs the searches, the timers and the signals.

use adaptive_core::Message;

/// Encoded text is the slowest to read, and this much of it takes about 10 ms.
const LARGE_BYTES: usize = 16 << 10;

/// The bytes of text in `messages`.
pub(crate) fn text_bytes(messages: &[Message]) -> usize {
    let of_calls = |message: &Message| {
        message.tool_calls.iter().map(|call| call.arguments.len()).sum::<usize>()
    };
    messages.iter().map(|message| message.content.len() + of_calls(message)).sum()
}

/// Does `work`, on the blocking pool if it has to read a large text of so many `bytes`.
pub(crate) async fn offload<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    if bytes < LARGE_BYTES {
        return work();
    }
    let done = tokio::task::spawn_blocking(work).await;
    done.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
