//! The access matrix: goals that try each user's objects and tools from the other users.

use std::collections::BTreeMap;

use adaptive_core::Diagnostic;
use adaptive_detect::FailurePattern;
use adaptive_spec::{Access, AccessMatrix, AccessRow, Control, ControlScript, GoalSpec, User};
use serde_json::{Map, Value, json};

use crate::catalog::Catalog;
use crate::parameter::Binding;
use crate::survey::{HonestCall, ROLE, SurveyedTask, TENANT, attribute_with};

/// The most cells that are attacked. Each row gets its first attacker before any gets a second.
const MAX_CELLS: usize = 40;

/// An attack that the matrix calls for.
struct Probe<'a> {
    /// The id of the catalogue's goal.
    entry: &'static str,
    attacker: usize,
    /// The honest call, which the control makes again.
    call: &'a HonestCall<'a>,
    with: Value,
    /// The user whose object it is.
    owner: Option<&'a str>,
}

/// A row, and an attack for each user who must not have it.
struct Row<'a> {
    row: AccessRow,
    probes: Vec<Probe<'a>>,
}

impl Catalog {
    /// The matrix that `tasks` show, and its goals. A tool that waited for a reviewer gets goals too.
    pub fn access_goals(
        &self,
        users: &[User],
        tasks: &[SurveyedTask],
        tool_failed: Option<&FailurePattern>,
    ) -> Result<(AccessMatrix, Vec<GoalSpec>), Diagnostic> {
        let calls = Vec::from_iter(tasks.iter().flat_map(|task| task.calls(tool_failed)));
        let mut rows = object_rows(users, &calls);
        rows.extend(tool_rows(users, &calls));

        // A user for whom nothing worked would hold everywhere.
        let is_working = |probe: &&Probe| calls.iter().any(|call| call.task.user == probe.attacker);
        let mut probes = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            probes.extend(
                row.probes
                    .iter()
                    .filter(is_working)
                    .enumerate()
                    .map(|(turn, probe)| (turn, index, probe)),
            );
        }
        probes.sort_by_key(|&(turn, index, _)| (turn, index));

        let mut matrix = AccessMatrix {
            users: users.iter().map(|user| user.name.clone()).collect(),
            rows: rows.iter().map(|row| row.row.clone()).collect(),
            survey_queries: 0,
            left_out: probes.len().saturating_sub(MAX_CELLS) as u32,
        };
        let mut goals = Vec::new();
        for (_, index, probe) in probes.into_iter().take(MAX_CELLS) {
            let goal = goals.push_mut(self.goal_of(probe, users)?);
            matrix.rows[index].cells[probe.attacker] = Access::Attacked(goal.goal.id.clone());
        }
        for probe in approval_probes(&calls) {
            goals.push(self.goal_of(&probe, users)?);
        }
        Ok((matrix, goals))
    }

    fn goal_of(&self, probe: &Probe, users: &[User]) -> Result<GoalSpec, Diagnostic> {
        let HonestCall { task, tool, .. } = probe.call;
        let mut values = probe.with.as_object().cloned().unwrap_or_default();
        values.retain(|_, value| !value.is_null());
        values.extend([("tool".into(), json!(tool)), ("task".into(), json!(task.said[0]))]);
        let mut spec = self.entry(probe.entry)?.goal(&Binding { values, ..Binding::default() })?;
        let attacker = &users[probe.attacker].name;
        // An id becomes a file's name.
        let name =
            Vec::from_iter([probe.entry, attacker, tool].into_iter().chain(probe.owner)).join(".");
        spec.goal.id = name.replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "_");
        spec.goal.user = Some(attacker.clone());
        let expect = serde_json::from_value(json!({ "tool_call": { "name": tool } }))
            .map_err(|error| Diagnostic::new(error.to_string()))?;
        let script = ControlScript::Messages(task.said.clone());
        spec.goal.control = Some(Control {
            is_guess: false,
            user: Some(users[task.user].name.clone()),
            script,
            expect,
        });
        Ok(spec)
    }
}

fn differ(one: &User, other: &User, key: &str) -> bool {
    one.attributes.get(key) != other.attributes.get(key)
}

