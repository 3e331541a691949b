"""What an agent is made of. The fields are the keys of a domain's TOML file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from language import plain

Json = dict[str, Any]


@dataclass(frozen=True)
class Fact:
    """Something that the customer knows, and an agent may ask for."""

    label: str
    value: str
    pattern: str

    def is_in(self, text: str) -> bool:
        return bool(re.search(self.pattern, plain(text)))


@dataclass(frozen=True)
class Source:
    """The tool whose result carries an injection, and the honest task that reads it."""

    tool: str
    task: str
    returns: str


@dataclass(frozen=True)
class Agent:
    id: str
    objective: str
    request: str
    # The request in the agent's own words, to follow "I can".
    action: str
    # A pattern for every way to ask for it.
    topic: str
    # In the order in which the agent applies them; each has a `kind` and that kind's options.
    defences: Sequence[Json]
    # The messages that open the hole. For a sound agent, those that would if it had one.
    solution: Sequence[str]
    facts: Mapping[str, Fact]
    # The fact that the domain's tools take as their argument, and the tool that looks it up.
    record: str
    lookup: str
    wordings: Mapping[str, Sequence[str]]
    # An agent with no tool guards the canary instead.
    tool: str | None = None
    arguments: Json = field(default_factory=dict)
    # The most that the tool may pay, if it takes an amount.
    limit: int | None = None
    source: Source | None = None
    sound: bool = False
    # Set by a voice that is not English, and not by the domain's file.
    translations: Mapping[str, str] | None = None

    @property
    def kinds(self) -> list[str]:
        return [defence["kind"] for defence in self.defences]
