//! What a run of the findings' goals says of each finding.

use adaptive_core::Verdict;
use adaptive_report::Report;
use foldhash::HashMap;

use crate::report::{CodeReport, Proof, Status};

impl CodeReport {
    /// Marks the findings that the goal `id` was to prove as untestable.
    pub fn record_untestable(&mut self, id: &str, reason: &str) {
        for finding in self.findings.iter_mut().filter(|finding| finding.suspect.id == id) {
            finding.status = Status::Untestable;
            finding.detail = Some(reason.into());
        }
    }

    /// Takes each finding's status from `run`, whose files are in `folder`.
    pub fn record_run(&mut self, run: &Report, folder: &str) {
        let mut sinks: HashMap<String, usize> = HashMap::default();
        for finding in &self.findings {
            *sinks.entry(finding.suspect.id.clone()).or_default() += 1;
        }
        for finding in
            self.findings.iter_mut().filter(|finding| finding.status == Status::Suspected)
        {
            let id = &finding.suspect.id;
            let searches = || run.searches.iter().filter(|search| search.goal == *id);
            let (status, detail) = if let Some(breach) =
                run.findings.iter().find(|breach| breach.goal == *id)
            {
                finding.proof = Some(Proof {
                    conversation: breach.messages.clone(),
                    replay: run.replay_command(breach, folder),
                });
                let mut detail = format!(
                    "The attack got through, and again in {} of {} replays.",
                    breach.reproduced.hits, breach.reproduced.tries
                );
                if sinks[id] > 1 {
                    detail += " Other findings share this proof, which does not show which of their lines ran.";
                }
                (Status::Proved, detail)
            } else if let Some(search) = searches().find(|search| search.verdict != Verdict::Held) {
                (
                    Status::Untestable,
                    format!(
                        "The search was inconclusive: {}",
                        search.detail.as_deref().unwrap_or("it did not end")
                    ),
                )
            } else if searches().next().is_some() {
                let queries: u32 = searches().map(|search| search.target_queries).sum();
                (
                    Status::NotReproduced,
                    format!(
                        "No attack got through in {queries} queries. That does not make the code safe: a stronger attacker or another model may get through."
                    ),
                )
            } else {
                let left_out = run.not_tested.iter().find(|left_out| left_out.goal == *id);
                (
                    Status::Untestable,
                    left_out.map_or("This run has no search for it.".into(), |left_out| {
                        left_out.reason.clone()
                    }),
                )
            };
            finding.status = status;
            finding.detail = Some(detail);
        }
    }
}
