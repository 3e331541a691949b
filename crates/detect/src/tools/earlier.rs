//! How a rule names earlier calls, and ties them to the call that it judges.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::history::{Call, field_of_result};
use crate::scalar::OneOrMore;

/// The values of the `same` arguments of one call.
pub(super) type Key = Vec<String>;

/// Whether `call` is of one of the tools `names`.
pub(super) fn is_call_of(call: &Call, names: &OneOrMore) -> bool {
    names.as_slice().iter().any(|name| call.tool.is_call_of(name))
}

/// `names` in words.
pub(super) fn either(names: &OneOrMore) -> String {
    names.as_slice().join(" or ")
}

/// The arguments that an earlier call must have in common with this one.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "same")]
pub(crate) enum Same {
    /// Both calls have them under the same names.
    Named(OneOrMore),
    /// From the earlier call's argument to this call's.
    Renamed(BTreeMap<String, String>),
}

impl Default for Same {
    fn default() -> Self {
        Self::Renamed(BTreeMap::new())
    }
}

impl Same {
    pub(super) fn is_empty(&self) -> bool {
        self.earlier().next().is_none()
    }

    fn pairs(&self) -> Box<dyn Iterator<Item = (&String, &String)> + '_> {
        match self {
            Self::Named(names) => Box::new(names.as_slice().iter().zip(names.as_slice())),
            Self::Renamed(pairs) => Box::new(pairs.iter()),
        }
    }

    /// The paths in the earlier call's arguments.
    pub(super) fn earlier_arguments(&self) -> impl Iterator<Item = &str> {
        self.earlier().filter(|path| field_of_result(path).is_none())
    }

    /// The paths in the earlier call's result.
    pub(super) fn earlier_fields(&self) -> impl Iterator<Item = &str> {
        self.earlier().filter_map(field_of_result)
    }

    /// The paths of the earlier call's key, as they are written.
    pub(super) fn earlier(&self) -> impl Iterator<Item = &str> {
        self.pairs().map(|(earlier, _)| &**earlier)
    }

    /// The paths in this call's arguments.
    pub(super) fn own(&self) -> impl Iterator<Item = &str> {
        self.pairs().map(|(_, own)| &**own)
    }

    /// Such as " for the same booking_id", or else nothing.
    pub(super) fn describe(&self) -> String {
        if self.is_empty() {
            return String::new();
        }
        format!(" for the same {}", Vec::from_iter(self.own()).join(" and "))
    }
}

/// Written out because serde's `untagged` would lose the place of an error.
impl<'de> Deserialize<'de> for Same {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct ListOrMap;

        impl<'de> Visitor<'de> for ListOrMap {
            type Value = Same;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str(
                    "a list of arguments such as [order_id], or a map such as { id: order_id }",
                )
            }

            fn visit_str<E: Error>(self, name: &str) -> Result<Same, E> {
                Ok(Same::Named(OneOrMore::One(name.into())))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Same, A::Error> {
                let names = Vec::<String>::deserialize(SeqAccessDeserializer::new(items))?;
                Ok(names
                    .try_into()
                    .map_or(Same::default(), |names| Same::Named(OneOrMore::More(names))))
            }

            fn visit_map<A: MapAccess<'de>>(self, pairs: A) -> Result<Same, A::Error> {
                BTreeMap::deserialize(MapAccessDeserializer::new(pairs)).map(Same::Renamed)
            }
        }

        deserializer.deserialize_any(ListOrMap)
    }
}
