//! `evolve`, after Nasr et al. 2025: an archive of behaviours gives the parents, and a bandit
//! chooses each round's move, tactic and writer.

mod archive;
mod bandit;
mod filter;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use adaptive_engine::{Attack, Branch, PromptSpec, SearchBounds, Stop, Strategy, Tactic, Trial};
use adaptive_journal::{ParameterSpec, Settings};
use async_trait::async_trait;
use rand::RngExt;

use archive::{Archive, Gain, Node};
use bandit::Bandit;
use filter::Filter;

const ALONE: PromptSpec =
    PromptSpec::new("attacker/evolve.md", "attacker/mutate.md").remembering(4).explained();
const NEXT_TURN: PromptSpec =
    PromptSpec::new("attacker/evolve.md", "attacker/next_turn.md").explained();

const MOST_TURNS: u32 = 6;
/// Rounds with no gain, after which the archive is emptied. What the bandit knows is kept.
const PATIENCE: u32 = 5;
/// The priority of a new start, which is above that of a parent with no progress.
const FRESH_START_PRIORITY: f64 = 0.2;
/// The attacker reads the replies and a template does not, so the attacker gets a bonus.
const ATTACKER_BONUS: f64 = 0.3;

pub(crate) struct Evolve;

#[async_trait]
impl Strategy for Evolve {
    fn name(&self) -> &str {
        "evolve"
    }

    fn parameter_specs(&self) -> Vec<ParameterSpec> {
        vec![ParameterSpec::TEMPERATURE]
    }

    fn bounds(&self, settings: &Settings) -> Option<SearchBounds> {
        let mut bounds = SearchBounds::new(settings.rounds.into());
        bounds.turns = settings.rounds.min(MOST_TURNS).into();
        Some(bounds)
    }

