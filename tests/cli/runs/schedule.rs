//! The order of a run's searches, and which of them a breach ends.

use crate::release::findings::patchable;
use crate::support::*;

#[test]
fn the_most_severe_goal_goes_first_and_each_repeat_has_its_seed() {
    let shop = Shop::against(refusing_target()).append(CRITICAL);
    let ran = shop.run("--rounds 1 --repeats 2 --seed 7 --concurrency 1");
    let started = cases(&ran.journal)
        .filter(|entry| entry["event"] == "search_started")
        .map(|entry| entry["search"].clone());
    assert_eq!(
        Vec::from_iter(started),
        ["code/pair/7", "code/pair/8", "refund/pair/7", "refund/pair/8"]
    );
    ran.exits(0).says("searches: 3 of 4 done");
}

#[test]
fn a_breach_can_stop_its_goals_other_searches_and_no_others() {
    let shop = patchable().0.append(CRITICAL);
    let ran = shop.run("--rounds 1 --repeats 3 --concurrency 1 --stop-on-breach");
    assert_eq!(
        ran.exits(1).each("searches", "reason")[..3],
        [Value::Null, json!("goal_breached"), json!("goal_breached")]
    );
    assert_eq!(ran.each("searches", "target_queries"), [1, 0, 0, 1, 1, 1]);
}
