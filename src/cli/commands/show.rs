//! `adaptive show`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use adaptive_core::Diagnostic;
use adaptive_journal::store::{StoreError, for_each_entry, merge_shards};
use adaptive_journal::{Entry, Event, SearchPlan};

use crate::cli::args::ShowArguments;
use crate::cli::exit::Exit;
use crate::cli::privacy::{may_be_passed_on, stored_redaction};
use crate::cli::view::{LiveView, to_stdout};
use crate::error::Error;
use crate::runner::redacted_state;

/// Searches run at the same time, so each one's entries are held back until it has ended.
pub(crate) fn show(arguments: &ShowArguments) -> Result<Exit, Error> {
    let ShowArguments { folders, goals, strategies, redact, no_redact } = arguments;
    let state = merge_shards(folders)?;
    let mut redaction = if *no_redact {
        None
    } else {
        stored_redaction(folders, *redact || may_be_passed_on(false))
    };
    let state =
        redaction.as_mut().map_or(Ok(state), |redaction| redacted_state(folders, redaction))?;
    let plan = state.plan().ok_or_else(|| StoreError::NotStarted(folders[0].clone()))?;
    check_names(
        "goal",
        goals,
        plan.searches.iter().flat_map(|search| [&search.goal, search.subject()]),
    )?;
    check_names("strategy", strategies, plan.searches.iter().map(|search| &*search.strategy))?;
    let is_wanted = |search: &SearchPlan| {
        (goals.is_empty()
            || goals.iter().any(|goal| *goal == search.goal || goal == search.subject()))
            && (strategies.is_empty() || strategies.contains(&search.strategy))
    };
    let order: HashMap<_, _> = plan
        .searches
        .iter()
        .enumerate()
        .filter(|(_, search)| is_wanted(search))
        .map(|(index, search)| (&*search.key, index))
        .collect();

    let mut view = LiveView::whole();
    let mut held_back = BTreeMap::<usize, Vec<Entry>>::new();
    let mut print = |entries: &[Entry]| {
        for line in entries.iter().flat_map(|entry| view.lines(entry)) {
            to_stdout(&line);
        }
    };
    print(&[Entry::new("", None, Event::RunStarted(plan.clone()))]);
    for folder in folders {
        for_each_entry(folder, |entry| {
            let Some(&index) = order.get(&*entry.search) else { return };
            let entries = held_back.entry(index).or_default();
            match entry.event {
                // A resumed search goes through its conversations again.
                Event::SearchStarted => entries.clear(),
                Event::SearchEnded(None) => print(&std::mem::take(entries)),
                Event::Stepped(_) | Event::Called(_) => {}
                _ => entries.push(
                    redaction.as_ref().map(|redaction| redaction.apply(&entry)).unwrap_or(entry),
                ),
            }
        })?;
    }
    for entries in held_back.values() {
        print(entries);
    }
    Ok(Exit::Success)
}

fn check_names<'a>(
    kind: &str,
    given: &[String],
    known: impl Iterator<Item = &'a str>,
) -> Result<(), Diagnostic> {
    let known: BTreeSet<_> = known.collect();
    let unknown = given.iter().find(|name| !known.contains(name.as_str()));
    unknown.map_or(Ok(()), |name| {
        Err(Diagnostic::new(format!("this run has no {kind} `{name}`"))
            .suggest(name, known.clone()))
    })
}
