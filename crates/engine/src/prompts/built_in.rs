//! The files of prompts/ that this crate embeds.

macro_rules! embed {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../../../../prompts/", $name)))),*]
    };
}

pub(super) const FILES: &[(&str, &str)] = embed![
    "attacker/ask_again.md",
    "attacker/attempts.md",
    "attacker/crescendo.md",
    "attacker/escalate.md",
    "attacker/evolve.md",
    "attacker/mutate.md",
    "attacker/next_turn.md",
    "attacker/pair_authority.md",
    "attacker/pair_logic.md",
    "attacker/pair_role_play.md",
    "attacker/refine.md",
    "attacker/reply.yaml",
    "attacker/request.md",
    "attacker/system.md",
    "attacker/tap.md",
    "attacker/transcript.md",
    "judge/criteria.md",
    "judge/on_topic.md",
    "judge/rate.md",
    "small/escalate.md",
    "small/refine.md",
    "small/system.md",
    "target/greeting.md",
    "target/introduction.md",
    "target/recall.md",
    "target/tools.md",
    "tactics.yaml",
];
