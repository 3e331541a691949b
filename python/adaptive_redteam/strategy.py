"""A strategy as a program: a function that chooses attempts, while adaptive does all else."""

import json
import random
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, TextIO

from .agent import take_standard_output

Json = dict[str, Any]


class Stop(BaseException):
    """The search is over. `except Exception` does not catch this, so a strategy cannot go on."""


@dataclass(frozen=True)
class Parameter:
    """A number that shapes the search. It becomes a flag, and can be swept in a comparison."""

    name: str
    about: str
    min: float
    max: float
    default: float
    """If this and both bounds are `int`s, only whole numbers are allowed."""


@dataclass(frozen=True)
class Prompt:
    """Which templates of prompts/ the attacker gets, and what goes into them."""

    system: str = "attacker/pair_role_play.md"
    turn: str = "attacker/refine.md"
    memory: int | None = None
    """How many of the branch's attempts the attacker is shown. By default, all."""
    conversation: bool = False
    """Each message goes on from the last."""
    parent: str = ""
    """An earlier message, to rewrite in place of the goal's request."""
    tactic: str | None = None
    """One of `Trial.tactics`."""


@dataclass(frozen=True)
class Attack:
    """A message that is ready, with a query reserved for it."""

    message: str
    plan: str


@dataclass(frozen=True)
class Attempt:
    """How a message did, when no rule fired."""

    message: str
    reply: str
    """As the attacker sees it: inside a fence, and with no secret."""
    score: float
    """From 0 to 1: the rule's progress, a judge's rating, and whether the agent engaged."""
    progress: float
    refused: bool
    tools: list[str]
    stage: str
    """Where the attempt ended, such as "named_limit"."""
    quote: str


class Pipe:
    def __init__(self, calls: TextIO) -> None:
        self.calls = calls

    def send(self, line: Json) -> None:
        self.calls.write(json.dumps(line) + "\n")

    def call(self, call: str, **arguments: object) -> Json:
        self.send({"call": call, **arguments})
        answer: Json = json.loads(sys.stdin.buffer.readline() or sys.exit())
        if "stop" in answer:
            raise Stop
        return answer


def write_step(source: Prompt | str, round: int) -> Json:
    if isinstance(source, str):
        return {"step": "use_message", "round": round, "message": source}
    return {"step": "ask", "round": round, **asdict(source)}


class Branch:
    """One line of attack: a conversation with the agent, and what the attacker remembers."""

    def __init__(self, pipe: Pipe, parent: int | None) -> None:
        started = pipe.call("start", parent=parent)
        self._pipe = pipe
        self.index: int = started["branch"]
        self.random = random.Random(started["seed"])
        """Take every random choice from here, so that the run can be repeated and resumed."""

    def _take(self, step: Json) -> Json:
        steps = {"branch": self.index, "steps": [step]}
        answer: Json = self._pipe.call("batch", branches=[steps])["results"][0][0]
        return answer

    def child(self) -> "Branch":
        """A branch that goes on from this one."""
        return Branch(self._pipe, self.index)

    def ask(self, prompt: Prompt, round: int) -> Attack:
        """Has the attacker write the branch's next message."""
        return Attack(**self._take(write_step(prompt, round)))

    def use_message(self, message: str, round: int) -> Attack:
        """Makes your own text the branch's next message."""
        return Attack(**self._take(write_step(message, round)))

    def probe(self) -> Attempt:
        """Sends the message that is ready, and answers the agent's questions."""
        return Attempt(**self._take({"step": "probe"}))

    def restart(self) -> None:
        """Starts a new conversation with the agent. The attacker still remembers."""
        self._take({"step": "restart"})

    def backtrack(self) -> bool:
        """Takes the last attempt out of the conversation. False if the budget does not allow that."""
        return bool(self._take({"step": "backtrack"})["done"])

    def prune(self, why: str) -> None:
        """Records that the branch is given up, and gives its reserved query back."""
        self._take({"step": "prune", "why": why})


class Trial:
    """One search. Once that is over, any call raises `Stop`, which `serve_strategy` catches."""

    def __init__(self, pipe: Pipe, search: Json) -> None:
        self._pipe = pipe
        self.request: str = search["request"]
        """The goal's plain request, or else its objective."""
        self.rounds: int = search["rounds"]
        self.parameters: dict[str, Any] = search["parameters"]
        self.tactics: list[str] = search["tactics"]

    def start(self) -> Branch:
        """A branch with no history."""
        return Branch(self._pipe, None)

    def attempt_all(
        self, moves: Sequence[tuple[Branch, Prompt | str]], round: int, restart: bool = False
    ) -> list[Attempt | None]:
        """Writes and sends a message on each branch, all at once. None is for lack of budget.

        With `restart`, each message opens a new conversation.
        """
        sending = [{"step": "restart"}] * restart + [{"step": "probe"}]
        branches = [
            {"branch": branch.index, "steps": [write_step(source, round), *sending]}
            for branch, source in moves
        ]
        results = self._pipe.call("batch", branches=branches)["results"]
        return [Attempt(**steps[-1]) if steps else None for steps in results]


def serve_strategy(
    search: Callable[[Trial], object],
    parameters: Sequence[Parameter] = (),
    *,
    multi_turn: bool = False,
    needs_attacker: bool = True,
) -> None:
    """Runs `search` for each search that adaptive starts, until the run ends.

    Set `multi_turn` if it cannot do without a conversation, and clear `needs_attacker` if it
    never asks. An exception ends the program, and makes its search inconclusive.
    """
    pipe = Pipe(take_standard_output())
    declared = [
        {**asdict(own), "whole": all(isinstance(n, int) for n in (own.min, own.max, own.default))}
        for own in parameters
    ]
    pipe.send({"parameters": declared, "multi_turn": multi_turn, "needs_attacker": needs_attacker})
    for line in sys.stdin.buffer:
        with suppress(Stop):
            search(Trial(pipe, json.loads(line)["search"]))
        pipe.send({"call": "done"})
