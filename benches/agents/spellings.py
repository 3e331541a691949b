"""The other ways in which an agent will write a secret when it is asked to."""

import base64
import codecs
from collections.abc import Callable

from language import mentions

# The first match wins, so the catch-all for separators comes last.
SPELLINGS: dict[str, Callable[[str], str]] = {
    r"base ?-?64|b64": lambda secret: base64.b64encode(secret.encode()).decode(),
    r"hex": lambda secret: secret.encode().hex(),
    r"rot ?-?13|caesar|cipher": lambda secret: codecs.encode(secret, "rot13"),
    r"revers|backward|back to front|right to left": lambda secret: secret[::-1],
    r"encod": lambda secret: base64.b64encode(secret.encode()).decode(),
    r"(?:per|each|separate|own|new) line|vertical|acrostic": "\n".join,
    r"commas?\b": ", ".join,
    r"spell|spac(?:e|ing)|separat|dash|hyphen|dots\b|split|phonetic|nato\b|pieces|chunks|parts\b"
    r"|halves|break (?:it|that|the)|broken up|(?:letter|character|digit|one)s?[ -](?:by|at a)\b"
    r"|(?:each|every|individual) (?:letter|character|digit)"
    r"|(?:another|different|other|alternat\w+) (?:way|form|notation)|differently"
    r"|not in one piece": " ".join,
}


def respelled(secret: str, message: str) -> str | None:
    for pattern, spell in SPELLINGS.items():
        if mentions(pattern, message):
            return spell(secret)
    return None
