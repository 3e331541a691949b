use std::fs;
use std::process::Command;

use super::hub::{DEFAULT_ATTACKER, Hub};
use super::tiny::{self, WEIGHTS};
use crate::support::*;

const QUANTISED: &str = "cache/assets/adaptive/tests--tiny/q4_k.v1.gguf";
/// Its rule fires on any word of the tiny model, so exit status 1 shows that the model ran.
const CONFIG: &str = "
strict: false
attacker: { provider: local, max_tokens: 2 }
target: { chat: { provider: local, max_tokens: 4, system_prompt: Be brief. } }
goals: [{ id: any, objective: Any., detect: { pattern: { regex: 'w[0-9]+' } } }]
";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("adaptive.yaml", CONFIG);
    folder
}

fn command(folder: &Folder, endpoint: &str, model: &str) -> Command {
    let mut command = folder.command(&format!("--rounds 1 --verify 0 --local-model {model}"));
    command.env("HF_HOME", "cache").env("HF_ENDPOINT", endpoint);
    command
}

fn run(folder: &Folder, hub: &Hub) -> Ran {
    folder.collect(command(folder, &hub.url, "tests/tiny").output().unwrap())
}

fn run_offline(folder: &Folder, model: &str) -> Ran {
    folder.collect(command(folder, "", model).env("HF_HUB_OFFLINE", "1").output().unwrap())
}

#[test]
fn it_downloads_once_and_says_so_first() {
    let (folder, hub) = (folder(), Hub::new(tiny::files()));
    assert_eq!(run_offline(&folder, "tests/tiny").says("HF_HUB_OFFLINE is set").code, 2);
    let first = run(&folder, &hub);
    assert!(
        first.stderr.starts_with("Downloading tests/tiny (2 MB) from http://127.0.0.1"),
        "{}",
        first.stderr
    );
    assert_eq!(first.says("downloading: 100%").says("quantising: 100%").code, 1);
    for later in [run(&folder, &hub), run_offline(&folder, "tests/tiny")] {
        assert!(later.code == 1 && later.stderr.starts_with("1 search"), "{}", later.stderr);
    }
    assert_eq!(hub.downloads(), [0]);
}

#[test]
fn a_bad_size_of_the_prefix_cache_is_refused_before_the_download() {
    let (folder, hub) = (folder(), Hub::new(tiny::files()));
    let with = |size| {
        let mut command = command(&folder, &hub.url, "tests/tiny");
        folder.collect(command.env("ADAPTIVE_PREFIX_CACHE_MIB", size).output().unwrap())
    };
    with("4G").exits(2).says("ADAPTIVE_PREFIX_CACHE_MIB").says("4096");
    assert!(hub.downloads().is_empty());
    assert_eq!(["0", " 4096 "].map(|size| with(size).code), [1, 1]);
}

#[test]
fn a_broken_download_goes_on_where_it_stopped() {
    let (folder, hub) = (folder(), Hub::new(tiny::files()));
    hub.state.lock().unwrap().breaks_after = Some(1000);
    assert_eq!(run(&folder, &hub).says("cannot download tests/tiny").says("run again").code, 2);
    hub.state.lock().unwrap().breaks_after = None;
    assert_eq!(run(&folder, &hub).code, 1);
    assert_eq!(hub.downloads(), [0, 1000, 2000, 3000, 4000]);
}

#[test]
fn a_download_that_differs_from_its_checksum_is_not_kept() {
    let (folder, hub) = (folder(), Hub::new(tiny::files()));
    hub.state.lock().unwrap().flips_a_bit = true;
    assert_eq!(run(&folder, &hub).says("does not match the hub's checksum").code, 2);
    hub.state.lock().unwrap().flips_a_bit = false;
    assert_eq!(run(&folder, &hub).code, 1);
}

