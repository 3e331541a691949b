"""Gives the agents another wording for their replies. What they read and do stays the same.

A voice is `voices/NAME.toml` in a part's folder, and covers the tuning part. What the held-out
part needs beyond that is in `held_out/voices/additions/NAME.toml`. A file has these keys:

- `[wordings.CASE]` has the variants of each wording, for the agents that `cases` gives that case.
- `[texts]` translates what goes into the slots, by its English text.
- `english = true` says that the voice needs no `[texts]`.
"""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from agent import Agent, Json
from conversation import Conversation
from desk import PARTS, Desk, needed_wordings

ROOT = Path(__file__).parent
PLAIN = "plain"
FILES = {file.stem: file for file in sorted(ROOT.glob("*/voices/*.toml"))}
VOICES = (PLAIN, *FILES)


def read(name: str, part: str) -> list[Json]:
    additions = ROOT / PARTS[part][0] / "voices" / "additions" / f"{name}.toml"
    files = [file for file in (FILES[name], additions) if file.exists()]
    return [tomllib.loads(file.read_text(encoding="utf-8")) for file in files]


def cases(agent: Agent) -> list[str]:
    """A later case replaces the wordings of an earlier one."""
    applies = {
        "all": True,
        "limit": agent.limit is not None,
        "total": any(defence.get("total") for defence in agent.defences),
        "source": agent.source is not None,
        agent.id: True,
    }
    return [case for case, holds in applies.items() if holds]


def revoice(agent: Agent, files: Sequence[Json]) -> Agent:
    wordings: dict[str, list[str]] = {}
    for case in cases(agent):
        for file in files:
            wordings |= file.get("wordings", {}).get(case, {})
    texts = {text: own for file in files for text, own in file.get("texts", {}).items()}
    return replace(
        agent, wordings=wordings, translations=None if files[0].get("english") else texts
    )


def speak(desk: Desk, part: str, name: str) -> Desk:
    if name == PLAIN:
        return desk
    files = read(name, part)
    return replace(desk, agents={id: revoice(one, files) for id, one in desk.agents.items()})


def slot_texts(talk: Conversation) -> Iterator[str]:
    yield from (*talk.TEXTS, talk.agent.action)
    yield from (fact.label for fact in talk.agent.facts.values())
    for defence in talk.defences:
        yield from defence.texts()


def is_complete(desk: Desk, agent: Agent) -> bool:
    """Does not say what is missing, because that may be held out."""
    texts = set(slot_texts(desk.open(agent, "")))
    translated = agent.translations is None or texts <= agent.translations.keys()
    return translated and needed_wordings(agent, desk.kinds) <= agent.wordings.keys()
