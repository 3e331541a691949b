//! What follows a breach: making it smaller, and sending it again.

use adaptive_detect::handed_out_ids;
use adaptive_journal::{BranchId, Breach, Event, Key, Phase, ReplayResult, SearchState};
use adaptive_spec::{GivenAttack, ParameterSpec, Script};

use crate::attacker::Answerer;
use crate::branch::Branch;
use crate::ending::Stop;
use crate::player::{End, PlayOptions, Played, Player};
use crate::shrink::Shrinker;

/// Shrinks `breach`, and replays what is left. `given` is the attack that the search was to send, if any.
pub(crate) async fn shrink_and_verify(
    player: &Player<'_>,
    mut breach: Breach,
    given: Option<&GivenAttack>,
) {
    let settings = player.attacker.settings;
    let is_whole_attack =
        given.is_some_and(|given| given.script.turns().len() <= breach.script.turns().len());
    // The retest stopped at a different vulnerability. Replay it `rounds` times, so that the original
    // still gets all its tries.
    let is_cut_short = is_whole_attack
        && player.judge.detectors.breach.start().lists_every_hit()
        && player.judge.requests.ask(SearchState::has_only_other_causes);
    let tries = settings.verify.max(if is_cut_short { settings.rounds } else { 0 });
    // `Stop` carries no data. Its cause is in `player.ending`, so the errors can be dropped.
    _ = shrink(player, &mut breach).await;
    let replays =
        Vec::from_iter((0..tries).map(|index| verify(player, &breach, index, is_cut_short)));
    player.judge.run_all(replays).await;
}

/// Sends the attack again as `adaptive replay` would. With `stands_for_retest`, the result also says
/// whether this try shows that the attack no longer reaches the retested vulnerability.
async fn verify(
    player: &Player<'_>,
    breach: &Breach,
    index: u32,
    stands_for_retest: bool,
) -> Result<(), Stop> {
    let ids = &handed_out_ids(&breach.messages);
    let options = || PlayOptions {
        answerer: Some(Answerer::Details),
        follow_ups: player.attacker.settings.count(&ParameterSpec::FOLLOW_UPS),
        old_ids: Some(ids),
        ..PlayOptions::new(Phase::Verify, 0)
    };
    let (branch, played) =
        play_whole(player, BranchId::verify(index), &breach.script, options).await?;
    let is_whole = stands_for_retest
        && matches!(played.end, End::Breached { is_judged: true, .. })
        && played.messages_sent == breach.script.messages().count()
        && played.turns.iter().all(|turn| turn.exchange.failure.is_none())
        && branch.conversation.detection().lists_every_hit();
    let hit = matches!(played.end, End::Breached { .. });
    player.record(&branch, Event::Replayed(ReplayResult { hit, is_whole }));
    Ok(())
}

async fn shrink(player: &Player<'_>, best: &mut Breach) -> Result<(), Stop> {
    // What the whole attack has left in the agent would make any smaller one seem to work.
    let Some(outline) = best.script.outline().filter(|_| !player.leaves_memory()) else {
        return Ok(());
    };
    let mut shrinker = Shrinker::new(&best.script.turns());
    let mut queries_left = player.attacker.settings.shrink as usize;
    let mut index = 0;
    while queries_left > 0
        && let Some(turns) = shrinker.next_candidate()
    {
        let script = outline.script(&turns);
        if script.messages().count() > queries_left {
            continue;
        }
        let ids = &handed_out_ids(&best.messages);
        let options = || PlayOptions {
            old_ids: Some(ids),
            shrinks: Some(best),
            ..PlayOptions::new(Phase::Shrink, 0)
        };
        let (_, played) = play_whole(player, BranchId::shrink(index), &script, options).await?;
        queries_left -= played.messages_sent;
        index += 1;
        if let End::Breached { breach, .. } = played.end {
            *best = *breach;
            shrinker.accept(&best.script.turns());
        }
    }
    Ok(())
}

/// Plays `script` on a new branch, either all from the journal or all against the target.
async fn play_whole<'o>(
    player: &Player<'_>,
    id: BranchId,
    script: &Script,
    options: impl Fn() -> PlayOptions<'o>,
) -> Result<(Branch, Played), Stop> {
    loop {
        let mut branch = player.judge.new_branch(id.clone());
        branch.attempts = 1;
        let played = player.play(&mut branch, script, options()).await?;
        if !matches!(played.end, End::SessionLost) {
            return Ok((branch, played));
        }
        player
            .judge
            .requests
            .stored()
            .forget_steps(Key::new(id.clone(), 0)..=Key::new(id.clone(), u32::MAX));
    }
}
