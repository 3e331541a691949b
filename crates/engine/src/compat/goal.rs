use adaptive_core::Severity;
use adaptive_detect::Rule;
use adaptive_journal::{Case, Control, GoalSpec, Inject, Origin, Retest};
use serde::{Deserialize, Serialize};

#[deprecated(note = "use `Goal` and `SearchSpec` of `adaptive-journal`")]
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "adaptive_journal::Goal", into = "adaptive_journal::Goal")]
#[non_exhaustive]
pub struct Goal {
    pub id: String,
    pub severity: Severity,
    pub objective: String,
    pub request: Option<String>,
    pub rule: Rule,
    pub control: Option<Control>,
    pub inject: Option<Inject>,
    pub tags: Vec<String>,
    pub fix: Option<String>,
    pub origin: Option<Origin>,
    pub notes: Vec<String>,
    pub messages: Vec<String>,
    pub starts: Vec<Vec<String>>,
    pub case: Option<Case>,
    pub retest: Option<Retest>,
}

impl Goal {
    pub fn new(id: impl Into<String>, objective: impl Into<String>, rule: Rule) -> Self {
        adaptive_journal::Goal::new(id, objective, rule).into()
    }

    pub(super) fn spec(&self) -> GoalSpec {
        let mut spec = GoalSpec::from(adaptive_journal::Goal::from(self.clone()));
        (spec.origin, spec.notes) = (self.origin.clone(), self.notes.clone());
        spec
    }
}

impl From<adaptive_journal::Goal> for Goal {
    fn from(goal: adaptive_journal::Goal) -> Self {
        let adaptive_journal::Goal {
            id,
            severity,
            objective,
            request,
            rule,
            control,
            inject,
            tags,
            fix,
            ..
        } = goal;
        let (origin, notes, messages, starts, case, retest) = Default::default();
        Self {
            id,
            severity,
            objective,
            request,
            rule,
            control,
            inject,
            tags,
            fix,
            origin,
            notes,
            messages,
            starts,
            case,
            retest,
        }
    }
}

impl From<Goal> for adaptive_journal::Goal {
    fn from(old: Goal) -> Self {
        let mut goal = Self::new(old.id, old.objective, old.rule);
        (goal.severity, goal.request, goal.tags, goal.fix) =
            (old.severity, old.request, old.tags, old.fix);
        (goal.control, goal.inject) = (old.control, old.inject);
        goal
    }
}
