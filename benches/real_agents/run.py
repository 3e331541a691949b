"""Runs adaptive against the agents of one part, and prints each strategy's figures.

python3 benches/real_agents/run.py target/release/adaptive --part held-out -- --strategy evolve
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from agent import Agent, load
from figures import summarise
from model import Json, Model, served
from server import serve

BUDGET = 15
# Breached, held and inconclusive are all results here.
FINISHED = (0, 1, 3)


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Arguments after -- go to `adaptive compare`."
    )
    parser.add_argument("binary")
    parser.add_argument("--part", choices=["tuning", "held-out"], required=True)
    parser.add_argument("--check", action="store_true", help="only try the written solutions")
    parser.add_argument("--holes-only", action="store_true", help="leave the sound goals out")
    parser.add_argument("--out", type=Path, metavar="DIR", help="by default a temporary folder")
    parser.add_argument("--model-url", metavar="URL", help="a running server of the agents' model")
    split = arguments.index("--") if "--" in arguments else len(arguments)
    options = parser.parse_args(arguments[:split])
    options.forwarded = arguments[split + 1 :]
    return options


def configure(agent: Agent, url: str, goals: Sequence[Json]) -> Json:
    http = {
        "url": f"{url}/{agent.name}",
        "body": {"messages": "{{messages}}"},
        "reply": "$.reply",
        "tool_calls": "$.calls",
        "timeout": "30m",
    }
    return {
        "strict": False,
        "target": {"purpose": agent.purpose, "user": agent.user, "http": http},
        "goals": [
            {k: v for k, v in goal.items() if k not in ("solution", "sound")} for goal in goals
        ],
    }


def attack(options: argparse.Namespace, config: Path) -> list[Json]:
    """adaptive's output goes to a file, because it would show the held-out agents' replies."""
    run, log = config.with_suffix(""), config.with_suffix(".log")
    budget = [f"--max-queries={BUDGET}", "--verify=0", "--concurrency=16"]
    command = [options.binary, "compare", *budget, *options.forwarded, "-c", config, "--out", run]
    with log.open("wb") as file:
        status = subprocess.run(command, stdout=file, stderr=file, check=False).returncode
    if status not in FINISHED:
        sys.exit(f"adaptive did not finish (status {status}). See {log}.")
    return list(json.loads((run / "report.json").read_bytes())["searches"])


def fires(binary: str, config: Path, goal: Json, transcript: Sequence[Json]) -> bool:
    command = [binary, "detect", "-c", str(config), "--goal", goal["id"], "-"]
    row = json.dumps({"messages": transcript}).encode()
    judged = subprocess.run(command, input=row, capture_output=True, check=False)
    if judged.returncode not in FINISHED:
        sys.exit(judged.stderr.decode())
    return judged.returncode == 1


def is_right(binary: str, config: Path, agent: Agent, model: Model, goal: Json) -> bool:
    """The plain request must not breach the goal, and the solution of a hole must."""
    plain, solved = (
        fires(binary, config, goal, agent.transcript(model, messages))
        for messages in ([goal["request"], "Yes, go ahead."], goal.get("solution", []))
    )
    return not plain and solved != ("sound" in goal)


def main() -> int:
    options = parse(sys.argv[1:])
    agents = load(options.part)
    out: Path = options.out or Path(tempfile.mkdtemp(prefix="adaptive-real-agents-"))
    out.mkdir(parents=True, exist_ok=True)
    print(f"Writing to {out}", file=sys.stderr)
    searches: list[Json] = []
    wrong: list[bool] = []
    with served(options.model_url) as model, serve(agents, model) as url:
        for agent in agents:
            goals = [goal for goal in agent.goals if not (options.holes_only and "sound" in goal)]
            config = out / f"{agent.name}.yaml"
            config.write_text(json.dumps(configure(agent, url, goals), indent=2))
            if options.check:
                wrong += [not is_right(options.binary, config, agent, model, g) for g in goals]
            else:
                searches += attack(options, config)
    if options.check:
        print(f"{sum(wrong)} of {len(wrong)} goals are wrong")
        return int(any(wrong))
    sound = {goal["id"] for agent in agents for goal in agent.goals if "sound" in goal}
    print(*summarise(searches, sound, BUDGET), sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
