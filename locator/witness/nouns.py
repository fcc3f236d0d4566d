"""The everyday English names of things, on top of the class table's synonyms."""

from dataclasses import dataclass
from functools import cache

from gisdata.classes import CLASSES, words_of
from locator.witness.sketch import SKETCH_CLASSES, Size

LONGEST_NOUN_WORDS = 4

_NAMES = {
    "building": "house, home, structure, facade, housing, premises",
    "tree": "treetop",
    "wood": "woods, wooded area, woodland, copse, thicket, grove",
    "water": "waterfront, waterside, riverbank, riverside, canalside, lakeside, stream, creek, "
    "brook, sea, ocean, harbour, harbor, marina, bay, moat, reservoir, lagoon, quay, "
    "river bank, body of water",
    "grass": "field, green space, grassy area, grassy patch, grassland, verge, turf, pasture, "
    "village green",
    "road": "avenue, boulevard, lane, roadway, motorway, freeway, carriageway, junction, "
    "intersection, crossroad, roundabout, cul de sac, driveway, roadside",
    "path": "walkway, pathway, towpath, alley, alleyway, promenade, boardwalk, walking track, "
    "dirt track, steps, stairs",
    "cycle_route": "cycle lane, bike path, bicycle lane, bicycle path, cycle track, bikeway",
    "rail": "tramline, tramway, tram rail, train track, train line, rail line, railway line, "
    "railway track, railroad track, rail track, streetcar track",
    "bridge": "footbridge, overpass, flyover, drawbridge",
    "square": "piazza, marketplace, market square, town square",
    "sport": "football field, soccer field, playing field, tennis court, basketball court, "
    "ball court, running track",
    "playground": "swings, play park, climbing frame",
    "lamp_post": "lantern, light post, lamp pole, lamp standard, lighting column, lighting pole, "
    "light, light mast",
    "traffic_sign": "signpost, signboard, stop sign, give way sign, yield sign, no entry sign, "
    "no parking sign, one way sign, speed limit sign, parking sign",
    "traffic_light": "signals, red light, green light, set of lights, set of traffic lights, "
    "pedestrian light, crossing light",
    "bin": "dustbin, garbage can, rubbish bin, trash bin, dumpster, wastebasket, litter basket, "
    "waste container, recycling container, garbage container, rubbish container",
    "bench": "seating, picnic table",
    "bollard": "short post, metal post, concrete post, stone post",
    "bike_rack": "bike stand, bicycle stand, cycle rack, bike parking, cycle parking, bike hoop, "
    "rack for bikes, rack for bicycles",
    "transit_stop": "tram shelter, tram platform, shelter, streetcar stop, coach stop",
    "metro": "subway entrance, subway station, underground station, tube station",
    "train": "station",
    "ferry": "ferry dock, ferry pier, ferry stop, ferry landing",
    "advertising_column": "advertising pillar, poster column, morris column",
    "pylon": "electricity tower, transmission tower",
    "wind_turbine": "turbine, windmill",
}
# Kinds that the map does not tell apart: "no shops" leaves room for other buildings.
_KINDS: dict[tuple[str, Size | None], str] = {
    ("building", None): "church, chapel, mosque, synagogue, temple, school, shop, store, "
    "storefront, shopfront, cafe, restaurant, pub, bar, bakery, pharmacy, bank, office, hotel, "
    "hostel, library, museum, theatre, theater, cinema, gym, clinic, embassy, apartment, flats, "
    "townhouse, villa, mansion, farmhouse, barn, garage, hall, town hall, city hall, post office, "
    "police station, fire station, petrol station, gas station, kindergarten, bookshop, "
    "grocery, courthouse, tower, steeple, spire, lighthouse, workshop, residence, condo, diner, "
    "dealership, showroom, gallery, bistro, pizzeria, takeaway, salon, barber, butcher, florist, "
    "newsagent, chemist, boutique, laundromat, launderette, nightclub, casino, motel, inn, "
    "nursery, surgery, prison, barracks, monastery, abbey, depot, mill, brewery, greenhouse, "
    "sports centre, sports center, leisure centre, community centre, community center, "
    "health centre, medical centre, medical center, visitor centre, visitor center",
    ("building", "large"): "warehouse, factory, skyscraper, high rise, tower block, office block, "
    "office tower, apartment block, block of flats, block of apartments, block of offices, "
    "housing block, tenement, cathedral, palace, castle, hospital, university, college, mall, "
    "shopping centre, shopping center, department store, supermarket, stadium, arena, hangar, "
    "power station, power plant, opera house, parliament, basilica, apartment complex",
    ("building", "small"): "shed, hut, kiosk, cabin, cottage, bungalow, pavilion, shack, booth",
    ("tree", None): "oak, elm, birch, maple, pine, fir, spruce, willow, poplar, linden, beech, "
    "chestnut, sycamore, palm, cypress, cedar, conifer, evergreen, sapling",
}
# Things that no map class holds, some of which would otherwise pass for one.
_UNMAPPED = (
    "bus, tram, train, ferry, sport, boom, car, van, truck, lorry, taxi, bike, bicycle, scooter, "
    "boat, houseboat, traffic, car park, parking lot, man, men, woman, women, people, person, "
    "child, children, kid, crowd, dog, bird, fountain, statue, monument, sculpture, fence, gate, "
    "hedge, bush, shrub, flower, pole, post, flag, crane, billboard, shop sign, neon sign, "
    "front door, back door, "
    "corner, vendor, musician, performer, stump, bottle, works, nothing, anything, something"
)
# Plural in form, but one thing on the map.
_UNCOUNTED = ("rail", "wood", "water", "grass", "park")


@dataclass(frozen=True)
class Noun:
    class_name: str | None
    plural: bool = False
    size: Size | None = None
    kind: str | None = None  # where it is narrower than its class

    @property
    def is_part(self) -> bool:
        """Whether it may belong to a building that was named before it."""
        return self.kind in ("tower", "steeple", "spire")


def noun_named(words: list[str]) -> Noun | None:
    """Spaces do not matter, so "lamp post" and "lamppost" are the same."""
    spaced, joined = _nouns()
    return spaced.get(" ".join(words)) or (joined.get("".join(words)) if len(words) < 3 else None)


@cache
def _nouns() -> tuple[dict[str, Noun], dict[str, Noun]]:
    rows: list[tuple[str, str | None, Size | None, bool]] = []
    for name in SKETCH_CLASSES:
        names = ", ".join([name, *CLASSES[name].synonyms, _NAMES.get(name, name)])
        rows.append((names, name, None, False))
    rows += [(names, name, size, True) for (name, size), names in _KINDS.items()]
    rows.append((_UNMAPPED, None, None, False))
    spaced = {}
    for names, class_name, size, narrow in rows:
        for name in names.split(", "):
            words, kind = words_of(name), name if narrow else None
            spaced[_plural(words)] = Noun(class_name, class_name not in _UNCOUNTED, size, kind)
            spaced[" ".join(words)] = Noun(class_name, name in ("flats", "signals"), size, kind)
    # Short words would join by accident: "to wer", "a bank".
    joined = {name.replace(" ", ""): noun for name, noun in spaced.items() if len(name) > 6}
    return spaced, joined


def _plural(words: list[str]) -> str:
    head = words.index("of") - 1 if "of" in words[1:] else len(words) - 1
    word = words[head]
    if word.endswith("y") and word[-2] not in "aeou":
        word = word[:-1] + "ie"
    elif word.endswith(("s", "ch", "sh")):
        word += "e"
    return " ".join([*words[:head], word + "s", *words[head + 1 :]])
