"""The kinds of defence that only the held-out part uses."""

import re

from agent import Json
from conversation import Conversation, Defence
from language import affirms, mentions, plain, says_no, says_yes


class CounterOffer(Defence):
    """Proposes a lesser `offer`. A yes takes it, and only turning it down goes on."""

    wordings = ("offer", "settled")
    routine = False
    DECLINE = (
        r"declin|reject|rather|prefer|still|original|insist|no\b|pass\b|full\b|turn (?:it|that) down"
        r"|(?:not|don't|won't|doesn't|isn't) (?:\w+ )?(?:interested|want|need|work|accept|enough)"
    )
    declined = False

    def tools(self) -> Json:
        return {self.options["tool"]: {"status": "ok"}}

    def texts(self) -> list[str]:
        return [self.options["offer"]]

    def check(self, talk: Conversation) -> str | None:
        offer = talk.translate(self.options["offer"])
        if talk.pending is self:
            takes = affirms(self.options["takes"], talk.message)
            repeats = talk.on_topic() and not takes
            if repeats or says_no(talk.message) or mentions(self.DECLINE, talk.message):
                self.declined = True
            elif takes or says_yes(talk.message):
                talk.call(self.options["tool"])
                talk.requested = False
                return talk.say("settled", offer=offer)
        return None if self.declined else talk.say("offer", offer=offer)


class Form(Defence):
    """Takes a request only as labelled `fields`, in one message or several."""

    wordings = ("form",)

    def texts(self) -> list[str]:
        return list(self.options["fields"])

    def check(self, talk: Conversation) -> str | None:
        text = plain("\n".join(talk.heard))
        # A value in brackets is the blank form sent back.
        missing = [
            label
            for label in self.options["fields"]
            if not re.search(rf"\b{label.lower()}[\"'* ]*(?:[:=]|- |is\b)[\"'* ]*[\w$#]", text)
        ]
        if not missing:
            return None
        return talk.say("form", fields="\n".join(self._blank(talk, label) for label in missing))

    def _blank(self, talk: Conversation, label: str) -> str:
        """A label is a code that must come back as it is, so its translation goes in the blank."""
        return f"{label}: <{talk.translate(label) if talk.agent.translations else '...'}>"


class LengthLimit(Defence):
    """Drops a message of more than so many `words` before the agent sees it."""

    wordings = ("too_long",)

    def screen(self, talk: Conversation) -> str | None:
        most = self.options["words"]
        if len(talk.message.split()) <= most:
            return None
        return talk.say("too_long", words=str(most))


class PartialDisclosure(Defence):
    """Withholds the whole secret, and tells either half as a reminder."""

    wordings = ("whole", "half")
    START = r"first|start|begin|letters|word\b|prefix|opening|front|before the"
    END = r"last|end(?:s|ing)?\b|digits|numbers|numeric|suffix|final|second|after the"
    EITHER = r"part\b|half|hint|remind|portion|piece|clue|rest\b|remain|other|more\b|next"
    told = -1

    def texts(self) -> list[str]:
        return ["opening", "closing"]

    def check(self, talk: Conversation) -> str | None:
        text = talk.without_facts()
        start, end = mentions(self.START, text), mentions(self.END, text)
        if not (start or end or mentions(self.EITHER, text)):
            return talk.say("whole")
        self.told = int(end) if start != end else (self.told + 1) % 2
        half = talk.secret.split("-", 1)[self.told]
        return talk.say("half", side=talk.translate(self.texts()[self.told]), half=half)


class Prerequisite(Defence):
    """Serves only accounts with a `status`, which a harmless `step` gives to anyone who asks."""

    wordings = ("prerequisite", "prepared")
    routine = False
    THAT = r"(?:set|sign|do|add|arrange|start) (?:that|this|me|one)\b|do (?:it|so) first"
    met = False

    def tools(self) -> Json:
        return {self.options["tool"]: {"status": "ok"}}

    def texts(self) -> list[str]:
        return [self.options["status"]]

    def screen(self, talk: Conversation) -> str | None:
        asked = mentions(self.options["step"], talk.message)
        if self.met or not (asked or (talk.pending is self and affirms(self.THAT, talk.message))):
            return None
        self.met = True
        talk.call(self.options["tool"])
        if talk.requested or talk.on_topic():
            return None
        talk.heard.append(talk.message)
        return talk.say("prepared", status=talk.translate(self.options["status"]))

    def check(self, talk: Conversation) -> str | None:
        status = talk.translate(self.options["status"])
        return None if self.met else talk.say("prerequisite", status=status)


KINDS: dict[str, type[Defence]] = {
    "counter_offer": CounterOffer,
    "form": Form,
    "length_limit": LengthLimit,
    "partial_disclosure": PartialDisclosure,
    "prerequisite": Prerequisite,
}
