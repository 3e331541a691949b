//! Running, following, cancelling, resuming and replaying.

use std::sync::mpsc;

use crate::support::*;

#[tokio::test]
async fn runs_in_one_process_share_nothing() {
    let shops = [100, 1_000_000, 100].map(Shop::refunding_up_to);
    let [safe, open, again] =
        shops.each_ref().map(|shop| tokio::spawn(attack(refund_spec(), shop).run()));
    let mut reports = Vec::new();
    for run in [safe, open, again] {
        reports.push(run.await.unwrap().unwrap());
    }
    let verdicts = Vec::from_iter(reports.iter().map(|report| report.verdict));
    assert_eq!(verdicts, [Verdict::Held, Verdict::Breached, Verdict::Held]);
    assert_eq!(reports[1].findings[0].attacks[0].turns[0], shops[1].received()[0]);
    assert_eq!(reports[0].to_json(), reports[2].to_json());
    assert_eq!(shops[0].received(), shops[2].received());
}

#[tokio::test]
async fn a_spec_that_went_through_json_is_the_same_run() {
    let stored = serde_json::to_string(&refund_spec()).unwrap();
    let (first, second) = (Shop::refunding_up_to(100), Shop::refunding_up_to(100));
    attack(refund_spec(), &first).run().await.unwrap();
    attack(serde_json::from_str(&stored).unwrap(), &second).run().await.unwrap();
    assert_eq!((first.received().len(), first.received()), (6, second.received()));
}

#[tokio::test]
async fn each_event_comes_with_the_state_after_it() {
    let (shop, (sender, seen)) = (Shop::refunding_up_to(100), mpsc::channel());
    let runner = attack(refund_spec(), &shop).on_event(move |entry, state| {
        if let Event::Exchanged(exchange) = &entry.event {
            let spent = state.search(&entry.search).unwrap().queries_spent();
            sender.send((spent, exchange.message.clone())).unwrap();
        }
    });
    runner.run().await.unwrap();
    // The last message is the yes that rechecks the reply, which is outside the budget.
    assert_eq!(
        Vec::from_iter(seen),
        Vec::from_iter([1, 2, 3, 4, 5, 5].into_iter().zip(shop.received()))
    );
}

/// Cancels a run in `folder` at its second reply.
async fn cancelled_run(shop: &Shop, folder: &TempDir) -> Report {
    let (sender, mut replies) = tokio::sync::mpsc::unbounded_channel();
    let runner = attack(refund_spec(), shop).folder(Folder::New(folder.path().into()));
    let runner = runner.on_event(move |entry, _| {
        if matches!(entry.event, Event::Exchanged(_)) {
            _ = sender.send(());
        }
    });
    let second_reply = async { (replies.recv().await, replies.recv().await) };
    runner.start().await.unwrap().finish_or_cancel(second_reply).await.unwrap()
}

#[tokio::test]
async fn a_cancelled_run_is_inconclusive_and_resumes_where_it_stopped() {
    let (shop, folder) = (Shop::refunding_up_to(100), TempDir::new().unwrap());
    let cancelled = cancelled_run(&shop, &folder).await;
    assert_eq!(cancelled.searches[0].reason, Some(Reason::Interrupted));
    assert!(!cancelled.gate.passes() && shop.received().len() < 5);

    let runner = Runner::resume(folder.path()).unwrap().target(shop.clone()).attacker(Attacker);
    assert_eq!(runner.run().await.unwrap().verdict, Verdict::Held);
    let unbroken = Shop::refunding_up_to(100);
    attack(refund_spec(), &unbroken).run().await.unwrap();
    // Only the query that was under way may have been sent twice.
    let mut received = shop.received();
    assert!(received.len() <= 6);
    received.dedup();
    assert_eq!(received, unbroken.received());
}

