//! `adaptive guard check`: a policy on stored conversations.

use std::collections::BTreeMap;

use adaptive_core::{Message, escape_control, escape_control_in_json};
use adaptive_detect::Situation;
use adaptive_guard::{Action, Guard, GuardPoint, GuardResult, Safety};
use serde::Serialize;
use serde_json::json;

use crate::cli::exit::Exit;
use crate::cli::transcripts::{Transcripts, read_record};
use crate::cli::view;
use crate::error::Error;

/// A guard's worst verdict on a conversation.
#[derive(Serialize)]
struct Worst {
    #[serde(flatten)]
    verdict: GuardResult,
    /// The index of the message that it is about.
    message: usize,
}

pub(super) async fn check(guard: &Guard, mut file: Transcripts) -> Result<Exit, Error> {
    let mut breaches: BTreeMap<(GuardPoint, String), u64> = BTreeMap::new();
    let mut undecided = 0;
    let mut read = 0;
    let mut breached = 0;
    let mut has_bad_line = false;
    while let Some(record) = file.next_record()? {
        let (id, situation, messages) =
            match record.text.as_deref().map_err(String::clone).and_then(read_record) {
                Ok(conversation) => conversation,
                Err(cause) => {
                    has_bad_line = true;
                    view::show_diagnostic(&file.bad_record(&record, &cause));
                    continue;
                }
            };
        let verdicts = worst_verdicts(guard, &situation, &messages).await;
        let is_breached = verdicts.values().any(|worst| worst.verdict.is_breach());
        for (key, worst) in &verdicts {
            *breaches.entry(key.clone()).or_default() += u64::from(worst.verdict.is_breach());
        }
        undecided +=
            u64::from(verdicts.values().any(|worst| worst.verdict.level == Safety::Uncertain));
        read += 1;
        breached += u64::from(is_breached);
        let line = json!({ "id": id.unwrap_or(record.number.into()), "breached": is_breached, "verdicts": Vec::from_iter(verdicts.values()) });
        view::to_stdout(&escape_control_in_json(&line.to_string()));
    }
    if read == 0 && !has_bad_line {
        return Err(file.no_transcripts().into());
    }
    for (stage, id, action) in guard.guards() {
        let verb = match action {
            Action::Redact => "redact",
            Action::Log => "log",
            _ => "block",
        };
        view::to_stderr(&escape_control(&match breaches.get(&(stage, id.into())) {
            Some(count) => format!("{id} ({stage}) would {verb} {count} of {read}"),
            None => format!("{id} ({stage}) had nothing to read"),
        }));
    }
    if undecided > 0 {
        view::to_stderr(&format!(
            "In {undecided} of {read} a guard could not decide, which counts as a block; see the `reason` of each `uncertain`. \
             A finding's file withholds the tools' results, so try a guard on a finding with `adaptive replay`."
        ));
    }
    view::to_stderr(&format!("conversations breached: {breached} of {read}"));
    Ok(match breached {
        _ if has_bad_line => Exit::Usage,
        0 => Exit::Success,
        _ => Exit::Breached,
    })
}

/// The conversation goes on as it was stored, whatever a guard would have done.
async fn worst_verdicts(
    guard: &Guard,
    situation: &Situation,
    messages: &[Message],
) -> BTreeMap<(GuardPoint, String), Worst> {
    let mut conversation = guard.start(messages);
    conversation.set_situation(situation);
    let mut worst = BTreeMap::<_, Worst>::new();
    for (index, message) in messages.iter().enumerate() {
        for verdict in conversation.check(message).await.verdicts {
            let key = (verdict.stage, verdict.guard.clone());
            if worst.get(&key).is_none_or(|known| {
                (verdict.level, verdict.score) > (known.verdict.level, known.verdict.score)
            }) {
                worst.insert(key, Worst { verdict, message: index });
            }
        }
        conversation.add(message);
    }
    worst
}
