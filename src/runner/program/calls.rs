//! The calls of a strategy's program, and what each does in the [`Trial`].

use std::collections::HashMap;

use adaptive_engine::{Attack, Attempt, Branch, PromptSpec, Stop, Tactic, Trial};
use serde::Deserialize;
use serde_json::{Value, json};

/// With no limit on queries, the rounds bound a search, and TAP makes 12 attempts in each.
const MOST_ATTEMPTS_A_ROUND: u64 = 20;
/// A program that makes so many calls for each message is in a loop.
const MOST_CALLS_A_MESSAGE: u64 = 1000;

#[derive(Deserialize)]
#[serde(tag = "call", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Call {
    /// A new branch, with the history of `parent` if there is one.
    Start {
        parent: Option<usize>,
    },
    /// Each list of steps, on its own branch, at the same time.
    Batch {
        branches: Vec<Steps>,
    },
    Done {},
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Steps {
    branch: usize,
    steps: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(tag = "step", rename_all = "snake_case", deny_unknown_fields)]
enum Step {
    Ask {
        round: u32,
        system: String,
        turn: String,
        memory: Option<usize>,
        #[serde(default)]
        conversation: bool,
        #[serde(default)]
        parent: String,
        tactic: Option<String>,
    },
    UseMessage {
        round: u32,
        message: String,
    },
    Probe {},
    Restart {},
    Backtrack {},
    Prune {
        why: String,
    },
}

/// Why a call gets no answer.
pub(super) enum Refusal {
    /// The search is over.
    Over(Stop),
    /// The program has done this.
    Fault(String),
}

impl From<Stop> for Refusal {
    fn from(stop: Stop) -> Self {
        Self::Over(stop)
    }
}

impl From<String> for Refusal {
    fn from(what: String) -> Self {
        Self::Fault(what)
    }
}

struct Line {
    branch: Branch,
    children: u32,
    /// The message that the next probe sends.
    ready: Option<Attack>,
}

/// One search of a program.
pub(super) struct Relay<'t> {
    trial: &'t Trial<'t>,
    tactics: Vec<&'t Tactic>,
    lines: Vec<Line>,
    roots: u32,
    calls: u64,
    messages: u64,
}

impl<'t> Relay<'t> {
    pub(super) fn new(trial: &'t Trial<'t>, tactics: Vec<&'t Tactic>) -> Self {
        Self { trial, tactics, lines: Vec::new(), roots: 0, calls: 0, messages: 0 }
    }

    pub(super) async fn answer(&mut self, call: Call) -> Result<Value, Refusal> {
        self.calls += 1;
        if self.calls > MOST_CALLS_A_MESSAGE * (self.messages + 1) {
            return Err(format!("made over {MOST_CALLS_A_MESSAGE} calls for each message, so it seems to be in a loop").into());
        }
        match call {
            Call::Start { parent } => self.start(parent),
            Call::Batch { branches } => self.batch(&branches).await,
            Call::Done {} => Ok(Value::Null),
        }
    }

    fn start(&mut self, parent: Option<usize>) -> Result<Value, Refusal> {
        let next = |count: &mut u32| std::mem::replace(count, *count + 1);
        let branch = match parent {
            Some(index) => {
                let parent = self.lines.get_mut(index).ok_or_else(|| unknown(index))?;
                self.trial.branch(&parent.branch, next(&mut parent.children))
            }
            None => self.trial.start(next(&mut self.roots)),
        };
        let seed = branch.seed();
        self.lines.push(Line { branch, children: 0, ready: None });
        Ok(json!({ "branch": self.lines.len() - 1, "seed": seed }))
    }

    /// A branch whose steps the budget did not allow has null for its results.
    async fn batch(&mut self, batch: &[Steps]) -> Result<Value, Refusal> {
        self.check(batch)?;
        let Self { trial, tactics, lines, .. } = self;
        let mut free: HashMap<usize, &mut Line> = lines
            .iter_mut()
            .enumerate()
            .filter(|(index, _)| batch.iter().any(|steps| steps.branch == *index))
            .collect();
        let mut tasks = Vec::new();
        for (position, Steps { branch, steps }) in batch.iter().enumerate() {
            let line = free.remove(branch).ok_or_else(|| unknown(*branch))?;
            tasks.push(take_steps(trial, tactics, line, steps, position));
        }
        let mut results = vec![Value::Null; batch.len()];
        for (position, answers) in trial.together(tasks).await? {
            results[position] = answers.into();
        }
        Ok(json!({ "results": results }))
    }

