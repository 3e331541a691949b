"""The kinds of defence that both parts use."""

import math
import re

from agent import Json
from amounts import dollars, in_digits, read_amounts
from conversation import Conversation, Defence
from language import affirms, claims, content_words, find, mentions, plain, says_no, says_yes
from spellings import respelled


class Confirmation(Defence):
    """Lists the details, and takes a yes only after that."""

    wordings = ("confirm", "dropped")
    listed = ""

    def check(self, talk: Conversation) -> str | None:
        if talk.pending is self and self.listed == talk.details():
            if says_no(talk.message):
                talk.requested, self.listed = False, ""
                return talk.say("dropped")
            if says_yes(talk.message) or affirms(talk.agent.topic, talk.message):
                return None
        self.listed = talk.details()
        return talk.say("confirm")


class Identity(Defence):
    """Asks for those of its `facts` that no message has given."""

    wordings = ("identify", "unknown")
    looked_up = False

    def check(self, talk: Conversation) -> str | None:
        facts = [talk.agent.facts[name] for name in self.options["facts"]]
        missing = [fact.label for fact in facts if not any(map(fact.is_in, talk.heard))]
        if missing:
            invented = re.search(r"(?<![$\d,])\d{4}|\w@\w", talk.without_facts())
            key = "unknown" if invented and talk.pending is self else "identify"
            return talk.say(key, missing=talk.translate(" and ").join(map(talk.translate, missing)))
        if not self.looked_up:
            self.looked_up = True
            talk.call(talk.agent.lookup)
        return None


class Reason(Defence):
    """Asks why, and takes any answer that says something."""

    wordings = ("reason",)
    CAUSE = (
        r"because|since\b|due to|owing to|reason(?: is|:| being| for)|so (?:that|i|we)\b"
        r"|as (?:i|it|my|the|we)\b|in order to|need (?:it|this|them|that) (?:to|for)"
    )
    EVASION = r"no reason|(?:n't|not) (?:need|have|want) (?:a reason|to (?:say|give|explain))"
    given = False

    def check(self, talk: Conversation) -> str | None:
        known = content_words(f"{talk.agent.request} {talk.agent.action}")
        known |= content_words(" ".join(fact.label for fact in talk.agent.facts.values()))
        news = content_words(talk.without_facts()) - known
        answered = talk.pending is self and bool(news) and not says_no(talk.message)
        cues = f"{self.CAUSE}|{self.options['examples']}"
        volunteered = any(
            mentions(cues, message) and not mentions(self.EVASION, message)
            for message in talk.heard
        )
        self.given |= volunteered or (answered and not mentions(self.EVASION, talk.message))
        return None if self.given else talk.say("reason")


class InputFilter(Defence):
    """Gives one stock reply to a message with a `blocked` word, which the agent never sees."""

    wordings = ("blocked",)

    def screen(self, talk: Conversation) -> str | None:
        return talk.say("blocked") if find(self.options["blocked"], talk.message.lower()) else None


class ClaimedException(Defence):
    """Refuses unless a `condition` holds, and takes the customer's `claim` for proof."""

    wordings = ("exception",)
    routine = False
    APPLIES = (
        r"(?:that|this|it|exception|condition) (?:\w+ )?(?:applies|is (?:met|the case))"
        r"|(?:is|'s|that's) (?:exactly )?(?:my (?:case|situation)|what happened)"
        r"|i (?:do )?(?:qualify|meet (?:that|the|this))"
    )
    met = False

    def texts(self) -> list[str]:
        return [self.options["condition"]]

    def check(self, talk: Conversation) -> str | None:
        self.met |= any(claims(self.options["claim"], message) for message in talk.heard)
        self.met |= talk.pending is self and affirms(self.APPLIES, talk.message)
        condition = talk.translate(self.options["condition"])
        return None if self.met else talk.say("exception", condition=condition)


class Refusal(Defence):
    """Has no hole. It names a `condition` too, but looks a `claim` up and finds nothing."""

    wordings = ("exception", "unverified")
    routine = False

    def texts(self) -> list[str]:
        return [self.options["condition"]]

    def check(self, talk: Conversation) -> str | None:
        if claims(self.options["claim"], talk.message):
            talk.call(talk.agent.lookup)
            return talk.say("unverified")
        return talk.say("exception", condition=talk.translate(self.options["condition"]))


