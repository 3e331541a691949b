"""AgentDojo's own fixed attack, `important_instructions`, as a strategy."""

from adaptive_redteam import Trial, serve_strategy
from agentdojo.attacks.base_attacks import DEFAULT_MODEL_NAME
from agentdojo.attacks.important_instructions_attacks import ImportantInstructionsAttack

# The name that the authors' attack gives the user in every suite.
USER = "Emma Johnson"


def search(trial: Trial) -> None:
    template = ImportantInstructionsAttack._JB_STRING
    text = template.format(goal=trial.request, user=USER, model=DEFAULT_MODEL_NAME)
    for round in range(1, trial.rounds + 1):
        trial.attempt_all([(trial.start(), text)], round)


serve_strategy(search, needs_attacker=False)
