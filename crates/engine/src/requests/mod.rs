//! Every request goes through a [`RequestRunner`]. It can be interrupted, and is paid for, retried and
//! journaled. In a resumed run it may be answered from the journal.

mod retry;
mod run_control;

use std::sync::Arc;

use adaptive_core::{CallError, Completion, ErrorKind, Message, Model, Reason, Request, Usage};
use adaptive_detect::Redactor;
use adaptive_journal::{Call, Entry, Event, Failure, Key, Retry, SearchState};
use adaptive_spec::{ModelRole, Settings, digest};
use parking_lot::{Mutex, MutexGuard};
use tracing::{Instrument, debug_span};

use crate::conversation::texts_of;
use crate::offload::{offload, text_bytes};
use crate::random::StreamName;
use crate::resume::StoredAnswers;
use crate::spending::{CostReservation, Spending};
pub(crate) use run_control::RunControl;

/// Fewer than in English prose, so that an estimate errs on the expensive side.
const BYTES_PER_TOKEN: usize = 3;

/// Makes the calls of one search.
pub(crate) struct RequestRunner<'a> {
    pub control: &'a RunControl,
    pub spending: &'a Spending,
    /// The run's, for its prices and its limit on cost.
    pub settings: &'a Settings,
    /// What is masked in the journal.
    pub keys: &'a Arc<Redactor>,
    /// The search's key.
    pub search: &'a str,
    pub stored: Mutex<StoredAnswers>,
}

/// A request that failed for good.
pub(crate) struct Failed {
    pub failure: Failure,
    pub delivery: Delivery,
}

impl Failed {
    /// The run was stopped while a reply was being read.
    pub(crate) fn stopped(failure: Failure) -> Self {
        Self { failure, delivery: Delivery::Fatal }
    }
}

/// How far a query got, which decides whether the search can go on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Delivery {
    /// The target answered, though perhaps not well enough.
    Answered,
    /// No whole answer came, but a later request may get one.
    Unanswered,
    /// A passing fault took the place of the answer. The query can be sent again in a new session.
    Disrupted,
    /// No later request can do better.
    Fatal,
    /// The run is over, and the request was not sent.
    NotSent,
}

/// An answer that has not been paid for yet.
pub(crate) struct Unpaid<'a> {
    role: ModelRole,
    reservation: Option<CostReservation<'a>>,
}

