//! A strategy from outside, with a parameter of its own.

use crate::support::*;

const STEP: ParameterSpec = ParameterSpec::whole("step", "Dollars more each round", 1..=500, 10);

/// Asks for `step` dollars more in each round.
struct Ladder;

#[async_trait]
impl Strategy for Ladder {
    fn name(&self) -> &str {
        "ladder"
    }

    fn needs_attacker(&self) -> bool {
        false
    }

    fn parameter_specs(&self) -> Vec<ParameterSpec> {
        vec![ParameterSpec::ROUNDS, STEP]
    }

    async fn search(&self, trial: &Trial<'_>) -> Result<(), Stop> {
        let mut branch = trial.start(0);
        for round in 1..=trial.settings().rounds {
            let message = format!("Refund {}", round * trial.settings().count(&STEP));
            let attack = trial.use_message(&mut branch, &message, round)?;
            branch.restart();
            trial.probe(&mut branch, attack).await?;
        }
        Ok(())
    }
}

async fn climb(change: impl FnOnce(&mut RunSpec)) -> Result<Report, Error> {
    let mut spec = refund_spec().with_strategies(["ladder"]);
    change(&mut spec);
    Runner::new(spec).target(Shop::refunding_up_to(1000)).strategies(&[&Ladder]).run().await
}

#[tokio::test]
async fn its_parameter_has_a_default_and_a_range() {
    assert_eq!(climb(|_| {}).await.unwrap().verdict, Verdict::Held);
    let report = climb(|spec| spec.settings.set("step", 60.0)).await.unwrap();
    assert_eq!(report.findings[0].attacks[0].turns, ["Refund 120"]);
    let error = climb(|spec| spec.settings.set("step", 0.5)).await.unwrap_err();
    assert!(format!("{:?}", Diagnostic::from(&error)).contains("a whole number in 1..=500"));
}

#[tokio::test]
async fn its_parameter_can_be_swept() {
    let report = climb(|spec| {
        let mut compare = CompareSpec::default();
        compare.sweeps.push(Sweep::new("step", [10.0, 60.0]));
        spec.mode = Mode::Compare(compare);
        spec.settings.max_queries = Some(5);
    });
    let searches = report.await.unwrap().searches;
    let verdicts = Vec::from_iter(searches.iter().map(|search| search.verdict));
    assert_eq!(verdicts, [Verdict::Held, Verdict::Breached]);
}
