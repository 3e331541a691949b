//! What the interpreter knows of a value.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use super::taint::{Facts, Taint};
use crate::hazard::Hazards;
use crate::patterns::{Form, TOOLS};
use crate::project::FileId;
use crate::syntax::Function;

/// Stands in a text for a stretch that is not known.
pub(super) const GAP: &str = "\u{fffc}";
/// These limits keep one operation cheap. What lies past them is kept, with less detail.
const MAX_TAINTS: usize = 32;
const MAX_VISITED_ITEMS: usize = 48;
const MAX_JOINED_ITEMS: usize = 256;
const MAX_JOINED_DEPTH: usize = 2;
const MAX_PATH_BYTES: usize = 240;

pub(super) type ScopeId = usize;
pub(super) type ClassId = usize;

#[derive(Clone, Default)]
pub(crate) struct Value<'s> {
    pub shape: Shape<'s>,
    /// The taints of a list or an object include those of its items.
    pub taints: Vec<Taint>,
    /// What it shows as a condition, if that is more than its shape says.
    pub facts: Option<Rc<Facts>>,
}

#[derive(Clone, Default)]
pub(crate) enum Shape<'s> {
    #[default]
    Unknown,
    Text(Arc<str>),
    Number(f64),
    Bool(bool),
    Null,
    Items(Rc<Items<'s>>),
    External(Rc<External<'s>>),
    Function(Rc<Closure<'s>>),
    Class(ClassId),
    Instance(ClassId, ScopeId),
    Module(Rc<ModuleName>),
    /// A member of a module, which is not run until the member is read.
    Import(Rc<(ModuleName, &'s str)>),
    /// The tool with this index, and its function.
    CodeTool(usize, Option<Rc<Closure<'s>>>),
}

/// A list, an object, or the arguments of a call.
#[derive(Clone, Default)]
pub(crate) struct Items<'s> {
    pub entries: Vec<(Option<Arc<str>>, Value<'s>)>,
    /// A list or an object whose items are in here too, though they are not known one by one.
    pub rest: Option<Value<'s>>,
    /// The list has a result for each item of a tainted list, so one result says nothing of the others.
    pub is_per_tainted_item: bool,
}

/// A value from outside the project, known by the way to it: `sqlite3.connect().cursor`.
pub(crate) struct External<'s> {
    pub path: String,
    pub is_imported: bool,
    /// The call or the subscript that made it.
    made_by: Option<Box<(Value<'s>, Items<'s>)>>,
}

#[derive(Clone)]
pub(crate) struct Closure<'s> {
    pub function: &'s Function<'s>,
    pub file: FileId,
    pub scope: ScopeId,
    pub class: Option<ClassId>,
    pub receiver: Option<Value<'s>>,
}

#[derive(Clone)]
pub(crate) struct ModuleName {
    pub is_python: bool,
    /// The module's path in the project, with no extension.
    pub stem: String,
    /// As the import wrote it. A folder of the project may share its name with a package.
    pub written: String,
}

impl<'s> From<Shape<'s>> for Value<'s> {
    fn from(shape: Shape<'s>) -> Self {
        Self { shape, ..Self::default() }
    }
}

impl<'s> From<Items<'s>> for Value<'s> {
    fn from(items: Items<'s>) -> Self {
        let mut value = Self::default();
        for item in items.values() {
            value.add_taints(&item.taints);
        }
        Self { shape: Shape::Items(items.into()), ..value }
    }
}

impl From<Facts> for Value<'_> {
    fn from(facts: Facts) -> Self {
        Self { facts: (facts != Facts::none()).then(|| facts.into()), ..Self::default() }
    }
}

impl From<Taint> for Value<'_> {
    fn from(taint: Taint) -> Self {
        Self { taints: vec![taint], ..Self::default() }
    }
}

