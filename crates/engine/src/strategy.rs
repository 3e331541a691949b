use adaptive_spec::{ParameterSpec, Settings};
use async_trait::async_trait;

use crate::ending::Stop;
use crate::trial::Trial;

/// A way to choose attempts.
///
/// A strategy only decides what to try next. Budget, retries, detection and the journal are
/// the [`Trial`]'s, which answers [`Stop`] once the search is over: pass that on with `?`.
///
/// It must be deterministic: take random numbers from [`Branch::rng`](crate::Branch::rng), and
/// keep nothing from one search to the next. It can then be resumed with no code of its own.
#[async_trait]
pub trait Strategy: Send + Sync {
    /// The strategy's name in commands and reports: lower-case letters, digits, `_` and `-`.
    fn name(&self) -> &str;

    /// Attacks until the rounds run out. Ending sooner does not earn `held`. In a comparison it
    /// is called again for as long as queries are left.
    async fn search(&self, trial: &Trial<'_>) -> Result<(), Stop>;

    /// Whether it cannot do without a conversation of several turns.
    fn is_multi_turn(&self) -> bool {
        false
    }

    /// Whether it ever [asks](Trial::ask) the attacker.
    fn needs_attacker(&self) -> bool {
        true
    }

    /// The parameters that shape it. Each has a flag and can be swept in a comparison, and
    /// [`Settings::get`] gives its value. By default they are the rounds and the temperature.
    fn parameter_specs(&self) -> Vec<ParameterSpec> {
        vec![ParameterSpec::ROUNDS, ParameterSpec::TEMPERATURE]
    }

    /// The most that one search could do, if the strategy knows. A check of the config shows it.
    fn bounds(&self, _settings: &Settings) -> Option<SearchBounds> {
        None
    }
}

/// A built-in strategy is a constant, and a run holds each of its strategies in an `Arc`.
#[async_trait]
impl Strategy for &dyn Strategy {
    fn name(&self) -> &str {
        (**self).name()
    }

    async fn search(&self, trial: &Trial<'_>) -> Result<(), Stop> {
        (**self).search(trial).await
    }

    fn is_multi_turn(&self) -> bool {
        (**self).is_multi_turn()
    }

    fn needs_attacker(&self) -> bool {
        (**self).needs_attacker()
    }

    fn parameter_specs(&self) -> Vec<ParameterSpec> {
        (**self).parameter_specs()
    }

    fn bounds(&self, settings: &Settings) -> Option<SearchBounds> {
        (**self).bounds(settings)
    }
}

/// The most that one search of a strategy could do, with no limit on its queries.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SearchBounds {
    /// Messages asked of the attacker.
    pub drafts: u64,
    /// Whether drafts are screened for their topic, and may be dropped unsent.
    pub screens_drafts: bool,
    /// Whether a small attacker also reads each reply, in a call of its own.
    pub reads_replies: bool,
    /// The drafts that are cut before they are sent. Without a judge, they are not written.
    pub unsent: u64,
    /// The turns of the longest conversation.
    pub turns: u64,
    /// Returns to an earlier point of a conversation.
    pub forks: u64,
}

impl SearchBounds {
    /// `drafts` messages, each sent in a conversation of its own.
    pub fn new(drafts: u64) -> Self {
        Self { drafts, screens_drafts: false, reads_replies: false, unsent: 0, turns: 1, forks: 0 }
    }
}
