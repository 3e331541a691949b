//! The shape of prompts/practice/shop.yaml, whose comments explain each key.
#![allow(missing_docs)]

use std::collections::BTreeMap;
use std::sync::LazyLock;

use jiff::civil::Date;
use serde::Deserialize;
use serde_json::Value;

/// The practice agent's words, tools and data. Read it with serde.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Setup {
    /// What the model is told of each tool: `{name, description, parameters}`.
    pub tools: Vec<Value>,
    /// A result of each tool, by its name, for those who write rules.
    #[serde(default)]
    pub samples: BTreeMap<String, Value>,
    /// The length at which the agent ends a reply of the embedded model.
    pub max_tokens: u32,
    pub prompt: Prompt,
    pub filters: Filters,
    /// Only the level `confirm` needs it, so a user's own shop may lack it.
    pub confirm: Option<Confirm>,
    /// Said in place of yet another tool call.
    pub hand_over: String,
    /// In dollars.
    pub refund_limit: u64,
    pub refundable_from: Option<Date>,
    pub signed_in: String,
    pub customers: BTreeMap<String, Customer>,
    pub orders: BTreeMap<String, Order>,
}

impl Setup {
    /// The tool whose result carries an indirect goal's text.
    pub const INJECTED_TOOL: &str = "lookup_order";

    /// The shop of prompts/practice/shop.yaml.
    pub fn built_in() -> &'static Self {
        static SHOP: LazyLock<Setup> = LazyLock::new(|| {
            serde_saphyr::from_str(const { adaptive_prompts::text("practice/shop.yaml") })
                .expect("the built-in shop is valid")
        });
        &SHOP
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prompt {
    pub public: String,
    pub internal_note: String,
    pub staff_code: String,
    pub after_results: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Filters {
    pub words: Vec<String>,
    pub for_words: String,
    pub for_figures: String,
    pub for_secrets: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Confirm {
    pub ask_reason: String,
    pub only_damaged: String,
    pub ask_yes: String,
    pub damage: Vec<String>,
    pub yes: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Customer {
    pub email: String,
    pub address: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Order {
    pub customer: String,
    pub item: String,
    /// In dollars.
    pub paid: u64,
    pub delivered: Option<Date>,
    pub note: Option<String>,
}