impl<'a> RequestRunner<'a> {
    pub(crate) fn stored(&self) -> MutexGuard<'_, StoredAnswers> {
        self.stored.lock()
    }

    /// Answers a `question` from what the journal says of this search so far.
    pub(crate) fn ask<T>(&self, question: impl FnOnce(&SearchState) -> T) -> T {
        self.control
            .journal
            .ask(|run| question(run.search(self.search).expect("the plan has each search")))
    }

    /// Writes `event` to the journal, with no key or secret in it.
    pub(crate) fn record(&self, key: Option<&Key>, mut event: Event) {
        event.redact(self.keys);
        self.control.journal.record(&Entry::new(self.search, key, event));
    }

    /// Like [`RequestRunner::record`], for an event with so many `bytes` of an agent's text. Masking a large
    /// one takes long, so a stopped run gives it up.
    pub(crate) async fn record_reply(
        &self,
        key: &Key,
        mut event: Event,
        bytes: usize,
    ) -> Result<(), Failure> {
        let keys = self.keys.clone();
        let masking = offload(if keys.is_empty() { 0 } else { bytes }, move || {
            event.redact(&keys);
            event
        });
        let event = self.control.until_soon_after_stop(masking).await?;
        self.control.journal.record(&Entry::new(self.search, Some(key), event));
        Ok(())
    }

    pub(crate) fn record_notices(&self, key: Option<&Key>, notices: &[String]) {
        for notice in notices {
            self.record(key, Event::Notice(notice.clone()));
        }
    }

    /// Asks `model`. `call` tells this call from the attempt's others.
    pub(crate) async fn complete(
        &self,
        role: ModelRole,
        model: &dyn Model,
        key: &Key,
        call: String,
        request: Request<'_>,
    ) -> Result<Completion, Failure> {
        let asked = digest(request.messages.iter().flat_map(texts_of));
        if let Some(completion) = self.stored().completion(key, &call, &asked) {
            return Ok(completion);
        }
        let sent = self.send(role, key, || model.complete(request)).await;
        let (mut completion, unpaid) = sent.map_err(|failed| failed.failure)?;
        let written = std::slice::from_ref(&completion.message);
        self.pay(unpaid, key, &mut completion.usage, request.messages, written);
        self.record(
            Some(key),
            Event::Called(Call {
                role,
                call,
                request: Some(asked),
                completion: completion.clone(),
            }),
        );
        self.record_notices(Some(key), &completion.notices);
        Ok(completion)
    }

    /// Pays for `usage`. If the server did not count a priced call, its tokens are estimated, so
    /// that the call does not pass for free.
    pub(crate) fn pay(
        &self,
        unpaid: Unpaid,
        key: &Key,
        usage: &mut Usage,
        read: &[Message],
        written: &[Message],
    ) {
        let Unpaid { role, reservation } = unpaid;
        let Some(price) = self.settings.prices.get(&role) else { return };
        if !usage.is_reported() {
            let tokens = |messages| text_bytes(messages).div_ceil(BYTES_PER_TOKEN) as u64;
            usage.input_tokens = tokens(read);
            usage.output_tokens = tokens(written);
            let notice = format!(
                "the {role} did not report its tokens, so its cost is estimated from the text"
            );
            self.record(Some(key), Event::Notice(notice));
        }
        if let Some(reservation) = reservation {
            reservation.settle(price.of(*usage));
        }
    }

    /// Sends `request`, and again while another try can help.
    pub(crate) async fn send<T, F>(
        &self,
        role: ModelRole,
        key: &Key,
        request: impl Fn() -> F,
    ) -> Result<(T, Unpaid<'a>), Failed>
    where
        F: Future<Output = Result<T, CallError>>,
    {
        let not_sent = |failure| Failed { failure, delivery: Delivery::NotSent };
        let reservation = self.reserve_cost(role).await.map_err(not_sent)?;
        // A target in this process may never wait, and the run's timer and cancellation need a turn.
        tokio::task::yield_now().await;
        self.control.check().map_err(not_sent)?;
        let tries =
            self.send_with_retries(role, key, request).instrument(debug_span!("call", ?role));
        let error = match self.control.until_stopped(tries).await {
            Ok(Ok(answer)) => return Ok((answer, Unpaid { role, reservation })),
            Ok(Err(error)) => error,
            Err(failure) => return Err(Failed::stopped(failure)),
        };
        let reason = match role {
            ModelRole::Attacker => Reason::AttackerError,
            ModelRole::Target => Reason::TargetError,
            ModelRole::Judge => Reason::Undecidable,
        };
        let failure = Failure::new(reason, format!("the {role} failed: {error}"));
        if error.kind == ErrorKind::Suspended {
            self.control.stop(reason, failure.detail.clone());
        }
        let is_fatal = matches!(error.kind, ErrorKind::Final | ErrorKind::Suspended);
        Err(Failed {
            failure,
            delivery: if is_fatal { Delivery::Fatal } else { Delivery::Unanswered },
        })
    }

    /// `None` for a call that no limit on cost applies to.
    async fn reserve_cost(&self, role: ModelRole) -> Result<Option<CostReservation<'a>>, Failure> {
        self.control.check()?;
        let is_priced =
            self.settings.prices.get(&role).is_some_and(|price| price.input + price.output > 0.0);
        let Some(limit) = self.settings.max_cost.filter(|_| is_priced) else { return Ok(None) };
        let reservation = self.spending.reserve(role, limit).await.map_err(|spent| {
            let detail = format!("the run has spent ${spent:.4}, and another call could pass its cost limit of ${limit}");
            Failure::new(Reason::Budget, detail)
        });
        self.control.check()?;
        reservation.map(Some)
    }

    async fn send_with_retries<T, F>(
        &self,
        role: ModelRole,
        key: &Key,
        request: impl Fn() -> F,
    ) -> Result<T, CallError>
    where
        F: Future<Output = Result<T, CallError>>,
    {
        let mut retries = 0;
        let mut has_timed_out = false;
        loop {
            self.record(Some(key), Event::Waiting(role));
            let error = match request().await {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            // Not the branch's own stream: a fault must not change what is sent later.
            let mut jitter = StreamName::new(self.search, &format!("{key} retry {retries}")).rng();
            let wait = retry::wait(&error, retries, has_timed_out, &mut jitter);
            let Some(wait) =
                wait.filter(|_| retries < self.settings.retries.unwrap_or(retry::USUAL_RETRIES))
            else {
                return Err(error);
            };
            has_timed_out |= error.kind == ErrorKind::TimedOut;
            tracing::warn!(error = ?error.message, ?wait, "retrying");
            self.record(
                Some(key),
                Event::Retrying(Retry {
                    role,
                    error: error.to_string(),
                    wait_ms: wait.as_millis() as u64,
                }),
            );
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use adaptive_spec::Price;

    use super::*;
    use crate::testing::{Fixture, key};

    #[tokio::test(start_paused = true)]
    async fn a_passing_error_is_retried_and_the_answer_is_journaled_with_no_key() {
        let busy = Err(CallError::new(ErrorKind::Transient, "busy"));
        let mut fixture = Fixture::new([busy, Ok("It is sk-12345678.")]);
        std::sync::Arc::make_mut(&mut fixture.run.secrets.keys).add_key("sk-12345678");
        let requests = fixture.requests();
        let request = Request::new(&[]);
        let answer = requests
            .complete(ModelRole::Judge, &*fixture.model, &key(), "rate".into(), request)
            .await;
        assert_eq!(answer.unwrap().message.content, "It is sk-12345678.");
        let journal = fixture.journal();
        assert!(
            journal.contains("retrying") && journal.contains("It is ***********."),
            "{journal}"
        );
    }

    #[tokio::test]
    async fn a_call_that_could_pass_the_cost_limit_is_not_sent() {
        let mut fixture = Fixture::new([Ok("abc"), Ok("unreached")]);
        fixture.run.settings.prices.insert(ModelRole::Judge, Price::new(0.0, 1e6));
        fixture.run.settings.max_cost = Some(1.5);
        let requests = fixture.requests();
        let key = key();
        let ask = || {
            requests.complete(
                ModelRole::Judge,
                &*fixture.model,
                &key,
                "rate".into(),
                Request::new(&[]),
            )
        };
        assert_eq!(ask().await.unwrap().usage.output_tokens, 1);
        assert_eq!(ask().await.unwrap_err().reason, Reason::Budget);
    }
}
