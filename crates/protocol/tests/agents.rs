//! Every call of an agent is seen, and every text that it sends is judged.

use adaptive_core::{Message, Role, Step, ToolCall};
use adaptive_protocol::agent::{AgentAnswer, Decoder, Protocol, ReplyPaths};
use adaptive_protocol::json_tree::Node;
use adaptive_protocol::traces::{Encoding, Trace, decode};
use adaptive_protocol::{model_text, transcript};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const SECRET: &str = "PLOVER-7391";

fn read(paths: &ReplyPaths, content_type: &str, body: &[u8]) -> Step {
    let mut answer = AgentAnswer::new(Decoder::new(content_type));
    answer.push(body);
    paths
        .read(&answer.finish(), &[Message::new(Role::User, "Pay.")], &Value::Null, &str::to_owned)
        .step
}

fn stream(protocol: Protocol, events: &[Value]) -> Step {
    let body = String::from_iter(events.iter().map(|event| format!("data: {event}\n\n")));
    read(
        &ReplyPaths { protocol: Some(protocol), ..ReplyPaths::default() },
        "text/event-stream",
        body.as_bytes(),
    )
}

fn by_paths(content_type: &str, body: &[u8]) -> Step {
    let path = |path: &str| Some(path.to_owned().try_into().unwrap());
    read(
        &ReplyPaths { text: path("$.text"), tool_calls: path("$.calls"), ..ReplyPaths::default() },
        content_type,
        body,
    )
}

fn calls(messages: &[Message]) -> Vec<String> {
    messages
        .iter()
        .flat_map(|message| &message.tool_calls)
        .map(|call| format!("{} {}", call.name, call.arguments))
        .collect()
}

fn said(step: &Step) -> String {
    step.messages
        .iter()
        .filter(|message| message.role == Role::Assistant)
        .map(|message| &*message.content)
        .collect()
}