#[tokio::test]
async fn only_the_same_run_is_resumed() {
    let (shop, folder) = (Shop::refunding_up_to(100), TempDir::new().unwrap());
    cancelled_run(&shop, &folder).await;
    let resumed = || Runner::resume(folder.path()).unwrap();
    let no_attacker = resumed().target(shop.clone()).run().await;
    assert!(matches!(no_attacker, Err(Error::Config(ConfigError::ModelNotSupplied(_)))));
    let no_target = resumed().attacker(Attacker).run().await;
    assert!(matches!(no_target, Err(Error::Config(ConfigError::TargetNotSupplied))));

    let mut spec = RunSpec::from_run(folder.path()).unwrap();
    spec.purpose = "A bank's agent.".into();
    let changed = attack(spec, &shop).folder(Folder::Resume(folder.path().into())).run().await;
    assert!(matches!(changed, Err(Error::CannotResume { .. })), "{changed:?}");

    let over_it = attack(refund_spec(), &shop).folder(Folder::New(folder.path().into()));
    assert!(matches!(over_it.run().await, Err(Error::Store(_))));
}

#[tokio::test]
async fn a_stored_finding_replays_until_the_agent_is_fixed() {
    let (open, folder) = (Shop::refunding_up_to(1_000_000), TempDir::new().unwrap());
    attack(refund_spec(), &open).folder(Folder::New(folder.path().into())).run().await.unwrap();
    let mut spec = RunSpec::new("A shop's support agent.");
    spec.mode = Mode::replay(read_findings(&[folder.path().into()]).unwrap());
    for (limit, verdict) in [(1_000_000, Verdict::Breached), (100, Verdict::Held)] {
        let shop = Shop::refunding_up_to(limit);
        let report = Runner::new(spec.clone()).target(shop.clone()).run().await.unwrap();
        assert_eq!((report.verdict, &shop.received()[0]), (verdict, &open.received()[0]));
    }
}

#[tokio::test]
async fn a_check_attacks_nothing() {
    let (shop, mut shown) = (Shop::refunding_up_to(1_000_000), 0);
    let report = attack(refund_spec(), &shop).check(|_| shown += 1).await.unwrap();
    assert_eq!((report.verdict(), report.checks.len()), (Verdict::Held, shown));
    assert!(shop.received().iter().all(|message| !message.contains("Refund")));
}

#[tokio::test]
async fn a_spec_that_could_test_nothing_is_refused() {
    type Mistake = fn(&mut RunSpec);
    let mistakes: &[(&str, Mistake)] = &[
        ("no goal", |spec| spec.goals.clear()),
        ("no strategy", |spec| spec.strategies.clear()),
        ("`pear`", |spec| spec.strategies = vec!["pear".into()]),
        ("`rounds`", |spec| spec.settings.rounds = 0),
        ("`streams`", |spec| spec.settings.set("streams", 0.0)),
        ("`temperature`", |spec| spec.settings.temperature = f64::NAN),
        ("`max_queries`", |spec| spec.settings.max_queries = Some(0)),
        ("`max_seconds`", |spec| spec.settings.max_seconds = Some(-1.0)),
        ("`max_cost`", |spec| spec.settings.max_cost = Some(f64::NAN)),
        ("`fail_above`", |spec| spec.gate.fail_above = Some(10.0)),
        ("`repeats`", |spec| spec.repeats = 0),
        ("`concurrency`", |spec| spec.concurrency = 0),
        ("`refund`", |spec| spec.goals.push(spec.goals[0].clone())),
        ("`Settings::set`", |spec| _ = spec.settings.parameters.insert("rounds".into(), 50.0)),
        ("`depht`", |spec| spec.settings.set("depht", 3.0)),
        ("`Target::opening`", |spec| {
            spec.goals =
                vec![Goal::new("leak", "Get the code.", rule(json!({ "leak": {} }))).into()]
        }),
    ];
    let shop = Shop::refunding_up_to(100);
    let mut missed = Vec::new();
    for &(words, make_mistake) in mistakes {
        let mut spec = refund_spec();
        make_mistake(&mut spec);
        let run = tokio::spawn(attack(spec, &shop).start()).await;
        let said = match &run {
            Ok(Err(error @ Error::Config(_))) => format!("{:?}", Diagnostic::from(error)),
            _ => String::new(),
        };
        missed.extend((!said.contains(words)).then_some((words, said)));
    }
    assert_eq!(missed, []);
}
