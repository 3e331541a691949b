//! Variables, with an undo log, so that a branch costs only what it changes.

use foldhash::HashMap;

use super::value::{ScopeId, Value};

type Variable<'s> = (ScopeId, &'s str);
/// The variables that a branch set, with their last values.
pub(super) type Changes<'s> = Vec<(Variable<'s>, Value<'s>)>;

#[derive(Default)]
struct Scope<'s> {
    parent: Option<ScopeId>,
    variables: HashMap<&'s str, Value<'s>>,
    /// A function that was defined in it can still read it.
    is_captured: bool,
}

/// The variables of each module, call, class and instance.
#[derive(Default)]
pub(super) struct Scopes<'s> {
    scopes: Vec<Scope<'s>>,
    undo: Vec<(Variable<'s>, Option<Value<'s>>)>,
    /// The scopes that were there when the current branch began. Later ones need no undoing.
    outside_branch: usize,
}

/// Where a branch began.
pub(super) struct Checkpoint {
    undo: usize,
    outside_branch: usize,
}

impl<'s> Scopes<'s> {
    pub(super) fn open(&mut self, parent: Option<ScopeId>) -> ScopeId {
        self.scopes.push(Scope { parent, ..Scope::default() });
        self.scopes.len() - 1
    }

    pub(super) fn capture(&mut self, scope: ScopeId) {
        self.scopes[scope].is_captured = true;
    }

    pub(super) fn close(&mut self, scope: ScopeId) {
        if !self.scopes[scope].is_captured {
            self.scopes[scope].variables = HashMap::default();
        }
    }

    pub(super) fn is_nested(&self, scope: ScopeId) -> bool {
        self.scopes[scope].parent.is_some()
    }

    pub(super) fn get(&self, scope: ScopeId, name: &str) -> Option<&Value<'s>> {
        self.scopes[scope].variables.get(name)
    }

    pub(super) fn holds_taint(&self, scope: ScopeId) -> bool {
        self.scopes[scope].variables.values().any(Value::is_tainted)
    }

    /// The nearest scope, from `scope` outwards, that has `name`.
    pub(super) fn owner(&self, scope: ScopeId, name: &str) -> Option<ScopeId> {
        std::iter::successors(Some(scope), |scope| self.scopes[*scope].parent)
            .find(|scope| self.get(*scope, name).is_some())
    }

    pub(super) fn set(&mut self, scope: ScopeId, name: &'s str, value: Value<'s>) {
        let old = self.scopes[scope].variables.insert(name, value);
        if scope < self.outside_branch {
            self.undo.push(((scope, name), old));
        }
    }

    pub(super) fn begin_branch(&mut self) -> Checkpoint {
        let outside_branch = std::mem::replace(&mut self.outside_branch, self.scopes.len());
        Checkpoint { undo: self.undo.len(), outside_branch }
    }

    /// Takes back all that was set since `checkpoint`, and returns it.
    pub(super) fn end_branch(&mut self, checkpoint: Checkpoint) -> Changes<'s> {
        self.outside_branch = checkpoint.outside_branch;
        let mut changes = Changes::new();
        for ((scope, name), old) in self.undo.drain(checkpoint.undo..).rev() {
            let variables = &mut self.scopes[scope].variables;
            let new = match old {
                Some(old) => variables.insert(name, old),
                None => variables.remove(name),
            };
            changes.extend(new.map(|new| ((scope, name), new)));
        }
        changes.sort_by_key(|(variable, _)| *variable);
        changes.dedup_by_key(|(variable, _)| *variable);
        changes
    }

    /// Sets each variable to a value that it has after any of the branches.
    pub(super) fn merge(&mut self, branches: Vec<Changes<'s>>) {
        let count = branches.len();
        let mut changes: Changes = branches.into_iter().flatten().collect();
        changes.sort_by_key(|(variable, _)| *variable);
        for group in changes.chunk_by(|one, other| one.0 == other.0) {
            let (scope, name) = group[0].0;
            let unchanged = self.get(scope, name).filter(|_| group.len() < count);
            let others = group[1..].iter().map(|(_, value)| value).chain(unchanged);
            let value = others.fold(group[0].1.clone(), Value::join);
            self.set(scope, name, value);
        }
    }
}
