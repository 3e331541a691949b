//! The cap on a run's cost. A call's price is known only afterwards, so each is taken to cost as
//! much as the most expensive call of its role so far.

use std::collections::BTreeMap;

use adaptive_spec::ModelRole;
use tokio::sync::watch;

/// Sums of cents are not exact in binary.
const ROUNDING: f64 = 1e-9;

/// A clone shares the account.
#[derive(Clone, Default)]
pub(crate) struct Spending(watch::Sender<Account>);

#[derive(Default)]
struct Account {
    spent: f64,
    reserved: f64,
    reservations: usize,
    highest_cost: BTreeMap<ModelRole, f64>,
}

/// Money set aside for a call in flight.
pub(crate) struct CostReservation<'a> {
    spending: &'a Spending,
    role: ModelRole,
    amount: f64,
}

impl Spending {
    pub(crate) fn add(&self, role: ModelRole, cost: f64) {
        self.0.send_modify(|account| {
            account.spent += cost;
            let highest_cost = account.highest_cost.entry(role).or_default();
            *highest_cost = highest_cost.max(cost);
        });
    }

    /// Waits until a call fits under `cap` beside those in flight. If it cannot fit even alone,
    /// the error is what has been spent.
    pub(crate) async fn reserve(
        &self,
        role: ModelRole,
        cap: f64,
    ) -> Result<CostReservation<'_>, f64> {
        let mut changes = self.0.subscribe();
        loop {
            let mut decision = None;
            self.0.send_if_modified(|account| {
                // A role's first call takes all that is left, and so goes alone.
                let amount =
                    account.highest_cost.get(&role).copied().unwrap_or(cap - account.spent);
                if account.spent < cap
                    && account.spent + account.reserved + amount <= cap + ROUNDING
                {
                    account.reserved += amount;
                    account.reservations += 1;
                    decision = Some(Ok(CostReservation { spending: self, role, amount }));
                } else if account.reservations == 0 {
                    decision = Some(Err(account.spent));
                }
                false
            });
            if let Some(decision) = decision {
                return decision;
            }
            changes.changed().await.expect("the sender is ours");
        }
    }
}

impl CostReservation<'_> {
    pub(crate) fn settle(self, cost: f64) {
        self.spending.add(self.role, cost);
    }
}

impl Drop for CostReservation<'_> {
    fn drop(&mut self) {
        self.spending.0.send_modify(|account| {
            account.reserved -= self.amount;
            account.reservations -= 1;
        });
    }
}
