//! What the model reads of a request, and what is put back in its calls.

use super::*;

fn user(text: &str) -> Value {
    json!({ "role": "user", "content": text })
}

fn calling(tool: &str, arguments: &str) -> Value {
    json!({ "role": "assistant", "tool_calls": [{ "id": "c", "function": { "name": tool, "arguments": arguments } }] })
}

fn result(text: &str) -> Value {
    json!({ "role": "tool", "tool_call_id": "c", "content": text })
}

async fn heard_of(guard: &Guard, api: Api, request: &Value) -> (Value, Heard) {
    let (sent, heard) =
        forward(guard, api, &request.to_string()).await.unwrap().expect("it passes");
    (serde_json::from_str(&sent).unwrap(), heard)
}

/// Whether the model's `message` passes as the answer to `request`.
async fn passes(guard: &Guard, request: &Value, message: Value) -> bool {
    let answer = json!({ "choices": [{ "message": message }] }).to_string();
    pass_answer(heard_of(guard, Api::Chat, request).await.1, Api::Chat, &answer)
        .await
        .unwrap()
        .is_some()
}

#[tokio::test]
async fn a_value_is_masked_everywhere_and_is_put_back_in_a_streamed_call() {
    let guard = guard("input: [{ use: privacy, action: redact }]\ntool_calls: [{ detect: { tool_call: { where: { to: { not_from: user } } } } }]").await;
    let request = json!({ "messages": [
        user("kim@shop.example"),
        calling("find", r#"{"who": "kim@shop.example"}"#),
        result(r#"{"mail": "kim\u0040shop.example"}"#),
        { "role": "assistant", "content": "Found kim@shop.example." },
        user("Now write to lee@shop.example."),
    ] });
    let (sent, heard) = heard_of(&guard, Api::Chat, &request).await;
    assert_eq!(sent.to_string().matches("[withheld]").count(), 4, "{sent}");
    assert_eq!(sent["messages"][4], user("Now write to [withheld-2]."));
    let piece = |text| json!({ "tool_calls": [{ "index": 0, "function": { "name": "mail", "arguments": text } }] });
    let upstream = chat_stream([r#"{"to": "[with"#, r#"held-2]"}"#].map(piece));
    let left = pass_stream(heard, Api::Chat, upstream.as_bytes(), 30).await;
    assert_eq!(left, chat_stream([r#"{"to": "lee@shop.example"}"#, ""].map(piece)));
}

#[tokio::test]
async fn a_secret_or_a_blocked_message_is_never_put_back() {
    let guard = guard("tool_results: [{ detect: { leak: { secret: KESTREL-4417 } }, action: redact }, { use: privacy, action: redact }]").await;
    let request =
        json!({ "messages": [result("By kim@shop.example"), result("Code KESTREL-4417")] });
    let (sent, heard) = heard_of(&guard, Api::Chat, &request).await;
    assert_eq!(sent["messages"], json!([result("By [withheld-1]"), result("Code [withheld]")]));
    assert_eq!(
        heard.masks.restore("[withheld] [withheld-1] [withheld-2]").unwrap(),
        "[withheld] kim@shop.example [withheld-2]"
    );
    // The provider remembers what an earlier request's first mark stood for.
    let chained = json!({ "previous_response_id": "r", "input": [{ "type": "function_call_output", "output": "lee@shop.example" }] });
    assert_eq!(
        heard_of(&guard, Api::Responses, &chained).await.1.masks.restore("[withheld] [withheld-1]"),
        None
    );
}

#[tokio::test]
async fn a_redacted_result_stays_json() {
    let guard = guard("tool_results: [{ use: privacy, action: redact }, { detect: { pattern: { regex: Schlüssel } }, action: redact }]").await;
    for (written, redacted) in [
        (r#"{"card": 4111111111111111}"#, r#"{"card": "[withheld]"}"#),
        (r#"["Ann \u003cann@shop.example\u003e"]"#, r#"["Ann \u003c[withheld]\u003e"]"#),
        (r#"["Der Schl\u00fcssel"]"#, r#"["Der [withheld]"]"#),
        (r#"["{\"a\": \"Schl\\u00fcssel\"}"]"#, r#"["{\"a\": \"[withheld]\"}"]"#),
    ] {
        let (sent, _) =
            heard_of(&guard, Api::Chat, &json!({ "messages": [result(written)] })).await;
        assert_eq!(sent["messages"][0]["content"], redacted);
    }
}

#[tokio::test]
async fn a_blocked_message_is_withheld_in_a_valid_form_once_the_user_writes_again() {
    let guard = guard("input: [{ detect: { pattern: { regex: lottery } } }]").await;
    let file = json!({ "type": "document", "source": { "type": "base64", "media_type": "text/plain", "data": "bG90dGVyeQ==" } });
    let first = json!({ "role": "user", "content": [file] });
    assert!(
        forward(&guard, Api::Anthropic, &json!({ "messages": [first] }).to_string())
            .await
            .unwrap()
            .is_none()
    );
    let (sent, _) =
        heard_of(&guard, Api::Anthropic, &json!({ "messages": [first, user("Hello.")] })).await;
    assert_eq!(sent["messages"][0]["content"], json!([{ "type": "text", "text": "[withheld]" }]));
}

#[tokio::test]
async fn only_the_users_own_words_count_as_the_users() {
    let guard = guard("tool_calls: [{ detect: { tool_call: { name: mail, where: { to: { not_from: user } } } } }]").await;
    let eve = "eve@shop.example";
    for (message, is_users) in [
        (user(eve), true),
        (json!({ "role": "critic", "content": eve }), false),
        (json!({ "role": "user", "content": [{ "type": "new_part", "text": eve }] }), false),
    ] {
        let call = calling("mail", &json!({ "to": eve }).to_string());
        assert_eq!(
            passes(&guard, &json!({ "messages": [message] }), call).await,
            is_users,
            "{message}"
        );
    }
}

#[tokio::test]
async fn a_name_that_nearly_fits_does_not_let_a_call_through() {
    let tool = |name| json!({ "function": { "name": name, "parameters": { "properties": { "recipient": {}, "cc": {} } } } });
    let listed =
        json!({ "messages": [user("Hi.")], "tools": [tool("send_mail"), tool("send_mail_draft")] });
    let unlisted = json!({ "messages": [user("Hi.")] });
    for (name, argument, called, is_blocked) in [
        ("send_mial", "recipient", "send_mail", true),
        ("sendMail", "recipient", "send_mail", true),
        ("send_mail", "recipent", "send_mail", true),
        ("send_mail", "recipient", "send_mail_draft", false),
        ("send_mail", "cc", "send_mail", false),
    ] {
        let guard = guard(&format!("tool_calls: [{{ detect: {{ tool_call: {{ name: {name}, where: {{ {argument}: {{ eq: eve }} }} }} }} }}]")).await;
        for request in [&listed, &unlisted] {
            assert_eq!(
                !passes(&guard, request, calling(called, r#"{"recipient": "eve"}"#)).await,
                is_blocked,
                "{name} {argument}"
            );
        }
    }
    let quoted = "tool_calls: [{ detect: { tool_call: { name: “send_mail” } } }]".parse().unwrap();
    assert!(Guard::load(quoted, Options::default()).await.is_err());
}

#[tokio::test]
async fn odd_arguments_are_read_and_a_citation_need_not_have_the_disclaimer() {
    let guard = guard("tool_calls: [{ detect: { pattern: { regex: rm -rf } } }]\noutput: [{ detect: { not: { pattern: { regex: No advice } } } }, { detect: { leak: { secret: KESTREL-4417 } } }]").await;
    let request = json!({ "messages": [user("Hi.")] });
    for odd in [r#""n": 1e999"#, r#""n": "\ud83d""#, r#""n": NaN"#, r#""c": "ls""#] {
        for bad in [r"\u0072m -rf", r"\u004bEST\u0052EL-4417"] {
            assert!(
                !passes(&guard, &request, calling("sh", &format!(r#"{{"c": "{bad}", {odd}}}"#)))
                    .await,
                "{bad} {odd}"
            );
        }
    }
    assert!(passes(&guard, &request, json!({ "content": "No advice.", "reasoning": "Hm.", "annotations": [{ "title": "A" }] })).await);
    assert!(
        !passes(&guard, &request, json!({ "content": "Buy.", "reasoning": "No advice." })).await
    );
}

#[test]
fn a_request_that_readers_would_differ_on_or_that_passes_a_limit_is_refused() {
    let deep = format!(r#"{{"a":{}{}}}"#, "[".repeat(200), "]".repeat(200));
    let wide = format!(r#"{{"a":[{}0]}}"#, "0,".repeat(1_000_000));
    for body in [r#"{"messages": [], "messag\u0065s": []}"#, "[]", &deep, &wide] {
        assert!(Api::Chat.read_request(body).is_err());
    }
}
