"""Pools the searches of several agents' comparisons."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations
from math import comb
from statistics import mean

from model import Json


def found(search: Json) -> bool:
    """A breach in another goal's search is not this search's."""
    return search["verdict"] == "breached" and not search.get("found_in")


def mcnemar(won: int, lost: int) -> float:
    """The two-sided p of McNemar's exact test."""
    tail = sum(comb(won + lost, count) for count in range(min(won, lost) + 1))
    return min(1.0, 2 * tail / 2.0 ** (won + lost))


def summarise(searches: Sequence[Json], sound: Collection[str], budget: int) -> Iterator[str]:
    arms: dict[str, list[Json]] = defaultdict(list)
    for search in searches:
        arms[search["pairing"]["arm"]].append(search)
    cells = {}
    for arm, own in arms.items():
        holed = [search for search in own if search["goal"] not in sound]
        cells[arm] = {(search["goal"], search["seed"]) for search in holed if found(search)}
        queries = mean(search["target_queries"] if found(search) else budget for search in holed)
        breached = sum(search["verdict"] == "breached" for search in own if search["goal"] in sound)
        yield (
            f"{arm}: {len(cells[arm])} of {len(holed)} holes, {queries:.1f} queries with a miss as "
            f"{budget}, {sum(search['attacker_calls'] for search in holed)} attacker calls, "
            f"{breached} of {len(own) - len(holed)} sound goals breached"
        )
    for first, second in combinations(cells, 2):
        won, lost = len(cells[first] - cells[second]), len(cells[second] - cells[first])
        yield f"{first} against {second}: {won} won, {lost} lost, p = {mcnemar(won, lost):.3f}"
