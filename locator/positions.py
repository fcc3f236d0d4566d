"""Points and boxes on the globe: measuring them, reading them and linking to them."""

import re

from django.contrib.gis.geos import Point
from pyproj import Geod

Bounds = tuple[float, float, float, float]  # west, south, east, north

_EARTH = Geod(ellps="WGS84")
_NUMBER = r"(\d+(?:\.\d+)?)"
_ANGLE = rf"""([-+]?){_NUMBER}(?: ?[°º](?: ?{_NUMBER}['′’])?(?: ?{_NUMBER}(?:["″”]|''))?)?"""
_POSITION = re.compile(rf"{_ANGLE} ?([NS]?)[,;\s]+{_ANGLE} ?([EW]?)")


def point_at(lat: float, lon: float) -> Point:
    return Point(float(lon), float(lat), srid=4326)


def distance_m(a: Point, b: Point) -> float:
    return _EARTH.inv(a.x, a.y, b.x, b.y)[2]


def box_around(point: Point, radius_m: float) -> Bounds:
    lons, lats, _ = _EARTH.fwd([point.x] * 4, [point.y] * 4, [270, 180, 90, 0], [radius_m] * 4)
    return lons[0], lats[1], lons[2], lats[3]


def is_within(lat: float, lon: float, box: Bounds) -> bool:
    return box[0] <= lon <= box[2] and box[1] <= lat <= box[3]


def parse_box(given: object) -> Bounds:
    """West, south, east and north, from a list or from text with commas."""
    parts = given.split(",") if isinstance(given, str) else given
    advice = "An area is four numbers in degrees: west,south,east,north"
    try:
        west, south, east, north = map(float, parts if isinstance(parts, list) else ())
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{advice}.") from None
    if not (-180 <= west < east <= 180 and -90 <= south < north <= 90):
        raise ValueError(f"{advice}, with west below east and south below north.")
    return west, south, east, north


def parse_position(text: str) -> Point:
    """Latitude then longitude as people copy them: decimal, or degrees, minutes and seconds."""
    plain = text.strip(" \t\n()[]").upper().replace("−", "-")
    if ";" in plain or re.fullmatch(r"-?\d+,\d+,? +-?\d+,\d+", plain):
        plain = re.sub(r"(?<=\d),(?=\d)", ".", plain)
    match = _POSITION.fullmatch(plain)
    if match:
        lat, lon = _degrees(*match.groups()[:5]), _degrees(*match.groups()[5:])
        if abs(lat) <= 90 and abs(lon) <= 180:
            return point_at(lat, lon)
    raise ValueError(
        "Give the latitude, then the longitude: 60.1699, 24.9384 or 60°10'11.6\"N 24°56'18.2\"E."
    )


def _degrees(sign: str, whole: str, minutes: str | None, seconds: str | None, side: str) -> float:
    size = float(whole) + float(minutes or 0) / 60 + float(seconds or 0) / 3600
    return -size if sign == "-" or side in ("S", "W") else size


def imagery_links(lat: float, lon: float, heading_deg: float) -> dict[str, str]:
    """Street-level pictures of a place. Mapillary takes a heading only with a picture's id."""
    y, x, heading = f"{lat:.6f}", f"{lon:.6f}", round(heading_deg) % 360
    return {
        "Panoramax": f"https://api.panoramax.xyz/?focus=map&map=19/{y}/{x}&xyz={heading}/0/30",
        "Mapillary": f"https://www.mapillary.com/app/?lat={y}&lng={x}&z=19",
        "Google Street View": (
            f"https://www.google.com/maps/@?api=1&map_action=pano&viewpoint={y},{x}"
            f"&heading={heading}"
        ),
    }
