//! What a comparison or a check shows about a tainted value.

use super::building::derived;
use super::filters::{Anchors, cleared_by_match, cleared_by_no_match, stopped};
use super::taint::{Cleared, Facts};
use super::value::{GAP, Items, Shape, Value};
use super::{Call, Interpreter};
use crate::hazard::{Hazard, Hazards};
use crate::patterns::{Action, Behaviour, Form};
use crate::syntax::Operator;

/// What a value cannot do that is one of the program's own. It can still be another user's id.
const LISTED: Hazards = Hazards::TEXT.with(Hazard::Amount);

impl<'s> Interpreter<'s> {
    /// What `value` shows as a condition.
    pub(super) fn facts(&self, value: &Value<'s>) -> Facts {
        let mut facts = value.plain_facts();
        // An argument that is empty can do nothing.
        if let ([taint], None) = (&value.taints[..], value.as_items())
            && taint.form == Form::Unchanged
        {
            facts.if_false =
                facts.if_false.map(|known| known.and(&self.clearing(value, Hazards::ALL)));
        }
        facts
    }

    pub(super) fn clearing(&self, value: &Value<'s>, hazards: Hazards) -> Cleared {
        self.clearing_by_form(value, |_| hazards)
    }

    fn clearing_by_form(&self, value: &Value<'s>, hazards: impl Fn(Form) -> Hazards) -> Cleared {
        let each = value
            .taints
            .iter()
            .map(|taint| self.found.history.clearing(taint, hazards(taint.form)));
        each.fold(Cleared::default(), |all, cleared| all.and(&cleared))
    }

    /// What it shows that `value` equals something, or is in something, that is as `other`.
    fn clearing_against(&self, value: &Value<'s>, other: &Value<'s>, hazards: Hazards) -> Cleared {
        let is_chosen_too = other.taints.iter().any(|taint| {
            self.is_tools(taint) || value.taints.iter().any(|own| own.origin == taint.origin)
        });
        if is_chosen_too { Cleared::default() } else { self.clearing(value, hazards) }
    }

