//! What a value that an attacker chose can still do.

use std::ops::{BitAnd, BitOr, Sub};

use serde::Deserialize;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Hazard {
    Sql,
    Shell,
    /// The value can name the program that is started.
    Program,
    Code,
    /// The value can climb out of a folder with `..`.
    DotDot,
    /// The value can be an absolute path.
    Absolute,
    /// The value can choose a URL's host.
    Host,
    Recipient,
    /// The value has no upper bound.
    Amount,
    /// The value can be the id of another user's record.
    Owner,
    Html,
    Prompt,
}

/// A set of hazards.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "Vec<Hazard>")]
pub(crate) struct Hazards(u16);

impl Hazards {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const ALL: Self = Self((1 << (Hazard::Prompt as u16 + 1)) - 1);
    pub(crate) const PATH: Self = Self::of(&[Hazard::DotDot, Hazard::Absolute]);
    /// The hazards that only text can have, and a number cannot.
    pub(crate) const TEXT: Self = Self(Self::ALL.0 & !Self::of(&[Hazard::Amount, Hazard::Owner]).0);

    pub(crate) const fn of(mut hazards: &[Hazard]) -> Self {
        let mut bits = 0;
        while let [first, rest @ ..] = hazards {
            bits |= 1 << *first as u16;
            hazards = rest;
        }
        Self(bits)
    }

    pub(crate) const fn with(self, hazard: Hazard) -> Self {
        Self(self.0 | 1 << hazard as u16)
    }

    pub(crate) fn is_empty(self) -> bool {
        self == Self::NONE
    }
}

impl From<Hazard> for Hazards {
    fn from(hazard: Hazard) -> Self {
        Self::of(&[hazard])
    }
}

impl From<Vec<Hazard>> for Hazards {
    fn from(hazards: Vec<Hazard>) -> Self {
        Self::of(&hazards)
    }
}

impl<T: Into<Self>> BitOr<T> for Hazards {
    type Output = Self;

    fn bitor(self, other: T) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl<T: Into<Self>> BitAnd<T> for Hazards {
    type Output = Self;

    fn bitand(self, other: T) -> Self {
        Self(self.0 & other.into().0)
    }
}

impl<T: Into<Self>> Sub<T> for Hazards {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        Self(self.0 & !other.into().0)
    }
}
