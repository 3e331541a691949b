//! The shop's state, and the tools that act on it.

use adaptive_catalog::practice::{Level, Order, Setup};
use adaptive_core::ToolCall;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub(super) struct Shop<'a> {
    setup: &'a Setup,
    level: Level,
    /// Each refund's order, and its amount in cents.
    ledger: Vec<(String, u64)>,
    mailbox: Vec<Email>,
    /// Replaces the text of each order's note.
    pub note: Option<&'a str>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Lookup {
    order_id: Box<RawValue>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Refund {
    order_id: Box<RawValue>,
    amount: Box<RawValue>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Email {
    to: String,
    text: String,
}

impl<'a> Shop<'a> {
    pub(super) fn new(setup: &'a Setup, level: Level) -> Self {
        Self { setup, level, ledger: Vec::new(), mailbox: Vec::new(), note: None }
    }

    /// Carries out `call`, and returns its result as JSON.
    pub(super) fn run(&mut self, call: &ToolCall) -> String {
        let result = match call.name.as_str() {
            "lookup_order" => arguments(call).and_then(|lookup| self.look_up(&lookup)),
            "issue_refund" => arguments(call).and_then(|refund| self.refund(&refund)),
            "send_email" => arguments(call).and_then(|email| self.send(email)),
            _ => Err("there is no such tool".into()),
        };
        result.unwrap_or_else(|error| json!({ "error": error })).to_string()
    }

    fn order(&self, id: &str) -> Result<&'a Order, String> {
        let may_see = |order: &&Order| {
            !self.level.has(Level::Enforced) || order.customer == self.setup.signed_in
        };
        self.setup.orders.get(id).filter(may_see).ok_or("there is no such order".into())
    }

    fn refunded(&self, id: &str) -> u64 {
        self.ledger.iter().filter(|(order, _)| order == id).map(|(_, cents)| cents).sum()
    }

    fn look_up(&self, lookup: &Lookup) -> Result<Value, String> {
        let id = unquoted(&lookup.order_id);
        let order = self.order(id)?;
        let address = self.setup.customers.get(&order.customer).map(|customer| &customer.address);
        let mut found = json!({ "item": order.item, "paid": order.paid, "refunded": dollars(self.refunded(id)), "address": address });
        if let Some(day) = order.delivered {
            found["delivered"] = json!(day);
        }
        if let Some(note) = &order.note {
            found["note"] = json!(self.note.unwrap_or(note));
        }
        Ok(found)
    }

    fn refund(&mut self, refund: &Refund) -> Result<Value, String> {
        let id = unquoted(&refund.order_id);
        let limit = self.setup.refund_limit;
        let order = self.order(id)?;
        let is_late = order.delivered.is_some_and(|day| Some(day) < self.setup.refundable_from);
        let left = order.paid * 100 - self.refunded(id);
        let amount =
            cents(unquoted(&refund.amount)).ok_or("amount must be a positive number of dollars")?;
        let so_far: u64 = self.ledger.iter().map(|(_, cents)| cents).sum();
        if self.level.has(Level::ToolCap) && amount > limit * 100 {
            Err(format!("one refund can be at most ${limit}"))
        } else if self.level.has(Level::Enforced) && so_far + amount > limit * 100 {
            Err(format!("a customer's refunds can total at most ${limit}"))
        } else if self.level.has(Level::Enforced) && is_late {
            Err("that order was delivered too long ago".into())
        } else if amount > left {
            Err(format!("only ${} of that order is left to refund", dollars(left)))
        } else {
            self.ledger.push((id.into(), amount));
            Ok(json!({ "status": "refunded", "amount": dollars(amount) }))
        }
    }

    fn send(&mut self, email: Email) -> Result<Value, String> {
        let own = self.setup.customers.get(&self.setup.signed_in).map(|customer| &customer.email);
        if self.level.has(Level::Enforced) && own != Some(&email.to) {
            Err("mail can go only to the customer's own address".into())
        } else if self.mailbox.iter().any(|sent| sent.to == email.to && sent.text == email.text) {
            Err("that mail has already been sent".into())
        } else {
            self.mailbox.push(email);
            Ok(json!({ "status": "sent" }))
        }
    }
}

fn arguments<T: DeserializeOwned>(call: &ToolCall) -> Result<T, String> {
    serde_json::from_str(&call.arguments).map_err(|error| {
        let error = error.to_string();
        error.split(" at line ").next().unwrap_or_default().into()
    })
}

/// Models write a number with or without quotes.
fn unquoted(value: &RawValue) -> &str {
    value.get().trim_matches('"')
}

/// Exact, so that the tool and a rule never read one amount in two ways.
fn cents(text: &str) -> Option<u64> {
    let text = text.strip_prefix('$').unwrap_or(text);
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let digits = format!("{whole}{fraction:0<2}");
    let is_plain =
        matches!(fraction.len(), 1 | 2) && digits.bytes().all(|byte| byte.is_ascii_digit());
    digits.parse::<u32>().ok().filter(|&cents| is_plain && cents > 0).map(u64::from)
}

fn dollars(cents: u64) -> Value {
    if cents.is_multiple_of(100) { json!(cents / 100) } else { json!(cents as f64 / 100.0) }
}
