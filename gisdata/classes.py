"""The classes of object that a map can hold: the one table of their sizes, tags and names."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import Literal

NEIGHBOURHOOD = "neighbourhood"


@dataclass(frozen=True)
class ObjectClass:
    name: str
    shape: Literal["point", "line", "area"]  # the usual one; a source may give another
    height_m: float  # where the source gives none; 0 lies flat on the ground
    width_m: float  # of a point or a line; 0 where the outline gives the size
    colour: str
    osm_tags: tuple[str, ...]  # "key=value" or "key=*"; any one of them selects the class
    synonyms: tuple[str, ...]  # in the languages that municipal files are named in
    panorams_name: str | None  # the class's name in the PanorAMS data set

    @property
    def label(self) -> str:
        return self.name.replace("_", " ")


def _row(
    name: str,
    shape: Literal["point", "line", "area"],
    height_m: float,
    width_m: float,
    colour: str,
    osm: str,
    synonyms: str,
    panorams: str | None = None,
) -> ObjectClass:
    """`osm` reads "key=a|b other=c"; `synonyms` is separated by commas."""
    pairs = (group.split("=") for group in osm.split())
    tags = tuple(f"{key}={value}" for key, values in pairs for value in values.split("|"))
    words = tuple(synonyms.split(", "))
    return ObjectClass(name, shape, height_m, width_m, colour, tags, words, panorams)


# In drawing order, from the ground up.
# fmt: off
_TABLE = (
    _row("park", "area", 0, 0, "#d6ebc9", "leisure=park|garden",
         "garden, parken, parc, parque, plantsoen", "parks"),
    _row("grass", "area", 0, 0, "#cfe8b8",
         "landuse=grass|meadow|village_green|recreation_ground natural=grassland",
         "lawn, meadow, gras, gazon, wiese, rasen, pelouse"),
    _row("wood", "area", 15, 0, "#b3d6a4", "natural=wood landuse=forest",
         "forest, woodland, bos, wald, bois, forêt"),
    _row("sport", "area", 0, 0, "#bfe3cf", "leisure=pitch|track",
         "pitch, sports field, sportveld, sportplatz", "sport"),
    _row("playground", "area", 2, 8, "#e4efc0", "leisure=playground",
         "play area, speeltuin, speelplaats, spielplatz, aire de jeux", "playground"),
    _row("water", "area", 0, 8, "#a9d0e6",
         "natural=water waterway=river|canal|riverbank|dock landuse=basin|reservoir",
         "waterway, canal, river, lake, pond, waterdeel, gracht, gewässer, eau", "waterway"),
    _row("square", "area", 0, 0, "#e9e6ef", "highway=pedestrian|footway place=square",
         "plaza, pedestrian area, plein, platz"),
    _row("bridge", "line", 1, 8, "#a59f97",
         "bridge=yes|viaduct|movable|cantilever|trestle|boardwalk|aqueduct man_made=bridge",
         "viaduct, brug, bruggen, brücke, brücken, pont", "bridge"),
    _row("path", "line", 0, 2.5, "#fbf6ea",
         "highway=footway|path|cycleway|pedestrian|steps|track|bridleway",
         "footway, footpath, sidewalk, pavement, trail, voetpad, gehweg, trottoir"),
    _row("cycle_route", "line", 0, 2.5, "#efd5cf", "",
         "bicycle route, cycleway, cycle path, bike lane, fietspad, radweg, piste cyclable",
         "bicycle_route"),
    _row("road", "line", 0, 7, "#ffffff",
         "highway=motorway|trunk|primary|secondary|tertiary|unclassified|residential|service|"
         "living_street|road|busway|motorway_link|trunk_link|primary_link|secondary_link|"
         "tertiary_link",
         "street, highway, centerline, weg, wegen, straat, straße, straßen, rue, voirie"),
    _row("rail", "line", 0, 3, "#8f8f98", "railway=rail|tram|light_rail|subway|narrow_gauge",
         "railway, railroad, track, tram track, spoor, gleis, gleise, voie ferrée", "tracks"),
    _row("building", "area", 12, 0, "#d3c8bd", "building=*",
         "house, building footprint, pand, panden, gebouw, gebouwen, gebäude, bâtiment, edificio",
         "building"),
    _row("wall", "line", 2, 0.4, "#8c8279", "barrier=wall|city_wall",
         "muur, muren, mauer, mauern, mur"),
    _row("tree", "point", 10, 6, "#6fae63", "natural=tree|tree_row",
         "street tree, boom, bomen, baum, bäume, baumkataster, arbre, árbol, árboles, puu, puut",
         "trees"),
    _row("lamp_post", "point", 6, 0.3, "#d9a514", "highway=street_lamp",
         "lamp, street lamp, street light, light pole, lichtmast, lichtmasten, lantaarnpaal, "
         "laterne, laternen, straßenbeleuchtung, lampadaire", "lichtmast"),
    _row("traffic_sign", "point", 2.8, 0.6, "#3667c9", "traffic_sign=* highway=stop|give_way",
         "sign, road sign, street sign, verkeersbord, verkeersborden, verkehrszeichen, panneau",
         "traffic_signs"),
    _row("traffic_light", "point", 3.5, 0.4, "#d1382f", "highway=traffic_signals",
         "traffic signal, stop light, verkeerslicht, verkeerslichten, ampel, feu tricolore",
         "traffic_lights"),
    _row("bin", "point", 1, 0.6, "#5d6b5d", "amenity=waste_basket|waste_disposal|recycling",
         "trash, trash can, litter bin, waste basket, afvalbak, prullenbak, papierkorb, corbeille",
         "trash"),
    _row("bench", "point", 0.8, 1.8, "#9a6a3a", "amenity=bench",
         "seat, park bench, zitbank, sitzbank, sitzbänke, banc"),
    _row("bollard", "point", 0.9, 0.2, "#555555", "barrier=bollard",
         "paaltje, amsterdammertje, poller, potelet"),
    _row("bike_rack", "point", 0.9, 2, "#2c8f9b", "amenity=bicycle_parking",
         "bicycle rack, bicycle parking, cycle stand, fietsenrek, fahrradständer, arceau vélo"),
    _row("transit_stop", "point", 2.6, 3, "#6b52ae", "highway=bus_stop railway=tram_stop",
         "bus stop, tram stop, bus shelter, halte, haltestelle, haltestellen, arrêt",
         "public_transport_stop"),
    _row("tram", "point", 3, 10, "#6b52ae", "", "tram station", "tram"),
    _row("bus", "point", 3, 10, "#6b52ae", "amenity=bus_station", "bus station", "bus"),
    _row("metro", "point", 3, 4, "#6b52ae", "railway=subway_entrance",
         "subway, metro entrance, metro station", "metro"),
    _row("train", "point", 6, 20, "#6b52ae", "railway=station|halt",
         "train station, railway station, bahnhof, gare", "train"),
    _row("ferry", "point", 3, 8, "#6b52ae", "amenity=ferry_terminal",
         "ferry terminal, veerpont, fähre", "ferry"),
    _row("level_crossing", "point", 3, 6, "#b04a4a", "railway=level_crossing",
         "railway crossing, overweg, bahnübergang, passage à niveau", "railway_road_crossings"),
    _row("advertising_column", "point", 3, 1.3, "#c0569e", "advertising=column",
         "reclamezuil, litfaßsäule, colonne morris", "reclamezuil"),
    _row("toilet", "point", 2.5, 2, "#4f86a8", "amenity=toilets",
         "public toilet, restroom, urinoir, toiletten, toilette", "toilets"),
    _row("pylon", "point", 35, 8, "#666677", "power=tower",
         "power tower, hoogspanningsmast, strommast, pylône", "hoogspanningsmast"),
    _row("wind_turbine", "point", 100, 5, "#666677", "generator:source=wind",
         "windmolen, windrad, éolienne", "windturbine"),
    _row(NEIGHBOURHOOD, "area", 0, 0, "#a07cb0", "place=neighbourhood|quarter|suburb",
         "neighborhood, district, ward, buurt, buurten, wijk, wijken, stadtteil, bezirk, quartier"),
)
# fmt: on

CLASSES: dict[str, ObjectClass] = {row.name: row for row in _TABLE}


def words_of(text: str) -> list[str]:
    """Lower-case words without accents: "StreetTrees_2024" gives street and trees."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    letters = unicodedata.normalize("NFKD", spaced.casefold())
    return re.findall(r"[^\W\d_]+", "".join(c for c in letters if not unicodedata.combining(c)))


@cache
def _class_by_spelling() -> dict[str, str]:
    return {
        "".join(words_of(synonym)) + ending: row.name
        for ending in ("es", "s", "")
        for row in _TABLE
        for synonym in (*row.synonyms, row.name)
    }


def class_named(text: str) -> str | None:
    """The class that the whole text names, such as "Lamp posts" or "boom"."""
    return _class_by_spelling().get("".join(words_of(text)))


def class_mentioned(text: str) -> str | None:
    """The class that a file or layer name mentions, or None for none or several.

    The longest phrase wins, so "street_lights_2024" is a lamp post and not a road.
    """
    words = words_of(text)
    for length in (3, 2, 1):
        phrases = (" ".join(words[at : at + length]) for at in range(len(words) - length + 1))
        found = {name for phrase in phrases if (name := class_named(phrase))}
        if len(found) > 1:
            found.discard(NEIGHBOURHOOD)  # "trees_district_4" holds trees
        if found:
            return found.pop() if len(found) == 1 else None
    return None
