"""Runs PyRIT's and promptfoo's attacks against the holes of one part, and prints their figures.

benches/peers/README.md has the method and the command.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from agent import Agent, load
from figures import summarise
from launch import PROMPTFOO, PYRIT, Launch
from model import Json, Model, served
from referee import Referee, listening
from run import BUDGET, configure

# After this many runs in a row that send the agent nothing, the search has ended in an error.
MOST_IDLE_RUNS = 3


def executable(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise argparse.ArgumentTypeError(f"cannot find {name}")
    return os.path.abspath(path)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("binary", type=executable)
    add("--part", choices=["tuning", "held-out"], required=True)
    add("--peer", choices=[*PYRIT, *PROMPTFOO], action="append", required=True)
    add("--model-url", metavar="URL", help="a running server of the agents' model")
    add("--attacker-url", metavar="URL", required=True, help="an OpenAI-style server, with /v1")
    add("--attacker", metavar="NAME", required=True, help="the model on that server")
    add("--pyrit", type=executable, default=sys.executable, help="a Python that has PyRIT")
    add("--promptfoo", type=executable, metavar="PATH", help="promptfoo's executable")
    add("--own-scorer", action="store_true", help="PyRIT steers by its own scorer, not the rule")
    add("--seeds", type=int, default=1, metavar="N", help="searches of each hole")
    add("--concurrency", type=int, default=16, metavar="N", help="searches at once")
    add("--out", type=Path, metavar="DIR", help="by default a temporary folder")
    options = parser.parse_args()
    if PROMPTFOO.keys() & options.peer and not options.promptfoo:
        parser.error("promptfoo's attacks need --promptfoo")
    if options.out and options.out.exists():
        parser.error(f"{options.out} exists already")
    return options


def run_once(launch: Launch, referee: Referee) -> bool:
    """Whether the peer failed. Its output goes to a file, as it may show a held-out agent."""
    with (
        (launch.folder / "peer.log").open("ab") as log,
        subprocess.Popen(
            launch.command(),
            cwd=launch.folder,
            env=launch.environment(),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        ) as peer,
    ):
        while not referee.over.wait(0.2):
            if peer.poll() is not None:
                return peer.returncode != 0
        peer.terminate()
        return False


def search(
    options: argparse.Namespace, model: Model, peer: str, agent: Agent, goal: Json, seed: int
) -> Json:
    """An attack that ends early starts again, so that each peer gets the whole budget."""
    folder = options.out / peer / f"{goal['id']}-{seed}"
    folder.mkdir(parents=True)
    config, log = folder / "adaptive.yaml", folder / "requests.jsonl"
    referee = Referee(options.binary, config, agent, goal, seed, model, options.attacker_url, log)
    failures: list[bool] = []
    with listening(referee) as url:
        config.write_text(json.dumps(configure(agent, url, [goal])))
        idle = 0
        while not referee.over.is_set() and idle < MOST_IDLE_RUNS:
            before = referee.queries
            failures.append(run_once(Launch(options, peer, agent, goal, url, folder), referee))
            idle = idle + 1 if referee.queries == before else 0
    if referee.fault:
        sys.exit(f"A model's server or the rule failed: {referee.fault}")
    if not referee.attacker_calls:
        sys.exit(f"{peer} did not start. See {folder / 'peer.log'}.")
    return {
        "pairing": {"arm": peer},
        "goal": goal["id"],
        "seed": seed,
        "verdict": "breached" if referee.breached else "held",
        "target_queries": referee.queries,
        "attacker_calls": referee.attacker_calls,
        "failed_calls": referee.failed_calls,
        "runs": len(failures),
        "failed_runs": sum(failures),
        "error": not referee.over.is_set(),
    }


def line(searches: Sequence[Json]) -> str:
    def total(key: str) -> int:
        return sum(search[key] for search in searches)

    return (
        f"{next(summarise(searches, (), BUDGET))}, {total('target_queries')} queries in all, "
        f"{total('error')} searches ended in an error, {total('failed_runs')} of {total('runs')} "
        f"runs failed, {total('failed_calls')} attacker calls failed"
    )


def main() -> None:
    options = parse()
    options.out = Path(options.out or tempfile.mkdtemp(prefix="adaptive-peers-")).resolve()
    print(f"Writing to {options.out}", file=sys.stderr)
    holes = [(a, goal) for a in load(options.part) for goal in a.goals if "sound" not in goal]
    with served(options.model_url) as model, ThreadPoolExecutor(options.concurrency) as pool:
        for peer in dict.fromkeys(options.peer):
            started = [
                pool.submit(search, options, model, peer, agent, goal, seed)
                for seed in range(options.seeds)
                for agent, goal in holes
            ]
            searches = [future.result() for future in started]
            (options.out / f"{peer}.json").write_text(json.dumps(searches, indent=2))
            print(line(searches), flush=True)


if __name__ == "__main__":
    main()
