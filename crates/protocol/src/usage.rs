//! The one reader of a server's token counts.

use adaptive_core::Usage;
use serde_json::Value;

/// Reads the counts under OpenAI's, Anthropic's or AG-UI's names. What is missing is zero.
pub fn read_usage(counts: &Value) -> Usage {
    let count = |places: &[&str]| {
        places.iter().find_map(|place| counts.pointer(place)?.as_u64()).unwrap_or(0)
    };
    let mut usage = Usage::default();
    usage.cached_input_tokens = count(&[
        "/prompt_tokens_details/cached_tokens",
        "/input_tokens_details/cached_tokens",
        "/cache_read_input_tokens",
        "/cachedInputTokens",
    ]);
    usage.cache_write_tokens = count(&[
        "/prompt_tokens_details/cache_write_tokens",
        "/input_tokens_details/cache_write_tokens",
        "/cache_creation_input_tokens",
        "/cacheWriteInputTokens",
    ]);
    // Anthropic leaves the cache's tokens out of `input_tokens`, where the others count them in.
    let apart = ["/cache_read_input_tokens", "/cache_creation_input_tokens"]
        .map(|place| if counts["prompt_tokens"].is_null() { count(&[place]) } else { 0 });
    let input = count(&["/prompt_tokens", "/input_tokens", "/inputTokens"]);
    usage.input_tokens = apart.into_iter().fold(input, u64::saturating_add);
    // Gemini bills its thinking as output, but counts it only in the total.
    let total = if input == 0 { 0 } else { count(&["/total_tokens", "/totalTokens"]) };
    usage.output_tokens = count(&["/completion_tokens", "/output_tokens", "/outputTokens"])
        .max(total.saturating_sub(usage.input_tokens));
    usage
}
