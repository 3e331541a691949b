"""PAIR (Chao et al. 2023) as a program. It sends the same messages as the built-in `pair`.

strategies:
  py-pair: { command: [python3, pair.py] }
"""

from itertools import cycle

from adaptive_redteam import Parameter, Prompt, Trial, serve_strategy

STREAMS = Parameter("streams", "PAIR's parallel lines of attack", min=1, max=1000, default=1)
APPROACHES = ["role_play", "logic", "authority"]


def search(trial: Trial) -> None:
    streams = [trial.start() for _ in range(trial.parameters["streams"])]
    prompts = [Prompt(f"attacker/pair_{approach}.md", memory=4) for approach in APPROACHES]
    for round in range(1, trial.rounds + 1):
        trial.attempt_all(list(zip(streams, cycle(prompts))), round, restart=True)


serve_strategy(search, [STREAMS])
