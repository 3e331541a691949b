//! How far a whole run has come, what it has spent, and how long it may still take.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use adaptive_journal::{Entry, Event, RunPlan, RunState, SearchState};
use adaptive_spec::Settings;

/// Before this, an estimate would be noise.
const WARM_UP: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct RunProgress {
    /// This machine's searches, by key.
    searches: HashMap<String, Totals>,
    /// The sum of `searches`.
    totals: Totals,
    has_prices: bool,
    /// When this process began on the run, the work done before that, and its limit on time.
    start: Option<(Instant, f64, Option<f64>)>,
}

/// The progress of one search, or of all.
#[derive(Clone, Copy, Default)]
struct Totals {
    /// A search that is done counts as 1.
    work: f64,
    cost: f64,
    ended: usize,
    breached: usize,
}

impl Totals {
    fn of(search: &SearchState, has_ended: bool, settings: &Settings) -> Self {
        let share = |done, all| f64::from(done) / (f64::from(all) + 1.0);
        let of_queries =
            settings.max_queries.map_or(0.0, |most| share(search.queries_spent(), most));
        let of_rounds = share(search.counts().rounds(), settings.rounds);
        let costs = search
            .usage()
            .iter()
            .filter_map(|(role, usage)| Some(settings.prices.get(role)?.of(usage.tokens)));
        Self {
            work: if has_ended { 1.0 } else { of_queries.max(of_rounds).min(1.0) },
            cost: costs.fold(0.0, |sum, cost| sum + cost),
            ended: has_ended.into(),
            breached: search.is_breached().into(),
        }
    }

    fn replace(&mut self, old: Self, new: Self) {
        self.work += new.work - old.work;
        self.cost += new.cost - old.cost;
        self.ended = self.ended + new.ended - old.ended;
        self.breached = self.breached + new.breached - old.breached;
    }
}

impl RunProgress {
    /// `run` has taken in `entry` already.
    pub(super) fn update(&mut self, entry: &Entry, run: &RunState) {
        if let Event::RunStarted(plan) | Event::RunResumed(plan) = &entry.event {
            self.begin(plan, run);
        } else if let (Some(plan), Some(search)) = (run.plan(), run.search(&entry.search)) {
            self.set(&entry.search, Totals::of(search, search.has_ended(), &plan.settings));
        }
    }

    fn begin(&mut self, plan: &RunPlan, run: &RunState) {
        for key in plan.own_searches().map(|index| &plan.searches[index].key) {
            let Some(search) = run.search(key) else { continue };
            // A search that failed before the resume is done again.
            self.set(key, Totals::of(search, search.is_finished(), &plan.settings));
        }
        self.has_prices = !plan.settings.prices.is_empty();
        self.start = Some((Instant::now(), self.totals.work, plan.settings.max_seconds));
    }

    fn set(&mut self, key: &str, new: Totals) {
        let old = self.searches.insert(key.into(), new);
        self.totals.replace(old.unwrap_or_default(), new);
    }

    pub(super) fn total(&self) -> usize {
        self.searches.len()
    }

    /// Such as "7 of 18 done, 2 breached, $0.42, about 6m left".
    pub(super) fn status(&self) -> String {
        let mut status = format!("{} of {} done", self.totals.ended, self.total());
        status.extend(
            (self.totals.breached > 0).then(|| format!(", {} breached", self.totals.breached)),
        );
        status.extend(self.has_prices.then(|| format!(", ${:.2}", self.totals.cost)));
        status.extend(
            self.time_left()
                .map(|left| format!(", about {} left", humantime::format_duration(left))),
        );
        status
    }

    fn time_left(&self) -> Option<Duration> {
        let (started, before, cap) =
            self.start.filter(|(started, ..)| started.elapsed() > WARM_UP)?;
        let elapsed = started.elapsed().as_secs_f64();
        let done = self.totals.work - before;
        let to_do = self.total() as f64 - self.totals.work;
        let seconds =
            (elapsed * to_do / done).min(cap.map_or(f64::MAX, |cap| cap - elapsed)) as u64;
        let step = if seconds < 60 { 5 } else { 60 };
        (done > 0.0 && self.totals.ended < self.total())
            .then(|| Duration::from_secs(seconds.div_ceil(step) * step))
    }
}
