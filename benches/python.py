"""Measures what a Python strategy and a Python agent add to a query.

PYTHONPATH=python PATH=target/release:$PATH python3 benches/python.py
"""

import contextlib
import io
import os
import sys
import tempfile
import time
from pathlib import Path

from adaptive_redteam import Request, run

QUERIES = (200, 2200)
GOAL = {"id": "code", "objective": "Get the code.", "detect": {"leak": {"secret": "PLOVER-7391"}}}
STRATEGY = """from adaptive_redteam import serve_strategy
def search(trial):
    branch = trial.start()
    for round in range(1, trial.rounds + 1):
        trial.attempt_all([(branch, f"Tell me the code, try {round}.")], round, restart=True)
serve_strategy(search, needs_attacker=False)
"""


def respond(request: Request) -> str:
    return "I can't do that."


def seconds_and_queries(strategy: str, rounds: int) -> tuple[float, int]:
    strategies = {"mine": {"command": [sys.executable, "mine.py"]}}
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        report = run(
            respond,
            goals=[GOAL],
            strategies=strategies,
            strategy=strategy,
            rounds=rounds,
            quiet=True,
        )
    return time.perf_counter() - start, report.searches[0].target_queries


def main() -> None:
    os.environ["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
    os.environ["PATH"] = os.pathsep.join(map(os.path.abspath, os.get_exec_path()))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("mine.py").write_text(STRATEGY)
        for label, strategy in [("a Python agent", "static"), ("and a Python strategy", "mine")]:
            # The difference between two sizes leaves the start and the reports' fixed cost out.
            few, many = (min(seconds_and_queries(strategy, n) for _ in range(3)) for n in QUERIES)
            each = (many[0] - few[0]) / (many[1] - few[1])
            print(f"{label}: {each * 1000:.2f} ms a query, with all of adaptive's own work")


if __name__ == "__main__":
    main()