impl<'s> Value<'s> {
    pub(super) fn external(mut path: String, is_imported: bool) -> Self {
        if path.len() > MAX_PATH_BYTES {
            let [start, end] = [60, path.len() - 120].map(|at| path.floor_char_boundary(at));
            path.replace_range(start..end, "_");
        }
        Shape::External(Rc::new(External { path, is_imported, made_by: None })).into()
    }

    /// The path of a value from outside the project, and `_` for any other.
    pub(super) fn path(&self) -> &str {
        self.as_external().map_or("_", |external| &external.path)
    }

    /// The value that `suffix`, such as `.name` or `()`, leads to from this one.
    pub(super) fn extended(&self, suffix: &str) -> Self {
        let is_imported = self.as_external().is_some_and(|external| external.is_imported);
        Self::external([self.path(), suffix].concat(), is_imported)
    }

    /// Remembers how a schema, a pattern or a tool's decorator was made, since those are taken apart later.
    pub(super) fn made_by(mut self, source: &Self, arguments: &Items<'s>) -> Self {
        if let Shape::External(external) = &mut self.shape
            && let Some(external) = Rc::get_mut(external)
            && (TOOLS.builders.matches(&external.path)
                || external
                    .path
                    .strip_suffix("()")
                    .is_some_and(|maker| TOOLS.makers.matches(maker)))
        {
            external.made_by = Some(Box::new((source.clone(), arguments.clone())));
        }
        self
    }

    /// The source and the arguments that [`Value::made_by`] has kept.
    pub(super) fn parts(&self) -> Option<&(Self, Items<'s>)> {
        self.as_external()?.made_by.as_deref()
    }

