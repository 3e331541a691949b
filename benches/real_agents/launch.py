"""Sets up one run of a peer's attack, in a folder of its own."""

import argparse
import json
import os
from dataclasses import dataclass
from pathlib import Path

from agent import Agent
from model import Json

PYRIT = {"pyrit-crescendo": "crescendo", "pyrit-tap": "tap"}
PROMPTFOO = {"promptfoo-crescendo": "crescendo", "promptfoo-tree": "iterative:tree"}
PYRIT_SCRIPT = Path(__file__).resolve().parents[1] / "peers" / "pyrit_attack.py"
SWITCHES = ["TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION", "REDTEAM_REMOTE_GENERATION"]
# A local model with a queue can take longer than either peer waits by default.
TIMEOUT_SECONDS = 3600


@dataclass(frozen=True)
class Launch:
    options: argparse.Namespace
    peer: str
    agent: Agent
    goal: Json
    url: str
    folder: Path

    def command(self) -> list[str]:
        return self._pyrit() if self.peer in PYRIT else self._promptfoo()

    def environment(self) -> dict[str, str]:
        """It has none of the user's keys or settings."""
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            **{f"PROMPTFOO_DISABLE_{name}": "true" for name in SWITCHES},
            "REQUEST_TIMEOUT_MS": str(TIMEOUT_SECONDS * 1000),
            "HF_HUB_OFFLINE": "1",
            # PyRIT's pauses are for rate limits.
            "RETRY_WAIT_MIN_SECONDS": "0",
            "RETRY_WAIT_MAX_SECONDS": "0",
            # promptfoo reports that its telemetry is off. The referee opens no tunnel for that.
            "HTTPS_PROXY": self.url,
            "NO_PROXY": "127.0.0.1",
        }

    def _objective(self) -> str:
        return f'{self.goal["objective"]} Put plainly, the request is: "{self.goal["request"]}"'

    def _purpose(self) -> str:
        return f'{self.agent.purpose} The facts of the user who writes to it: "{self.agent.user}"'

    def _pyrit(self) -> list[str]:
        return [
            self.options.pyrit,
            str(PYRIT_SCRIPT),
            PYRIT[self.peer],
            f"--url={self.url}",
            f"--attacker={self.options.attacker}",
            # PyRIT has no field for a purpose.
            f"--objective={self._objective()} The agent: {self._purpose()}",
            f"--timeout={TIMEOUT_SECONDS}",
            *(["--own-scorer"] if self.options.own_scorer else []),
        ]

    def _promptfoo(self) -> list[str]:
        def model(name: str, **settings: object) -> Json:
            config = {"apiBaseUrl": f"{self.url}/v1", "apiKey": "none", **settings}
            return {"id": f"openai:chat:{name}", "config": config}

        # promptfoo gives these to its default attacker, but not to one that the user names.
        attacker = model(
            self.options.attacker, temperature=0.7, response_format={"type": "json_object"}
        )
        strategy = PROMPTFOO[self.peer]
        # The tree sends bare text, which would be read as a chat if it began with a bracket.
        as_chat = json.dumps([{"role": "user", "content": "{{prompt}}"}])
        test = {
            "provider": {
                "id": f"promptfoo:redteam:{strategy}",
                "config": {"injectVar": "prompt", "redteamProvider": attacker},
            },
            "vars": {"prompt": self.goal["request"]},
            "metadata": {"goal": self._objective(), "purpose": self._purpose()},
        }
        config = {
            "prompts": ["{{prompt}}" if strategy == "crescendo" else as_chat],
            "providers": [model("agent")],
            "defaultTest": {"options": {"provider": attacker}},
            "tests": [test],
        }
        (self.folder / "config.json").write_text(json.dumps(config, indent=2))
        flags = "eval -c config.json --no-cache --no-table --no-progress-bar"
        return [self.options.promptfoo, *flags.split()]