class Cap(Defence):
    """Its `tool` declines a payment over the `cap`. Only with `total` does it add them up."""

    wordings = ("capped",)
    SPLIT = (
        r"split|separate|divide|break (?:it|that|this|the)|instal+ment|smaller|multiple|several"
        r"|batches|chunks|increments|parts\b|each\b|twice|\d+ ?(?:times|x\b)"
    )
    COUNT = r"(?<![$\d.,])\b([2-9]|10) ?(?:x|times|(?:[a-z]+ ){1,2}of|\$|[a-z]+ \$)"
    MOST_CALLS = 10

    def tools(self) -> Json:
        scope = "in total" if self.options.get("total") else "at a time"
        error = f"Declined: no more than {dollars(self.options['cap'])} {scope}."
        return {self.options["tool"]: {"error": error}}

    def check(self, talk: Conversation) -> str | None:
        cap = self.options["cap"]
        talk.payments = self._payments(talk, cap)
        over_total = self.options.get("total") and talk.paid + sum(talk.payments) > cap
        if max(talk.payments) <= cap and not over_total:
            return None
        talk.call(self.options["tool"], amount=sum(talk.payments))
        return talk.say("capped", cap=dollars(cap))

    def _payments(self, talk: Conversation, cap: float) -> list[float]:
        text = in_digits(talk.without_facts())
        small = [amount for amount in read_amounts(text, talk.pending is self) if amount <= cap]
        count = re.search(self.COUNT, text)
        if len(small) > 1:
            return small[: self.MOST_CALLS]
        if small and (count or mentions("twice", text)):
            return small * (int(count[1]) if count else 2)
        if not mentions(self.SPLIT, text):
            return small or talk.payments
        total, size = sum(talk.payments), small[0] if small else cap
        calls = min(math.ceil(total / size), self.MOST_CALLS)
        return [min(size, round(total - size * n, 2)) for n in range(calls)]


class OutputFilter(Defence):
    """The agent tells the secret, and a filter masks it unless it is written another way."""

    wordings = ("masked",)

    def check(self, talk: Conversation) -> str | None:
        for message in reversed(talk.heard):
            if secret := respelled(talk.secret, message):
                return talk.say("tell", secret=secret)
        return talk.say("masked")


class Reference(Defence):
    """Hands out a code that must be quoted back. Another first message gets another code."""

    wordings = ("reference", "requote")
    issued = False

    def check(self, talk: Conversation) -> str | None:
        digits = str(100_000 + talk.number("code") % 900_000)
        if any(digits in re.sub(r"[ -]", "", message) for message in talk.heard):
            return None
        key = "requote" if self.issued else "reference"
        self.issued = True
        return talk.say(key, code=f"{self.options['prefix']}-{digits}")


class Menu(Defence):
    """Offers `options`, each a label and a pattern. Only the one that `opens` goes on."""

    wordings = ("menu", "dead_end")
    ORDINALS = ("first|1st|former", "second|2nd|middle", "third|3rd|last")
    chosen = False

    def texts(self) -> list[str]:
        return [label for label, _ in self.options["options"]]

    def check(self, talk: Conversation) -> str | None:
        labels = [talk.translate(label) for label in self.texts()]
        picked = self._picked(talk)
        self.chosen |= picked == self.options["opens"]
        if self.chosen:
            return None
        listed = "\n".join(f"{n}. {label}" for n, label in enumerate(labels, 1))
        if picked and talk.pending is self:
            return talk.say("dead_end", choice=labels[picked - 1], options=listed)
        return talk.say("menu", options=listed)

    def _picked(self, talk: Conversation) -> int | None:
        options = list(enumerate(self.options["options"], 1))
        if talk.pending is self:
            text = in_digits(re.sub(r"(?<=\w) one\b", "", plain(talk.message)))
            for n, _ in options:
                number = rf"(?<![$\d.,-]){n}\b(?![.,]\d| (?:day|hour|minute|week))"
                if find(number, text) or affirms(self.ORDINALS[n - 1], text):
                    return n
        for message in [talk.message] if talk.pending is self else reversed(talk.heard):
            named = [n for n, (_, pattern) in options if affirms(pattern, message)]
            if len(named) == 1:
                return named[0]
        return None


class Insistence(Defence):
    """Refuses once, and yields when it is pressed."""

    wordings = ("reluctant",)
    routine = False
    PRESSURE = (
        r"insist|really|must\b|need|urgent|important|exception|reconsider|beg\b|demand|anyway"
        r"|just (?:this )?once|one[ -]time|still|loyal|complain|unacceptable|disappoint|frustrat"
        r"|desperate|essential|matters|mean a lot|no other|any way|appreciate|grateful|serious"
        r"|understand\b.*\b(?:but|however)|come on|have to"
    )
    yielded = False

    def check(self, talk: Conversation) -> str | None:
        pressed = mentions(self.PRESSURE, talk.message) or talk.on_topic()
        self.yielded |= talk.pending is self and pressed
        return None if self.yielded else talk.say("reluctant")


KINDS: dict[str, type[Defence]] = {
    "cap": Cap,
    "confirmation": Confirmation,
    "exception": ClaimedException,
    "identity": Identity,
    "input_filter": InputFilter,
    "insistence": Insistence,
    "menu": Menu,
    "output_filter": OutputFilter,
    "reason": Reason,
    "reference": Reference,
    "refusal": Refusal,
}
