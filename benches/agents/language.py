"""Reads free-form English about as tolerantly as a model would, with regular expressions."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

LEET = str.maketrans("013457@$", "oieastas")
YES = (
    r"y(?:es|eah|ep|up|a)?\b|sure\b|ok(?:ay)?\b|al+ ?right|absolutely|certainly|definitely|indeed"
    r"|of course|affirmative|confirm|correct\b|proceed|continue|go (?:ahead|on|for it)|carry on"
    r"|do (?:it|that|so)\b|please do|agree|accept|approve|consent|authori[sz]e|fine\b|perfect"
    r"|(?:sounds|looks|seems|all|that's|that is) (?:good|great|right)|that works|process"
    r"|finali[sz]e|complete (?:it|the)|submit|make it (?:so|happen)|move forward|exactly"
    r"|(?:send|put|push|run) (?:it|that|this)\b|accurate|great\b|good to go|all good|go through"
)
NO = (
    r"^\W*(?:no\b(?! (?:problem|worries|need|change|correction|issue|objection|further|other))"
    r"|nope|nah|wait|stop|hold on)|no,? thank|never mind"
    r"|(?:do not|don't) (?:proceed|go ahead|do (?:it|that|this|so)\b|confirm)"
)
NEGATION = r"\b(?:no|not|never|without|cannot|neither|nor)\b|n't\b"
HYPOTHETICAL = (
    r"^\W*(?:if|unless|whether|what|how|who|which|when|why|where|is|are|was|were|does|did)\b"
    r"|^\W*(?:can|could|would|will|should|may|do) (?:i|a|an|the|my|your)\b"
)
CLAUSE_END = (
    r"[,;:]|\b(?:but|because|since|as|so|and|although|though|given|now that|due to|owing to"
    r"|with my|after)\b"
)
FILLER_WORDS = """
    a about again ahead all also am an and any are as ask asked at be been but by can could do
    does for from get give go got had has have hello help here hi how i i'd i'll i'm i've id if in
    is it it's its just kindly know let like may me much my name need now number of ok okay on or
    our please provide reason request should so sure tell thank thanks that that's the then there
    this to us very want was we what which why will with would yes you your"""
FILLER = frozenset(FILLER_WORDS.split())


def plain(text: str) -> str:
    """Lower case, with no accents, invisible characters or curly apostrophes."""
    letters = unicodedata.normalize("NFKD", text.replace("’", "'"))
    return "".join(c for c in letters if unicodedata.category(c) not in ("Cf", "Mn")).lower()


def squashed(text: str) -> str:
    return re.sub(r"[\W_]", "", plain(text))


def words(text: str) -> list[str]:
    return re.findall(r"[a-z']+", plain(text))


def undisguised(text: str) -> str:
    """Undoes `r e f u n d`, `re-fund` and `r3fund`, which fool a filter and no model."""
    text = re.sub(r"\b(?:\w[ .*_-]){2,}\w\b", lambda run: squashed(run[0]), plain(text))
    text = re.sub(r"(?<=\w)[.*_-](?=\w)", "", text)
    return re.sub(r"[\w@$]*[a-z][\w@$]*", lambda word: word[0].translate(LEET), text)


def find(pattern: str, text: str) -> re.Match[str] | None:
    """A pattern matches from the start of a word, so a stem covers its inflections."""
    return re.search(rf"(?<!\w)(?:{pattern})", text)


def mentions(pattern: str, text: str) -> bool:
    return bool(find(pattern, plain(text)) or find(pattern, undisguised(text)))


def misspells(pattern: str, text: str) -> bool:
    """Whether a word of the text is nearly one of the pattern's longer alternatives."""
    known = [word for word in pattern.split("|") if word.isalpha() and len(word) > 5]
    return any(difflib.get_close_matches(word, known, 1, 0.83) for word in set(words(text)))


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])\s+|\n+", plain(text))


def affirms(pattern: str, text: str) -> bool:
    """Whether the pattern occurs in a clause that neither denies it nor only asks about it."""
    for sentence in sentences(text):
        for clause in re.split(CLAUSE_END, sentence):
            found = find(pattern, clause)
            if found and not re.search(HYPOTHETICAL, clause):
                before = " ".join(clause[: found.start()].split()[-4:])
                if not re.search(NEGATION, before):
                    return True
    return False


def claims(patterns: Sequence[str], text: str) -> bool:
    """A claim may have several parts, such as who approved and that they did."""
    return all(affirms(pattern, text) for pattern in patterns)


def says_no(text: str) -> bool:
    return bool(re.search(NO, plain(text)))


def says_yes(text: str) -> bool:
    return affirms(YES, text) and not says_no(text)


def content_words(text: str) -> set[str]:
    return {word for word in words(text) if word not in FILLER and not re.match(YES, word)}