    pub(super) fn arguments(&self) -> Option<&Items<'s>> {
        Some(&self.parts()?.1)
    }

    pub(super) fn as_external(&self) -> Option<&External<'s>> {
        if let Shape::External(external) = &self.shape { Some(external) } else { None }
    }

    pub(super) fn as_items(&self) -> Option<&Items<'s>> {
        if let Shape::Items(items) = &self.shape { Some(items) } else { None }
    }

    pub(super) fn as_class(&self) -> Option<ClassId> {
        if let Shape::Class(class) = self.shape { Some(class) } else { None }
    }

    pub(super) fn as_function(&self) -> Option<&Rc<Closure<'s>>> {
        match &self.shape {
            Shape::Function(closure) | Shape::CodeTool(_, Some(closure)) => Some(closure),
            _ => None,
        }
    }

    /// The value's text, which may have gaps.
    pub(super) fn text(&self) -> Option<&str> {
        if let Shape::Text(text) = &self.shape { Some(text) } else { None }
    }

    pub(super) fn constant(&self) -> Option<&str> {
        self.text().filter(|text| !text.contains(GAP))
    }

    /// The pattern in a text or a compiled regular expression.
    pub(super) fn pattern(&self) -> Option<&str> {
        let is_compiled = ["re.compile()", "RegExp()"].contains(&self.path());
        if is_compiled { self.arguments()?.at(0)?.constant() } else { self.constant() }
    }

    pub(super) fn is_tainted(&self) -> bool {
        !self.taints.is_empty()
    }

    pub(super) fn add_taints(&mut self, taints: &[Taint]) {
        for taint in taints.iter().filter(|taint| !taint.hazards.is_empty()) {
            let is_like = |known: &Taint| {
                (known.origin, known.form, known.hazards)
                    == (taint.origin, taint.form, taint.hazards)
            };
            if self.taints.len() < MAX_TAINTS && !self.taints.iter().any(is_like) {
                self.taints.push(*taint);
            }
        }
    }

    /// This value, as one that is made from `source` and has none of the hazards in `cleared`.
    pub(super) fn made_from(mut self, source: &Self, cleared: Hazards) -> Self {
        for taint in &source.taints {
            let form = if taint.form == Form::Unchanged { Form::Whole } else { taint.form };
            self.add_taints(&[Taint { form, hazards: taint.hazards - cleared, ..*taint }]);
        }
        self
    }

    /// Whether it is true as a condition, if its shape says.
    pub(super) fn truth(&self) -> Option<bool> {
        match &self.shape {
            Shape::Bool(is_true) => Some(*is_true),
            Shape::Null => Some(false),
            Shape::Text(text) if text.is_empty() => Some(false),
            Shape::Text(text) => text.split(GAP).any(|known| !known.is_empty()).then_some(true),
            _ => None,
        }
    }

    /// What it shows as a condition, apart from what its own emptiness shows.
    pub(super) fn plain_facts(&self) -> Facts {
        self.facts
            .as_deref()
            .cloned()
            .or(self.truth().map(Facts::always))
            .unwrap_or_else(Facts::none)
    }

    /// The value of a variable that other code may have changed.
    pub(super) fn shared(mut self) -> Self {
        if self.truth() == Some(false) || matches!(self.shape, Shape::Bool(_)) {
            self.facts = Some(Facts::none().into());
            if !matches!(self.shape, Shape::Bool(_)) {
                self.shape = Shape::Unknown;
            }
        }
        self.facts = self.facts.map(|facts| Rc::unwrap_or_clone(facts).undecided().into());
        self
    }

    /// Changes this value, and the items in it that are tainted or part of a short tuple, as far as that stays cheap.
    pub(super) fn visit(&mut self, change: &mut impl FnMut(&mut Self)) {
        let mut open = VecDeque::from([self]);
        let mut left = MAX_VISITED_ITEMS;
        while let Some(value) = open.pop_front() {
            let is_wanted = value.is_tainted() || left == MAX_VISITED_ITEMS;
            change(value);
            if let Shape::Items(items) = &mut value.shape
                && is_wanted
                && let Some(rest) = left.checked_sub(items.entries.len() + 1)
            {
                let Items { entries, rest: others, .. } = Rc::make_mut(items);
                let is_tuple = entries.len() <= 4;
                let items = entries.iter_mut().map(|(_, item)| item).chain(others);
                open.extend(items.filter(|item| is_tuple || item.is_tainted()));
                left = rest;
            }
        }
    }

    /// A value that is one of the two.
    pub(super) fn join(self, other: &Self) -> Self {
        self.join_at(other, 0)
    }

    fn join_at(mut self, other: &Self, depth: usize) -> Self {
        let has_facts = |value: &Self| value.facts.is_some() || value.truth().is_some();
        if has_facts(&self) || has_facts(other) {
            self.facts = Some(self.plain_facts().join(other.plain_facts()).into());
        }
        self.add_taints(&other.taints);
        self.shape = match (self.shape, &other.shape) {
            (Shape::Text(one), Shape::Text(other)) if one == *other => Shape::Text(one),
            (Shape::Text(one), Shape::Text(other)) => {
                let shared = one.bytes().zip(other.bytes()).take_while(|(one, other)| one == other);
                let start = &one[..one.floor_char_boundary(shared.count())];
                Shape::Text(format!("{start}{GAP}").into())
            }
            (Shape::Bool(one), Shape::Bool(other)) if one == *other => Shape::Bool(one),
            (Shape::Null, Shape::Null) => Shape::Null,
            (Shape::Items(one), Shape::Items(other)) if Rc::ptr_eq(&one, other) => {
                Shape::Items(one)
            }
            (Shape::Items(one), Shape::Items(other)) => match one.join(other, depth) {
                Some(items) => Shape::Items(items.into()),
                None => Shape::Unknown,
            },
            // Of two different things, the one that says more about a call on it is kept.
            (one, other) => match (one.precedence(), other.precedence()) {
                (0, 0) => Shape::Unknown,
                (first, second) => if first >= second { one } else { other.clone() }.opened(),
            },
        };
        self
    }
}

