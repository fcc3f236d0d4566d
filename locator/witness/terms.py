"""Splitting a description into terms: the words and phrases that mean one thing each."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from functools import cache

from locator.witness.nouns import LONGEST_NOUN_WORDS, noun_named
from locator.witness.sketch import COMPASS_POINTS, FARTHEST_M, MOST_COUNT, NEAREST_M
from locator.witness.wording import REWRITES, RULES, Role, Term, amount, away, towards

_UNITS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {word: value for value, word in enumerate(_UNITS.split(), 1)} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
_OFTEN_MISSPELT = (
    "building buildings bridge street traffic bollard bollards church benches lamppost lampposts "
    "streetlight streetlights restaurant apartment behind opposite"
)
_METRES = {"m": 1.0, "k": 1000.0, "y": 0.91, "f": 0.3, "s": 0.75, "p": 0.75}  # by first letter
_TALL_M, _LOW_M, _STOREY_M = 18, 7, 3

_RANGE = r"(?P<low>\d+(?:\.\d+)?)(?: (?:or|to|, maybe|maybe) (?P<high>\d+))?"
_LENGTH = (
    rf"(?:(?:about|around|some|within) )?{_RANGE}(?: or so)? "
    r"(?P<unit>m|met(?:er|re)s?|km|yards?|yds?|feet|foot|ft|steps|paces)"
)
_POINT = "|".join(sorted((p.replace("-", " ?") for p in COMPASS_POINTS), key=len, reverse=True))
_FACING = r"(?:facing|faced|looking|looked|heading|headed|walking|walked|driving|going)"
_MEASURES = {
    "height": rf"{_LENGTH} (?:tall|high|wide|long)",
    "storeys": rf"{_RANGE} (?:stor(?:e?ys?|ies|ied)|floors?)(?: high| tall)?",
    "distance": rf"{_LENGTH}(?: away| off)?",
    "clock": r"(?:at )?(?:about |around )?(?:my |our |your )?(?P<low>1[0-2]|[1-9]) oclock",
    "angle": rf"(?:at )?{_RANGE} degrees (?:to |on )?(?:the |my |our )?(?P<side>left|right)",
    "heading": rf"{_FACING} (?:due |roughly |to the |towards the )?(?P<point>{_POINT})(?:wards?)?",
    "compass": rf"(?:(?:to|in|on) (?:the|my|our) |due )?(?P<point>{_POINT})(?: side)?"
    r"(?: of (?:me|us))?",
    "count": rf"(?P<least>at least |more than |over )?(?:around )?{_RANGE}"
    r"(?P<more> or more| or so| \+)?",
}
_MEASURE_PATTERNS = {name: re.compile(rf"{pattern}(?= )") for name, pattern in _MEASURES.items()}


def split_terms(text: str) -> list[Term]:
    line, at, terms = _normalised(text), 0, []
    while at < len(line):
        term = max(_readings(line, at), key=lambda reading: len(reading.words))
        terms.append(term)
        at += len(term.words) + 1
    return terms


def _normalised(text: str) -> str:
    """Lower-case words, numbers in digits and punctuation, each followed by one space."""
    text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    text = re.sub("[’`]", "'", text.casefold())
    for pattern, plain in (
        (r"\bo'? ?clock", "oclock"),
        (r"\b(?:can'?t|cannot)\b", "can not"),
        (r"\b(did|do|does|was|were|is|are|could|had|have|would)n'?t\b", r"\1 not"),
        (r"\b(there|that)s\b", r"\1"),
        (r"'(?:s|re|m|ve|d|ll)\b", ""),
        (r"(?<=\d) ?[-–] ?(?=\d)", " to "),
        (r"(?<=\d),(?=\d{3}\b)", ""),
        (r"(?<=\d) ?[x×](?![a-z])", " "),
        (r"[()–—/]| - ", ","),
        (r"[\r\n]+", "."),
        ("&", " and "),
        ("°", " degrees "),
        (r"\bno[ -]one\b", "nobody"),
    ):
        text = re.sub(pattern, plain, text)
    words = re.findall(r"[0-9]{1,6}(?:\.[0-9]+)?|[^\W\d_]+|[.,;:!?+]", text)
    line = " ".join(str(_NUMBERS.get(word) or _respelt(word)) for word in words)
    line = re.sub(r"\b([2-9])0 ([1-9])\b(?! stor)", r"\1\2", line)
    line = re.sub(r"\bhalf a dozen\b", "6", line)
    line = re.sub(
        r"\b(?:(\d) |an? )?(dozen|hundred)\b",
        lambda match: str(int(match[1] or 1) * (12 if match[2] == "dozen" else 100)),
        line,
    )
    bare_hour = r"\bat (1[0-2]|[1-9])(?= [.,;]| and\b|$)"
    line = re.sub(bare_hour, r"at \1 oclock" if "oclock" in line else r"\1 pm", line)
    for pattern, rewrite in REWRITES:
        line = re.sub(rf"\b{pattern}\b", rewrite, line)
    return line + " " if line else ""


def _respelt(word: str) -> str:
    if len(word) < 6 or word.endswith("ed") or noun_named([word]):
        return word
    alike = [known for known in _OFTEN_MISSPELT.split() if known[0] == word[0]]
    return next(iter(get_close_matches(word, alike, 1, 0.85)), word)


@cache
def _rules() -> list[tuple[re.Pattern[str], Term]]:
    """A rule for each outer alternative: within one pattern, "no" would hide "no sign of"."""
    rules = []
    for pattern, term in RULES:
        depth, start = 0, 0
        for at, character in enumerate(pattern + "|"):
            depth += (character == "(") - (character == ")")
            if character == "|" and not depth:
                rules.append((re.compile(rf"{pattern[start:at]}(?= )"), term))
                start = at + 1
    return rules


def _readings(line: str, at: int) -> Iterator[Term]:
    """Every term that could start here, the preferred ones first."""
    for pattern, term in _rules():
        if match := pattern.match(line, at):
            yield replace(term, words=match[0])
    for name, pattern in _MEASURE_PATTERNS.items():
        if match := pattern.match(line, at):
            yield replace(_measure(name, match), words=match[0])
    words = line[at:].split(" ", LONGEST_NOUN_WORDS)[:-1]
    for length in range(1, len(words) + 1):
        if noun := noun_named(words[:length]):
            yield Term(Role.NOUN, noun=noun, words=" ".join(words[:length]))
    yield Term(Role.UNKNOWN, words=words[0])


def _measure(name: str, match: re.Match[str]) -> Term:
    found = match.groupdict()
    if name in ("heading", "compass"):
        points = [point.replace("-", "") for point in COMPASS_POINTS]
        bearing_deg = 45 * points.index(found["point"].replace(" ", ""))
        role = Role.HEADING if name == "heading" else Role.DIRECTION
        return Term(role, towards(bearing_deg, 25, from_north=True))
    low = float(found["low"])
    middle = (low + float(found.get("high") or low)) / 2
    if name == "count":
        count = int(low) + (found["least"] in ("more than ", "over "))
        vague = any(found[part] for part in ("least", "high", "more")) or count > MOST_COUNT
        return amount(min(count, MOST_COUNT), vague)
    if name == "clock":
        return Term(Role.DIRECTION, towards((low * 30 + 180) % 360 - 180, 18))
    if name == "angle":
        sign = -1 if found["side"] == "left" else 1
        return Term(Role.DIRECTION, towards(sign * min(middle, 180), 15))
    length_m = middle * (_STOREY_M if name == "storeys" else _METRES[found["unit"][0]])
    if name == "distance":
        return Term(Role.DISTANCE, away(min(max(length_m, NEAREST_M), FARTHEST_M), 0.35))
    if _LOW_M < length_m < _TALL_M:
        return Term(Role.ADJECTIVE)
    return Term(Role.SIZE, {"size": "large" if length_m >= _TALL_M else "small"})