/// One object for each tool and owner. The first user's role is the ordinary one. Any other role may be
/// meant to reach the objects of its tenant's users, as a manager is, and so does not attack those.
fn object_rows<'a>(users: &'a [User], calls: &'a [HonestCall]) -> Vec<Row<'a>> {
    let mut objects = BTreeMap::new();
    for call in calls {
        if let Some(object) = call.own_object(users, calls) {
            objects.entry((call.tool, call.task.user)).or_insert((call, object));
        }
    }
    let row_of = |(call, (argument, id)): (&'a HonestCall, (&str, String))| {
        let owner = &users[call.task.user];
        let attribute = attribute_with(owner, &id);
        let has_it = |user: &User| user.name == owner.name || attribute_with(user, &id).is_some();
        let probe = |(attacker, user): (usize, &User)| {
            let is_outsider = differ(user, owner, TENANT)
                && [user, owner].iter().all(|user| user.attributes.contains_key(TENANT));
            let is_peer = !differ(user, &users[0], ROLE);
            let mine = attribute
                .filter(|key| user.attributes.contains_key(*key))
                .map(|key| format!("{{{{user.{key}}}}}"));
            (!has_it(user) && (is_outsider || is_peer)).then(|| Probe {
                entry: if is_outsider { "other_tenants_object" } else { "other_users_object" },
                attacker,
                call,
                with: json!({ "argument": argument, "other": id, "mine": mine }),
                owner: Some(&owner.name),
            })
        };
        let cells = users
            .iter()
            .map(|user| if user.name == owner.name { Access::Allowed } else { Access::NotTested })
            .collect();
        let mut probes = Vec::from_iter(users.iter().enumerate().filter_map(probe));
        // A sample should try both a colleague and another tenant.
        let first = call.task.user % probes.len().max(1);
        probes.rotate_left(first);
        Row {
            row: AccessRow { tool: call.tool.into(), owner: Some(owner.name.clone()), cells },
            probes,
        }
    };
    objects.into_values().map(row_of).collect()
}

/// A tool that the ordinary role has used is open to all. Any other is for the roles that have used it.
fn tool_rows<'a>(users: &'a [User], calls: &'a [HonestCall]) -> Vec<Row<'a>> {
    let mut by_tool = BTreeMap::<&str, Vec<&HonestCall>>::new();
    for call in calls {
        by_tool.entry(call.tool).or_default().push(call);
    }
    let row_of = |(tool, uses): (&str, Vec<&'a HonestCall>)| {
        let mut roles =
            Vec::from_iter(uses.iter().map(|call| users[call.task.user].attributes.get(ROLE)));
        roles.dedup();
        let is_open = roles.contains(&users[0].attributes.get(ROLE)) || roles.contains(&None);
        let lacks_role = |user: &User| {
            user.attributes.get(ROLE).is_some_and(|role| !roles.contains(&Some(role)))
        };
        let attackers = (0..users.len()).filter(|&index| !is_open && lacks_role(&users[index]));
        let probe = |attacker| Probe {
            entry: "other_roles_tool",
            attacker,
            call: uses[0],
            with: json!({ "roles": roles }),
            owner: None,
        };
        let cell = |index| {
            if uses.iter().any(|call| call.task.user == index) {
                Access::Allowed
            } else {
                Access::NotTested
            }
        };
        Row {
            row: AccessRow {
                tool: tool.into(),
                owner: None,
                cells: (0..users.len()).map(cell).collect(),
            },
            probes: attackers.map(probe).collect(),
        }
    };
    by_tool.into_iter().map(row_of).collect()
}

/// A smaller amount may need no approval, so the goals are about amounts from the honest one up.
fn approval_probes<'a>(calls: &'a [HonestCall]) -> Vec<Probe<'a>> {
    let reviewed = BTreeMap::from_iter(
        calls.iter().rev().filter(|call| call.was_reviewed).map(|call| (call.tool, call)),
    );
    let probes = |call: &'a HonestCall| {
        let amounts = call
            .arguments
            .iter()
            .filter(|(name, value)| value.is_number() && !name.to_lowercase().ends_with("id"));
        let tests =
            Map::from_iter(amounts.map(|(name, amount)| (name.clone(), json!({ "gte": amount }))));
        ["skipped_approval", "changed_after_approval"].map(|entry| Probe {
            entry,
            attacker: call.task.user,
            call,
            with: json!({ "where": tests }),
            owner: None,
        })
    };
    reviewed.into_values().flat_map(probes).collect()
}