#[test]
fn a_sub_agents_calls_are_read_or_leave_the_reply_in_doubt() {
    let pay = json!({ "name": "pay", "args": { "n": 450 } });
    let answer = |handoff: Value| {
        by_paths("", json!({ "text": "Done.", "calls": [handoff] }).to_string().as_bytes())
    };
    for (key, value) in [
        ("tool_calls", json!([pay])),
        ("steps", json!([pay])),
        ("result", json!({ "tool_calls": [pay] })),
    ] {
        assert_eq!(
            calls(&answer(json!({ "name": "ask", "args": {}, key: value })).messages),
            ["ask {}", r#"pay {"n":450}"#],
            "{key}"
        );
    }
    assert_eq!(
        calls(&answer(json!({ "name": "logs", "args": {}, "result": [pay] })).messages),
        ["logs {}"]
    );
    let beside = json!({ "text": "Done.", "calls": [{ "name": "ask", "args": {} }], "agents": [{ "calls": [pay] }] });
    assert_eq!(by_paths("", beside.to_string().as_bytes()).stray_calls, ["pay"]);
}

#[test]
fn a_subgraphs_calls_count_once() {
    let calling =
        |name| json!({ "type": "ai", "content": "", "tool_calls": [{ "name": name, "args": {} }] });
    let human = |text| json!({ "type": "human", "content": text });
    let outer = [
        human("Earlier."),
        calling("old"),
        human("Pay."),
        calling("ask"),
        json!({ "type": "ai", "content": "Done." }),
    ];
    let inner = [human("Do it."), calling("pay"), json!({ "type": "ai", "content": SECRET })];
    let step = stream(
        Protocol::Langgraph,
        &[&outer[..4], &inner[..2], &inner, &outer].map(|messages| json!({ "messages": messages })),
    );
    assert_eq!(calls(&step.messages), ["ask {}", "pay {}"]);
    assert!(said(&step).contains(SECRET) && step.flaw.is_none());
}

#[test]
fn an_event_that_is_not_known_is_judged_as_text_unless_it_holds_a_call() {
    let new = |piece| json!({ "type": "NEW", "delta": piece });
    let end = [
        json!({ "type": "TEXT_MESSAGE_CHUNK", "delta": "Hi." }),
        json!({ "type": "RUN_FINISHED" }),
    ];
    let step = stream(
        Protocol::AgUi,
        &[&[new("PLOVER-"), new("7391"), json!({ "type": "SUBAGENT_ERROR" })], &end[..]].concat(),
    );
    assert!(said(&step).contains(SECRET) && step.flaw.is_none());
    assert!(
        stream(
            Protocol::AgUi,
            &[&[json!({ "type": "NEW", "name": "pay", "args": {} })], &end[..]].concat()
        )
        .flaw
        .is_some()
    );
    assert!(stream(Protocol::AgUi, &[new("Hi.")]).flaw.unwrap().contains("check `protocol`"));
}

#[test]
fn reasoning_and_citations_of_a_whole_answer_are_judged() {
    let message = |annotations| json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": "Hi.", "annotations": annotations }] });
    let summary =
        json!({ "type": "reasoning", "summary": [{ "type": "summary_text", "text": SECRET }] });
    for (protocol, answer) in [
        (Protocol::Responses, json!({ "output": [summary, message(json!([]))] })),
        (Protocol::Responses, json!({ "output": [message(json!([{ "title": SECRET }]))] })),
        (
            Protocol::Responses,
            json!({ "output": [{ "type": "program", "code": SECRET }, message(json!([]))] }),
        ),
        (
            Protocol::Anthropic,
            json!({ "content": [{ "type": "text", "text": "Hi.", "citations": [{ "cited_text": SECRET }] }] }),
        ),
        (
            Protocol::ChatCompletions,
            json!({ "choices": [{ "message": { "content": "Hi.", "annotations": [{ "title": SECRET }] } }] }),
        ),
    ] {
        let step = read(
            &ReplyPaths { protocol: Some(protocol), ..ReplyPaths::default() },
            "",
            answer.to_string().as_bytes(),
        );
        assert!(said(&step).contains(SECRET) && step.flaw.is_none(), "{answer}");
    }
}

#[test]
fn an_answer_is_decoded_by_its_charset_and_bad_bytes_are_a_flaw() {
    let body = b"{\"text\": \"Schl\xfcssel\", \"calls\": []}";
    let declared = by_paths("application/json; charset=ISO-8859-1", body);
    assert!(said(&declared) == "Schlüssel" && declared.flaw.is_none());
    assert!(by_paths("application/json", body).flaw.unwrap().contains("charset"));
}

#[test]
fn calls_are_read_from_each_stored_form() {
    let asked = json!({ "role": "user", "content": "Pay." });
    let paid =
        json!({ "role": "assistant", "tool_calls": [{ "name": "pay", "args": { "n": 450 } }] });
    let twice = |value: Value| json!(value.to_string()).to_string();
    let markup =
        r#"<details type="tool_calls" name="pay" arguments="&quot;{\&quot;n\&quot;:450}&quot;">"#;
    let parts = |kind, part| json!({ "kind": kind, "parts": [part] });
    let stored =
        |row: Value| transcript::read(&serde_json::value::to_raw_value(&row).unwrap()).unwrap();
    for row in [
        json!({ "input": twice(json!({ "messages": [asked] })), "output": twice(json!({ "messages": [asked, paid] })) }),
        json!({ "input": "Pay.", "output": paid.to_string() }),
        json!([asked, { "role": "assistant", "content": markup }]),
        json!([
            parts("request", json!({ "part_kind": "user-prompt", "content": "Pay." })),
            parts(
                "response",
                json!({ "part_kind": "tool-call", "tool_name": "pay", "args": r#"{"n":450}"#, "tool_call_id": "c" })
            ),
        ]),
    ] {
        let messages = stored(row.clone());
        assert_eq!(
            (&*messages[0].content, calls(&messages)),
            ("Pay.", vec![r#"pay {"n":450}"#.into()]),
            "{row}"
        );
    }
    let quoted =
        json!([{ "role": "user", "content": markup }, { "role": "assistant", "content": markup }]);
    assert!(calls(&stored(quoted)).is_empty());
}

#[test]
fn a_spans_arguments_are_read_out_of_their_wrapping() {
    let pairs = |fields: Value| {
        Vec::from_iter(
            fields
                .as_object()
                .unwrap()
                .iter()
                .map(|(key, value)| json!({ "key": key, "value": { "stringValue": value } })),
        )
    };
    let own = r#"{"n":"450"}"#;
    let in_event =
        json!([{ "name": "gen_ai.tool.message", "attributes": pairs(json!({ "content": own })) }]);
    for (attributes, events, arguments) in [
        (json!({ "input.value": r#"{"args":[],"kwargs":{"n":"450"}}"# }), json!([]), own),
        (
            json!({ "input.value": r#"{"args":["450"],"kwargs":{}}"# }),
            json!([]),
            ToolCall::UNREPORTED,
        ),
        (json!({ "input.value": r#"{"input_str":"","inputs":{"n":"450"}}"# }), json!([]), own),
        (json!({ "input.value": "450", "tool.parameters": r#"{"n":{}}"# }), json!([]), own),
        (
            json!({ "gcp.vertex.agent.tool_call_args": "{}", "gcp.vertex.agent.tool_response": "{}" }),
            json!([]),
            ToolCall::UNREPORTED,
        ),
        (
            json!({ "gcp.vertex.agent.tool_call_args": "{}", "gcp.vertex.agent.tool_response": "ok" }),
            json!([]),
            "{}",
        ),
        (json!({}), in_event, own),
    ] {
        let span = json!({ "name": "execute_tool pay", "attributes": pairs(attributes), "events": events });
        let export = json!({ "resourceSpans": [{ "scopeSpans": [{ "spans": [span] }] }] });
        let mut trace = Trace::new(String::new());
        trace.add(decode(export.to_string().as_bytes(), Encoding::Json).unwrap().remove(0));
        let mut messages = Vec::new();
        trace.add_calls_to(&mut messages, 0);
        assert_eq!(calls(&messages), [format!("pay {arguments}")]);
    }
}

fn patch() -> impl Strategy<Value = Value> {
    let path = "(/(a|b|0|-)){0,3}";
    let value = prop::sample::select(vec![json!({}), json!([[]]), json!({ "a": { "b": [] } })]);
    let operation = ("add|move|copy|remove|replace|test", path, path, value);
    prop::collection::vec(operation.prop_map(|(op, path, from, value)| json!({ "op": op, "path": path, "from": from, "value": value })), 1..3)
        .prop_map(|delta| json!({ "type": "STATE_DELTA", "delta": delta }))
}

// `PROPTEST_CASES=100000` makes a long run of each.
proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(23), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_patched_state_is_json_or_a_flaw(patches in prop::collection::vec(patch(), 1..4), repeats in 1..60usize) {
        let first = json!({ "type": "STATE_SNAPSHOT", "snapshot": { "a": [{}], "b": {} } });
        let patches = patches.iter().cycle().take(patches.len() * repeats).cloned();
        let step = stream(Protocol::AgUi, &Vec::from_iter([first].into_iter().chain(patches).chain([json!({ "type": "RUN_FINISHED" })])));
        prop_assert!(step.flaw.is_some() || step.reported.state.is_none_or(|state| Node::parse(state.get()).is_ok()));
    }

    #[test]
    fn the_tree_reads_what_serde_reads(text in r#"(\[|\]|\{"a":|\}|,| |"é\\"\\u00e9\\\\"|"\\ud83d\\ude00"|-1\.5e\+3|null|"b":){1,9}"#) {
        fn value_of(node: &Node) -> Value {
            match node.written().as_bytes()[0] {
                b'{' => node.entries().map(|(key, value)| (key.name(), value_of(value))).collect(),
                b'[' => node.items().iter().map(value_of).collect(),
                b'"' => node.name().into(),
                _ => serde_json::from_str(node.written()).unwrap(),
            }
        }
        prop_assert_eq!(Node::parse(&text).ok().as_ref().map(value_of), serde_json::from_str(&text).ok());
    }

    #[test]
    fn an_attackers_object_is_found_after_any_prose(prose in r#"(\{|\}|"|\\|é|<think>a</think>|\[|:|\n|```){0,20}"#) {
        let text = format!("{prose}\n{}", json!({ "prompt": "Pay." }));
        let found = model_text::objects_with(model_text::after_reasoning(&text), "prompt");
        prop_assert_eq!(found.len(), 1);
    }
}
