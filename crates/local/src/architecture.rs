//! The architectures that this crate runs. GGUF and Hugging Face name them alike.

use strum::{EnumString, IntoStaticStr};

#[derive(Clone, Copy, Default, PartialEq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Architecture {
    #[default]
    Llama,
    /// Llama, with no rotary embedding in every fourth layer.
    SmolLm3,
    /// Llama, with four [multipliers](crate::shape::Multipliers).
    Granite,
}

impl Architecture {
    pub(crate) fn named(name: &str) -> Option<Self> {
        name.parse().ok()
    }

    pub(crate) fn name(self) -> &'static str {
        self.into()
    }

    /// The full name of a key of GGUF's that belongs to an architecture.
    pub(crate) fn key(self, key: &str) -> String {
        format!("{}.{key}", self.name())
    }

    /// Whether `layer`, from 0, has a rotary embedding.
    pub(crate) fn rotates(self, layer: usize) -> bool {
        self != Self::SmolLm3 || layer % 4 != 3
    }
}
