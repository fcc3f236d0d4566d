"""From a description in English to a sketch, offline."""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from locator.witness.clauses import Sentence
from locator.witness.mentions import Mention, gather_mentions, role_of
from locator.witness.references import Things
from locator.witness.sketch import FARTHEST_M, NEAREST_M, Sketch, SketchItem, WitnessError
from locator.witness.terms import split_terms
from locator.witness.wording import Role, away, towards

MOST_CHARACTERS = 2000

# Where a relation puts a thing, from its anchor: degrees to the right, and times as far.
_OFFSETS = {
    "near": (0, 1.0),
    "left_of": (-25, 1.0),
    "right_of": (25, 1.0),
    "in_front_of": (0, 0.7),
    "behind": (0, 1.6),
}
_LOOSER = 1.4  # a place worked out from another is less sure than that one


@dataclass(frozen=True)
class ParsedDescription:
    sketch: Sketch
    ignored: tuple[str, ...]  # words and phrases that had no effect, each once

    @property
    def understood(self) -> tuple[str, ...]:
        return self.sketch.summaries()


def parse_description(text: str) -> ParsedDescription:
    if not isinstance(text, str) or not text.strip():
        raise WitnessError("The description is empty. Say what stood where: a tree on the left.")
    if len(text) > MOST_CHARACTERS:
        raise WitnessError(
            f"A description holds at most {MOST_CHARACTERS:,} characters, not {len(text):,}."
        )
    ignored: list[str] = []
    things, terms = Things(), split_terms(text)
    parts = gather_mentions(terms, ignored)
    for is_stop, sentence in groupby(parts, lambda part: role_of(part) == Role.STOP):
        if not is_stop:
            Sentence(list(sentence), things, ignored).read()
    anchors = [mention.anchor for mention in things.mentions]
    for mention in things.mentions:
        mention.dropped |= _denies_too_much(mention, things.mentions)
        if mention.dropped:
            ignored.append(f"no {mention.words}" if mention.is_denied else mention.words)
        elif mention.class_name is None and mention not in anchors:
            ignored += mention.remarks
    headings_deg = [term.traits["bearing_deg"] for term in terms if term.role == Role.HEADING]
    sketch = Sketch(_Layout(things.mentions).items(), next(reversed(headings_deg), None))
    return ParsedDescription(sketch, tuple(filter(None, dict.fromkeys(ignored))))


def _denies_too_much(mention: Mention, mentions: list[Mention]) -> bool:
    """Neither "no shops" nor "no trees but one oak" denies its whole class."""
    if not mention.is_denied or mention.noun is None:
        return False
    is_limited = mention.traits.keys() & {"bearing_deg", "distance_m", "size"}
    is_seen = any(
        other.class_name == mention.class_name and not other.is_denied for other in mentions
    )
    return mention.noun.kind is not None or (is_seen and not is_limited)


class _Layout:
    """Turns mentions into items, each anchor before the items that lean on it."""

    def __init__(self, mentions: list[Mention]) -> None:
        self._items: list[SketchItem] = []
        self._ids: dict[Mention, int | None] = {}
        for mention in mentions:
            self._add(mention)

    def items(self) -> tuple[SketchItem, ...]:
        return tuple(self._items)

    def _add(self, mention: Mention) -> int | None:
        if mention in self._ids:
            return self._ids[mention]
        self._ids[mention] = None  # which also ends a circle of relations
        anchor_id = self._add(mention.anchor) if mention.anchor else None
        sides = _sides(mention)
        for traits in sides:
            relation = traits.pop("relation", None)
            if mention.anchor and relation in _OFFSETS:
                traits = _beside(mention.anchor, *_OFFSETS[relation]) | traits
            if len(sides) == 1:
                mention.traits = traits
            if mention.class_name and not mention.dropped:
                item = SketchItem(len(self._items), mention.class_name, **traits)
                if anchor_id is not None and self._items[anchor_id].count:
                    item = replace(item, relation=relation, anchor=anchor_id)
                self._ids[mention] = item.id
                self._items.append(item)
        return self._ids[mention]


def _sides(mention: Mention) -> list[dict[str, Any]]:
    """The mention's traits with a count; twice over if it stood on both sides."""
    is_vague = mention.is_plural and "count" not in mention.traits
    traits = {"count": 2 if is_vague else 1, "or_more": is_vague} | mention.traits
    if not mention.both_sides:
        return [traits]
    left = traits | {"count": (traits["count"] + 1) // 2}
    if "bearing_deg" in left:
        return [left, left | {"bearing_deg": -left["bearing_deg"]}]
    return [left, left | {"relation": "right_of"}]


def _beside(anchor: Mention, turn_deg: float, farther: float) -> dict[str, Any]:
    known = anchor.traits
    traits: dict[str, Any] = {}
    if "bearing_deg" in known:
        bearing_deg = (known["bearing_deg"] + turn_deg + 180) % 360 - 180
        spread_deg = min(known["bearing_spread_deg"] * _LOOSER, 90)
        traits.update(towards(bearing_deg, spread_deg, known["from_north"]))
    if "distance_m" in known and not anchor.is_ground:
        distance_m = min(max(known["distance_m"] * farther, NEAREST_M), FARTHEST_M)
        traits.update(away(distance_m, min(known["distance_spread"] * _LOOSER, 2)))
    return traits