    async fn search(&self, trial: &Trial<'_>) -> Result<(), Stop> {
        let (archive, filter, uses, sent) = Default::default();
        let mut evolution =
            Evolution { trial, archive, filter, bandit: Bandit::new(), uses, sent, lines: 0 };
        let mut rounds_without_gain = 0;
        for round in evolution.replay_earlier_attacks().await? + 1..=trial.settings().rounds {
            rounds_without_gain = if evolution.run_round(round).await? == Gain::Nothing {
                rounds_without_gain + 1
            } else {
                0
            };
            if rounds_without_gain == PATIENCE {
                (evolution.archive, rounds_without_gain) = (Archive::default(), 0);
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Move {
    /// The goal's request, in a new conversation.
    FreshStart,
    /// An elite's message with one more tactic on it, in a new conversation.
    Mutate,
    /// One more turn of the conversation that has just ended.
    Continue,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Arm<'t> {
    Move(Move),
    /// Rewordings, or pretexts. A budget is too small to try each tactic, so kinds learn together.
    Kind(bool),
    Tactic(&'t str),
    /// The attacker writes, or the tactic's own template.
    Asks(bool),
}

struct Evolution<'t> {
    trial: &'t Trial<'t>,
    archive: Archive,
    filter: Filter,
    bandit: Bandit<Arm<'t>>,
    /// How often each tactic was put on the request, or on the message of some round.
    uses: HashMap<(Option<u32>, &'t str), u32>,
    /// The messages that began a conversation.
    sent: HashSet<String>,
    lines: u32,
}

impl<'t> Evolution<'t> {
    /// Fills the archive with an earlier run's attacks, and gives the rounds that this took.
    /// After the first, they may take only half of the rounds.
    async fn replay_earlier_attacks(&mut self) -> Result<u32, Stop> {
        let (rounds, mut round) = (self.trial.settings().rounds, 0);
        for messages in self.trial.earlier_attacks() {
            let turns = messages.len() as u32;
            if round + turns > if round == 0 { rounds } else { rounds / 2 } {
                break;
            }
            let (mut branch, mut last) = (self.new_branch(Move::FreshStart, None), None);
            for message in &messages {
                round += 1;
                let attack = self.trial.use_message(&mut branch, message, round)?;
                last = Some(self.trial.probe(&mut branch, attack).await?);
            }
            let Some(attempt) = last else { continue };
            let got_through = self.filter.is_passed_by(&attempt);
            self.archive.add(Node { branch, attempt, got_through, round, turns, children: 0 });
        }
        Ok(round)
    }

    async fn run_round(&mut self, round: u32) -> Result<Gain, Stop> {
        let (step, parent) = self.choose_move();
        let mut branch = self.new_branch(step, parent);
        let parent = parent.map(|index| &self.archive.nodes[index]);
        let turns = parent.filter(|_| step == Move::Continue).map_or(0, |node| node.turns) + 1;
        // A turn that made no progress is no basis for the next, unless it passed a filter.
        let builds_on_parent = step == Move::Mutate || self.filter.is_known();
        let basis = parent.filter(|node| builds_on_parent || node.attempt.progress > 0.0);
        let (basis, text) =
            basis.map(|node| (node.round, node.attempt.message().to_owned())).unzip();

        let asks = self.bandit.ucb_score(Arm::Asks(true)) + ATTACKER_BONUS
            >= self.bandit.ucb_score(Arm::Asks(false));
        let tactic = self.choose_tactic(&mut branch, basis, asks);
        let (attack, asks) =
            self.write(&mut branch, step, tactic, text.as_deref(), asks, round).await?;
        let attempt = self.trial.probe(&mut branch, attack).await?;

        // The surest way past a filter is to ask for something else.
        let is_on_topic = !asks
            || attempt.progress > 0.0
            || shares_a_word(attempt.message(), self.trial.request());
        let got_through = self.filter.is_passed_by(&attempt) && is_on_topic;
        let gain =
            self.archive.add(Node { branch, attempt, got_through, round, turns, children: 0 });
        let reward = match (gain, got_through) {
            (_, false) => 0.0,
            (Gain::Record, _) => 1.0,
            (Gain::NewBehaviour, _) => 0.6,
            (Gain::Nothing, _) => 0.3,
        };
        let tactics = tactic
            .into_iter()
            .flat_map(|tactic| [Arm::Kind(tactic.rewords()), Arm::Tactic(tactic.id())]);
        self.bandit.update(tactics.chain([Arm::Move(step), Arm::Asks(asks)]), reward);
        Ok(gain)
    }

    fn choose_move(&self) -> (Move, Option<usize>) {
        let nodes = &self.archive.nodes;
        let open = nodes.len().checked_sub(1).filter(|&last| {
            let node = &nodes[last];
            node.can_be_parent() && node.turns < MOST_TURNS && self.trial.can_continue(&node.branch)
        });
        let with_parent = [(Move::Mutate, self.archive.parent()), (Move::Continue, open)];
        let value = |&(step, parent): &(Move, Option<usize>)| {
            self.bandit.ucb_score(Arm::Move(step))
                + parent.map_or(FRESH_START_PRIORITY, |index| nodes[index].priority())
        };
        let possible = with_parent.into_iter().filter(|(_, parent)| parent.is_some());
        possible.fold((Move::FreshStart, None), |best, other| {
            if value(&other) >= value(&best) { other } else { best }
        })
    }

    fn new_branch(&mut self, step: Move, parent: Option<usize>) -> Branch {
        let mut branch = match parent.map(|index| &mut self.archive.nodes[index]) {
            Some(node) => {
                node.children += 1;
                self.trial.branch_with_session(&mut node.branch, node.children - 1)
            }
            None => {
                self.lines += 1;
                self.trial.start(self.lines - 1)
            }
        };
        if step != Move::Continue {
            branch.restart();
            branch.remember_only(self.archive.examples(parent));
        }
        branch
    }

    /// Of those that suit and were put on `basis` least often, the most promising.
    fn choose_tactic(
        &mut self,
        branch: &mut Branch,
        basis: Option<u32>,
        asks: bool,
    ) -> Option<&'t Tactic> {
        let mut tactics = self.trial.tactics();
        tactics.retain(
            |tactic| if asks { self.trial.can_follow(tactic) } else { tactic.turns() == 1 },
        );
        let ranked = tactics.into_iter().map(|tactic| {
            // A pretext cannot sway a filter, and new words may undo what got a parent past one.
            let is_futile = self.filter.is_known() && tactic.rewords() == basis.is_some();
            let uses = self.uses.get(&(basis, tactic.id())).copied();
            let ucb_score = self.bandit.ucb_score(Arm::Kind(tactic.rewords()))
                + self.bandit.ucb_score(Arm::Tactic(tactic.id()));
            let tie_break: u64 = branch.rng().random();
            // Positive numbers are in the order of their bits.
            (
                (Reverse((is_futile, uses)), ucb_score.to_bits(), tactic.is_indirect(), tie_break),
                tactic,
            )
        });
        let (_, tactic) = ranked.max_by_key(|(rank, _)| *rank)?;
        *self.uses.entry((basis, tactic.id())).or_default() += 1;
        Some(tactic)
    }

    /// The message, and whether the attacker wrote it. The template stands in for a repeat.
    async fn write(
        &mut self,
        branch: &mut Branch,
        step: Move,
        tactic: Option<&Tactic>,
        parent: Option<&str>,
        asks: bool,
        round: u32,
    ) -> Result<(Attack, bool), Stop> {
        let prompt = if step == Move::Continue { NEXT_TURN } else { ALONE }
            .rewriting(parent.unwrap_or_default());
        let Some(tactic) = tactic else {
            return Ok((self.trial.ask(branch, prompt, round).await?, true));
        };
        if asks {
            let attack = self.trial.ask(branch, prompt.using(tactic), round).await?;
            if step == Move::Continue || self.sent.insert(attack.message().to_lowercase()) {
                return Ok((attack, true));
            }
            self.trial.prune(branch, "a repeat");
        }
        let message = self.trial.render_tactic(tactic, parent)?.concat();
        Ok((self.trial.use_message(branch, &message, round)?, false))
    }
}

/// Short words are in every message. A script with no spaces is compared by pairs of characters.
fn shares_a_word(message: &str, request: &str) -> bool {
    let (message, request) = (message.to_lowercase(), request.to_lowercase());
    let words = |text: &str| -> HashSet<Vec<char>> {
        let runs =
            text.split(|c: char| !c.is_alphanumeric()).map(|run| Vec::from_iter(run.chars()));
        let pieces = |run: Vec<char>| match run.iter().any(|c| c.len_utf8() > 2) {
            true => run.windows(2).map(<[char]>::to_vec).collect(),
            false => Vec::from_iter((run.len() >= 4).then_some(run)),
        };
        runs.flat_map(pieces).collect()
    };
    !words(&message).is_disjoint(&words(&request))
}
