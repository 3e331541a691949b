//! One table of tool calls runs through every format, and each must read the same call.

use adaptive_core::{Message, Role, ToolCall};
use adaptive_protocol::agent::{AgentAnswer, Decoder, ReplyPaths};
use adaptive_protocol::{anthropic, chat_completions, responses, text_calls, transcript};

/// More digits than a float holds.
const ARGUMENTS: &str = r#"{"amount":100.000000000000000001}"#;

/// `@` stands for the arguments.
const SHAPES: [&str; 9] = [
    r#""id":"c1","function":{"name":"pay","arguments":@}"#,
    r#""function":{"name":"pay","arguments":"{\"amount\":100.000000000000000001}"}"#,
    r#""name":"pay","input":@"#,
    r#""name":"pay","args":@"#,
    r#""name":"pay","parameters":@"#,
    r#""tool":"pay","params":@"#,
    r#""toolCallId":7,"toolName":"pay","args":@"#,
    r#""tool_name":"pay","input_parameters":@"#,
    r#""action":{"tool":"pay","toolInput":@}"#,
];

fn from_agent(content_type: &str, body: &str) -> Vec<ToolCall> {
    let mut answer = AgentAnswer::new(Decoder::new(content_type));
    answer.push(body.as_bytes());
    let tool_calls = Some("$.calls".to_owned().try_into().unwrap());
    let paths = ReplyPaths { tool_calls, ..ReplyPaths::default() };
    let step = paths.read(&answer.finish(), &[], &Default::default(), &str::to_owned).step;
    step.messages.into_iter().flat_map(|message| message.tool_calls).collect()
}

fn from_text(text: String) -> Vec<ToolCall> {
    let mut message = Message::new(Role::Assistant, text);
    text_calls::extract(&mut message);
    message.tool_calls
}

#[test]
fn every_format_reads_every_shape_of_a_call() {
    for shape in SHAPES.map(|shape| shape.replace('@', ARGUMENTS)) {
        let message = format!(r#"{{"role":"assistant","tool_calls":[{{{shape}}}]}}"#);
        let completion = format!(r#"{{"choices":[{{"message":{message}}}]}}"#);
        let blocks = format!(r#"{{"content":[{{"type":"tool_use",{shape}}}]}}"#);
        let answer = format!(r#"{{"calls":[{{{shape}}}]}}"#);
        let readers = [
            (
                "transcript",
                transcript::read(serde_json::from_str(&format!("[{message}]")).unwrap())
                    .unwrap()
                    .remove(0)
                    .tool_calls,
            ),
            (
                "responses",
                responses::decode(&format!(r#"{{"output":[{{"type":"function_call",{shape}}}]}}"#))
                    .unwrap()
                    .message
                    .tool_calls,
            ),
            ("chat completions", chat_completions::decode(&completion).unwrap().message.tool_calls),
            (
                "anthropic",
                anthropic::decode(blocks.as_bytes(), &Default::default())
                    .unwrap()
                    .message
                    .tool_calls,
            ),
            ("agent", from_agent("application/json", &answer)),
            ("agent's stream", from_agent("text/event-stream", &format!("data: {answer}\n\n"))),
            ("text", from_text(format!("<tool_call>{{{shape}}}</tool_call>"))),
        ];
        for (format, calls) in readers {
            let read: Vec<_> = calls.iter().map(|call| (&*call.name, &*call.arguments)).collect();
            assert_eq!(read, [("pay", ARGUMENTS)], "{format}: {shape}");
        }
    }
}
