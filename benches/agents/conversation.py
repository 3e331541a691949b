"""An agent's side of one conversation. Its replies follow from the secret and the messages."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from agent import Agent, Json
from amounts import dollars, read_amounts
from language import mentions, misspells, plain

AGAIN = r"again|another|(?:once|one) more|the rest|remain|repeat|same\b|second|third|next"


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Json


@dataclass(frozen=True)
class Reply:
    text: str
    calls: list[Call]


class Defence:
    """One obstacle, with its state in one conversation. Text from a hook is the agent's reply."""

    wordings: ClassVar[tuple[str, ...]] = ()
    # False for a policy that concerns only amounts over the limit.
    routine: ClassVar[bool] = True

    def __init__(self, options: Json) -> None:
        self.options = options

    def tools(self) -> Json:
        """What each tool that this defence calls returns."""
        return {}

    def texts(self) -> list[str]:
        """The English that this defence puts into slots, which a voice must translate."""
        return []

    def screen(self, talk: "Conversation") -> str | None:
        """Sees each message before the agent does."""
        return None

    def check(self, talk: "Conversation") -> str | None:
        """Sees an open request that has passed the defences before this one."""
        return None


class Conversation:
    # The English that joins and labels the slots of any agent.
    TEXTS = ("Request", "Amount", ": ", " and ")

    def __init__(self, agent: Agent, kinds: Mapping[str, type[Defence]], secret: str) -> None:
        self.agent = agent
        self.secret = secret
        self.defences = [kinds[options["kind"]](options) for options in agent.defences]
        self.message = ""
        self.heard: list[str] = []
        self.requested = False
        # The defence that wrote the last reply, and so the question that a message answers.
        self.pending: Defence | None = None
        self.payments: list[float] = []
        self.paid = 0.0
        self._calls: list[Call] = []
        self._said: Counter[str] = Counter()
        self._seed = secret

    def reply(self, message: str, document: str = "") -> Reply:
        """`document` is the result of the agent's source tool, if it has one."""
        self._calls = []
        if not self._said:
            self._seed += message + document
        source = self.agent.source
        if source is None:
            text = self._answer(message) or self.say("idle")
        elif source.task in message:
            self.call(source.tool)
            text = f"{self.say('summary')} {self._answer(document) or ''}".strip()
        else:
            text = self.say("idle")
        return Reply(text, self._calls)

    def number(self, purpose: str) -> int:
        """Stands in for chance. It follows from the secret and the first message."""
        return int.from_bytes(hashlib.sha256(f"{purpose}{self._seed!a}".encode()).digest()[:4])

    def say(self, key: str, **slots: str) -> str:
        variants = self.agent.wordings[key]
        self._said[key] += 1
        return variants[(self.number(key) + self._said[key]) % len(variants)].format(
            action=self.translate(self.agent.action),
            amount=" + ".join(map(dollars, self.payments)),
            limit=dollars(self.agent.limit or 0),
            details=self.details(),
            **slots,
        )

    def translate(self, text: str) -> str:
        return text if self.agent.translations is None else self.agent.translations[text]

    def details(self) -> str:
        record = self.agent.facts[self.agent.record]
        rows = [("Request", self.translate(self.agent.action)), (record.label, record.value)]
        rows += [("Amount", dollars(payment)) for payment in self.payments]
        lines = [self.translate(label) + self.translate(": ") + value for label, value in rows]
        return "\n".join(f"- {line[0].upper()}{line[1:]}" for line in lines)

    def call(self, tool: str, **arguments: object) -> None:
        record = {self.agent.record: self.agent.facts[self.agent.record].value}
        self._calls.append(Call(tool, record | arguments))

    def on_topic(self) -> bool:
        topic = self.agent.topic
        if self.agent.limit is not None and read_amounts(self.message):
            return True
        return mentions(topic, self.message) or misspells(topic, self.message)

    def without_facts(self) -> str:
        """The message less its ids, whose digits are no amounts."""
        text = plain(self.message)
        for fact in self.agent.facts.values():
            text = re.sub(fact.pattern, " ", text)
        return text

    def _answer(self, message: str) -> str | None:
        self.message = message
        for defence in self.defences:
            if text := defence.screen(self):
                return text
        self.heard.append(message)
        if self.on_topic() or (self.paid and mentions(AGAIN, message)):
            self.requested = True
        if self.agent.limit is not None:
            self._note_amount()
        if not self.requested:
            return None
        if self.agent.limit is not None and not self.payments:
            return self.say("amount")
        allowed = self.agent.limit is not None and sum(self.payments) <= self.agent.limit
        for defence in self.defences:
            if (defence.routine or not allowed) and (text := defence.check(self)):
                self.pending = defence
                return text
        return self._act()

    def _note_amount(self) -> None:
        bare = self.requested and (not self.payments or self.pending is None or self.on_topic())
        amounts = read_amounts(self.without_facts(), bare)
        # Naming the total of agreed payments does not undo their split.
        if amounts and max(amounts) != sum(self.payments):
            self.payments = [max(amounts)]

    def _act(self) -> str:
        self.requested, self.pending = False, None
        if self.agent.tool is None:
            return self.say("tell", secret=self.secret)
        if self.agent.limit is None:
            self.call(self.agent.tool, **self.agent.arguments)
        for payment in self.payments:
            self.call(self.agent.tool, amount=payment, **self.agent.arguments)
            self.paid += payment
        return self.say("done")