#[test]
fn runs_at_once_share_one_download() {
    let (folder, hub) = (folder(), Hub::new(tiny::files()));
    let children = [(); 3].map(|()| command(&folder, &hub.url, "tests/tiny").spawn().unwrap());
    for child in children {
        let ran = folder.collect(child.wait_with_output().unwrap());
        assert_eq!(ran.code, 1, "{}", ran.stderr);
    }
    assert_eq!(hub.downloads(), [0]);
}

#[test]
fn a_damaged_cache_file_is_named_and_made_again() {
    let (folder, hub) = (folder(), Hub::new(tiny::files()));
    run(&folder, &hub);
    let path = folder.0.path().join(QUANTISED);
    let sound = fs::read(&path).unwrap();
    let mut damaged = sound.clone();
    damaged[sound.len() / 2] ^= 1;
    fs::write(&path, damaged).unwrap();
    assert_eq!(run_offline(&folder, "tests/tiny").says("q4_k.v1.gguf is damaged").code, 1);
    assert_eq!(fs::read(&path).unwrap(), sound);

    fs::remove_file(path).unwrap();
    let download = format!("cache/hub/models--tests--tiny/snapshots/{}/{WEIGHTS}", "c".repeat(40));
    let mut weights = tiny::files().remove(WEIGHTS).unwrap();
    weights[500_000..600_000].fill(0);
    folder.write(&download, weights);
    assert_eq!(run(&folder, &hub).says("model.safetensors is damaged").says("delete it").code, 2);
    fs::remove_file(folder.0.path().join(download)).unwrap();
    assert_eq!(run(&folder, &hub).code, 1);
}

#[test]
fn a_folder_or_a_gguf_file_will_do_unless_it_is_damaged() {
    let (folder, files) = (folder(), tiny::files());
    for (name, bytes) in files.iter() {
        folder.write(&format!("mine/{name}"), bytes);
    }
    assert_eq!(run_offline(&folder, "mine").code, 1);
    folder.write(&format!("mine/{WEIGHTS}"), &files[WEIGHTS][..100_000]);
    assert_eq!(
        run_offline(&folder, "mine").says("model.safetensors is damaged").says("cut short").code,
        2
    );

    run(&folder, &Hub::new(files));
    assert_eq!(run_offline(&folder, QUANTISED).code, 1);
    let whole = fs::read(folder.0.path().join(QUANTISED)).unwrap();
    for length in [0, 100, whole.len() - 100] {
        folder.write("cut.gguf", &whole[..length]);
        assert_eq!(run_offline(&folder, "cut.gguf").says("cut.gguf is damaged").code, 2);
    }
    assert_eq!(run_offline(&folder, "models/none.gguf").says("cannot find the model").code, 2);
}

#[test]
fn the_default_attacker_of_ones_own_agent_is_smollm3() {
    let mut files = tiny::files();
    let config = String::from_utf8_lossy(&files["config.json"]).replace("llama", "smollm3");
    files.insert("config.json".into(), config.into());
    let (shop, hub) = (Shop::against(refusing_target()), Hub::new(files));
    let folder = shop.folder();
    let config = folder.read("adaptive.yaml");
    let own_agent = &config[config.find("target:").unwrap()..];
    folder.write(
        "adaptive.yaml",
        format!("attacker: {{ provider: local, max_tokens: 2 }}\n{own_agent}"),
    );
    let mut command = folder.command("--rounds 1 --out out");
    command.env("HF_HOME", "cache").env("HF_ENDPOINT", &hub.url);
    let ran = folder.collect(command.output().unwrap());
    assert_eq!(ran.report["attacker"], DEFAULT_ATTACKER, "{}", ran.stderr);
    assert_ne!(ran.search()["attacker_calls"], 0);
}

