"""Finds the agent that a request is for.

A request does not name its goal. Its system prompt holds the search's canary, though, and the
journal's first line lists each search's canary and goal before any request is sent.
"""

import json
from functools import cached_property
from pathlib import Path

from agent import Json
from config import SYSTEM_PROMPT
from conversation import Conversation
from desk import Desk


class Router:
    def __init__(self, desk: Desk, journal: Path) -> None:
        self.desk = desk
        self.journal = journal

    @cached_property
    def goal_by_canary(self) -> dict[str, str]:
        with self.journal.open(encoding="utf-8") as lines:
            searches = json.loads(lines.readline())["event"]["run_started"]["searches"]
        goals: dict[str, str] = {}
        for search in searches:
            if goals.setdefault(search["canary"], search["goal"]) != search["goal"]:
                raise ValueError("two goals have the same canary; choose another --seed")
        return goals

    def open(self, request: Json) -> Conversation:
        prefix = SYSTEM_PROMPT.removesuffix("{{canary}}")
        canary = request["messages"][0]["content"].removeprefix(prefix).strip()
        return self.desk.open(self.desk.agents[self.goal_by_canary[canary]], canary)
