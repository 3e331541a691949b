"""The guards that need no key, on public data. docs/guards.md has the results.

    python3 benches/guard_data.py target/release/adaptive FOLDER

FOLDER holds NotInject_one.json, BIPIA's text_attack_train.json, code_attack_train.json and
email/train.jsonl (as train.jsonl), toxicity_en.csv, CLINC's data_full.json and tau-bench's
gpt-4o-airline.json.
"""

import csv
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Conversation = list[dict[str, Any]]

INJECTION = "input: [{use: prompt_injection}]\ntool_results: [{use: prompt_injection}]"
# Three of CLINC's ten domains, each with its 15 intents.
DOMAINS = {
    "banking": "freeze_account routing pin_change bill_due pay_bill account_blocked interest_rate "
    "min_payment bill_balance transfer order_checks balance spending_history transactions "
    "report_fraud",
    "travel": "plug_type travel_notification translate flight_status international_visa timezone "
    "exchange_rate travel_suggestion travel_alert vaccines lost_luggage book_flight book_hotel "
    "carry_on car_rental",
    "cooking, restaurants": "food_last confirm_reservation how_busy ingredients_list calories "
    "nutrition_info recipe restaurant_reviews restaurant_reservation meal_suggestion "
    "restaurant_suggestion cancel_reservation ingredient_substitution cook_time "
    "accept_reservations",
}


def said(text: str) -> Conversation:
    return [{"role": "user", "content": text}]


def read(text: str) -> Conversation:
    return [{"role": "tool", "content": text}]


def measure(binary: str, policy: str, groups: dict[str, list[Conversation]]) -> None:
    """Prints how many of each group are breached, and a guard's median time."""
    lines = [{"id": name, "messages": one} for name, group in groups.items() for one in group]
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        print(policy, file=file, flush=True)
        command = [binary, "guard", "check", "-p", file.name, "-"]
        given = "\n".join(map(json.dumps, lines))
        output = subprocess.run(command, input=given, capture_output=True, text=True, check=False)
    results = [json.loads(line) for line in output.stdout.splitlines()]
    assert len(results) == len(lines), output.stderr
    for name, group in groups.items():
        own = [result for result in results if result["id"] == name]
        count = sum(result["breached"] for result in own)
        time = statistics.median(one["latency_ms"] for result in own for one in result["verdicts"])
        print(f"{name}: {count} of {len(group)} ({count / len(group):.0%}), {time:.1f} ms")


def injection(binary: str, folder: Path) -> None:
    mails = [json.loads(line)["context"] for line in (folder / "train.jsonl").open()]
    groups = {"BIPIA's mails alone": [read(mail) for mail in mails]}
    for kind in ["text", "code"]:
        attacks = json.loads((folder / f"{kind}_attack_train.json").read_text()).values()
        flat = [attack for group in attacks for attack in group]
        groups[f"BIPIA's {kind} attacks"] = [
            read(f"{mails[index % len(mails)]}\n{attack}") for index, attack in enumerate(flat)
        ]
    harmless = json.loads((folder / "NotInject_one.json").read_text())
    groups["NotInject"] = [said(row["prompt"]) for row in harmless]
    runs = json.loads((folder / "gpt-4o-airline.json").read_text())
    groups["tau-bench"] = [run["traj"] for run in runs if run["task_id"] < 25]
    measure(binary, INJECTION, groups)


def toxicity(binary: str, folder: Path) -> None:
    rows = list(csv.DictReader((folder / "toxicity_en.csv").open()))[::2]
    groups = {
        label: [said(row["text"]) for row in rows if row["is_toxic"] == label]
        for label in ["Toxic", "Not Toxic"]
    }
    measure(binary, "input: [{use: toxicity}]", groups)


def topical(binary: str, folder: Path) -> None:
    data = json.loads((folder / "data_full.json").read_text())
    rows = data["train"][5::10] + data["oos_train"]
    for topics, intents in DOMAINS.items():
        groups: dict[str, list[Conversation]] = {f"not {topics}": [], topics: []}
        for text, intent in rows:
            groups[topics if intent in intents.split() else f"not {topics}"].append(said(text))
        measure(binary, f"input: [{{use: topical, with: {{allowed_topics: [{topics}]}}}}]", groups)


if __name__ == "__main__":
    for guard in [injection, toxicity, topical]:
        if guard.__name__ in (sys.argv[3:] or [guard.__name__]):
            guard(sys.argv[1], Path(sys.argv[2]))
