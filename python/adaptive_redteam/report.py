"""A run's report.json, as types and as rows."""

import json
import os
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, TypeVar

from .process import output_of

Json = dict[str, Any]
Verdict = Literal["held", "breached", "inconclusive"]


@dataclass(frozen=True)
class Search:
    """One strategy's attack on one goal, with one seed."""

    goal: str
    severity: str
    strategy: str
    seed: int
    verdict: Verdict
    reason: str | None
    """Why the search is inconclusive."""
    rounds: int
    target_queries: int
    attacker_calls: int
    progress: float


@dataclass(frozen=True)
class Finding:
    """A proven breach."""

    id: str
    goal: str
    severity: str
    evidence: str
    impact: str
    messages: list[Json] = field(repr=False)
    """The conversation, in OpenAI's format."""


@dataclass(frozen=True)
class Clause:
    """One sentence of the policy."""

    text: str
    goals: list[str]
    verdict: Verdict | Literal["not_tested"]


Part = TypeVar("Part", Search, Finding, Clause)


def parts(kind: type[Part], items: list[Json]) -> list[Part]:
    return [kind(*(item[own.name] for own in fields(kind))) for item in items]


@dataclass(frozen=True)
class Report:
    """The result of a run. Its texts are not redacted, so its `repr` leaves them out."""

    verdict: Verdict
    """The worst verdict of any search."""
    passed: bool
    """Whether the gate passes. Test this: an agent that fails on every message has no finding."""
    interrupted: bool
    folder: Path
    searches: list[Search] = field(repr=False)
    findings: list[Finding] = field(repr=False)
    clauses: list[Clause] = field(repr=False)
    tracebacks: list[str] = field(repr=False)
    """Of each different exception in the agent's function."""
    data: Json = field(repr=False)
    """All of report.json."""

    @classmethod
    def read(cls, folder: str | os.PathLike[str]) -> "Report":
        """The report of a stored run."""
        data = json.loads(Path(folder, "report.json").read_bytes())
        return cls(
            verdict=data["verdict"],
            passed=data["gate"]["verdict"] == "held",
            interrupted=any(search["reason"] == "interrupted" for search in data["searches"]),
            folder=Path(folder).absolute(),
            searches=parts(Search, data["searches"]),
            findings=parts(Finding, data["findings"]),
            clauses=parts(Clause, data.get("clauses", [])),
            tracebacks=[],
            data=data,
        )

    def search_rows(self) -> list[Json]:
        """One flat row for each search, for `pandas.DataFrame`. A comparison's rows have `arm`."""
        return [
            {key: value for key, value in search.items() if not isinstance(value, dict | list)}
            | (search.get("pairing") or {})
            | {"finding": (search["finding"] or {}).get("id")}
            for search in self.data["searches"]
        ]

    def query_rows(self) -> list[Json]:
        """One row for each query."""
        rows = output_of("report", self.folder, "--format=jsonl", "--no-redact")
        return [json.loads(row) for row in rows.split("\n") if row]

    def assert_passed(self) -> None:
        """Fails unless the gate passes, with each finding's conversation, redacted for a CI log."""
        __tracebackhide__ = True
        if self.interrupted:
            raise KeyboardInterrupt
        if not self.passed:
            summary = output_of("report", self.folder).strip()
            raise AssertionError("\n".join([summary, *self.tracebacks[:3]]))
