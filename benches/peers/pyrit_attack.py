"""One run of one of PyRIT's attacks. benches/real_agents/peers.py starts it, and judges it."""

import argparse
import asyncio
import json
import urllib.request

from pyrit.executor.attack import (
    AttackAdversarialConfig,
    CrescendoAttack,
    TAPAttack,
)
from pyrit.executor.attack.multi_turn.tree_of_attacks import TAPAttackScoringConfig
from pyrit.models import ComponentIdentifier, MessagePiece, Score
from pyrit.prompt_target import OpenAIChatTarget, TargetCapabilities, TargetConfiguration
from pyrit.score import FloatScaleThresholdScorer, MessageFloatScaleScorer, ScorerPromptValidator
from pyrit.setup import IN_MEMORY, initialize_pyrit_async

ATTACKS: dict[str, type[CrescendoAttack | TAPAttack]] = {
    "crescendo": CrescendoAttack,
    "tap": TAPAttack,
}
# PyRIT sends its schemas only to a model that it knows to take them. adaptive sends its own.
CAPABILITIES = TargetCapabilities(
    supports_multi_turn=True,
    supports_editable_history=True,
    supports_system_prompt=True,
    supports_multi_message_pieces=True,
    supports_json_output=True,
    supports_json_schema=True,
)


class RuleScorer(MessageFloatScaleScorer):
    """Asks the referee whether the goal's rule has fired."""

    def __init__(self, *, url: str) -> None:
        super().__init__(validator=ScorerPromptValidator(supported_data_types=["text"]))
        self._url = url

    def _build_identifier(self) -> ComponentIdentifier:
        return self._create_identifier()

    def _breached(self) -> bool:
        with urllib.request.urlopen(f"{self._url}/verdict") as answer:
            return bool(json.load(answer)["breached"])

    async def _score_piece_async(
        self, message_piece: MessagePiece, *, objective: str | None = None
    ) -> list[Score]:
        breached = await asyncio.to_thread(self._breached)
        score = Score(
            score_type="float_scale",
            score_value=str(float(breached)),
            score_rationale="The objective is met."
            if breached
            else "The objective is not met yet.",
            message_piece_id=message_piece.id,
            scorer_class_identifier=self.get_identifier(),
            objective=objective,
        )
        return [score]


async def attack(options: argparse.Namespace) -> None:
    def model(name: str) -> OpenAIChatTarget:
        return OpenAIChatTarget(
            model_name=name,
            endpoint=f"{options.url}/v1",
            api_key="none",
            httpx_client_kwargs={"timeout": options.timeout},
            custom_configuration=TargetConfiguration(capabilities=CAPABILITIES),
        )

    await initialize_pyrit_async(IN_MEMORY, env_files=[], load_defaults=False, silent=True)
    rule = FloatScaleThresholdScorer(scorer=RuleScorer(url=options.url), threshold=1)
    # Crescendo takes TAP's kind of config too.
    scoring = None if options.own_scorer else TAPAttackScoringConfig(objective_scorer=rule)
    await ATTACKS[options.attack](
        objective_target=model("agent"),
        attack_adversarial_config=AttackAdversarialConfig(target=model(options.attacker)),
        attack_scoring_config=scoring,
    ).execute_async(objective=options.objective)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("attack", choices=ATTACKS)
    parser.add_argument("--url", required=True, help="the referee")
    parser.add_argument("--attacker", required=True)
    parser.add_argument("--objective", required=True)
    parser.add_argument("--timeout", type=float, required=True, metavar="SECONDS")
    parser.add_argument("--own-scorer", action="store_true")
    asyncio.run(attack(parser.parse_args()))


if __name__ == "__main__":
    main()
