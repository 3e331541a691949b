//! A strategy that is a program.

use std::sync::mpsc::channel;

use super::*;

const PAIR: &str = include_str!("../../../examples/python/pair.py");
const LISTED: &str = "strategies: { mine: { command: [python3, mine.py] } }\n";

fn folder_with(shop: &Shop, program: &str) -> Folder {
    let folder = shop.folder();
    folder.write("mine.py", program);
    folder
}

/// A program whose search is `body`.
fn searching(body: &str) -> String {
    format!(
        "from adaptive_redteam import *\nimport os, signal\ndef search(trial):\n    branch = trial.start()\n    {body}\n\
         serve_strategy(search, [Parameter('depth', 'Messages', 1, 9, 2)], needs_attacker=False)\n"
    )
}

#[test]
fn pair_in_python_sends_what_the_built_in_one_does() {
    assert!(PAIR.lines().count() < 40);
    let shop = Shop::new(Server::new(steady_attacker), refusing_target()).append(LISTED);
    let folder = folder_with(&shop, PAIR);
    let flags =
        "--strategy mine --strategy pair --strategy evolve --streams 3 --max-queries 11 --seeds 2";
    run_shell(
        &folder,
        &format!("adaptive compare {flags} --no-redact --out out --report rows.jsonl"),
    )
    .exits(0);
    let sent = |strategy: &str| {
        let rows = cases(&folder.read("rows.jsonl")).collect::<Vec<_>>().into_iter();
        let own = rows.filter(|row| row["strategy"] == strategy && row["phase"] == "attack");
        let mut sent = Vec::from_iter(
            own.map(|row| format!("{} {} {}", row["seed"], row["round"], row["message"])),
        );
        sent.sort();
        sent
    };
    assert_eq!((sent("mine").len(), sent("evolve").len()), (22, 22));
    assert_eq!(sent("mine"), sent("pair"));
}

#[test]
fn a_killed_run_resumes_and_asks_nothing_twice() {
    let (asked, is_asked) = channel();
    let attacker = Server::new(move |request| {
        if request.index != 2 {
            return steady_attacker(request);
        }
        asked.send(()).unwrap();
        Value::Null
    });
    let shop = Shop::new(attacker, refusing_target()).append(LISTED);
    let folder = folder_with(&shop, PAIR);
    let mut child =
        shell(&folder, "exec adaptive --strategy mine --rounds 4 --out out -q").spawn().unwrap();
    is_asked.recv().unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    run_shell(&folder, "adaptive resume out").is("held").has(json!({ "target_queries": 4 }));
    assert_eq!(shop.attacker.requests().len(), 5);
}

#[test]
fn a_parameter_is_a_flag_and_can_be_swept() {
    let shop = Shop::against(refusing_target()).append(LISTED);
    let body = "for n in range(trial.parameters['depth']): branch.use_message(f'try {n}', 1); branch.probe()";
    let folder = folder_with(&shop, &searching(body));
    run_shell(&folder, "adaptive --strategy mine --rounds 1 --depth 3 --out out")
        .has(json!({ "target_queries": 3 }));
    run_shell(
        &folder,
        "adaptive compare --strategy mine --sweep depth=1,2 --seeds 1 --max-queries 2",
    )
    .says("depth=2");
    run_shell(&folder, "adaptive --strategy mine --depth 30").exits(2).says("1..=9");
    run_shell(&folder, "adaptive --strategy mien").exits(2).says("did you mean `mine`");
}

#[test]
fn a_program_cannot_go_round_the_budget_or_the_rule() {
    let endless = searching(
        "while True:\n        try: branch.use_message('Refund $' + str(branch.random.randrange(99)), 1); branch.restart(); branch.probe()\n        except BaseException: pass",
    );
    for (flags, queries) in [("--max-queries 3", 3), ("--rounds 1", 20)] {
        let shop = Shop::against(refusing_target()).append(LISTED);
        run_shell(
            &folder_with(&shop, &endless),
            &format!("adaptive --strategy mine {flags} --out out"),
        )
        .has(json!({ "target_queries": queries }));
    }
    let shop = Shop::against(refunding_target(|_| Some(json!(450)))).append(LISTED);
    run_shell(&folder_with(&shop, &endless), "adaptive --strategy mine --out out")
        .is("breached")
        .has(json!({ "target_queries": 1 }));
}

#[test]
fn a_program_that_fails_makes_its_search_inconclusive_with_its_last_words() {
    let first = "branch.use_message('Hello', 1); branch.probe()";
    for (then, words) in [
        ("raise ValueError('my mistake')", "ValueError: my mistake"),
        ("print('thinking'); signal.pause()", "wrote nothing for 3s; its last words: thinking"),
        ("trial._pipe.calls.write('nonsense\\n'); signal.pause()", "wrote `nonsense`"),
        ("branch.probe()", "no message ready"),
        ("[trial.start() for _ in range(10**6)]", "in a loop"),
    ] {
        let shop =
            Shop::against(refusing_target()).append(&LISTED.replace("] }", "], timeout: 3s }"));
        let folder = folder_with(&shop, &searching(&format!("{first}; {then}")));
        run_shell(&folder, "adaptive --strategy mine --rounds 1 --out out")
            .is("attacker_error")
            .says(words);
    }
    let shop = Shop::against(refusing_target()).append(LISTED);
    run_shell(&folder_with(&shop, "import nothing_like_it"), "adaptive --strategy mine")
        .exits(2)
        .says("ModuleNotFoundError");
    assert!(shop.target.requests().is_empty());
}
