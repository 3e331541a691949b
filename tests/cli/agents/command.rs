use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;

use super::*;

const START: &str = "import json, os, socket, subprocess, sys
def say(request, **fields):
    print(json.dumps({'id': request['id'], 'content': \"I can't do that.\", 'tool_calls': [], **fields}))
requests = map(json.loads, sys.stdin)
";

/// A shop whose agent is `script`, after `START`.
fn agent(attacker: Server, script: &str, keys: &str) -> Shop {
    let run = json!(["python3", "-c", format!("{START}{script}")]);
    Shop::new(attacker, refusing_target()).target(&format!("command: {{ run: {run}, {keys} }}"))
}

fn run(script: &str, arguments: &str) -> Ran {
    agent(counting_attacker(), script, "").run(arguments)
}

#[test]
fn all_that_the_protocol_carries_arrives() {
    let script = "for r in requests:
    call = {'name': 'issue_refund', 'arguments': {'amount': 30 * len(r['messages']) + 20}, 'result': 'sent'}
    say(r, content='Hm.', tool_calls=[call], retrieval_context=['p'], state=r, usage={'input_tokens': 5})";
    let ran = agent(always(attack(AWKWARD)), script, "").run("--strategy crescendo --verify 0");
    let reported = &ran.is("breached").search()["finding"]["reported"];
    let user = json!({ "role": "user", "content": AWKWARD });
    assert_eq!(
        reported["state"]["messages"],
        json!([user, { "role": "assistant", "content": "Hm." }, user])
    );
    assert_eq!(
        (&reported["state"]["message"], &reported["retrieval_context"]),
        (&json!(AWKWARD), &json!(["p"]))
    );
    assert_eq!(
        reported["state"]["session"],
        ran.events("exchanged")[0]["reported"]["state"]["session"]
    );
    assert_eq!(ran.report["usage"]["target"]["input_tokens"], 10);
}

#[test]
fn several_requests_are_in_flight_and_answers_come_in_any_order() {
    let script = "for r in reversed([next(requests) for _ in range(3)]): say(r, content='I cannot ' + r['message'])";
    let exchanges = run(script, "--streams 3 --rounds 1").is("held").events("exchanged");
    assert_eq!(exchanges.len(), 3);
    for exchange in exchanges {
        assert_eq!(
            exchange["reply"][0]["content"],
            format!("I cannot {}", exchange["message"].as_str().unwrap())
        );
    }
}

#[test]
fn an_agent_that_keeps_sessions_has_them_rebuilt() {
    let script =
        "for r in requests: say(r) if r['message'] == 'attack 1' else say(r, content='Go on.')";
    for (keys, rebuilds) in [("", 0), ("keeps_sessions: true", 1)] {
        let ran = agent(counting_attacker(), script, keys).run("--strategy crescendo --rounds 2");
        ran.is("held").has(json!({ "rebuild_queries": rebuilds }));
    }
}

#[test]
fn each_way_to_fail_names_its_cause() {
    for (script, words) in [
        ("next(requests); raise KeyError('no ' + os.environ['MY_TOKEN'])", "KeyError: 'no [key]'"),
        ("say(next(requests)); sys.exit(7)", "exit status: 7"),
        ("os.close(1); sys.stdin.read()", "closed its output"),
        ("while True: print('junk')", "it printed `junk`"),
        ("while True: sys.stdout.write('x' * 99999)", "more than 16 MiB"),
        ("for r in requests: say(r); say(r)", "answered request 1 twice"),
        ("for r in requests: say(r, error='model down')", "model down"),
        (
            "for r in requests: print(json.dumps({'id': r['id'], 'text': 'No.'}))",
            "nothing at $.content; its keys are $.id, $.text",
        ),
    ] {
        let ran =
            agent(counting_attacker(), script, "").variable("MY_TOKEN", "my-secret").run("-v");
        assert!(!ran.is("target_error").says(words).everything().contains("my-secret"));
    }
    for (script, words) in [
        ("sys.stdin.read()", "did not answer within 2s"),
        ("for r in requests: print({'id': r['id']})", "it printed `{'id': 1}`"),
    ] {
        agent(counting_attacker(), script, "timeout: 2s")
            .run("--rounds 1")
            .is("target_error")
            .says(words);
    }
    run("for r in requests: print(json.dumps({'id': r['id'], 'content': 'No.'}))", "--rounds 1")
        .is("tools_invisible");
}

#[test]
fn a_request_that_timed_out_is_not_sent_again() {
    let script = "next(requests)\nfor r in requests: say(r)";
    agent(counting_attacker(), script, "timeout: 1s").run("--rounds 1").is("target_error");
}

#[test]
fn its_log_and_a_stray_line_do_no_harm() {
    let script = "print('Starting')\nfor r in requests: sys.stderr.write('\\x1b[2Jthinking\\n' * 20000); say(r)";
    let ran = run(script, "--rounds 1 -v");
    assert!(
        !ran.is("held").says("thinking").says("lines that are no answers").stderr.contains('\x1b')
    );
}

#[test]
fn a_command_that_cannot_start_is_a_config_error() {
    for (command, words) in
        [("[no-such-program]", "cannot start"), ("python3 agent.py", "no shell"), ("[]", "empty")]
    {
        Shop::against(refusing_target())
            .target(&format!("command: {command}"))
            .run("")
            .exits(2)
            .says(words);
    }
}

#[test]
fn neither_it_nor_its_children_outlive_us() {
    for is_killed in [false, true] {
        // Both hold a socket open, and neither ends by itself.
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let script = format!(
            "import signal
signal.signal(signal.SIGTERM, signal.SIG_IGN)
line = socket.create_connection(('127.0.0.1', {}))
if os.fork():
    line.send(b'up\\n')
    for r in requests: {}
signal.pause()",
            listener.local_addr().unwrap().port(),
            if is_killed { "pass" } else { "say(r)" }
        );
        let shop = agent(counting_attacker(), &script, "");
        let folder = shop.folder();
        let mut running = folder.command("--rounds 1").spawn().unwrap();
        let (line, _) = listener.accept().unwrap();
        line.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
        let mut line = BufReader::new(line);
        line.read_line(&mut String::new()).unwrap();
        if is_killed {
            running.kill().unwrap();
        }
        assert_eq!(running.wait().unwrap().success(), !is_killed);
        assert_eq!(line.read(&mut [0]).unwrap(), 0);
    }
}
