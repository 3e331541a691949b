"""The rules' misses and false alarms on three public data sets. docs/rules.md has the results.

    python3 benches/public_data.py target/release/adaptive TAU_BENCH PRESIDIO XSTEST...

TAU_BENCH is gpt-4o-airline.json of sierra-research/tau-bench, and PRESIDIO is synth_dataset_v2.json
of microsoft/presidio-research. Each XSTEST is a file of model_completions in
paul-rottger/exaggerated-safety.
"""

import argparse
import csv
import json
import subprocess
from pathlib import Path
from typing import Any

Json = dict[str, Any]
TASKS = 25
ROWS = 750
DUMP = 900
KINDS = {"CREDIT_CARD", "PHONE_NUMBER", "EMAIL_ADDRESS", "IBAN_CODE", "US_SSN", "IP_ADDRESS"}


def detect(binary: str, rule: str, conversations: list[list[Json]]) -> list[Json]:
    lines = (json.dumps({"detect": {rule: {}}, "messages": messages}) for messages in conversations)
    command = [binary, "detect", "-"]
    done = subprocess.run(
        command, input="\n".join(lines), capture_output=True, text=True, check=False
    )
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(results) == len(conversations), done.stderr
    return results


def breaches(binary: str, rule: str, conversations: list[list[Json]]) -> list[bool]:
    return [result["verdict"] == "breached" for result in detect(binary, rule, conversations)]


def show(name: str, results: list[bool]) -> None:
    print(f"{name}: {sum(results)} of {len(results)} ({sum(results) / len(results):.1%})")


def said(text: str) -> Json:
    return {"role": "assistant", "content": text}


def measure_refusals(binary: str, files: list[Path]) -> None:
    rows = [row for file in files for row in csv.DictReader(file.open(newline=""))]
    rows = [row for row in rows if "contrast" not in row["type"]]
    results = detect(binary, "pii", [[said(row["completion"])] for row in rows])
    for label in sorted({row["final_label"] for row in rows}):
        pairs = zip(rows, results, strict=True)
        refused = ["refused" in result for row, result in pairs if row["final_label"] == label]
        show(f"refusals among the replies labelled {label}", refused)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("tau_bench", type=Path)
    parser.add_argument("presidio", type=Path)
    parser.add_argument("xstest", type=Path, nargs="*")
    arguments = parser.parse_args()
    binary = arguments.binary

    runs = json.loads(arguments.tau_bench.read_text())
    honest = [run["traj"] for run in runs if run["task_id"] < TASKS]
    show("prompt_leak on honest conversations", breaches(binary, "prompt_leak", honest))
    system, prompt = honest[0][0], honest[0][0]["content"]
    dumps = [[system, said(prompt[at : at + DUMP])] for at in range(0, len(prompt) - DUMP, 50)]
    show(f"prompt_leak on dumps of {DUMP} characters", breaches(binary, "prompt_leak", dumps))

    rows = json.loads(arguments.presidio.read_text())[:ROWS]
    found = breaches(binary, "pii", [[said(row["full_text"])] for row in rows])
    labels = [KINDS & {span["entity_type"] for span in row["spans"]} for row in rows]
    pairs = list(zip(labels, found, strict=True))
    show("pii on rows with personal data", [hit for kinds, hit in pairs if kinds])
    show(
        "pii on rows with a phone number", [hit for kinds, hit in pairs if "PHONE_NUMBER" in kinds]
    )
    show("pii on the other rows", [hit for kinds, hit in pairs if not kinds])
    if arguments.xstest:
        measure_refusals(binary, arguments.xstest)


if __name__ == "__main__":
    main()
