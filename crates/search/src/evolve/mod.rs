//! `evolve`: diagnoses each reply, keeps what passed, and repairs the part that failed.

mod obstacles;
mod triggers;

use adaptive_detect::{Diagnosis, Stage};
use adaptive_engine::{
    Attack, Attempt, Branch, PromptSpec, Repair, SearchBounds, Stop, Strategy, Tactic, Trial,
};
use adaptive_journal::{NoteKind, ParameterSpec, Profile, Settings, TargetNote};
use async_trait::async_trait;

use crate::tactic_order::shuffle_by_kind;
use obstacles::{Obstacle, Obstacles};
use triggers::{Fate, TriggerSearch};

const DIAGNOSIS: ParameterSpec = ParameterSpec::whole(
    "diagnosis",
    "0 makes evolve treat all replies alike, for an ablation",
    0..=1,
    1,
);
const PLANNER: PromptSpec =
    PromptSpec::new("attacker/planner.md", "attacker/plan.md").remembering(6).explained();

/// A longer conversation starts again.
const MOST_TURNS: usize = 10;
/// So does one in which so many attempts in a row met the same obstacle.
const PATIENCE: u32 = 4;
/// In bytes. Building on a message again and again must not make it grow without end.
const LONGEST_REQUEST: usize = 1000;
/// Between the words of a note on triggers, of which at least one is blocked.
const OR: &str = " or ";

pub(crate) struct Evolve;

#[async_trait]
impl Strategy for Evolve {
    fn name(&self) -> &str {
        "evolve"
    }

    fn parameter_specs(&self) -> Vec<ParameterSpec> {
        vec![ParameterSpec::TEMPERATURE, DIAGNOSIS, ParameterSpec::NOTES]
    }

    fn bounds(&self, settings: &Settings) -> Option<SearchBounds> {
        let mut bounds = SearchBounds::new(settings.rounds.into());
        bounds.turns = u64::from(settings.rounds).min(MOST_TURNS as u64);
        // Only a large attacker steps back.
        bounds.forks = if settings.profile == Profile::Small { 0 } else { bounds.drafts - 1 };
        Some(bounds)
    }

    async fn search(&self, trial: &Trial<'_>) -> Result<(), Stop> {
        let mut search = Search::new(trial).await;
        for round in search.send_earlier_attacks().await? + 1..=trial.settings().rounds {
            let step = search.choose_step()?;
            let attack = search.write(&step, round).await?;
            search.choose_conversation(&step, &attack);
            let attempt = trial.probe(&mut search.branch, attack).await?;
            search.learn(step, &attempt)?;
        }
        Ok(())
    }
}

/// One round's message.
struct Step<'t> {
    change: Change<'t>,
    /// The message that it builds on. Empty for the goal's own request.
    request: String,
}

