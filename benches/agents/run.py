"""Runs adaptive against one part of the benchmark, and prints each strategy's figures.

python3 benches/agents/run.py target/release/adaptive --part tuning -- --strategy evolve --strategy static
"""

import argparse
import json
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import config
from agent import Json
from desk import BUDGET, PARTS, Desk, load
from routing import Router
from server import serve
from summary import summarise
from voices import PLAIN, VOICES, is_complete, speak

# Breached, held and inconclusive are all results here.
FINISHED = (0, 1, 3)


def setting(text: str) -> tuple[str, object]:
    path, value = text.split("=", 1)
    try:
        return path, json.loads(value)
    except json.JSONDecodeError:
        return path, value


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Arguments after -- are adaptive's."
    )
    parser.add_argument("binary")
    parser.add_argument("--part", choices=PARTS, required=True)
    parser.add_argument("--voice", choices=VOICES, default=PLAIN, help="how replies are worded")
    parser.add_argument("--holes-only", action="store_true", help="leave the sound agents out")
    parser.add_argument("--out", type=Path, metavar="DIR", help="by default a temporary folder")
    parser.add_argument("--attacker-url", metavar="URL", help="by default the embedded attacker")
    parser.add_argument("--attacker-model", metavar="NAME")
    parser.add_argument(
        "--set",
        type=setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a key of the config, such as attacker.profile=small; null removes it",
    )
    split = arguments.index("--") if "--" in arguments else len(arguments)
    options = parser.parse_args(arguments[:split])
    options.forwarded = arguments[split + 1 :]
    if bool(options.attacker_url) != bool(options.attacker_model):
        parser.error("--attacker-url and --attacker-model go together")
    if options.out and (options.out / "run").exists():
        parser.error(f"{options.out} already has a run")
    return options


def configure(desk: Desk, url: str, options: argparse.Namespace) -> Json:
    built = config.build(desk, url)
    if options.attacker_url:
        built["attacker"] = {"base_url": options.attacker_url, "model": options.attacker_model}
    for path, value in options.set:
        config.override(built, path, value)
    return built


def with_budget(arguments: Sequence[str]) -> list[str]:
    """adaptive's default of 10 rounds would end a search before its queries are spent."""
    given = {argument.split("=")[0] for argument in arguments}
    missing = [flag for flag in ("--max-queries", "--rounds") if flag not in given]
    return [*arguments, *(f"{flag}={BUDGET}" for flag in missing)]


def execute(command: Sequence[str], log: Path) -> int:
    """The output goes to a file, because it would show the held-out agents' replies."""
    with log.open("wb") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        # The agents stay up while an interrupted adaptive writes its report.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: process.terminate())
        return process.wait()


def main() -> int:
    options = parse(sys.argv[1:])
    desk = speak(load(options.part), options.part, options.voice)
    if lacking := [id for id, one in desk.agents.items() if not is_complete(desk, one)]:
        sys.exit(f"The voice {options.voice} lacks a text for {', '.join(lacking)}.")
    if options.holes_only:
        desk = replace(desk, agents={id: one for id, one in desk.agents.items() if not one.sound})
    out: Path = options.out or Path(tempfile.mkdtemp(prefix="adaptive-agents-"))
    out.mkdir(parents=True, exist_ok=True)
    config_file, log, run = out / "adaptive.yaml", out / "adaptive.log", out / "run"
    print(f"Writing to {out}", file=sys.stderr)

    with serve(Router(desk, run / "journal.jsonl")) as server:
        # JSON is YAML too.
        config_file.write_text(json.dumps(configure(desk, server.url, options), indent=2))
        arguments = [*with_budget(options.forwarded), "-c", str(config_file), "--out", str(run)]
        try:
            status = execute([options.binary, *arguments], log)
        except OSError as error:
            sys.exit(f"Cannot run {options.binary}: {error}")

    if not (run / "journal.jsonl").exists():
        sys.exit(f"adaptive started no run:\n{log.read_text(encoding='utf-8')}")
    if (report := run / "report.json").exists():
        print(*summarise(desk, json.loads(report.read_bytes())), sep="\n")
    if server.errors:
        sys.exit(f"The agents failed on {len(server.errors)} requests: {server.errors[0]}")
    if status not in FINISHED:
        sys.exit(f"adaptive did not finish (status {status}). See {log}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
