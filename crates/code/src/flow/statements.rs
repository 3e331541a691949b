//! Statements: branches, loops, and what holds after them.

use foldhash::HashMap;

use super::Interpreter;
use super::scopes::Changes;
use super::taint::{Cleared, Event, either};
use super::value::{Shape, Value};
use crate::project::Location;
use crate::syntax::{Block, Expr, Loop, Statement, Try};

/// A loop over a list of up to this many known items runs once for each.
const MAX_UNROLLED: usize = 200;
/// With more branches than this, a variable that a branch leaves alone keeps its hazards there.
const MAX_REFINED_BRANCHES: usize = 8;

/// Where the walk goes after a statement.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Flow {
    Returns,
    Breaks,
    Continues,
}

pub(super) struct Branch<'s> {
    flow: Flow,
    changes: Changes<'s>,
    cleared: Cleared,
}

impl<'s> Interpreter<'s> {
    pub(super) fn block(&mut self, block: &'s [Statement<'s>]) -> Flow {
        self.depth += 1;
        let flow = block
            .iter()
            .map(|statement| self.statement(statement))
            .find(|flow| *flow != Flow::Continues);
        self.depth -= 1;
        flow.unwrap_or(Flow::Continues)
    }

    fn statement(&mut self, statement: &'s Statement<'s>) -> Flow {
        match statement {
            // A call that never returns, such as `sys.exit()`, is neither true nor false.
            Statement::Expression(expr) => match self.eval(expr).facts {
                Some(facts) if facts.if_true.is_none() && facts.if_false.is_none() => {
                    return Flow::Returns;
                }
                _ => {}
            },
            Statement::Import(import) => self.import(import),
            Statement::If(arms, otherwise) => return self.choose(arms, otherwise),
            Statement::Loop(repeated) => self.repeat(repeated),
            Statement::Breakable(block) if self.block(block) == Flow::Returns => {
                return Flow::Returns;
            }
            Statement::Breakable(_) => {}
            Statement::Try(attempt) => return self.attempt(attempt),
            Statement::Return(expr) => {
                let mut value = self.eval(expr);
                let name = self.frame.function.map_or("", |function| function.name);
                self.record_step(&mut value, self.here(expr.span), Event::ReturnedBy(name));
                self.give_back(value);
                return Flow::Returns;
            }
            Statement::Raise(expr) => {
                self.eval(expr);
                return Flow::Returns;
            }
            Statement::Outer(name) => self.frame.outer_names.push(name),
            Statement::Break => {
                self.frame.breaks += 1;
                return Flow::Breaks;
            }
        }
        Flow::Continues
    }

    pub(super) fn give_back(&mut self, value: Value<'s>) {
        let value = self.settled(value, &self.frame.cleared);
        let frame = &mut self.frame;
        frame.returned =
            Some(frame.returned.take().map_or(value.clone(), |earlier| earlier.join(&value)));
        frame.cleared_on_return =
            either(frame.cleared_on_return.take(), Some(frame.cleared.clone()));
    }

    fn choose(&mut self, arms: &'s [(Expr<'s>, Block<'s>)], otherwise: &'s Block<'s>) -> Flow {
        let mut branches = Vec::new();
        for (condition, body) in arms {
            let condition = self.eval(condition);
            let facts = self.facts(&condition);
            branches.extend(
                facts.if_true.map(|cleared| self.branch(&cleared, |this| this.block(body))),
            );
            let Some(cleared) = facts.if_false else { return self.merge(branches) };
            self.assume(&cleared);
        }
        branches.push(self.branch(&Cleared::default(), |this| this.block(otherwise)));
        self.merge(branches)
    }

    fn repeat(&mut self, Loop { target, source, body }: &'s Loop<'s>) {
        let source = self.eval(source);
        let (items, is_complete) = self.iterate(&source, self.here(target.span));
        let before = self.frame.cleared.clone();
        let breaks = self.frame.breaks;
        for item in items {
            let run = self.branch(&Cleared::default(), |this| {
                this.bind(target, item, true);
                this.block(body)
            });
            // If an attacker's list is empty, there is nothing in it to check.
            let always_runs = (is_complete || source.is_tainted()) && run.flow == Flow::Continues;
            let mut branches = vec![run];
            if !always_runs || self.frame.breaks > breaks {
                self.frame.cleared = before.clone();
                branches.push(self.branch(&Cleared::default(), |_| Flow::Continues));
            }
            self.merge(branches);
        }
    }

    /// The items of `source`, or one that stands for all of them; and whether they are each item.
    pub(super) fn iterate(&mut self, source: &Value<'s>, at: Location) -> (Vec<Value<'s>>, bool) {
        let Some(items) = source.as_items().filter(|items| !items.entries.is_empty()) else {
            return (vec![self.any_item(source, at)], false);
        };
        if items.entries.len() > MAX_UNROLLED || !self.can_go_deeper() {
            return (vec![self.any_item(source, at)], false);
        }
        let known = items.entries.iter().map(|(key, value)| match key {
            Some(key) => Shape::Text(key.clone()).into(),
            None => value.clone(),
        });
        let others = items.rest.as_ref().map(|rest| self.any_item(rest, at));
        (known.chain(others).collect(), items.rest.is_none())
    }

    /// A value that may be any item of `source`.
    pub(super) fn any_item(&mut self, source: &Value<'s>, at: Location) -> Value<'s> {
        let mut item = source.extended("[]");
        if let Some(items) = source.as_items() {
            let known =
                items.values().take(MAX_UNROLLED).cloned().reduce(|all, next| all.join(&next));
            item = known.map_or(item.clone(), |known| known.join(&item));
        }
        let taints: Vec<_> =
            source.taints.iter().map(|taint| self.found.history.field(*taint, None, at)).collect();
        item.add_taints(if source.as_items().is_some() { &source.taints } else { &taints });
        item
    }

    fn attempt(&mut self, Try { body, handlers, finally }: &'s Try<'s>) -> Flow {
        let mut branches = vec![self.branch(&Cleared::default(), |this| this.block(body))];
        let begun = branches[0].changes.clone();
        let partly = |this: &mut Self, block| {
            this.scopes.merge(vec![begun.clone(), Changes::new()]);
            this.block(block)
        };
        for handler in handlers {
            branches.push(self.branch(&Cleared::default(), |this| partly(this, handler)));
        }
        match self.merge(branches) {
            Flow::Continues => self.block(finally),
            flow => flow.min(partly(self, finally)),
        }
    }

    pub(super) fn assume(&mut self, cleared: &Cleared) {
        self.frame.cleared = std::mem::take(&mut self.frame.cleared).and(cleared);
    }

    /// Walks one branch, in which `assumed` holds, and takes back what it did.
    pub(super) fn branch(
        &mut self,
        assumed: &Cleared,
        walk: impl FnOnce(&mut Self) -> Flow,
    ) -> Branch<'s> {
        let checkpoint = self.scopes.begin_branch();
        let before = self.frame.cleared.clone();
        self.assume(assumed);
        let flow = walk(self);
        let cleared = std::mem::replace(&mut self.frame.cleared, before);
        Branch { flow, changes: self.scopes.end_branch(checkpoint), cleared }
    }

    /// Goes on from the end of any of the branches.
    pub(super) fn merge(&mut self, mut branches: Vec<Branch<'s>>) -> Flow {
        let flow = branches.iter().map(|branch| branch.flow).max().unwrap_or(Flow::Returns);
        branches.retain_mut(|branch| {
            // What a branch set in an instance or a module outlives its `return`.
            let returns = branch.flow == Flow::Returns;
            branch.changes.retain(|((scope, _), _)| !returns || *scope != self.frame.scope);
            !returns || !branch.changes.is_empty()
        });
        let changed =
            branches.iter().flat_map(|branch| &branch.changes).map(|(variable, _)| *variable);
        let mut changed: Vec<_> =
            changed.filter(|_| branches.len() <= MAX_REFINED_BRANCHES).collect();
        changed.sort_unstable();
        changed.dedup();
        let mut all = Vec::new();
        let mut after = None;
        for Branch { flow: own, mut changes, cleared } in branches {
            if !cleared.is_empty() {
                // In `if x not in ALLOWED: x = "default"`, the branch that leaves `x` alone has checked it.
                let is_kept = |variable: &&_| {
                    changes.binary_search_by_key(*variable, |(known, _)| *known).is_err()
                };
                let kept = changed.iter().filter(is_kept).filter_map(|&(scope, name)| {
                    Some(((scope, name), self.scopes.get(scope, name)?.clone()))
                });
                changes.extend(kept.collect::<Vec<_>>());
                for (_, value) in &mut changes {
                    *value = self.settled(std::mem::take(value), &cleared);
                }
            }
            all.push(changes);
            after = either(after, (own == flow).then_some(cleared));
        }
        self.scopes.merge(all);
        self.frame.cleared = after.unwrap_or_default();
        flow
    }

    /// `value` as it stays when the walk leaves the place where `cleared` holds.
    pub(super) fn settled(&self, mut value: Value<'s>, cleared: &Cleared) -> Value<'s> {
        if cleared.is_empty() {
            return value;
        }
        value.visit(&mut |value| {
            for taint in &mut value.taints {
                taint.hazards = self.found.history.remaining(taint, cleared);
            }
            value.taints.retain(|taint| !taint.hazards.is_empty());
            value.facts = Some(value.plain_facts().given(cleared).into());
        });
        value
    }

    pub(super) fn record_step(&mut self, value: &mut Value<'s>, at: Location, event: Event<'s>) {
        if value.is_tainted() {
            let history = &mut self.found.history;
            let mut known = HashMap::default();
            value.visit(&mut |value| {
                self.walk.spent += value.taints.len();
                for taint in &mut value.taints {
                    taint.step = *known
                        .entry(taint.step)
                        .or_insert_with(|| history.push(Some(taint.step), at, event));
                }
            });
        }
    }
}
