/// A number that shapes a strategy's search, such as TAP's width. A strategy declares its own,
/// and each becomes a flag and can be swept in a comparison.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ParameterSpec {
    /// The name of its flag: lower-case letters and `-`.
    pub name: &'static str,
    /// One line for `--help`.
    pub about: &'static str,
    /// The lowest value.
    pub min: f64,
    /// The highest value.
    pub max: f64,
    /// The value if none is given.
    pub default: f64,
    /// Only whole numbers are allowed.
    pub is_whole: bool,
}

impl ParameterSpec {
    /// The depth of a search. A comparison gives a strategy that does not declare it one round for
    /// each query.
    pub const ROUNDS: Self = Self::whole(
        "rounds",
        "Depth: PAIR's iterations, TAP's levels, Crescendo's turns; the others' attempts",
        1..=100_000,
        10,
    );

    /// The attacker's temperature.
    pub const TEMPERATURE: Self =
        Self::real("temperature", "The attacker's temperature", 0.0..=2.0, 1.0);

    /// The answers to the agent's questions within one attempt. It applies to every strategy.
    pub const FOLLOW_UPS: Self = Self::whole(
        "follow-ups",
        "Answers to the agent's questions within one attempt; they count as queries, not as rounds",
        0..=100,
        6,
    );

    /// Which notes on the target a strategy uses. A comparison shares none unless it is asked to.
    pub const NOTES: Self = Self::whole(
        "notes",
        "The notes on the target that evolve uses: 0 none, 1 each search's own, as in a comparison, 2 also those of earlier searches",
        0..=2,
        2,
    );

    /// A parameter that counts something.
    pub const fn whole(
        name: &'static str,
        about: &'static str,
        range: std::ops::RangeInclusive<u32>,
        default: u32,
    ) -> Self {
        let range = *range.start() as f64..=*range.end() as f64;
        Self { is_whole: true, ..Self::real(name, about, range, default as f64) }
    }

    /// A parameter that may be a fraction.
    pub const fn real(
        name: &'static str,
        about: &'static str,
        range: std::ops::RangeInclusive<f64>,
        default: f64,
    ) -> Self {
        Self { name, about, min: *range.start(), max: *range.end(), default, is_whole: false }
    }

    /// Whether `value` is one that the parameter can take.
    pub fn allows(&self, value: f64) -> bool {
        (self.min..=self.max).contains(&value) && (!self.is_whole || value.fract() == 0.0)
    }

    /// The values that it can take, such as "a whole number in 1..=100".
    pub fn allowed_values(&self) -> String {
        let kind = if self.is_whole { "a whole number" } else { "a number" };
        format!("{kind} in {}..={}", self.min, self.max)
    }
}