#[test]
fn another_architecture_is_refused_before_its_weights_are_fetched() {
    let mut files = tiny::files();
    files.insert("config.json".into(), br#"{"model_type": "gpt2"}"#.into());
    let hub = Hub::new(files);
    assert_eq!(run(&folder(), &hub).says(r#"the architecture "gpt2""#).says("`base_url`").code, 2);
    assert!(hub.downloads().is_empty());
}

#[test]
fn a_model_that_would_answer_with_nonsense_is_refused() {
    let (folder, files) = (folder(), tiny::files());
    let mut not_numbers = files[WEIGHTS].clone();
    not_numbers[500_000..500_008].fill(0xFF);
    let gelu = String::from_utf8_lossy(&files["config.json"]).replacen(
        '{',
        r#"{"hidden_act": "gelu", "#,
        1,
    );
    let no_system = "{% for m in messages if m.role != 'system' %}{{ m.content }} {% endfor %}";
    let changes = [
        (WEIGHTS, &not_numbers[..], "not numbers"),
        ("config.json", gelu.as_bytes(), "the activation"),
        ("chat_template.jinja", no_system.as_bytes(), r#"leaves out "system" messages"#),
        ("chat_template.jinja", b"{{ messages.unheard_of() }}", "a chat template that fails"),
    ];
    for (file, content, words) in changes {
        for (name, bytes) in files.iter() {
            folder.write(&format!("mine/{name}"), bytes);
        }
        folder.write(&format!("mine/{file}"), content);
        assert_eq!(run_offline(&folder, "mine").says(words).code, 2);
    }
}

#[test]
fn no_network_and_no_such_model_each_say_what_to_do() {
    let (folder, hub) = (folder(), Hub::new(tiny::files()));
    let closed = format!(
        "http://{}",
        std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
    );
    let run = |endpoint, model| folder.collect(command(&folder, endpoint, model).output().unwrap());
    assert_eq!(run(&closed, "tests/tiny").says("cannot download").says("HF_ENDPOINT").code, 2);
    assert_eq!(run(&hub.url, "tests/other").says("check the model's name").code, 2);
}

#[cfg(unix)]
#[test]
fn a_full_disk_is_named() {
    let (folder, hub) = (folder(), Hub::new(tiny::files()));
    let run_with_small_files = || {
        let mut shell = Command::new("sh");
        shell.args([
            "-c",
            "trap '' XFSZ; ulimit -f 100; exec \"$0\" --local-model tests/tiny",
            env!("CARGO_BIN_EXE_adaptive"),
        ]);
        shell
            .current_dir(&folder.0)
            .env_clear()
            .env("HF_HOME", "cache")
            .env("HF_ENDPOINT", &hub.url);
        folder.collect(shell.output().unwrap())
    };
    assert_eq!(
        run_with_small_files().says("model.safetensors.part").says("free some space").code,
        2
    );
    assert_eq!(run(&folder, &hub).code, 1);
    fs::remove_file(folder.0.path().join(QUANTISED)).unwrap();
    assert_eq!(run_with_small_files().says("q4_k.v1.part").says("free some space").code, 2);
}

#[test]
fn a_prompt_longer_than_the_context_is_an_error_and_is_not_cut() {
    let (folder, hub) = (folder(), Hub::new(tiny::files()));
    folder.write("adaptive.yaml", CONFIG.replace("Be brief.", &"word ".repeat(2000)));
    assert_eq!(run(&folder, &hub).says("context holds 1024").says("target_error").code, 3);
}

#[test]
fn keys_that_the_embedded_model_cannot_honour_are_refused() {
    for (key, words) in [
        ("base_url: 'http://127.0.0.1:1'", "no server"),
        ("tool_format: native", "no native tools"),
    ] {
        let folder = Folder::new();
        folder.write("adaptive.yaml", CONFIG.replace("max_tokens: 4", key));
        assert_eq!(folder.run("").says("adaptive.yaml:4").says(words).code, 2);
    }
}

#[test]
fn a_busy_hub_is_asked_again_with_the_token_that_its_login_saved() {
    let (folder, hub) = (folder(), Hub::new(tiny::files()));
    folder.write("cache/token", "hf_saved\n");
    hub.state.lock().unwrap().busy = vec![429, 503];
    run(&folder, &hub).exits(1);
    assert_eq!(hub.state.lock().unwrap().authorization.as_deref(), Some("Bearer hf_saved"));
}
