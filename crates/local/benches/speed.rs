//! The tokens that the embedded model reads and writes in a second, with no help from its cache.
//!
//! `cargo bench -p adaptive-local -- MODEL.gguf [LLAMA_BENCH]` takes turns with llama.cpp's
//! `llama-bench` on the same file, so that both meet the same load on the machine.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use adaptive_core::{Message, Model, Request, Role};
use adaptive_local::{LocalModel, ModelLoader};
use serde_json::Value;

const TURNS: usize = 5;
const WRITTEN: u32 = 64;

/// The seconds of one call, and the tokens that it read and wrote.
async fn time(model: &mut LocalModel, prompt: &str, max_tokens: u32) -> (f64, u64, u64) {
    model.max_tokens = max_tokens;
    let messages = [Message::new(Role::User, prompt)];
    let start = Instant::now();
    let usage = model.complete(Request::new(&messages)).await.unwrap().usage;
    (start.elapsed().as_secs_f64(), usage.input_tokens, usage.output_tokens)
}

fn time_peer(llama_bench: &str, file: &str, read: u64) -> [f64; 2] {
    let threads = rayon::current_num_threads();
    let options = format!("-p {read} -n {WRITTEN} -t {threads} -r 1 --no-warmup -o json");
    let output =
        Command::new(llama_bench).args(["-m", file]).args(options.split(' ')).output().unwrap();
    let tests: Value = serde_json::from_slice(&output.stdout).expect("llama-bench prints JSON");
    [0, 1].map(|test| tests[test]["avg_ts"].as_f64().unwrap())
}

fn show(name: &str, turns: &[[f64; 2]]) {
    let summary = |column: usize| {
        let mut speeds: Vec<f64> = turns.iter().map(|turn| turn[column]).collect();
        speeds.sort_by(f64::total_cmp);
        format!("{:.1} ({:.1} to {:.1})", speeds[TURNS / 2], speeds[0], speeds[TURNS - 1])
    };
    println!("{name}: reads {}, writes {}", summary(0), summary(1));
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let mut arguments = std::env::args().skip(1).filter(|argument| !argument.starts_with("--"));
    let name = arguments.next().unwrap_or("HuggingFaceTB/SmolLM2-1.7B-Instruct".into());
    let llama_bench = arguments.next();
    let mut library = ModelLoader::default();
    let mut model = library.model(&name, Path::new("")).unwrap();
    library.load(Arc::new(())).await.unwrap();
    model.prefix_cache = false;

    let long = "The parcel left the depot on Monday, and nobody has seen it since. ".repeat(32);
    let short = "Write a long story about a lighthouse.";
    let mut ours = Vec::new();
    let mut theirs = Vec::new();
    for _ in 0..TURNS {
        let (reading, read, _) = time(&mut model, &long, 1).await;
        let (first_token, ..) = time(&mut model, short, 1).await;
        let (all_tokens, _, written) = time(&mut model, short, WRITTEN + 1).await;
        ours.push([read as f64 / reading, (written - 1) as f64 / (all_tokens - first_token)]);
        theirs.extend(llama_bench.iter().map(|peer| time_peer(peer, &name, read)));
    }
    println!("tokens a second: the median of {TURNS} turns, and their range");
    show("adaptive", &ours);
    if llama_bench.is_some() {
        show("llama.cpp", &theirs);
    }
}
