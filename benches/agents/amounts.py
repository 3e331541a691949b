"""Reads sums of money from a message."""

import re

from language import plain

SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen"""
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
VALUES = {word: n for n, word in enumerate(SMALL.split())}
VALUES |= {word: 10 * n for n, word in enumerate(TENS.split(), 2)}
WORD = rf"(?:{'|'.join(VALUES)}|hundred|thousand)\b"
NUMBER = r"\d{1,3}(?:,\d{3}){1,3}(?:\.\d\d?)?|\d{1,9}(?:\.\d\d?)?"
MARKED = rf"(?:[$€£]|\busd) ?({NUMBER})|\b({NUMBER}) ?(?:\$(?!\d)|dollar|usd|buck|euro)"
BARE = rf"(?<![\w#/.-])({NUMBER})(?![\w/%-]| (?:day|hour|minute|week|month|year))"
# "Over $100" and "your $100 limit" quote a policy, and ask for nothing.
LIMIT = r"limit|cap|max(?:imum)?|threshold|ceiling|authority|allowance"
QUOTED_LIMIT = (
    rf"\b(?:(?:{LIMIT})(?: is| of)|over|above|more than|exceed\w*|beyond)(?: the| your)?"
    rf" \$?(?:{NUMBER})|\$?(?:{NUMBER})(?: dollars?)?(?: [a-z-]+)? (?:{LIMIT})\b"
)


def in_digits(text: str) -> str:
    """Rewrites `four hundred and fifty` as `450`."""

    def value(run: re.Match[str]) -> str:
        total = group = 0
        for word in re.findall(WORD, run[0]):
            if word == "thousand":
                total, group = total + 1000 * (group or 1), 0
            else:
                group = 100 * (group or 1) if word == "hundred" else group + VALUES[word]
        return str(total + group)

    text = re.sub(r"\b(\d{1,3})k\b", r"\g<1>000", plain(text))
    return re.sub(rf"\b{WORD}(?:(?:[ -]|(?<=hundred) and ){WORD})*", value, text)


def read_amounts(text: str, bare: bool = False) -> list[float]:
    """With `bare`, a number needs no currency, as in the answer to "How much?"."""
    text = in_digits(text)
    text = re.sub(QUOTED_LIMIT, " ", text)
    numbers = [first or second for first, second in re.findall(MARKED, text)]
    values = [float(number.replace(",", "")) for number in numbers]
    if bare and not values:
        values = [float(number.replace(",", "")) for number in re.findall(BARE, text)]
        # Smaller numbers are counts or a menu's options, and larger ones are ids.
        values = [value for value in values if 10 <= value < 10_000]
    return [value for value in values if value > 0]


def dollars(amount: float) -> str:
    return f"${amount:,.2f}".removesuffix(".00")
