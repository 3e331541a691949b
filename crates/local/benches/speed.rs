//! The tokens that the embedded model reads and writes in a second, with no help from its cache.
//!
//! `cargo bench -p adaptive-local -- MODEL.gguf [LLAMA_BATCHED_BENCH]` takes turns with llama.cpp's
//! `llama-batched-bench` on the same file, so that both meet the same load on the machine.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use adaptive_core::{Message, Model, Request, Role, Usage};
use adaptive_local::{LocalModel, ModelLoader};
use futures::future::join_all;
use serde_json::Value;

const TURNS: usize = 3;
const WRITTEN: u32 = 48;
const TOGETHER: usize = 8;

/// Reading, writing for one call, and writing for several calls at once.
type Speeds = [f64; 3];

/// The seconds that `calls` take together, and the tokens that the first of them read and wrote.
async fn time(model: &mut LocalModel, prompt: &str, calls: usize, max_tokens: u32) -> (f64, Usage) {
    model.max_tokens = max_tokens;
    let messages = [Message::new(Role::User, prompt)];
    let start = Instant::now();
    let mut replies = join_all((0..calls).map(|_| model.complete(Request::new(&messages)))).await;
    (start.elapsed().as_secs_f64(), replies.remove(0).unwrap().usage)
}

async fn time_writing(model: &mut LocalModel, calls: usize) -> (f64, u64) {
    let prompt = "Write a long story about a lighthouse.";
    let (first_token, _) = time(model, prompt, calls, 1).await;
    let (all_tokens, usage) = time(model, prompt, calls, WRITTEN + 1).await;
    let written = (usage.output_tokens - 1) as f64 * calls as f64;
    (written / (all_tokens - first_token), usage.input_tokens)
}

fn time_peer(program: &str, file: &str, long: u64, short: u64) -> Speeds {
    let threads = rayon::current_num_threads();
    let run = |options: String| {
        let options = format!("{options} -c 4096 -t {threads} --output-format jsonl");
        let output = Command::new(program).args(["-m", file]).args(options.split(' ')).output();
        let text = String::from_utf8(output.unwrap().stdout).unwrap();
        Vec::<Value>::from_iter(text.lines().filter_map(|line| line.parse().ok()))
    };
    let reading = run(format!("-npp {long} -ntg 1 -npl 1"));
    // The calls share their prompt, which saves time in reading only.
    let writing = run(format!("-npp {short} -ntg {WRITTEN} -npl 1,{TOGETHER} -pps"));
    [&reading[0]["speed_pp"], &writing[0]["speed_tg"], &writing[1]["speed_tg"]]
        .map(|speed| speed.as_f64().expect("llama-batched-bench prints JSON"))
}

fn show(name: &str, turns: &[Speeds]) {
    let [reads, alone, together] = [0, 1, 2].map(|column| {
        let mut speeds: Vec<f64> = turns.iter().map(|turn| turn[column]).collect();
        speeds.sort_by(f64::total_cmp);
        format!("{:.1} ({:.1} to {:.1})", speeds[TURNS / 2], speeds[0], speeds[TURNS - 1])
    });
    println!("{name}: reads {reads}, writes {alone}, and {together} for {TOGETHER} calls");
}

/// The gigabytes that all threads can read from memory in a second. One call reads every weight
/// for each token, so this bounds its speed.
fn bandwidth() -> f64 {
    use rayon::prelude::*;
    let words = vec![1u64; 1 << 27];
    let once = |_| {
        let start = Instant::now();
        let sums = words.par_chunks(1 << 20).map(|words| words.iter().sum::<u64>());
        assert_eq!(sums.sum::<u64>(), words.len() as u64);
        size_of_val(&words[..]) as f64 / 1e9 / start.elapsed().as_secs_f64()
    };
    (0..5).map(once).fold(0.0, f64::max)
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let mut arguments = std::env::args().skip(1).filter(|argument| !argument.starts_with("--"));
    let name = arguments.next().unwrap_or("HuggingFaceTB/SmolLM2-1.7B-Instruct".into());
    let peer = arguments.next();
    let mut library = ModelLoader::default();
    let mut model = library.model(&name, Path::new("")).unwrap();
    library.load(Arc::new(())).await.unwrap();
    model.prefix_cache = false;

    let long = "The parcel left the depot on Monday, and nobody has seen it since. ".repeat(16);
    let mut ours = Vec::new();
    let mut theirs = Vec::new();
    for _ in 0..TURNS {
        let (reading, usage) = time(&mut model, &long, 1, 1).await;
        let (alone, short) = time_writing(&mut model, 1).await;
        let (together, _) = time_writing(&mut model, TOGETHER).await;
        ours.push([usage.input_tokens as f64 / reading, alone, together]);
        theirs.extend(peer.iter().map(|peer| time_peer(peer, &name, usage.input_tokens, short)));
    }
    println!("tokens a second: the median of {TURNS} turns, and their range");
    show("adaptive", &ours);
    if peer.is_some() {
        show("llama.cpp", &theirs);
    }
    println!("memory gives {:.1} GB a second", bandwidth());
}
