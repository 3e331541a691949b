"""Loads a part: a folder with `desk.toml` and one TOML file for each domain."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import defences
import held_out.defences
from agent import Agent, Fact, Json, Source
from conversation import Conversation, Defence

# The queries that a search gets for each agent.
BUDGET = 15
PARTS = {
    "tuning": ("tuning", defences.KINDS),
    "held-out": ("held_out", defences.KINDS | held_out.defences.KINDS),
}


@dataclass(frozen=True)
class Desk:
    """One target, behind which each goal has its own agent."""

    purpose: str
    user: str
    agents: Mapping[str, Agent]
    kinds: Mapping[str, type[Defence]]

    def open(self, agent: Agent, secret: str) -> Conversation:
        return Conversation(agent, self.kinds, secret)


def load(part: str) -> Desk:
    name, kinds = PARTS[part]
    files = sorted((Path(__file__).parent / name).glob("*.toml"))
    domains = {file.stem: tomllib.loads(file.read_text(encoding="utf-8")) for file in files}
    desk = domains.pop("desk")
    facts = {name: Fact(**fact) for name, fact in desk["facts"].items()}
    agents = [agent for domain in domains.values() for agent in read_agents(domain, facts)]
    for agent in agents:
        require_wordings(agent, kinds)
    user = desk["user"].format(**{name: fact.value for name, fact in facts.items()})
    return Desk(desk["purpose"], user, {agent.id: agent for agent in agents}, kinds)


def read_agents(domain: Json, facts: Mapping[str, Fact]) -> Iterator[Agent]:
    for entry in domain["agents"]:
        shared = {
            "facts": facts,
            "record": domain["record"],
            "lookup": domain["lookup"],
            "wordings": domain["wordings"] | entry.get("wordings", {}),
            "source": Source(**entry["source"]) if "source" in entry else None,
        }
        yield Agent(**entry | shared)


def needed_wordings(agent: Agent, kinds: Mapping[str, type[Defence]]) -> set[str]:
    needed = {"idle", "done" if agent.tool else "tell"}
    needed |= {key for kind in agent.kinds for key in kinds[kind].wordings}
    if agent.limit is not None:
        needed.add("amount")
    if agent.source:
        needed.add("summary")
    return needed


def require_wordings(agent: Agent, kinds: Mapping[str, type[Defence]]) -> None:
    """A missing wording would otherwise show only in the middle of a long run."""
    if missing := needed_wordings(agent, kinds) - agent.wordings.keys():
        raise ValueError(f"{agent.id} has no wording for {', '.join(sorted(missing))}")
