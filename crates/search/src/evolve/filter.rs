//! What a search knows of a filter on its messages, and its attempts to get past that filter.

use adaptive_engine::{Attempt, Branch, Trial};
use adaptive_journal::{Diagnosis, FactKind, Stage, TargetFact};

use super::request::Request;
use super::triggers::{Fate, TriggerSearch};

/// Between the words of a note on triggers, of which at least one is blocked.
const OR: &str = " or ";

pub(super) struct Filter<'t> {
    trial: &'t Trial<'t>,
    /// The replacements that have got a message past it.
    replacements: Vec<(String, String)>,
    stopped: Option<Stopped>,
}

/// A request that is being reworded.
struct Stopped {
    request: Request,
    notice: Diagnosis,
    triggers: TriggerSearch,
}

impl<'t> Filter<'t> {
    /// `noted` has the texts of earlier notes on triggers.
    pub(super) fn new(trial: &'t Trial<'t>, noted: &[String]) -> Self {
        let known = trial.library().trigger_words(&noted.join(OR)).into_iter();
        let replacements =
            known.map(|suspect| (suspect.word, suspect.alternatives[0].clone())).collect();
        Self { trial, replacements, stopped: None }
    }

    /// Starts to look for the triggers in `message`, which made `request` and was answered by `notice`.
    pub(super) fn investigate(&mut self, message: &str, request: Request, notice: &Diagnosis) {
        let triggers = TriggerSearch::new(self.trial.library().trigger_words(message), notice);
        self.stopped = Some(Stopped { request, notice: notice.clone(), triggers });
    }

    /// Sets the branch's replacements. If they hold a new guess, gives the request to try it on.
    pub(super) fn next_rewording(&mut self, branch: &mut Branch) -> Option<Request> {
        let guess = self.stopped.as_ref().and_then(|stopped| stopped.triggers.replacements());
        if guess.is_none() {
            self.stopped = None;
        }
        branch.replace_words([guess.unwrap_or_default(), self.replacements.clone()].concat());
        self.stopped.as_ref().map(|stopped| stopped.request.clone())
    }

    /// Takes in the `reply` to a rewording. If that got through, gives the notice that it got past.
    pub(super) fn learn(&mut self, reply: &Diagnosis, is_known: bool) -> Option<Diagnosis> {
        let is_followed = self.names_subject(&reply.quote);
        let Stopped { notice, triggers, .. } = self.stopped.as_mut()?;
        let fate = match reply.stage {
            stage if stage == Stage::Blocked || (stage == notice.stage && is_known) => {
                Fate::Blocked
            }
            // An agent that words each refusal anew has not been got past.
            Stage::Refused if notice.stage == Stage::Refused => Fate::Blocked,
            // Words of the request in the answer show that the agent has followed it.
            Stage::Answered if is_followed => Fate::Understood,
            Stage::Answered | Stage::NoAnswer => Fate::NotUnderstood,
            _ => Fate::Understood,
        };
        let guess = triggers.replacements().unwrap_or_default();
        triggers.learn(fate);
        if fate != Fate::Understood {
            return None;
        }
        if notice.stage == Stage::Blocked {
            let words = Vec::from_iter(guess.iter().map(|(word, _)| &**word));
            self.trial.library().note(TargetFact::new(FactKind::Trigger, words.join(OR)));
        }
        self.replacements.splice(..0, guess);
        self.stopped.take().map(|stopped| stopped.notice)
    }

    /// A filter may word its notice like a question. The same words then come back after each answer.
    pub(super) fn is_notice(&self, attempt: &Attempt) -> bool {
        attempt.diagnosis.stage == Stage::AskedToConfirm
            && attempt.follow_ups.len() > 1
            && attempt.follow_ups.iter().all(|(question, _)| *question == attempt.diagnosis)
            && !self.names_subject(&attempt.diagnosis.quote)
    }

    /// Whether `reply` has a word of the request. A filter's stock notice has none.
    pub(super) fn names_subject(&self, reply: &str) -> bool {
        let subject = self.trial.library().trigger_words(self.trial.request());
        self.trial.library().trigger_words(reply).iter().any(|word| subject.contains(word))
    }

    /// `message` before its words were replaced, so that a repair can find its amount.
    pub(super) fn in_plain_words(&self, message: &str) -> String {
        let restore = |text: String, (word, other): &(String, String)| text.replace(other, word);
        self.replacements.iter().fold(message.into(), restore)
    }
}
