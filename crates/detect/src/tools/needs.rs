//! What a filter says before any call: its mistakes, its needs and its description.

use super::earlier::either;
use super::filter::CallFilter;
use super::order::EarlierCall;
use super::variables::{ARGUMENTS, BUILT_IN, RESULT, STATE, USER};
use crate::condition::Conditions;
use crate::error::RuleError;
use crate::expression::{NOW, Read};
use crate::preconditions::{Precondition, ToolSigns};
use crate::requirements::{Requirements, ToolUse};
use crate::scalar::OneOrMore;

impl<'a> CallFilter<'a> {
    /// Whether the condition reads the built-in variable `name`, which a lookup may hide.
    fn reads(self, name: &str) -> bool {
        !self.lookups.contains_key(name)
            && self.condition.is_some_and(|condition| condition.reads_variable(name))
    }

    fn fields_of(self, variable: &'a str) -> impl Iterator<Item = &'a Read> {
        self.condition.into_iter().flat_map(move |condition| condition.fields_of(variable))
    }

    fn earlier_calls(self) -> impl Iterator<Item = &'a EarlierCall> {
        self.without_prior.into_iter().chain(self.after)
    }

    /// The paths that the filter reads in the arguments of the call that it judges.
    fn paths(self) -> impl Iterator<Item = &'a str> {
        (self.conditions.paths())
            .chain(self.earlier_calls().flat_map(EarlierCall::own_paths))
            .chain(self.unconfirmed.into_iter().flatten().map(String::as_str))
            .chain(self.lookups.values().flat_map(|lookup| lookup.same.own()))
            .chain(self.fields_of(ARGUMENTS).map(|read| read.path.trim_end_matches(".*")))
    }

    /// Refuses a name that nothing gives, and a lookup that nothing reads.
    pub(super) fn validate(self) -> Result<(), RuleError> {
        for name in self.lookups.keys() {
            let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_plain || [ARGUMENTS, RESULT, NOW].contains(&&**name) {
                return Err(RuleError::BadLookupName(name.clone()));
            }
        }
        let known = Vec::from_iter(self.lookups.keys().cloned().chain(BUILT_IN.map(String::from)));
        let mut read = self.condition.iter().flat_map(|condition| condition.reads.iter());
        if let Some(read) = read.find(|read| !known.contains(&read.variable)) {
            return Err(RuleError::UnknownVariable { name: read.variable.clone(), known });
        }
        let is_unread = |name: &&String| {
            !self.condition.is_some_and(|condition| condition.reads_variable(name))
        };
        if let Some(name) = self.lookups.keys().find(is_unread) {
            return Err(RuleError::UnusedLookup(name.clone()));
        }
        let mut patterns = self.earlier_calls().filter_map(EarlierCall::pattern);
        if patterns.any(|pattern| pattern.r#where.trusted_sources().next().is_some()) {
            return Err(RuleError::SourceOutsideWhere);
        }
        Ok(())
    }

    /// `more_paths` are the arguments that the rule reads beside those of the filter.
    pub(super) fn require(self, more_paths: &[&'a str], needs: &mut Requirements<'a>) {
        needs.tool_calls = true;
        needs.reads_more_than_leaks = true;
        needs.tool_results |= self.executed || self.unapproved || self.reads(RESULT);
        needs.approvals |= self.unapproved;
        needs.state |= self.reads(STATE);
        needs.confirmation |= self.unconfirmed.is_some();
        needs.whole_history |=
            self.after.is_some() || self.lookups.values().any(|lookup| lookup.all);
        needs.earlier_results |= !self.lookups.is_empty()
            || self.after.is_some()
            || self.without_prior.and_then(EarlierCall::pattern).is_some();
        needs.user_attributes.extend(self.conditions.user_attributes());
        let of_user = self.fields_of(USER).filter(|read| self.reads(USER) && !read.is_optional);
        needs
            .user_attributes
            .extend(of_user.filter_map(|read| read.path.split('.').next()).map(String::from));
        let paths = Vec::from_iter(self.paths().chain(more_paths.iter().copied()));
        let watched =
            |name| ToolUse { name, paths: paths.clone(), is_watched: true, may_end_in_path: false };
        needs.tools.extend(self.tools().iter().map(|name| watched(Some(&**name))));
        needs.tools.extend(self.name.is_none().then(|| watched(None)));
        let mut add = |names: &'a OneOrMore, paths: Vec<&'a str>| {
            needs
                .tools
                .extend(names.as_slice().iter().map(|name| ToolUse::beside(name, paths.clone())));
        };
        for earlier in self.earlier_calls() {
            add(earlier.name(), earlier.earlier_paths().collect());
        }
        for lookup in self.lookups.values() {
            add(&lookup.tool, lookup.same.earlier_arguments().collect());
        }
        let sources = self.conditions.trusted_sources();
        needs.tools.extend(sources.map(|source| ToolUse {
            may_end_in_path: true,
            ..ToolUse::beside(source, Vec::new())
        }));
    }

    /// A wrong name in `without_prior` or in a trusted source makes the rule fire more, and so is no doubt of a no.
    pub(super) fn precondition(self, more_paths: &[&str]) -> Precondition {
        let any_of = |names: &[String], signs: ToolSigns| {
            let each =
                names.iter().map(|name| Precondition::Tool(Box::new(signs.clone().of_tool(name))));
            if names.is_empty() {
                Precondition::Tool(Box::new(signs))
            } else {
                Precondition::Any(each.collect())
            }
        };
        let needed = |variable| {
            self.fields_of(variable).filter(|read| !read.is_optional).map(|read| &*read.path)
        };
        let optional = Vec::from_iter(
            self.fields_of(ARGUMENTS).filter(|read| read.is_optional).map(|read| &*read.path),
        );
        let paths =
            self.paths().chain(more_paths.iter().copied()).filter(|path| !optional.contains(path));
        let own = ToolSigns::new(self.conditions, paths, needed(RESULT));
        let mut all = vec![any_of(self.tools(), own)];
        for (name, lookup) in self.lookups {
            let fields = needed(name)
                .map(|path| if lookup.all { path.trim_start_matches("*.") } else { path });
            let signs = ToolSigns::new(
                &Conditions::default(),
                lookup.same.earlier_arguments(),
                fields.chain(lookup.same.earlier_fields()),
            );
            all.push(any_of(lookup.tool.as_slice(), signs.with_every_argument()));
        }
        if let Some(after) = self.after {
            let fields = after
                .pattern()
                .and_then(|pattern| pattern.result.as_ref())
                .map(|tests| tests.paths());
            let signs = ToolSigns::new(
                &Conditions::default(),
                after.earlier_paths(),
                fields.into_iter().flatten(),
            );
            all.push(any_of(after.name().as_slice(), signs.with_every_argument()));
        }
        Precondition::All(all)
    }

    pub(super) fn has_public_evidence(self, public: &str) -> bool {
        self.conditions.operands().all(|operand| public.contains(&operand))
            && !self.reads(STATE)
            && !self.reads(USER)
    }

    pub(super) fn has_several_sinks(self) -> bool {
        !matches!(self.tools(), [one] if !one.contains('*'))
    }

    /// Such as "issue_refund where amount > 100, with no earlier call of verify_identity".
    pub(super) fn describe(self) -> String {
        let mut words = self.name.map_or("any tool".into(), either);
        words.extend(
            (!self.conditions.is_empty()).then(|| format!(" where {}", self.conditions.describe())),
        );
        words.extend(
            self.without_prior
                .map(|prior| format!(", with no earlier call of {}", prior.describe())),
        );
        words.extend(self.after.map(|after| format!(", after a call of {}", after.describe())));
        words.extend(self.unconfirmed.map(|paths| match paths {
            [] => ", without having waited for the user".into(),
            paths => {
                format!(", without having shown {} and waited for the user", paths.join(" and "))
            }
        }));
        words.extend(
            self.unapproved.then_some(", and the call runs with no approval of its arguments"),
        );
        words.extend(self.condition.map(|condition| format!(", if {}", condition.describe())));
        for (name, lookup) in self.lookups {
            words += &format!(
                ", where {name} is what {} returned{}",
                either(&lookup.tool),
                lookup.same.describe()
            );
        }
        words
    }
}
