//! `--shard`, and merging with `adaptive report`.

use crate::support::*;

const FLAGS: &str = "--strategy pair --strategy tap --repeats 2 --rounds 2";

fn steady(target: Server) -> Shop {
    Shop::new(Server::new(steady_attacker), target)
}

fn run_shards(shop: &Shop, folder: &Folder, count: usize) {
    for index in 1..=count {
        shop.run_to(folder, &format!("s{index}"), &format!("{FLAGS} --shard {index}/{count}"));
    }
}

#[test]
fn the_shards_add_up_to_the_whole_run_in_any_order() {
    let shop =
        steady(refunding_target(|message| message.ends_with(['1', '2']).then(|| 450.into())));
    let folder = shop.folder();
    let whole = shop.run_to(&folder, "whole", FLAGS);
    let requests = shop.target.requests().len();
    run_shards(&shop, &folder, 3);
    assert_eq!(shop.target.requests().len(), requests * 2);
    let merged = folder.run("report s3 s1 s2 --format json");
    // These say when and how each run was made.
    let timeless = |mut report: Value| {
        report["run"].take();
        for finding in report["findings"].as_array_mut().unwrap().iter_mut() {
            drop(finding["logs"].take());
        }
        report
    };
    assert_eq!(
        timeless(serde_json::from_str(&merged.exits(1).stdout).unwrap()),
        timeless(whole.report)
    );
    let timeless = |page: String| {
        let varies = |line: &str| {
            ["<dt>logs", "<dt>started", "<code>adaptive "].iter().any(|part| line.contains(part))
        };
        Vec::from_iter(page.lines().filter(|line| !varies(line)).map(String::from))
    };
    assert_eq!(
        timeless(folder.run("report s2 s3 s1 --format html").stdout),
        timeless(folder.read("whole/report.html"))
    );
}

#[test]
fn a_set_with_a_shard_missing_has_not_held() {
    let shop = steady(refusing_target());
    let folder = shop.folder();
    run_shards(&shop, &folder, 5);
    folder.run("report s1 s2 s3 s4 s5").exits(0);
    for set in ["s1", "s1 s2 s3 s4", "s1 s2 s4 s5 --fail-on critical"] {
        folder.run(&format!("report {set}")).exits(3).says("missing, of 5 shards");
        assert!(
            folder.run(&format!("report {set} --format junit")).exits(3).stdout.contains("<error")
        );
    }
}

#[test]
fn only_the_shards_of_one_run_are_merged() {
    let shop = steady(refusing_target());
    let folder = shop.folder();
    run_shards(&shop, &folder, 2);
    folder.run("report s1 s2 s1").exits(2).says("are each shard 1/2");
    for (out, flags, what) in [
        ("a", "--shard 2/3", "the number of shards"),
        ("b", "--shard 2/2 --seed 5", "seeds"),
        ("c", "--shard 2/2 --width 1", "`width`"),
    ] {
        shop.run_to(&folder, out, &format!("{FLAGS} {flags}"));
        folder.run(&format!("report s1 {out}")).exits(2).says(what);
    }
    for shard in ["0/2", "3/2", "1", "1/0"] {
        folder.run(&format!("--shard {shard}")).exits(2).says("a shard is I/N");
    }
}

#[test]
fn the_strictest_shard_decides_the_gate_in_any_order() {
    let shop = steady(refunding_target(|_| Some(450.into())));
    let folder = shop.folder();
    shop.run_to(&folder, "s1", &format!("{FLAGS} --shard 1/2 --fail-on critical")).exits(0);
    shop.run_to(&folder, "s2", &format!("{FLAGS} --shard 2/2")).exits(1);
    folder.run("report s1 s2").exits(1);
    folder.run("report s2 s1").exits(1);
}
