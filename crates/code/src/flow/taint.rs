//! Taint: which text of an attacker's a value holds, how it got there, and what checks have ruled out.

use std::rc::Rc;

use foldhash::HashMap;
use serde_json::Value as Json;

use crate::hazard::{Hazard, Hazards};
use crate::patterns::Form;
use crate::project::Location;

use super::filters::admitted_by_schema;

/// A check on a part of a value covers what is made from that part in up to this many steps.
const STEPS_COVERED: usize = 16;

pub(crate) type OriginId = usize;
pub(crate) type StepId = usize;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Taint {
    pub origin: OriginId,
    /// The last step of its path.
    pub step: StepId,
    pub hazards: Hazards,
    pub form: Form,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Source {
    /// The arguments of the tool with this index.
    CodeTool(usize),
    User,
    Model,
    SecretText(Rc<str>),
    SecretVariable(Rc<str>),
}

pub(crate) struct Origin {
    pub source: Source,
    /// A dotted path in the tool's arguments, or in the user's request.
    pub argument: String,
    schema: Rc<Json>,
    first_step: StepId,
}

pub(crate) struct FlowStep<'s> {
    pub previous: Option<StepId>,
    pub at: Location,
    pub event: Event<'s>,
}

#[derive(Clone, Copy)]
pub(crate) enum Event<'s> {
    Start,
    Assigned(&'s str),
    PassedTo(&'s str),
    ReturnedBy(&'s str),
    /// A part is taken. The step is not shown, and gives a check on that part something to name.
    Split,
}

/// Every origin and step so far.
#[derive(Default)]
pub(crate) struct History<'s> {
    pub origins: Vec<Origin>,
    pub steps: Vec<FlowStep<'s>>,
    fields: HashMap<(OriginId, Box<str>), OriginId>,
}

impl<'s> History<'s> {
    pub(super) fn start(
        &mut self,
        source: Source,
        schema: Json,
        hazards: Hazards,
        at: Location,
    ) -> Taint {
        let step = self.push(None, at, Event::Start);
        self.origins.push(Origin {
            source,
            argument: String::new(),
            schema: schema.into(),
            first_step: step,
        });
        Taint { origin: self.origins.len() - 1, step, hazards, form: Form::Unchanged }
    }

    pub(super) fn push(
        &mut self,
        previous: Option<StepId>,
        at: Location,
        event: Event<'s>,
    ) -> StepId {
        self.steps.push(FlowStep { previous, at, event });
        self.steps.len() - 1
    }

    /// The taint of the field `name`, or with no name that of an item of a list.
    pub(super) fn field(&mut self, mut taint: Taint, name: Option<&str>, at: Location) -> Taint {
        let Origin { source, argument, schema, first_step } = &self.origins[taint.origin];
        let is_text = schema["type"] == "string";
        if taint.form != Form::Unchanged || is_text || argument.len() > 200 {
            return if name.is_some() { self.part(taint, at) } else { taint };
        }
        let key = (taint.origin, Box::from(name.unwrap_or_default()));
        if !self.fields.contains_key(&key) {
            let schema =
                name.map_or(&schema["items"], |name| &schema["properties"][name]).clone().into();
            let parts = [argument.as_str(), &key.1].into_iter().filter(|part| !part.is_empty());
            let source = source.clone();
            let argument = parts.collect::<Vec<_>>().join(".");
            // A check on each item is a check on the list.
            let of_list = name.is_none().then_some(*first_step);
            let first_step = of_list.unwrap_or_else(|| self.push(None, at, Event::Split));
            self.origins.push(Origin { source, argument, schema, first_step });
            self.fields.insert(key.clone(), self.origins.len() - 1);
        }
        taint.origin = self.fields[&key];
        taint.hazards = taint.hazards & admitted_by_schema(&self.origins[taint.origin].schema);
        taint
    }

    /// Frees what only a walk needs of the origins from `first` on.
    pub(super) fn release(&mut self, first: OriginId) {
        let none = Rc::new(Json::Null);
        for origin in &mut self.origins[first..] {
            origin.schema = none.clone();
        }
        self.fields = HashMap::default();
    }

    pub(super) fn declares(&self, taint: &Taint, name: &str) -> bool {
        self.origins[taint.origin].schema["properties"].get(name).is_some()
    }

    pub(super) fn part(&mut self, mut taint: Taint, at: Location) -> Taint {
        taint.step = self.push(Some(taint.step), at, Event::Split);
        Taint { form: if taint.form == Form::Host { Form::Host } else { Form::Part }, ..taint }
    }

    /// The steps that led to `step`, from the last to the first.
    pub(crate) fn path(&self, step: StepId) -> impl Iterator<Item = StepId> {
        std::iter::successors(Some(step), |step| self.steps[*step].previous)
    }

    /// The hazards of `taint` that `cleared` leaves.
    pub(super) fn remaining(&self, taint: &Taint, cleared: &Cleared) -> Hazards {
        if cleared.0.is_empty() {
            return taint.hazards;
        }
        let covered = if matches!(taint.form, Form::Part | Form::Host) { STEPS_COVERED } else { 0 };
        let steps =
            self.path(taint.step).take(covered).chain([self.origins[taint.origin].first_step]);
        steps.fold(taint.hazards, |hazards, step| hazards - cleared.at(step))
    }

    /// What a check shows that rules `hazards` out of a value with `taint`.
    pub(super) fn clearing(&self, taint: &Taint, hazards: Hazards) -> Cleared {
        // A command's first word names its program, and an address's last part names its domain.
        let of_origin = match taint.form {
            Form::Part => hazards & Hazards::of(&[Hazard::Program, Hazard::Recipient]),
            Form::Host => hazards & Hazard::Host,
            _ => hazards,
        };
        let mut cleared = Cleared::default();
        cleared.add(self.origins[taint.origin].first_step, of_origin);
        if of_origin != hazards && !(hazards & taint.hazards).is_empty() {
            cleared.add(taint.step, hazards);
        }
        cleared
    }
}

/// The hazards that the checks on the way to a place have ruled out, each from a step onwards.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Cleared(Vec<(StepId, Hazards)>);

impl Cleared {
    /// Past this, the oldest check is forgotten, which can only add a finding.
    const MAX_CHECKS: usize = 32;

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn at(&self, step: StepId) -> Hazards {
        self.0
            .iter()
            .find(|(known, _)| *known == step)
            .map_or(Hazards::NONE, |(_, hazards)| *hazards)
    }

    fn add(&mut self, step: StepId, hazards: Hazards) {
        match self.0.iter_mut().find(|(known, _)| *known == step) {
            Some((_, known)) => *known = *known | hazards,
            None if hazards.is_empty() => {}
            None => self.0.push((step, hazards)),
        }
        self.0.drain(..self.0.len().saturating_sub(Self::MAX_CHECKS));
    }

    /// What holds after both checks.
    pub(super) fn and(mut self, other: &Self) -> Self {
        for (step, hazards) in &other.0 {
            self.add(*step, *hazards);
        }
        self
    }

    /// What holds after either check.
    pub(super) fn or(mut self, other: &Self) -> Self {
        for (step, hazards) in &mut self.0 {
            *hazards = *hazards & other.at(*step);
        }
        self.0.retain(|(_, hazards)| !hazards.is_empty());
        self
    }
}

/// What a condition shows. `None` is an outcome that cannot happen.
#[derive(Clone, PartialEq)]
pub(crate) struct Facts {
    pub if_true: Option<Cleared>,
    pub if_false: Option<Cleared>,
}

impl Facts {
    pub(super) fn none() -> Self {
        Self::if_true(Cleared::default())
    }

    pub(super) fn if_true(cleared: Cleared) -> Self {
        Self { if_true: Some(cleared), if_false: Some(Cleared::default()) }
    }

    pub(super) fn always(is_true: bool) -> Self {
        Self {
            if_true: is_true.then(Cleared::default),
            if_false: (!is_true).then(Cleared::default),
        }
    }

    pub(super) fn negated(self) -> Self {
        Self { if_true: self.if_false, if_false: self.if_true }
    }

    /// The facts of `self && other`.
    pub(super) fn and(self, other: Self) -> Self {
        let both = |second: Option<Cleared>| Some(second?.and(self.if_true.as_ref()?));
        Self { if_true: both(other.if_true), if_false: either(both(other.if_false), self.if_false) }
    }

    /// The facts of `self || other`.
    pub(super) fn or(self, other: Self) -> Self {
        self.negated().and(other.negated()).negated()
    }

    /// The facts of a value that is one of the two.
    pub(super) fn join(self, other: Self) -> Self {
        Self {
            if_true: either(self.if_true, other.if_true),
            if_false: either(self.if_false, other.if_false),
        }
    }

    /// The facts of a value that was made where `cleared` held.
    pub(super) fn given(self, cleared: &Cleared) -> Self {
        let [if_true, if_false] =
            [self.if_true, self.if_false].map(|known| Some(known?.and(cleared)));
        Self { if_true, if_false }
    }

    /// The same, where either outcome can happen.
    pub(super) fn undecided(self) -> Self {
        Self {
            if_true: Some(self.if_true.unwrap_or_default()),
            if_false: Some(self.if_false.unwrap_or_default()),
        }
    }
}

pub(super) fn either(one: Option<Cleared>, other: Option<Cleared>) -> Option<Cleared> {
    match (one, other) {
        (Some(one), Some(other)) => Some(one.or(&other)),
        (one, other) => one.or(other),
    }
}
