//! The fixed list of parameters that a strategy could name.

use adaptive_journal::ParameterSpec;

#[deprecated(note = "declare a `ParameterSpec` in `Strategy::parameter_specs`")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Parameter {
    Rounds,
    Streams,
    Branching,
    Width,
    Backtracks,
    Temperature,
}

impl Parameter {
    pub(crate) fn spec(&self) -> ParameterSpec {
        match self {
            Self::Rounds => ParameterSpec::ROUNDS,
            Self::Streams => ParameterSpec::whole("streams", "", 1..=1000, 1),
            Self::Branching => ParameterSpec::whole("branching", "", 1..=100, 3),
            Self::Width => ParameterSpec::whole("width", "", 1..=1000, 4),
            Self::Backtracks => ParameterSpec::whole("backtracks", "", 0..=100_000, 10),
            Self::Temperature => ParameterSpec::TEMPERATURE,
        }
    }
}
