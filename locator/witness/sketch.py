"""What a witness remembers: objects placed roughly around a viewer."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Literal, get_args

from gisdata.classes import CLASSES, NEIGHBOURHOOD

Size = Literal["small", "large"]
Relation = Literal["near", "left_of", "right_of", "in_front_of", "behind", "opposite"]

SKETCH_CLASSES = tuple(name for name in CLASSES if name != NEIGHBOURHOOD)
MOST_ITEMS = 30
MOST_COUNT = 50
NEAREST_M, FARTHEST_M = 1.0, 300.0

DIRECTIONS = (
    "ahead", "ahead to the right", "on the right", "behind to the right",
    "behind", "behind to the left", "on the left", "ahead to the left",
)  # fmt: skip
COMPASS_POINTS = (
    "north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west",
)  # fmt: skip


class WitnessError(ValueError):
    """A description or sketch that cannot be searched. The message is for the user."""


@dataclass(frozen=True)
class SketchItem:
    """One object, or several alike in one direction. None means that the witness did not say."""

    id: int
    class_name: str
    count: int = 1  # 0 says that there was none
    or_more: bool = False
    bearing_deg: float | None = None  # clockwise from straight ahead
    bearing_spread_deg: float = 25.0  # standard deviation
    from_north: bool = False  # the bearing is a compass bearing instead
    distance_m: float | None = None
    distance_spread: float = 0.45  # standard deviation of log distance
    size: Size | None = None
    relation: Relation | None = None  # to the anchor, as the viewer sees the two
    anchor: int | None = None  # the id of an earlier item

    def __post_init__(self) -> None:
        _check_choice("class_name", self.class_name, SKETCH_CLASSES)
        _check_choice("size", self.size, (None, *get_args(Size)))
        _check_choice("relation", self.relation, (None, *get_args(Relation)))
        _check_choice("or_more", self.or_more, (False, True))
        _check_choice("from_north", self.from_north, (False, True))
        _check_number("id", self.id, 0, 10**9, whole=True)
        _check_number("count", self.count, 0, MOST_COUNT, whole=True)
        _check_number("bearing_spread_deg", self.bearing_spread_deg, 5, 90)
        _check_number("distance_spread", self.distance_spread, 0.1, 2)
        if self.bearing_deg is not None:
            _check_number("bearing_deg", self.bearing_deg, -360, 360)
        if self.distance_m is not None:
            _check_number("distance_m", self.distance_m, NEAREST_M, FARTHEST_M)
        if self.anchor is not None:
            _check_number("anchor", self.anchor, 0, 10**9, whole=True)
        if (self.anchor is None) != (self.relation is None):
            raise WitnessError("An item needs both a relation and an anchor, or neither.")


@dataclass(frozen=True)
class Sketch:
    items: tuple[SketchItem, ...] = ()
    heading_deg: float | None = None  # where the witness says they faced, from true north

    def __post_init__(self) -> None:
        _check_item_count(len(self.items))
        if self.heading_deg is not None:
            _check_number("heading_deg", self.heading_deg, -360, 360)
        earlier: set[int] = set()
        for item in self.items:
            if item.id in earlier:
                raise WitnessError(f"Two items of the sketch have the id {item.id}.")
            if item.anchor is not None and item.anchor not in earlier:
                raise WitnessError(f"The anchor of item {item.id} must be an earlier item's id.")
            earlier.add(item.id)

    def to_json(self) -> dict[str, Any]:
        return {"items": [asdict(item) for item in self.items], "heading_deg": self.heading_deg}

    @classmethod
    def from_json(cls, data: object) -> "Sketch":
        """Only `class_name` is required of an item. A relation to a deleted item is dropped."""
        if not isinstance(data, dict) or not isinstance(data.get("items"), list):
            raise WitnessError('A sketch must be an object with a list of "items".')
        _check_keys("A sketch", data, cls)
        _check_item_count(len(data["items"]))
        items = []
        for position, row in enumerate(data["items"]):
            if not isinstance(row, dict) or "class_name" not in row:
                raise WitnessError('Each item of a sketch must be an object with a "class_name".')
            _check_keys("An item", row, SketchItem)
            items.append(SketchItem(**{"id": position, **row}))
        ids = {None, *(item.id for item in items)}
        kept = (i if i.anchor in ids else replace(i, relation=None, anchor=None) for i in items)
        return cls(tuple(kept), data.get("heading_deg"))

    def summaries(self) -> tuple[str, ...]:
        """Each item in plain words, then the heading if there is one."""
        labels = {item.id: CLASSES[item.class_name].label for item in self.items}
        lines = [_summary(item, labels) for item in self.items]
        if self.heading_deg is not None:
            lines.append(f"facing {COMPASS_POINTS[_octant(self.heading_deg)]}")
        return tuple(lines)


def _summary(item: SketchItem, labels: dict[int, str]) -> str:
    amount = f"{item.count}{'+' * item.or_more} ×" if item.count else "no"
    parts = [" ".join(filter(None, [amount, item.size, labels[item.id]]))]
    if item.bearing_deg is not None:
        octant = _octant(item.bearing_deg)
        parts.append(f"to the {COMPASS_POINTS[octant]}" if item.from_north else DIRECTIONS[octant])
    if item.distance_m is not None:
        parts.append(f"about {item.distance_m:.0f} m away")
    if item.relation and item.anchor is not None:
        parts.append(f"{item.relation.replace('_', ' ')} the {labels[item.anchor]}")
    return ", ".join(parts)


def _octant(bearing_deg: float) -> int:
    return round(bearing_deg / 45) % 8


def _check_item_count(count: int) -> None:
    if count > MOST_ITEMS:
        raise WitnessError(f"A sketch holds at most {MOST_ITEMS} items, not {count}.")


def _check_keys(what: str, data: dict, kind: type) -> None:
    known = [field.name for field in fields(kind)]
    for key in data:
        if key not in known:
            raise WitnessError(f"{what} has no field {key!r:.40}. It has {', '.join(known)}.")


def _check_choice(name: str, value: object, choices: tuple) -> None:
    if value not in choices:
        listed = ", ".join(str(choice).lower() for choice in choices if choice is not None)
        raise WitnessError(f"{name} must be one of {listed}, not {value!r:.40}.")


def _check_number(name: str, value: object, low: float, high: float, whole: bool = False) -> None:
    kinds = int if whole else (int, float)
    if isinstance(value, bool) or not isinstance(value, kinds) or not low <= value <= high:
        kind = "a whole number" if whole else "a number"
        raise WitnessError(f"{name} must be {kind} from {low:g} to {high:g}, not {value!r:.40}.")
