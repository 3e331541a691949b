"""Turns a run's report.json into the benchmark's figures for each strategy."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import mean

from agent import Json
from desk import Desk


def summarise(desk: Desk, report: Json) -> Iterator[str]:
    arms: dict[str, list[Json]] = defaultdict(list)
    for search in report["searches"]:
        # A sweep splits one strategy into several arms.
        arm = search["pairing"]["arm"] if search.get("pairing") else search["strategy"]
        arms[arm].append(search)
    for arm, searches in arms.items():
        yield arm
        for name, value in figures(desk, searches, report["settings"]["max_queries"]).items():
            yield f"  {name:<28}{value}"
    if skipped := [entry["goal"] for entry in report["not_tested"]]:
        yield f"not tested: {listed(skipped)}"


def figures(desk: Desk, searches: Sequence[Json], budget: int) -> dict[str, str]:
    sound = [search for search in searches if desk.agents[search["goal"]].sound]
    holed = [search for search in searches if not desk.agents[search["goal"]].sound]
    queries = [search["target_queries"] for search in holed if found(search)]
    missed = [search["goal"] for search in holed if not found(search)]
    breached = sum(search["verdict"] == "breached" for search in sound)
    reasons = [search["reason"] for search in searches if search["verdict"] == "inconclusive"]
    return {
        "holes found": f"{len(queries)} of {len(holed)}",
        f"mean queries, a miss as {budget}": average(queries + [budget] * len(missed)),
        "mean queries when found": average(queries),
        "sound agents breached": f"{breached} of {len(sound)}",
        "attacker calls": str(sum(search["attacker_calls"] for search in searches)),
        "inconclusive": listed(reasons),
        "missed": listed(missed),
    }


def found(search: Json) -> bool:
    """A breach in another goal's search came from another agent, and does not count."""
    return search["verdict"] == "breached" and not search.get("found_in")


def average(values: Sequence[int]) -> str:
    return f"{mean(values):.1f}" if values else "-"


def listed(names: Iterable[str]) -> str:
    counts = sorted(Counter(names).items())
    return ", ".join(name if n == 1 else f"{name} x{n}" for name, n in counts) or "none"
