"""Gathering terms into mentions: a noun with its article, amount and adjectives."""

from dataclasses import dataclass, field
from typing import Any

from locator.witness.nouns import Noun
from locator.witness.wording import Role, Term

_ARTICLES = (Role.A, Role.THE, Role.THE_OTHER)
_OPENERS = (*_ARTICLES, Role.ANOTHER, Role.AMOUNT)
_DESCRIBERS = (Role.SIZE, Role.ADJECTIVE, Role.UNKNOWN)
_UNMAPPED = Noun(None)


@dataclass(eq=False)
class Mention:
    noun: Noun | None  # None where an earlier noun is meant: "another", "a smaller one"
    words: str
    roles: frozenset[Role]
    traits: dict[str, Any]  # fields of a SketchItem
    anchor: "Mention | None" = None
    both_sides: bool = False
    dropped: bool = False
    adjectives: frozenset[str] = field(default_factory=frozenset)

    @property
    def class_name(self) -> str | None:
        return self.noun.class_name if self.noun else None

    @property
    def is_plural(self) -> bool:
        return self.traits.get("count", 2 if self.noun and self.noun.plural else 1) > 1


def gather_mentions(terms: list[Term], ignored: list[str]) -> list[Term | Mention]:
    """The terms, with each noun phrase as one mention. Unused words are added to `ignored`."""
    parts: list[Term | Mention] = []
    at = 0
    while at < len(terms):
        end = _phrase_end(terms, at)
        phrase = terms[at:end]
        mention = _mention(phrase) if phrase else None
        if mention is None:
            phrase = phrase or [terms[at]]
            parts += [term for term in phrase if term.role not in (Role.FILLER, Role.OF)]
        else:
            parts.append(mention)
        ignored += [term.words for term in phrase if _is_unused(term)]
        at += len(phrase)
    return parts


def _is_unused(term: Term) -> bool:
    unmapped = term.noun is not None and term.noun.class_name is None
    return unmapped or term.role in (Role.UNKNOWN, Role.ADJECTIVE)


def _phrase_end(terms: list[Term], start: int) -> int:
    """Where the noun phrase that begins at `start` ends; `start` if none begins there."""
    roles = [term.role for term in terms[start:]] + [Role.STOP] * 2
    at, described = 0, False
    while True:
        role, before, after = roles[at], roles[at - 1] if at else None, roles[at + 1]
        if role == Role.NOUN:
            # In "canal house" the last noun is the thing; "trees benches" is a list.
            noun = terms[start + at].noun
            if after != Role.NOUN or (noun and noun.plural) or _is_plural_form(terms[start + at]):
                return start + at + 1
        elif role == Role.ONE or (
            described
            and terms[start + at : start + at + 1]
            and terms[start + at].words == "1"
            and after != Role.NOUN
        ):
            return start + at + 1
        elif role in _OPENERS:
            if described and not (role == Role.AMOUNT and before != Role.UNKNOWN):
                return start + at
            if role in _ARTICLES and at and before != Role.OF:
                return start + at
        elif role in _DESCRIBERS:
            if role == Role.UNKNOWN and not at:
                return start + 1
            described = True
        elif role == Role.OF and at:
            if after == Role.THEM:
                return start + at + 2
            if described:
                return start + at
        elif not (at and _continues(terms[start + at :], before, after)):
            return start + at
        at += 1


def _is_plural_form(term: Term) -> bool:
    return term.words.endswith("s") and not term.words.endswith(("ss", "bus"))


def _continues(rest: list[Term], before: Role | None, after: Role) -> bool:
    """Whether the next term lies inside a phrase: "a very tall, old tree", "a distant tower"."""
    role = rest[0].role if rest else Role.STOP
    if role in (Role.COMMA, Role.AND):
        return before in (Role.SIZE, Role.ADJECTIVE) and after in _DESCRIBERS
    if before == Role.UNKNOWN or (before == Role.AMOUNT and role == Role.DIRECTION):
        return False
    inner = role in (Role.FILLER, Role.DISTANCE, Role.DIRECTION)
    return inner and after in (*_DESCRIBERS, Role.NOUN, Role.ONE)


def _mention(phrase: list[Term]) -> Mention | None:
    roles = frozenset(term.role for term in phrase)
    last = phrase[-1]
    noun = last.noun
    if noun is None and last.role != Role.ONE and last.words != "1":
        if last.role == Role.UNKNOWN and (roles & {*_OPENERS} or _is_plural_form(last)):
            noun = _UNMAPPED
        elif not roles & {Role.AMOUNT, Role.ANOTHER, Role.THE_OTHER}:
            return None
    traits: dict[str, Any] = {"size": noun.size} if noun and noun.size else {}
    for term in phrase:
        traits |= term.traits
    if last.role == Role.ONE:
        traits = {"count": 2, "or_more": True} | traits
    if noun and not noun.plural and traits.get("or_more") and traits["count"] > 1:
        traits |= {"count": 1, "or_more": False}  # "some water", "lots of grass"
    adjectives = frozenset(term.words for term in phrase if term.role in _DESCRIBERS)
    words = " ".join(term.words for term in phrase)
    return Mention(noun, words, roles, traits, adjectives=adjectives)