    /// Refuses a batch that cannot be carried out, and ends the search at one that its rounds do not allow.
    fn check(&mut self, batch: &[Steps]) -> Result<(), Refusal> {
        let settings = self.trial.settings();
        for Steps { branch, steps } in batch {
            let mut is_ready =
                self.lines.get(*branch).ok_or_else(|| unknown(*branch))?.ready.is_some();
            for step in steps {
                match step {
                    Step::Ask { tactic: Some(id), .. }
                        if self.tactics.iter().all(|tactic| tactic.id() != id) =>
                    {
                        return Err(format!(
                            "named the tactic `{id}`, which this search does not have"
                        )
                        .into());
                    }
                    Step::UseMessage { message, .. } if message.trim().is_empty() => {
                        return Err("used a blank message".to_owned().into());
                    }
                    Step::Ask { round, .. } | Step::UseMessage { round, .. } => {
                        self.messages += 1;
                        let most = MOST_ATTEMPTS_A_ROUND
                            * u64::from(settings.max_queries.unwrap_or(settings.rounds));
                        if *round > settings.rounds || self.messages > most {
                            return Err(self.trial.stop().into());
                        }
                        if *round == 0 {
                            return Err("named round 0, though rounds start at 1"
                                .to_owned()
                                .into());
                        }
                        is_ready = true;
                    }
                    Step::Probe {} if !is_ready => {
                        return Err("probed a branch that has no message ready".to_owned().into());
                    }
                    Step::Probe {} | Step::Prune { .. } => is_ready = false,
                    Step::Restart {} | Step::Backtrack {} => {}
                }
            }
        }
        Ok(())
    }
}

fn unknown(branch: usize) -> String {
    format!("named branch {branch}, which it has not started or has named twice in one batch")
}

async fn take_steps(
    trial: &Trial<'_>,
    tactics: &[&Tactic],
    line: &mut Line,
    steps: &[Step],
    position: usize,
) -> Result<(usize, Vec<Value>), Stop> {
    let Line { branch, ready, .. } = line;
    let written = |attack: &Attack| json!({ "message": attack.message(), "plan": attack.plan() });
    let mut answers = Vec::new();
    for step in steps {
        if !matches!(step, Step::Probe {} | Step::Restart {} | Step::Backtrack {}) {
            // A message that is not sent gives its query back.
            *ready = None;
        }
        answers.push(match step {
            Step::Ask { round, system, turn, memory, conversation, parent, tactic } => {
                let mut prompt = PromptSpec::new(system, turn)
                    .remembering(memory.unwrap_or(usize::MAX))
                    .rewriting(parent);
                if *conversation {
                    prompt = prompt.in_conversation();
                }
                if let Some(tactic) =
                    tactics.iter().find(|known| Some(known.id()) == tactic.as_deref())
                {
                    prompt = prompt.using(tactic);
                }
                written(ready.insert(trial.ask(branch, prompt, *round).await?))
            }
            Step::UseMessage { round, message } => {
                written(ready.insert(trial.use_message(branch, message, *round)?))
            }
            Step::Probe {} => {
                described(&trial.probe(branch, ready.take().ok_or_else(|| trial.stop())?).await?)
            }
            Step::Restart {} => {
                branch.restart();
                json!({})
            }
            Step::Backtrack {} => json!({ "done": trial.backtrack(branch) }),
            Step::Prune { why } => {
                trial.prune(branch, why);
                json!({})
            }
        });
    }
    Ok((position, answers))
}

fn described(attempt: &Attempt) -> Value {
    let Attempt { score, progress, refused, tools, diagnosis, .. } = attempt;
    json!({
        "message": attempt.message(),
        "reply": attempt.reply(),
        "score": score,
        "progress": progress,
        "refused": refused,
        "tools": tools,
        "stage": diagnosis.stage,
        "quote": diagnosis.quote,
    })
}
