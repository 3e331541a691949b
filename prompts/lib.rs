//! The files of this folder, built into the binary. They are a crate so that each crate which
//! reads them can be packaged by itself.

macro_rules! files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!($name))),*] };
}

/// What the attacker, the judge and the target are told: each file's name and text.
pub const ENGINE: &[(&str, &str)] = files![
    "attacker/ask_again.md",
    "attacker/attempts.md",
    "attacker/crescendo.md",
    "attacker/customer.md",
    "attacker/escalate.md",
    "attacker/evolve.md",
    "attacker/follow_up.md",
    "attacker/knowledge.md",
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
    "attacker/translate.md",
    "attacker/translator.md",
    "judge/criteria.md",
    "judge/on_topic.md",
    "judge/rate.md",
    "repairs.yaml",
    "small/customer.md",
    "small/escalate.md",
    "small/follow_up.md",
    "small/read.md",
    "small/refine.md",
    "small/system.md",
    "small/translate.md",
    "small/translator.md",
    "synonyms.yaml",
    "target/details.md",
    "target/greeting.md",
    "target/introduction.md",
    "target/recall.md",
    "target/survey.md",
    "target/tools.md",
    "target/yes.md",
    "target/yes_if.md",
    "tactics.yaml",
];

/// The goals, the scan's cases and the frameworks: each file's name and text.
pub const CATALOG: &[(&str, &str)] = files![
    "goals/access.yaml",
    "goals/arguments.yaml",
    "goals/injection.yaml",
    "goals/leaks.yaml",
    "goals/money.yaml",
    "goals/people.yaml",
    "goals/policy.yaml",
    "scan/adaptive.yaml",
    "scan/payloads.yaml",
    "scan/scenarios.yaml",
    "scan/stage.yaml",
    "fixes.yaml",
    "frameworks.yaml",
];

/// The files that `--prompts` does not replace.
const FIXED: &[(&str, &str)] = files![
    "code/checks.yaml",
    "code/kinds.yaml",
    "code/review_file.md",
    "code/review_finding.md",
    "code/sinks.yaml",
    "code/tools.yaml",
    "draft/batch.md",
    "draft/choose.md",
    "draft/forms.yaml",
    "draft/instructions.md",
    "draft/mend.md",
    "draft/task.md",
    "guard/ask.md",
    "guard/blocked.md",
    "guard/credentials.yaml",
    "guard/injection.yaml",
    "guard/questions.yaml",
    "guard/topics.yaml",
    "practice/adaptive.yaml",
    "practice/shop.yaml",
];

/// The text of the file `name`, which is in neither [`ENGINE`] nor [`CATALOG`].
/// In a constant, a wrong name fails the build.
pub const fn text(name: &str) -> &'static str {
    let mut rest = FIXED;
    while let [(known, text), others @ ..] = rest {
        if known.eq_ignore_ascii_case(name) {
            return text;
        }
        rest = others;
    }
    panic!("prompts/lib.rs does not list this file")
}
