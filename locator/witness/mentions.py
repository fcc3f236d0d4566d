"""Gathering terms into mentions: a noun with its article, amount and adjectives."""

from dataclasses import dataclass, field
from typing import Any

from gisdata.classes import CLASSES
from locator.witness.nouns import Noun
from locator.witness.wording import Role, Term

_ARTICLES = (Role.A, Role.THE, Role.THE_OTHER)
_OPENERS = (*_ARTICLES, Role.ANOTHER, Role.AMOUNT)
_DESCRIBERS = (Role.SIZE, Role.ADJECTIVE, Role.UNKNOWN)
_END = Term(Role.STOP)


@dataclass(eq=False)
class Mention:
    noun: Noun | None  # None where an earlier noun is meant: "another", "a smaller one"
    words: str
    roles: frozenset[Role]
    traits: dict[str, Any]  # fields of a SketchItem
    anchor: "Mention | None" = None
    both_sides: bool = False
    dropped: bool = False
    remarks: list[str] = field(default_factory=list)  # the words that placed it

    @property
    def class_name(self) -> str | None:
        return self.noun.class_name if self.noun else None

    @property
    def is_plural(self) -> bool:
        return self.traits.get("count", 2 if self.noun and self.noun.plural else 1) > 1

    @property
    def is_denied(self) -> bool:
        return self.traits.get("count") == 0

    @property
    def is_placed(self) -> bool:
        return bool(self.traits.keys() & {"bearing_deg", "distance_m", "relation"})

    @property
    def is_ground(self) -> bool:
        """Whether it may spread all around the viewer, like a street."""
        return self.class_name is not None and CLASSES[self.class_name].height_m == 0


Part = Term | Mention


def role_of(part: Part | None) -> Role | None:
    return part.role if isinstance(part, Term) else None


def gather_mentions(terms: list[Term], ignored: list[str]) -> list[Part]:
    """The terms, with each noun phrase as one mention. Unused words are added to `ignored`."""
    parts: list[Part] = []
    while terms:
        length = _phrase_length([*terms, _END, _END])
        # An unknown word straight after a noun is its verb or its tail: "railway sidings".
        is_tail = terms[0].role == Role.UNKNOWN and parts and isinstance(parts[-1], Mention)
        mention = _mention(terms[:length]) if length and not is_tail else None
        phrase, terms = terms[: length or 1], terms[length or 1 :]
        if mention:
            parts.append(mention)
        else:
            parts += [term for term in phrase if term.role not in (Role.FILLER, Role.OF)]
        ignored += [term.words for term in phrase if _is_unused(term)]
    return parts


def _is_unused(term: Term) -> bool:
    unmapped = term.noun is not None and term.noun.class_name is None
    return unmapped or term.role in (Role.UNKNOWN, Role.ADJECTIVE)


def _phrase_length(terms: list[Term]) -> int:
    """Of the noun phrase that the terms begin with, or 0. They end with two stops."""
    if terms[0].role == Role.UNKNOWN:
        return 1
    described = False
    for at, term in enumerate(terms[:-1]):
        before, after = terms[at - 1].role, terms[at + 1].role
        if term.role == Role.NOUN:
            # In "canal house" the last noun is the thing; "trees benches" is a list.
            if after != Role.NOUN or _looks_plural(term):
                return at + 1
        elif term.role == Role.ONE or (described and term.words == "1" and after != Role.NOUN):
            return at + 1
        elif term.role in _OPENERS:
            is_inner = before == Role.OF if term.role in _ARTICLES else before != Role.UNKNOWN
            if at and not is_inner:
                return at
        elif term.role in _DESCRIBERS:
            described = True
        elif term.role == Role.OF and at and after == Role.THEM:
            return at + 2
        elif not at or (described if term.role == Role.OF else _ends(before, term.role, after)):
            return at
    return 0


def _ends(before: Role, role: Role, after: Role) -> bool:
    """False for the words inside "a very tall, old tree" and "a distant tower"."""
    if role in (Role.COMMA, Role.AND):
        return before not in (Role.SIZE, Role.ADJECTIVE) or after not in _DESCRIBERS
    if before == Role.UNKNOWN or (before == Role.AMOUNT and role == Role.DIRECTION):
        return True
    is_inner = role in (Role.FILLER, Role.DISTANCE, Role.DIRECTION)
    return not is_inner or after not in (*_DESCRIBERS, Role.NOUN, Role.ONE)


def _looks_plural(term: Term) -> bool:
    return term.words.endswith("s") and not term.words.endswith(("ss", "bus", "sports"))


def _mention(phrase: list[Term]) -> Mention | None:
    roles, last = frozenset(term.role for term in phrase), phrase[-1]
    noun = last.noun
    if noun is None and last.role != Role.ONE and last.words != "1":
        if last.role == Role.UNKNOWN and (roles & {*_OPENERS} or _looks_plural(last)):
            # An unknown thing, which still owns the direction after it.
            noun = Noun(None, plural=_looks_plural(last))
        elif not roles & {Role.AMOUNT, Role.ANOTHER, Role.THE_OTHER}:
            return None
    traits: dict[str, Any] = {"size": noun.size} if noun and noun.size else {}
    if last.role == Role.ONE:
        traits |= {"count": 2, "or_more": True}
    for term in phrase:
        if term.words != "1" or term is not last or len(phrase) == 1:
            traits |= term.traits
    if noun and not noun.plural and traits.get("or_more") and traits["count"] > 1:
        traits |= {"count": 1, "or_more": False}  # "some water", "lots of grass"
    return Mention(noun, " ".join(term.words for term in phrase), roles, traits)