    pub(super) fn compare(
        &self,
        operator: Operator,
        left: &Value<'s>,
        right: &Value<'s>,
    ) -> Value<'s> {
        let either_way = |hazards| {
            [(left, right), (right, left)]
                .map(|(value, other)| self.clearing_against(value, other, hazards))
        };
        let facts = match operator {
            Operator::In => self.contains(right, left),
            Operator::Equals => {
                match (&left.shape, &right.shape, left.constant().zip(right.constant())) {
                    (.., Some((left, right))) => Facts::always(left == right),
                    (_, Shape::Null | Shape::Bool(false), _) => {
                        self.facts(left).negated().undecided()
                    }
                    (_, Shape::Bool(true), _) => self.facts(left).undecided(),
                    _ => {
                        let [first, second] = either_way(LISTED);
                        // As in `Order.id == order_id`, which a query takes.
                        let others = Hazards::ALL - Hazard::Owner;
                        return Value::from(Facts::if_true(first.and(&second)))
                            .made_from(left, others)
                            .made_from(right, others);
                    }
                }
            }
            _ => {
                let [of_left, of_right] = either_way(Hazard::Amount.into());
                let facts = Facts { if_true: Some(of_left), if_false: Some(of_right) };
                if operator == Operator::Less { facts } else { facts.negated() }
            }
        };
        facts.into()
    }

    fn contains(&self, whole: &Value<'s>, part: &Value<'s>) -> Facts {
        if let (Some(text), Some(items)) = (part.constant(), whole.as_items())
            && items.rest.is_none()
            && !items.entries.is_empty()
            && items.entries.iter().all(|(key, value)| key.is_none() && value.constant().is_some())
        {
            return Facts::always(items.values().any(|item| item.constant() == Some(text)));
        }
        if part.is_tainted() {
            return Facts::if_true(self.clearing_against(part, whole, LISTED));
        }
        match part.constant() {
            // A check that turns down `..` or `'`.
            Some(text) if !text.is_empty() => {
                Facts::if_true(self.clearing(whole, stopped(|needed| needed.contains(text))))
                    .negated()
            }
            // As in `BASE in path.parents`.
            _ => Facts::if_true(self.clearing_by_form(whole, |form| {
                if form == Form::Normalised { Hazards::PATH } else { Hazards::NONE }
            })),
        }
    }

    /// `None` if the row does not fit this call after all.
    pub(super) fn check(&mut self, behaviour: &Behaviour, call: &Call<'s>) -> Option<Value<'s>> {
        let receiver = call.receiver();
        let first = call.argument(0);
        let taken = call.taken(&behaviour.takes);
        let checked = Value::from(Items::list(taken.iter().copied().cloned()));
        let fits = |form| behaviour.needs.is_none_or(|needed| needed == form);
        let cleared = self.clearing_by_form(&checked, |form| {
            if fits(form) { behaviour.clears } else { Hazards::NONE }
        });
        let facts = match behaviour.does {
            Action::TrueIfSafe => Facts::if_true(cleared),
            Action::FalseIfSafe => Facts::if_true(cleared).negated(),
            Action::RaisesIfUnsafe => {
                self.assume(&cleared);
                return Some(derived(call.result(), &taken, behaviour));
            }
            Action::Contains
                if call.arguments.entries.len() == 2 && receiver.path() == "Object" =>
            {
                self.contains(&first, &call.argument(1))
            }
            Action::Contains => self.contains(&receiver, &first),
            Action::StartsWith | Action::EndsWith => {
                let texts = first.as_items().map_or(vec![&first], |items| items.values().collect());
                let check = if behaviour.does == Action::StartsWith {
                    Self::starts_with
                } else {
                    Self::ends_with
                };
                texts.into_iter().map(|text| check(self, &receiver, text)).reduce(Facts::or)?
            }
            Action::Any | Action::All => {
                let results = match call.receiver {
                    Some(_) => self.map(&receiver, &first, call.at)?,
                    None => first.as_items()?.clone(),
                };
                // What holds for some item of a tainted list does not hold for the list.
                let of_some = Some(Cleared::default()).filter(|_| results.is_per_tainted_item);
                if behaviour.does == Action::Any {
                    let facts = self.any_of(&results);
                    Facts { if_true: of_some.or(facts.if_true), ..facts }
                } else {
                    let facts = self.all_of(&results);
                    Facts { if_false: of_some.or(facts.if_false), ..facts }
                }
            }
            Action::Replaces => return Some(self.replace(call)),
            _ => self.matches(behaviour.does, call)?,
        };
        Some(facts.into())
    }

    pub(super) fn any_of(&self, results: &Items<'s>) -> Facts {
        let each = results.positional().map(|result| self.facts(result));
        each.reduce(Facts::or).unwrap_or_else(Facts::none).undecided()
    }

    fn all_of(&self, results: &Items<'s>) -> Facts {
        let each = results.positional().map(|result| self.facts(result));
        each.reduce(Facts::and).unwrap_or_else(Facts::none).undecided()
    }

    fn starts_with(&self, value: &Value<'s>, start: &Value<'s>) -> Facts {
        if start.is_tainted() {
            return Facts::none();
        }
        let text = start.constant();
        if let Some(text @ ("/" | ".." | "../")) = text {
            // A relative path that is normalised has its `..` at the start.
            let cleared = |form| match (text, form) {
                ("/", _) => Hazard::Absolute.into(),
                (_, Form::Normalised) => Hazards::PATH,
                _ => Hazards::NONE,
            };
            return Facts::if_true(self.clearing_by_form(value, cleared)).negated();
        }
        // `https://shop.example` is also the start of `https://shop.example.evil.test`.
        let fixes_host = text
            .is_none_or(|text| text.split_once("://").is_some_and(|(_, rest)| rest.contains('/')));
        let host = if fixes_host { Hazard::Host.into() } else { Hazards::NONE };
        Facts::if_true(self.clearing_by_form(value, |form| match form {
            Form::Normalised => Hazards::PATH,
            Form::Host | Form::Part => Hazards::NONE,
            Form::Unchanged | Form::Whole => host | Hazard::Absolute,
        }))
    }

    fn ends_with(&self, value: &Value<'s>, end: &Value<'s>) -> Facts {
        // `shop.example` is also the end of `evilshop.example`.
        let is_whole_name =
            !end.is_tainted() && end.constant().is_none_or(|text| text.starts_with(['.', '@']));
        let is_domain =
            end.constant().is_none_or(|text| text.trim_start_matches('.').contains('.'));
        Facts::if_true(self.clearing_by_form(value, |form| match form {
            _ if !is_whole_name => Hazards::NONE,
            Form::Host => Hazard::Host.into(),
            _ if is_domain => Hazard::Recipient.into(),
            _ => Hazards::NONE,
        }))
    }

    fn matches(&self, action: Action, call: &Call<'s>) -> Option<Facts> {
        let values = || call.receiver.iter().chain(call.arguments.values());
        let pattern = values().find_map(Value::pattern)?;
        let text = values().find(|value| value.is_tainted())?;
        let anchors = match action {
            Action::MatchesWhole => Anchors::Both,
            Action::MatchesStart => Anchors::Start,
            _ => Anchors::None,
        };
        let if_false =
            if anchors == Anchors::None { cleared_by_no_match(pattern) } else { Hazards::NONE };
        let [if_true, if_false] = [cleared_by_match(pattern, anchors), if_false]
            .map(|hazards| Some(self.clearing(text, hazards)));
        Some(Facts { if_true, if_false })
    }

    fn replace(&self, call: &Call<'s>) -> Value<'s> {
        let receiver = call.receiver();
        let path = call.function.path();
        let (old, new, text) = match path {
            "re.sub" => (call.argument(0), call.argument(1), call.argument(2)),
            "re.compile().sub" => (receiver, call.argument(0), call.argument(1)),
            _ => (call.argument(0), call.argument(1), receiver),
        };
        let flags = old.arguments().and_then(|arguments| arguments.at(1)?.constant());
        let replaces_all = self.is_python()
            || path.ends_with("All")
            || flags.is_some_and(|flags| flags.contains('g'));
        let cleared = match (old.pattern(), old.constant().filter(|_| path != "re.sub")) {
            _ if !replaces_all || new.is_tainted() => Hazards::NONE,
            (_, Some("'")) if new.constant() == Some("''") => Hazard::Sql.into(),
            (_, Some(old)) if !old.is_empty() => stopped(|needed| needed.contains(old)),
            (Some("'"), _) if new.constant() == Some("''") => Hazard::Sql.into(),
            (Some(pattern), _) => cleared_by_no_match(pattern),
            (None, _) => Hazards::NONE,
        };
        let shape = text.text().map(|known| Shape::Text([known, GAP].concat().into()));
        Value::from(shape.unwrap_or_default())
            .made_from(&text, cleared)
            .made_from(&new, Hazards::NONE)
    }
}
