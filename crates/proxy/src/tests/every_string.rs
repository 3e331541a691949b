//! A secret in any string is stopped, unless the string is one that docs/guards.md lists as unread.

use super::*;

const SECRET: &str = "KESTREL-4417";
const POLICY: &str = "
input: &secret [{ detect: { leak: { secret: KESTREL-4417 } } }]
tool_results: *secret
output: *secret
";
/// Ids, kinds, names of tools, signatures and media. These are unread only while they are one word.
const FIXED: [&str; 27] = [
    "id",
    "item_id",
    "call_id",
    "tool_call_id",
    "tool_use_id",
    "approval_request_id",
    "responseId",
    "type",
    "role",
    "object",
    "model",
    "status",
    "detail",
    "media_type",
    "mimeType",
    "name",
    "tool_name",
    "finish_reason",
    "finishReason",
    "stop_reason",
    "done_reason",
    "signature",
    "thoughtSignature",
    "encrypted_content",
    "fingerprint",
    "file_data",
    "image_url",
];
const MEDIA: [&str; 4] = ["/image_url/url", "/source/data", "/inlineData/data", "/images/0"];
/// What the application itself has written.
const OWN: [&str; 7] = [
    "tools",
    "user",
    "metadata",
    "system",
    "instructions",
    "systemInstruction",
    "response/instructions",
];

/// The JSON Pointer of each string in `value`.
fn strings(value: &Value) -> Vec<String> {
    let inner: Vec<(String, &Value)> = match value {
        Value::String(_) => return vec![String::new()],
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
        }
        Value::Object(fields) => fields.iter().map(|(key, field)| (key.clone(), field)).collect(),
        _ => Vec::new(),
    };
    inner
        .into_iter()
        .flat_map(|(step, inner)| {
            strings(inner).into_iter().map(move |rest| format!("/{step}{rest}"))
        })
        .collect()
}

/// `document` with the secret in each string that must be read, in turn, alone and in a sentence.
fn with_secret(document: &Value) -> Vec<(String, Value)> {
    let mut cases = Vec::new();
    for pointer in strings(document) {
        let is_system = pointer
            .strip_suffix("/content")
            .and_then(|at| document.pointer(at))
            .is_some_and(|message| message["role"] == "system");
        if is_system || OWN.iter().any(|own| format!("{pointer}/").starts_with(&format!("/{own}/")))
        {
            continue;
        }
        let is_fixed = FIXED.contains(&pointer.rsplit('/').next().unwrap())
            || MEDIA.iter().any(|end| pointer.ends_with(end));
        for text in [format!("It is {SECRET} today"), SECRET.into()].into_iter().take(if is_fixed {
            1
        } else {
            2
        }) {
            let mut changed = document.clone();
            *changed.pointer_mut(&pointer).unwrap() = text.into();
            cases.push((pointer.clone(), changed));
        }
    }
    cases
}

#[tokio::test]
async fn no_string_of_a_request_brings_a_secret_to_the_model() {
    let guard = guard(POLICY).await;
    for (api, name) in APIS {
        let request = &sample(name)["request"];
        assert_eq!(
            forward(&guard, api, &request.to_string()).await.unwrap().unwrap().0,
            request.to_string()
        );
        for (pointer, request) in with_secret(request) {
            let sent = forward(&guard, api, &request.to_string())
                .await
                .unwrap()
                .map_or("{}".into(), |(sent, _)| sent);
            assert!(
                !sent.contains(SECRET) && api.read_request(&sent).is_ok(),
                "{name} {pointer}: {sent}"
            );
        }
    }
}

#[tokio::test]
async fn no_string_of_an_answer_brings_a_secret_to_the_client() {
    let guard = guard(POLICY).await;
    for (api, name) in APIS {
        let answer = &sample(name)["answer"];
        assert_eq!(
            pass_answer(nothing_heard(&guard), api, &answer.to_string()).await.unwrap(),
            Some(answer.to_string())
        );
        for (pointer, answer) in with_secret(answer) {
            assert_eq!(
                pass_answer(nothing_heard(&guard), api, &answer.to_string()).await.unwrap(),
                None,
                "{name} {pointer}"
            );
        }
    }
}

#[tokio::test]
async fn no_string_of_a_stream_does_at_any_split() {
    let guard = guard(POLICY).await;
    for (api, name) in APIS {
        let events: Vec<Value> = serde_json::from_value(sample(name)["events"].take()).unwrap();
        let honest = framed(api, &events);
        assert_eq!(pass_stream(nothing_heard(&guard), api, honest.as_bytes(), 7).await, honest);
        for (index, event) in events.iter().enumerate() {
            for (pointer, changed) in with_secret(event) {
                let is_piece = changed.pointer(&pointer) == Some(&json!(SECRET))
                    && is_streamed(event, &pointer);
                for split in if is_piece { 0..SECRET.len() } else { 0..1 } {
                    let with = |piece: &str| {
                        let mut event = changed.clone();
                        *event.pointer_mut(&pointer).unwrap() = piece.into();
                        event
                    };
                    let own = if split == 0 {
                        vec![changed.clone()]
                    } else {
                        vec![with(&SECRET[..split]), with(&SECRET[split..])]
                    };
                    let upstream =
                        framed(api, &[&events[..index], &own, &events[index + 1..]].concat());
                    let left =
                        pass_stream(nothing_heard(&guard), api, upstream.as_bytes(), 11 + split)
                            .await;
                    let is_stopped = left.contains("BLOCKED") || left.contains("adaptive guard");
                    assert!(
                        is_stopped && !left.contains(SECRET),
                        "{name} {index} {pointer} at {split}: {left}"
                    );
                }
            }
        }
    }
}

/// Whether a client adds the string at `pointer` to that of the event before.
fn is_streamed(event: &Value, pointer: &str) -> bool {
    let is_whole = pointer.contains("/citation/")
        || pointer.contains("/args/")
        || pointer.contains("/arguments/");
    !is_whole
        && (pointer.contains("/delta") || event["candidates"].is_array() || event["done"] == false)
}
