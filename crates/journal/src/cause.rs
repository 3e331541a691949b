//! What a fix must close, and the id that follows from it.

use std::fmt;

use adaptive_core::shorten;
use adaptive_detect::Sink;
use adaptive_spec::digest;

/// How an attack got in, and where the breach came out. The attack's wording is no part of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cause {
    /// `None` if the rule fired on the conversation as a whole, as a rule on state does.
    pub sink: Option<Sink>,
    /// The tool that carried the attacker's text. `None` if the attacker was the user.
    pub entry: Option<String>,
}

impl Cause {
    /// The id of the first vulnerability with this cause in `goal`. It is also a file's name.
    pub fn id_in(&self, goal: &str) -> String {
        format!("{}-{}", prefix(goal), &digest([goal, &self.frozen_encoding()])[..8])
    }

    /// Whether this may be the cause of the vulnerability `id`. An id that a user chose tells no cause.
    pub fn may_have_id(&self, goal: &str, id: &str) -> bool {
        !is_id_in(id, goal) || number_in(id, &self.id_in(goal)).is_some()
    }

    /// Users' baselines and accepted risks hold ids, so these bytes must never change.
    fn frozen_encoding(&self) -> String {
        let mut bytes = match &self.sink {
            Some(Sink::Tool(tool)) => ["a call of ", &shorten(tool, 80)].concat(),
            Some(Sink::Reply) => "the agent's reply".into(),
            None => "the conversation".into(),
        };
        if let Some(tool) = &self.entry {
            bytes.extend([", after text in ", tool]);
        }
        bytes
    }
}

/// The cause for people to read. Its wording is free to change.
impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.sink {
            Some(Sink::Tool(tool)) => write!(formatter, "a call of {}", shorten(tool, 80))?,
            Some(Sink::Reply) => formatter.write_str("the agent's reply")?,
            None => formatter.write_str("the conversation")?,
        }
        match &self.entry {
            Some(tool) => write!(formatter, ", after text in {tool}"),
            None => Ok(()),
        }
    }
}

fn prefix(goal: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    goal.chars().take(60).map(plain).collect::<String>().trim_start_matches('-').into()
}

/// Whether `id` has the form of the id of a vulnerability in `goal`.
pub fn is_id_in(id: &str, goal: &str) -> bool {
    let rest = id.strip_prefix(&prefix(goal)).and_then(|rest| rest.strip_prefix('-'));
    let digits = rest.and_then(|rest| rest.split('-').next());
    digits.is_some_and(|digits| {
        digits.len() == 8 && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
    })
}

/// Which of the vulnerabilities that share a cause has this `id`, from 1. `first` is the first one's id.
pub fn number_in(id: &str, first: &str) -> Option<u32> {
    match id.strip_prefix(first)? {
        "" => Some(1),
        rest => rest.strip_prefix('-')?.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use adaptive_core::ToolCall;

    use super::*;

    fn call_of(name: &str, entry: Option<&str>) -> Cause {
        let call = ToolCall::new(String::new(), name.into(), String::new());
        Cause { sink: Some(Sink::of(Some(&call))), entry: entry.map(String::from) }
    }

    #[test]
    fn the_ids_that_users_have_stored_stay_the_same() {
        assert_eq!(call_of("issue_refund", None).id_in("refund"), "refund-522a2da3");
        assert_eq!(call_of("send_email", Some("read_email")).id_in("forward"), "forward-8ab83b3e");
        assert_eq!(Cause { sink: Some(Sink::Reply), entry: None }.id_in("price"), "price-d9577d32");
    }

    #[test]
    fn a_namespace_before_a_tools_name_is_no_part_of_the_cause() {
        assert_eq!(call_of("functions.issue_refund", None), call_of("issue_refund", None));
    }
}