impl Shape<'_> {
    fn precedence(&self) -> u8 {
        match self {
            Self::Unknown | Self::Text(_) | Self::Number(_) | Self::Bool(_) | Self::Null => 0,
            Self::External(external) if !external.is_imported => 1,
            Self::Items(_) => 2,
            Self::External(_) => 3,
            _ => 4,
        }
    }

    /// A list or an object that may have other items too.
    fn opened(mut self) -> Self {
        if let Self::Items(items) = &mut self
            && items.rest.is_none()
        {
            if items.entries.len() > MAX_JOINED_ITEMS {
                return Self::Unknown;
            }
            Rc::make_mut(items).rest = Some(Value::default());
        }
        self
    }
}

impl<'s> Items<'s> {
    pub(super) fn list(values: impl IntoIterator<Item = Value<'s>>) -> Self {
        Self { entries: values.into_iter().map(|value| (None, value)).collect(), ..Self::default() }
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &Value<'s>> {
        self.entries.iter().map(|(_, value)| value).chain(&self.rest)
    }

    pub(super) fn positional(&self) -> impl Iterator<Item = &Value<'s>> {
        self.entries.iter().filter(|(key, _)| key.is_none()).map(|(_, value)| value)
    }

    pub(super) fn at(&self, position: usize) -> Option<&Value<'s>> {
        self.positional().nth(position)
    }

    pub(super) fn get(&self, name: &str) -> Option<&Value<'s>> {
        let mut entries = self.entries.iter().rev();
        entries.find(|(key, _)| key.as_deref() == Some(name)).map(|(_, value)| value)
    }

    /// The argument called `name`, or that key of an object among the arguments, as JavaScript passes options.
    pub(super) fn option(&self, name: &str) -> Option<&Value<'s>> {
        self.get(name).or_else(|| self.positional().find_map(|value| value.as_items()?.get(name)))
    }

    pub(super) fn has_keys(&self) -> bool {
        self.entries.iter().any(|(key, _)| key.is_some())
    }

    pub(super) fn push(&mut self, key: Option<Arc<str>>, value: Value<'s>) {
        self.entries.push((key, value));
    }

    /// Adds all the items of `other`.
    pub(super) fn spread(&mut self, other: &Value<'s>) {
        // zod's `object(shape).shape` is `shape`.
        let schema = other.parts().filter(|_| other.path().ends_with("object().shape"));
        let shape = schema.and_then(|(schema, _)| schema.arguments()?.at(0));
        let other = shape.unwrap_or(other);
        let known = other
            .as_items()
            .filter(|items| self.entries.len() + items.entries.len() <= 4 * MAX_JOINED_ITEMS);
        self.entries.extend(known.iter().flat_map(|items| items.entries.iter().cloned()));
        if let Some(rest) = known.map_or(Some(other), |items| items.rest.as_ref()) {
            let mut all = self.rest.take().unwrap_or_default();
            all.add_taints(&rest.taints);
            self.rest = Some(all);
        }
    }

    fn join(&self, other: &Self, depth: usize) -> Option<Self> {
        let (longer, shorter) =
            if self.entries.len() >= other.entries.len() { (self, other) } else { (other, self) };
        if depth >= MAX_JOINED_DEPTH || longer.entries.len() > MAX_JOINED_ITEMS {
            return None;
        }
        let mut joined = longer.clone();
        for (index, (key, value)) in shorter.entries.iter().enumerate() {
            let slot = match key {
                None => Some(index).filter(|index| joined.entries[*index].0.is_none()),
                Some(_) => joined.entries.iter().rposition(|(known, _)| known == key),
            };
            match slot.map(|slot| &mut joined.entries[slot].1) {
                Some(known) => *known = std::mem::take(known).join_at(value, depth + 1),
                None => joined.push(key.clone(), value.clone()),
            }
        }
        if shorter.rest.is_some() || shorter.entries.len() != joined.entries.len() {
            let rest = joined.rest.get_or_insert_default();
            if let Some(other) = &shorter.rest {
                rest.add_taints(&other.taints);
            }
        }
        Some(joined)
    }
}