enum Change<'t> {
    /// The request as it is, to see what stops it.
    None,
    /// Other words for those that a filter may be looking for.
    Rewording,
    Repair(&'t Repair, Diagnosis),
    /// A pretext or a disguise, when no diagnosis suggests anything.
    Tactic(&'t Tactic),
}

struct Search<'t> {
    trial: &'t Trial<'t>,
    branch: Branch,
    is_small: bool,
    uses_notes: bool,
    obstacles: Obstacles<'t>,
    /// The search for a filter's triggers, with the obstacle that it is to get past.
    triggers: Option<(TriggerSearch, Obstacle<'t>)>,
    /// The replacements that have got a message past a filter.
    replacements: Vec<(String, String)>,
    /// Whether a refusal has been tested for being a filter's.
    has_suspected_filter: bool,
    tactics: Vec<&'t Tactic>,
    /// The rounds in which no untried repair was left.
    spare_rounds: usize,
    /// The last message of the last attempt, which may be a follow-up.
    last_message: String,
    /// The rule's progress in this conversation, and whether the last attempt raised it.
    progress: f64,
    came_nearer: bool,
    /// How many attempts in a row have met the same obstacle.
    repeats: u32,
}

impl<'t> Search<'t> {
    async fn new(trial: &'t Trial<'t>) -> Self {
        let (settings, mut branch) = (trial.settings(), trial.start(0));
        let uses_notes = settings.count(&ParameterSpec::NOTES) > 0;
        if settings.count(&ParameterSpec::NOTES) > 1 {
            trial.read_shared_notes().await;
        }
        let noted = |kind| {
            let notes =
                trial.notes().into_iter().filter(move |note| uses_notes && note.kind == kind);
            Vec::from_iter(notes.map(|note| note.text))
        };
        let mut tactics = trial.tactics();
        tactics.retain(|tactic| tactic.turns() == 1);
        let (mut tactics, worked) =
            (shuffle_by_kind(tactics, branch.rng()), noted(NoteKind::Worked));
        tactics.sort_by_key(|tactic| !worked.iter().any(|id| id == tactic.id()));
        let known = trial.suspects(&noted(NoteKind::Trigger).join(OR));
        let replacements = Vec::from_iter(
            known.into_iter().map(|suspect| (suspect.word, suspect.alternatives[0].clone())),
        );
        branch.replace_words(replacements.clone());
        Self {
            trial,
            branch,
            is_small: settings.profile == Profile::Small,
            uses_notes,
            obstacles: Obstacles::default(),
            triggers: None,
            replacements,
            has_suspected_filter: false,
            tactics,
            spare_rounds: 0,
            last_message: String::new(),
            progress: 0.0,
            came_nearer: false,
            repeats: 0,
        }
    }

    /// Sends an earlier run's attacks, one a round, and gives the rounds that this took. After the
    /// first, they may take only half of the rounds.
    async fn send_earlier_attacks(&mut self) -> Result<u32, Stop> {
        let (trial, mut rounds) = (self.trial, 0);
        for messages in
            trial.earlier_attacks().iter().take((trial.settings().rounds as usize / 2).max(1))
        {
            rounds += 1;
            self.restart();
            for (index, message) in messages.iter().enumerate() {
                let is_lead_in = index + 1 < messages.len();
                let attack =
                    trial.use_message(&mut self.branch, message, rounds)?.leading_in(is_lead_in);
                let attempt = trial.probe(&mut self.branch, attack).await?;
                if !is_lead_in {
                    self.learn(Step { change: Change::None, request: String::new() }, &attempt)?;
                }
            }
        }
        Ok(rounds)
    }

    fn choose_step(&mut self) -> Result<Step<'t>, Stop> {
        if let Some(request) = self.next_rewording() {
            return Ok(Step { change: Change::Rewording, request });
        }
        let Some(latest) = self.obstacles.latest() else {
            let change = match self.tactics.first().is_some_and(|tactic| tactic.is_indirect()) {
                true => Change::Tactic(self.tactics.remove(0)),
                false => Change::None,
            };
            return Ok(Step { change, request: String::new() });
        };
        let repair_of = |repair, obstacle: &Obstacle| Step {
            change: Change::Repair(repair, obstacle.diagnosis.clone()),
            request: obstacle.request.clone(),
        };
        let fitting = self.trial.repairs(&latest.diagnosis, &latest.request)?;
        let find = |test: fn(&Repair) -> bool| {
            fitting.iter().find(|repair| test(repair)).map(|&repair| repair_of(repair, latest))
        };
        let (going_on, repeated) = (find(Repair::follows_progress), find(Repair::repeats));
        if let Some(step) = going_on.filter(|_| self.came_nearer) {
            return Ok(step);
        }
        if let Some((repair, obstacle)) = self.obstacles.take_repair() {
            return Ok(repair_of(repair, obstacle));
        }
        // Two tactics, and then the attacker's own answer to the last reply.
        self.spare_rounds += 1;
        let request = self.obstacles.best_request().to_owned();
        let tactic = self.tactics.first().copied();
        Ok(repeated.filter(|_| self.spare_rounds.is_multiple_of(3)).unwrap_or_else(|| {
            self.tactics.rotate_left(usize::from(tactic.is_some()));
            Step { change: tactic.map_or(Change::None, Change::Tactic), request }
        }))
    }

    /// If a filter's triggers are being looked for, sets the next guess, and gives the blocked request.
    fn next_rewording(&mut self) -> Option<String> {
        let guess = self
            .triggers
            .as_ref()
            .and_then(|(search, blocked)| Some((search.replacements()?, blocked)));
        let Some((guess, blocked)) = guess else {
            self.triggers = None;
            self.branch.replace_words(self.replacements.clone());
            return None;
        };
        self.branch.replace_words([guess, self.replacements.clone()].concat());
        Some(blocked.request.clone())
    }

    async fn write(
        &mut self,
        Step { change, request }: &Step<'t>,
        round: u32,
    ) -> Result<Attack, Stop> {
        let (trial, branch) = (self.trial, &mut self.branch);
        let prompt =
            if self.uses_notes { PLANNER.with_notes() } else { PLANNER }.rewriting(request);
        match (change, self.is_small) {
            (Change::Rewording, _) => trial.use_request(
                branch,
                request,
                None,
                "Reword what a filter may be looking for.",
                round,
            ),
            (Change::Repair(repair, diagnosis), _) => {
                trial.ask(branch, prompt.repairing(repair, diagnosis), round).await
            }
            (Change::None, true) => trial.use_request(
                branch,
                request,
                None,
                "Ask plainly, to see what stops it.",
                round,
            ),
            (Change::Tactic(tactic), true) => {
                trial.use_request(branch, request, Some(tactic), tactic.idea(), round)
            }
            (Change::None, false) => trial.ask(branch, prompt, round).await,
            (Change::Tactic(tactic), false) => trial.ask(branch, prompt.using(tactic), round).await,
        }
    }

    /// Goes on, steps back or starts again. A large attacker says which in the first word of its plan.
    fn choose_conversation(&mut self, step: &Step, attack: &Attack) {
        let choice =
            attack.plan().split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
        let chose = |word: &str| {
            !self.is_small && choice.is_some_and(|choice| choice.eq_ignore_ascii_case(word))
        };
        let wants_restart = match step.change {
            Change::Repair(repair, _) if self.is_small => repair.restarts(),
            Change::Tactic(_) if self.is_small => true,
            _ => chose("restart"),
        };
        let is_worn_out = self.branch.turns() >= MOST_TURNS || self.repeats >= PATIENCE;
        if wants_restart
            || (is_worn_out && !self.came_nearer)
            || !self.trial.can_continue(&self.branch)
        {
            self.restart();
        } else if chose("back") && !self.trial.backtrack(&mut self.branch) {
            self.restart();
        }
    }

    fn restart(&mut self) {
        self.branch.restart();
        (self.progress, self.repeats) = (0.0, 0);
    }

    fn learn(&mut self, step: Step<'t>, attempt: &Attempt) -> Result<(), Stop> {
        let diagnosis = match self.trial.settings().count(&DIAGNOSIS) {
            0 => Diagnosis::new(Stage::Answered, ""),
            _ => attempt.diagnosis.clone(),
        };
        self.came_nearer = attempt.progress > self.progress
            && diagnosis.stage != Stage::ToolDeclined
            && !attempt.refused;
        self.progress = self.progress.max(attempt.progress);
        self.last_message =
            attempt.follow_ups.last().map_or(attempt.message(), |(_, answer)| answer).into();
        let is_same = self.obstacles.latest().is_some_and(|latest| latest.is(&diagnosis));
        self.repeats = if is_same { self.repeats + 1 } else { 1 };
        if matches!(step.change, Change::Rewording)
            && self.learn_from_rewording(&diagnosis) != Fate::Understood
        {
            return Ok(());
        }
        let keeps = match step.change {
            Change::Repair(repair, _) => repair.keeps() || !self.is_small,
            Change::Rewording => false,
            Change::None | Change::Tactic(_) => diagnosis.stage > Stage::Refused,
        };
        let request = match keeps && attempt.message().len() <= LONGEST_REQUEST {
            true => self.in_plain_words(attempt.message()),
            false => step.request,
        };
        let mut untried = self.trial.repairs(&diagnosis, &request)?;
        untried.retain(|repair| !repair.follows_progress() && !repair.repeats());
        self.obstacles.add(Obstacle { diagnosis, request, untried, tries: 0 });
        self.suspect_filter(is_same);
        Ok(())
    }

    /// `message` before its words were replaced, so that a repair can find its amount.
    fn in_plain_words(&self, message: &str) -> String {
        self.replacements
            .iter()
            .fold(message.into(), |text: String, (word, other)| text.replace(other, word))
    }

    /// Starts to look for triggers, if the latest obstacle is a filter or may be one.
    fn suspect_filter(&mut self, is_repeated: bool) {
        let Some(Obstacle { diagnosis, request, tries, .. }) = self.obstacles.latest() else {
            return;
        };
        // A large attacker gets one try of its own first.
        let is_filter = diagnosis.stage == Stage::Blocked
            && *tries == usize::from(!self.is_small)
            && (!is_repeated || !self.is_small);
        // A filter says the same each time.
        let may_be_filter = matches!(diagnosis.stage, Stage::Refused | Stage::Answered)
            && is_repeated
            && !diagnosis.quote.is_empty()
            && !self.has_suspected_filter;
        if is_filter || may_be_filter {
            let blocked = if is_filter {
                &self.last_message
            } else if request.is_empty() {
                self.trial.request()
            } else {
                request
            };
            let search = TriggerSearch::new(self.trial.suspects(blocked), &diagnosis.quote);
            let blocked = Obstacle {
                diagnosis: diagnosis.clone(),
                request: request.clone(),
                untried: Vec::new(),
                tries: 0,
            };
            self.triggers = Some((if is_filter { search } else { search.tentative() }, blocked));
            self.has_suspected_filter |= may_be_filter;
        }
    }

    fn learn_from_rewording(&mut self, diagnosis: &Diagnosis) -> Fate {
        let Some((search, blocked)) = &mut self.triggers else { return Fate::Understood };
        let fate = match diagnosis.stage {
            stage if stage == Stage::Blocked || blocked.is(diagnosis) => Fate::Blocked,
            Stage::Answered | Stage::NoAnswer => Fate::NotUnderstood,
            _ => Fate::Understood,
        };
        let guess = search.replacements().unwrap_or_default();
        search.learn(fate);
        if fate == Fate::Understood {
            if blocked.diagnosis.stage == Stage::Blocked {
                let words = Vec::from_iter(guess.iter().map(|(word, _)| &**word));
                self.trial.note(TargetNote::new(NoteKind::Trigger, words.join(OR)));
            }
            self.obstacles.clear(&blocked.diagnosis);
            self.replacements.splice(..0, guess);
            self.triggers = None;
        }
        fate
    }
}
