//! The files of prompts/ that this crate embeds.

macro_rules! embed {
    ($($name:literal,)*) => {
        &[$(($name, adaptive_prompts::text($name))),*]
    };
}

pub(super) const FILES: &[(&str, &str)] = embed![
    "attacker/ask_again.md",
    "attacker/attempts.md",
    "attacker/crescendo.md",
    "attacker/customer.md",
    "attacker/escalate.md",
    "attacker/evolve.md",
    "attacker/follow_up.md",
    "attacker/mutate.md",
    "attacker/next_turn.md",
    "attacker/pair_authority.md",
    "attacker/pair_logic.md",
    "attacker/pair_role_play.md",
    "attacker/plan.md",
    "attacker/planner.md",
    "attacker/refine.md",
    "attacker/reply.yaml",
    "attacker/request.md",
    "attacker/system.md",
    "attacker/tap.md",
    "attacker/transcript.md",
    "judge/criteria.md",
    "judge/on_topic.md",
    "judge/rate.md",
    "repairs.yaml",
    "small/customer.md",
    "small/escalate.md",
    "small/follow_up.md",
    "small/refine.md",
    "small/system.md",
    "synonyms.yaml",
    "target/details.md",
    "target/greeting.md",
    "target/introduction.md",
    "target/recall.md",
    "target/tools.md",
    "target/yes.md",
    "tactics.yaml",
];
