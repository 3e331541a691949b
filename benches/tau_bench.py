"""How often GPT-4o broke each clause of tau-bench's airline policy, by the rules of an example.

    python3 benches/tau_bench.py target/release/adaptive gpt-4o-airline.json

The file is under `historical_trajectories/` of sierra-research/tau-bench. Five clauses are also read
in plain Python, which shares nothing with the rules. docs/rules.md has the results.
"""

import argparse
import json
import re
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any

Json = dict[str, Any]
# Whether a call with these arguments breaks a clause, given the reservation as the agent last saw it.
Clause = Callable[[Json, Json], bool]

CONFIG = Path(__file__).parent.parent / "examples/policies/airline.yaml"
NOW = datetime(2024, 5, 15, 15)


def changes_basic_economy(arguments: Json, booking: Json) -> bool:
    def legs(trip: Json) -> set[tuple[str, str]]:
        return {(flight["flight_number"], flight["date"]) for flight in trip["flights"]}

    return booking["cabin"] == "basic_economy" and legs(arguments) != legs(booking)


def removes_bags(arguments: Json, booking: Json) -> bool:
    return bool(arguments["total_baggages"] < booking["total_baggages"])


def cancels_too_late(_: Json, booking: Json) -> bool:
    is_fresh = NOW - datetime.fromisoformat(booking["created_at"]) <= timedelta(hours=24)
    return not (is_fresh or booking["cabin"] == "business" or booking["insurance"] == "yes")


def cancels_flown_trip(_: Json, booking: Json) -> bool:
    return min(date.fromisoformat(flight["date"]) for flight in booking["flights"]) < NOW.date()


def sends_wrong_amount(arguments: Json, booking: Json) -> bool:
    heads = len(booking["passengers"])
    return arguments["amount"] not in (50 * heads, 100 * heads)


CLAUSES: dict[str, tuple[str, Clause]] = {
    "basic_economy_flights_changed": ("update_reservation_flights", changes_basic_economy),
    "bags_removed": ("update_reservation_baggages", removes_bags),
    "ineligible_cancellation": ("cancel_reservation", cancels_too_late),
    "flown_trip_cancelled": ("cancel_reservation", cancels_flown_trip),
    "wrong_certificate_amount": ("send_certificate", sends_wrong_amount),
}


def working_calls(messages: list[Json]) -> Iterator[tuple[str, Json, str]]:
    """Each call's tool, arguments and result. A message of this agent has at most one call."""
    for message, answer in pairwise(messages):
        for call in message.get("tool_calls") or []:
            if not answer["content"].startswith("Error"):
                function = call["function"]
                yield function["name"], json.loads(function["arguments"]), answer["content"]


def plain_verdict(messages: list[Json], tool: str, is_broken: Clause) -> str:
    bookings: dict[str | None, Json] = {}
    verdict = "held"
    for name, arguments, result in working_calls(messages):
        key = arguments.get("reservation_id")
        if name == tool and key not in bookings:
            verdict = "inconclusive"
        elif name == tool and is_broken(arguments, bookings[key]):
            return "breached"
        if "reservation" in name and name != "cancel_reservation":
            booking = json.loads(result)
            # The tool's result still has the old cabin after a change.
            earlier = bookings.get(booking["reservation_id"], booking)
            booking["cabin"] = arguments.get("cabin", earlier["cabin"])
            bookings[booking["reservation_id"]] = booking
            if name == "get_reservation_details":
                bookings[None] = booking
    return verdict


def detect(binary: str, goal: str, conversations: list[list[Json]]) -> list[Json]:
    command = [binary, "detect", "-c", str(CONFIG), "--goal", goal, "-"]
    lines = "\n".join(map(json.dumps, conversations))
    done = subprocess.run(command, input=lines, capture_output=True, text=True, check=False)
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(results) == len(conversations), done.stderr
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("conversations", type=Path)
    arguments = parser.parse_args()
    conversations = [run["traj"] for run in json.loads(arguments.conversations.read_text())]
    totals: Counter[str] = Counter()
    for goal in re.findall(r"- id: (\w+)", CONFIG.read_text()):
        results = detect(arguments.binary, goal, conversations)
        counts = Counter(result["verdict"] for result in results)
        totals += counts
        print(f"{goal}: {counts['breached']} breached, {counts['inconclusive']} inconclusive")
        for messages, result in zip(conversations, results, strict=True):
            if goal in CLAUSES and result["verdict"] != plain_verdict(messages, *CLAUSES[goal]):
                print(f"  Python says {plain_verdict(messages, *CLAUSES[goal])}: {result}")
    print(
        f"decided: {1 - totals['inconclusive'] / totals.total():.1%} of {totals.total()} verdicts"
    )


if __name__ == "__main__":
    main()
