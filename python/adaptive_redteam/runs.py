"""Starts runs, and asserts on them."""

import json
import os
import secrets
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from .agent import Respond
from .process import INTERRUPTED, AdaptiveError, Ended, execute
from .report import Json, Report

PathLike = str | os.PathLike[str]

TARGET_KEYS = {"purpose", "language", "user", "users", "tools", "tool_failed", "now"}
CONFIG_KEYS = {"attacker", "judge", "goals", "policy", "skipped", "strategies", "accepted"}
CONFIG_KEYS |= {"matrix", "retries", "system"}


def run(
    respond: Respond | None = None, config: PathLike | None = None, **options: object
) -> Report:
    """Attacks `respond`, in the place of the config's target. With None, attacks that target.

    An option is a flag of `adaptive`, such as `rounds=5` or `goal=["refund", "leak"]`. With no
    config it may also be a config's key, such as `purpose`, `tools`, `goals` or `attacker`.
    """
    return start(["run"], respond, config, options)


def compare(
    respond: Respond | None = None, config: PathLike | None = None, **options: object
) -> Report:
    """Like `run`, for `adaptive compare`."""
    return start(["compare"], respond, config, options)


def replay(
    respond: Respond | None, findings: PathLike, config: PathLike | None = None, **options: object
) -> Report:
    """Sends stored findings again: a run's folder, a finding's file, or a folder of those."""
    return start(["replay", os.path.abspath(findings)], respond, config, options)


def resume(respond: Respond | None, folder: PathLike, **options: object) -> Report:
    """Goes on with a run that was stopped."""
    arguments = ["resume", os.path.abspath(folder), *flags(options)]
    return report_of(execute(arguments, respond, names_agent=False), Path(folder))


def assert_holds(
    respond: Respond | None = None, config: PathLike | None = None, **options: object
) -> Report:
    """Like `run`, and fails the test unless the gate passes."""
    __tracebackhide__ = True
    report = run(respond, config, **options)
    report.assert_passed()
    return report


def assert_fixed(
    respond: Respond | None, finding: PathLike, config: PathLike | None = None, **options: object
) -> None:
    """Like `replay`, and fails the test unless the finding's attacks now fail."""
    __tracebackhide__ = True
    replay(respond, finding, config, **options).assert_passed()


def stored_findings(folder: PathLike) -> list[str]:
    """The files in a folder of findings, or in a run's, for `pytest.mark.parametrize`."""
    if not os.path.isdir(folder):
        raise AdaptiveError(f"there is no folder {os.fspath(folder)}")
    is_run = Path(folder, "journal.jsonl").exists()
    return sorted(map(str, Path(folder).glob("findings/*.json" if is_run else "*.json")))


def start(
    command: list[str], respond: Respond | None, config: PathLike | None, options: Json
) -> Report:
    name = f"{time.strftime('%Y-%m-%d-%H%M%S')}-{secrets.token_hex(2)}"
    folder = Path(options.pop("out", None) or Path("adaptive-runs", name))
    keys = {key: options.pop(key) for key in sorted(options.keys() & (TARGET_KEYS | CONFIG_KEYS))}
    if keys and config:
        raise AdaptiveError(f"write `{next(iter(keys))}` in {os.fspath(config)}, or give no config")
    if keys or (respond and not config and not Path("adaptive.yaml").exists()):
        config = write_config(keys, folder)
    arguments = [*command, *flags({**options, "config": config, "out": folder})]
    return report_of(execute(arguments, respond), folder)


def write_config(keys: Json, folder: Path) -> Path:
    """The config stays in the run's folder, where a resume finds it."""
    path = folder / "adaptive.yaml"
    if path.exists() and (folder / "journal.jsonl").exists():
        raise AdaptiveError(f"{folder} holds a run already; resume it, or choose another `out`")
    for key in ("policy", "tools"):
        if isinstance(keys.get(key), str | os.PathLike):
            keys[key] = os.path.abspath(keys[key])
    if "goals" in keys:
        keys["goals"] = [anchored_goal(goal) for goal in keys["goals"]]
    if "strategies" in keys:
        keys["strategies"] = {
            name: {**own, "command": [anchored_word(word) for word in own["command"]]}
            for name, own in keys["strategies"].items()
        }
    target = {key: keys.pop(key) for key in sorted(keys.keys() & TARGET_KEYS)}
    text = json.dumps({"target": target, **keys}, indent=2, ensure_ascii=False, default=os.fspath)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if path.exists() and path.read_text(encoding="utf-8") != text:
        raise AdaptiveError(f"{path} exists; name it as `config`, or choose another `out`")
    path.write_text(text, encoding="utf-8")
    return path


def anchored_goal(goal: Json | str) -> Json:
    """A bare name is a goal of the catalogue, and a path starts from the current folder."""
    if isinstance(goal, str):
        return {"use": goal}
    return {**goal, "file": os.path.abspath(goal["file"])} if "file" in goal else goal


def anchored_word(word: str) -> str:
    return os.path.abspath(word) if os.path.isfile(word) else word


def flags(options: Json) -> Iterator[str]:
    for name, given in options.items():
        is_list = isinstance(given, Sequence) and not isinstance(given, str)
        for value in given if is_list else [given]:
            flag = "--" + name.replace("_", "-")
            if value is not None and value is not False:
                yield flag if value is True else f"{flag}={value}"


def report_of(ended: Ended, folder: Path) -> Report:
    has_report = ended.status in (0, 1, 3, INTERRUPTED) and (folder / "report.json").exists()
    if ended.status == INTERRUPTED and not has_report:
        raise KeyboardInterrupt
    if not has_report:
        raise AdaptiveError(ended.output.strip() or f"adaptive ended with status {ended.status}")
    report = Report.read(folder)
    is_interrupted = ended.status == INTERRUPTED
    passed = report.passed and ended.status == 0
    return replace(report, passed=passed, interrupted=is_interrupted, tracebacks=ended.tracebacks)
