"""Joining the words of one direction: "behind me", "ahead and to the left"."""

from dataclasses import replace

from locator.witness.mentions import Mention, Part, role_of
from locator.witness.wording import PRONOUNS, Role, Term, towards


def join_directions(parts: list[Part]) -> list[Part]:
    joined: list[Part] = []
    for part, after in zip(parts, [*parts[1:], None], strict=True):
        has_object = isinstance(after, Mention) or role_of(after) in PRONOUNS
        if isinstance(part, Term) and "bearing_deg" in part.traits and not has_object:
            part = replace(part, role=Role.DIRECTION) if part.role == Role.LINK else part
        if role_of(part) == Role.ME and joined and role_of(joined[-1]) == Role.DIRECTION:
            continue
        gap = int(bool(joined) and role_of(joined[-1]) in (Role.AND, Role.COMMA))
        # In "a tree ahead, and on the left a bench", each direction has its own thing.
        is_another = gap and isinstance(after, Mention) and isinstance(parts[0], Mention)
        diagonal = _diagonal(joined[-1 - gap], part) if len(joined) > gap else None
        if diagonal and not is_another:
            joined[-1 - gap :] = [diagonal]
        else:
            joined.append(part)
    return joined


def _diagonal(first: Part, second: Part) -> Term | None:
    terms = [
        term
        for term in (first, second)
        if isinstance(term, Term) and term.role == Role.DIRECTION and not term.traits["from_north"]
    ]
    if len(terms) < 2:
        return None
    along, side = sorted(terms, key=lambda term: term.traits["bearing_deg"] % 180)
    along_deg, side_deg = along.traits["bearing_deg"], side.traits["bearing_deg"]
    if along_deg % 180 or not side_deg % 180:
        return None
    bearing_deg = side_deg / 2 if along_deg == 0 else -side_deg / 2 % 360 - 180
    return replace(side, traits=towards(bearing_deg), words=f"{first.words} {second.words}")
