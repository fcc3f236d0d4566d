"""From a description in English to a sketch, offline."""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from locator.witness.clauses import Reader, is_ground
from locator.witness.mentions import Mention, gather_mentions
from locator.witness.sketch import FARTHEST_M, NEAREST_M, Sketch, SketchItem, WitnessError
from locator.witness.terms import split_terms
from locator.witness.wording import Role, Term, away, towards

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
    reader = Reader(ignored)
    parts = gather_mentions(split_terms(text), ignored)
    for is_stop, sentence in groupby(parts, lambda p: isinstance(p, Term) and p.role == Role.STOP):
        if not is_stop:
            reader.read_sentence(list(sentence))
    mentions = reader.finish()
    for mention in mentions:
        mention.dropped |= _denies_too_much(mention, mentions)
    ignored += [mention.words for mention in mentions if mention.dropped and mention.words]
    sketch = Sketch(_Layout(mentions).items(), reader.heading_deg)
    return ParsedDescription(sketch, tuple(dict.fromkeys(ignored)))


def _denies_too_much(mention: Mention, mentions: list[Mention]) -> bool:
    """ "No shops" and "no trees but one oak" do not deny their whole class."""
    if mention.traits.get("count") != 0 or mention.noun is None:
        return False
    is_limited = mention.traits.keys() & {"bearing_deg", "distance_m", "size"}
    is_seen = any(
        other.class_name == mention.class_name and other.traits.get("count") != 0
        for other in mentions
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
            if mention.anchor and relation in _OFFSETS and not is_ground(mention.anchor):
                traits = _beside(mention.anchor, *_OFFSETS[relation]) | traits
            elif (
                mention.anchor
                and relation in ("near", "behind")
                and mention.anchor.traits.get("bearing_deg")
            ):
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
    known, traits = anchor.traits, {}
    if "bearing_deg" in known:
        bearing_deg = (known["bearing_deg"] + turn_deg + 180) % 360 - 180
        spread_deg = min(known["bearing_spread_deg"] * _LOOSER, 90)
        traits.update(towards(bearing_deg, spread_deg, known["from_north"]))
    if "distance_m" in known and not is_ground(anchor):
        distance_m = min(max(known["distance_m"] * farther, NEAREST_M), FARTHEST_M)
        traits.update(away(distance_m, min(known["distance_spread"] * _LOOSER, 2)))
    return traits
