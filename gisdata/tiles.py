"""The base map, drawn from a release's own objects, so that no tile server sees where one looks."""

import math
import tempfile
from pathlib import Path

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from gisdata.classes import CLASSES, NEIGHBOURHOOD, ObjectClass
from gisdata.models import Release
from gisdata.readers.city_map import single_parts
from gisdata.storage import fetch_columns
from gisdata.tile_labels import draw_names

SIZE_PX = 512  # for a tile of 256 CSS pixels
MAX_ZOOM = 22
_EQUATOR_M = 40_075_017
_SAVED_UP_TO_ZOOM = 15  # closer tiles are quick, and saving them would record where people look
_POINTS_FROM_ZOOM = 16
_NAMES_FROM_ZOOM = 17
_PATHS_FROM_ZOOM = 14
_SPECK_PX = [0, 2, 6]  # width plus height, under which a point, a line or an area is a speck
_SUBPIXEL_BITS = 3
_PAPER = "#f1efe8"
_CASING = "#d5d1c7"
_OUTLINE = "#b9ac9f"

# One row for each class. Far out, a city is hundreds of thousands of specks, so of those only a
# corner is sent. OFFSET 0 makes PostgreSQL work out each box once, and not at every mention of it.
# With a bare layer_id = ANY, it would read the whole index once for each layer.
_SHAPES_AND_SPECKS = """
    WITH near AS (
        SELECT object_class, name, width_m, geometry, geometry::box3d AS box FROM gisdata_gisobject
        WHERE layer_id BETWEEN %(first_layer)s AND %(last_layer)s AND layer_id + 0 = ANY(%(layers)s)
          AND object_class = ANY(%(classes)s)
          AND geometry && ST_MakeEnvelope(%(west)s, %(south)s, %(east)s, %(north)s, 4326)
        OFFSET 0
    ), sized AS (
        SELECT *, ST_XMax(box) - ST_XMin(box) + ST_YMax(box) - ST_YMin(box)
            < %(pixel)s * (%(speck_px)s::float8[])[ST_Dimension(geometry) + 1] AS is_speck
        FROM near OFFSET 0
    )
    SELECT
        object_class,
        string_agg(float4send(ST_XMin(box)::real) || float4send(ST_YMin(box)::real), '')
            FILTER (WHERE is_speck AND (object_class = 'building' OR ST_Dimension(geometry) = 1)),
        array_agg(name) FILTER (WHERE NOT is_speck),
        array_agg(width_m) FILTER (WHERE NOT is_speck),
        array_agg(ST_AsBinary(ST_Simplify(geometry, %(pixel)s / 4, true)))
            FILTER (WHERE NOT is_speck)
    FROM sized GROUP BY object_class
"""


def tile_png(release: Release, zoom: int, x: int, y: int) -> bytes:
    path = release.tile_folder / f"{zoom}-{x}-{y}.png"
    if path.exists():
        return path.read_bytes()
    tile = _Tile(zoom, x, y)
    is_on_map = shapely.box(*tile.bounds).intersects(shapely.box(*release.bounds))
    if is_on_map:
        tile.draw(release)
    png = cv2.imencode(".png", tile.canvas, [cv2.IMWRITE_PNG_COMPRESSION, 3])[1].tobytes()
    if is_on_map and zoom <= _SAVED_UP_TO_ZOOM:
        path.parent.mkdir(exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            draft.write(png)
        Path(draft.name).replace(path)
    return png


def _bgr(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:])[::-1])


class _Tile:
    def __init__(self, zoom: int, x: int, y: int) -> None:
        self.zoom, self.corner_px = zoom, np.array([x, y]) * SIZE_PX
        self.world_px = SIZE_PX * 2**zoom
        self.canvas = np.full((SIZE_PX, SIZE_PX, 3), _bgr(_PAPER), np.uint8)
        latitude = self._lonlat(self.corner_px + SIZE_PX / 2)[1]
        self.px_per_m = self.world_px / (_EQUATOR_M * math.cos(math.radians(latitude)))
        # What lies just outside can reach in: a wide road, a tree's crown, a name.
        margin_px = max(12 * self.px_per_m, SIZE_PX / 2 if zoom >= _NAMES_FROM_ZOOM else 4)
        west, north = self._lonlat(self.corner_px - margin_px)
        east, south = self._lonlat(self.corner_px + SIZE_PX + margin_px)
        self.bounds = (west, south, east, north)

    def _lonlat(self, world_px: NDArray) -> tuple[float, float]:
        x, y = (2 * world_px / self.world_px - 1).tolist()
        return x * 180, math.degrees(math.atan(math.sinh(-y * math.pi)))

    def _pixels(self, lonlat: NDArray) -> NDArray:
        x = lonlat[:, 0] / 180
        y = -np.arcsinh(np.tan(np.radians(lonlat[:, 1]))) / math.pi
        return (np.column_stack([x, y]) + 1) / 2 * self.world_px - self.corner_px - 0.5

    def draw(self, release: Release) -> None:
        shown = [kind.name for kind in CLASSES.values() if self._shows(kind)]
        layers = [layer.pk for layer in release.layers.filter(counts__has_any_keys=shown)]
        parameters = dict(zip(("west", "south", "east", "north"), self.bounds, strict=True)) | {
            "layers": layers,
            "first_layer": min(layers, default=0),
            "last_layer": max(layers, default=0),
            "classes": shown,
            "pixel": 360 / self.world_px,
            "speck_px": _SPECK_PX if self.zoom <= _SAVED_UP_TO_ZOOM else [0, 0, 0],
        }
        rows = sorted(
            fetch_columns(_SHAPES_AND_SPECKS, parameters).T, key=lambda row: shown.index(row[0])
        )
        streets = None
        for class_name, specks, names, widths_m, wkb in rows:
            kind = CLASSES[class_name]
            if wkb:
                shapes = shapely.from_wkb(np.array(wkb, object), on_invalid="ignore")
                shapes = shapely.transform(shapes, self._pixels)
                self._draw_class(kind, shapes, np.array(widths_m, float))
                if class_name == "road":
                    streets = shapes, np.array(names, object)
            if specks:
                self._dot(kind, np.frombuffer(specks, ">f4").reshape(-1, 2).astype(float))
        if streets and self.zoom >= _NAMES_FROM_ZOOM:
            draw_names(self.canvas, *(column[streets[1] != ""] for column in streets))

    def _dot(self, kind: ObjectClass, lonlat: NDArray) -> None:
        uv = np.rint(self._pixels(lonlat)).astype(int)
        u, v = uv[((uv >= 0) & (uv < SIZE_PX)).all(axis=1)].T
        self.canvas[v, u] = _bgr(kind.colour)

    def _shows(self, kind: ObjectClass) -> bool:
        if kind.shape == "point" or kind.name == "wall":
            return self.zoom >= _POINTS_FROM_ZOOM + (kind.name != "tree")
        if kind.name in ("path", "cycle_route", "bridge"):
            return self.zoom >= _PATHS_FROM_ZOOM
        return kind.name != NEIGHBOURHOOD

    def _draw_class(self, kind: ObjectClass, shapes: NDArray, widths_m: NDArray) -> None:
        if kind.shape == "point":
            shapes = shapely.centroid(shapes)
        parts, owner = single_parts(shapes)
        dimensions = shapely.get_dimensions(parts)
        self._fill(kind, parts[dimensions == 2])
        widths_m = np.nan_to_num(widths_m, nan=kind.width_m)
        self._stroke(kind, parts[dimensions == 1], widths_m[owner[dimensions == 1]])
        radius_px = max(self.px_per_m * (1.8 if kind.name == "tree" else 0.45), 2)
        radius = round(radius_px * 2**_SUBPIXEL_BITS)
        for centre in _fixed_point(shapely.get_coordinates(parts[dimensions == 0])).tolist():
            cv2.circle(
                self.canvas, centre, radius, _bgr(kind.colour), -1, cv2.LINE_AA, _SUBPIXEL_BITS
            )

    def _fill(self, kind: ObjectClass, polygons: NDArray) -> None:
        rings, owner = shapely.get_rings(polygons, return_index=True)
        outlines, colour = _paths(rings), _bgr(kind.colour)
        starts = np.flatnonzero(np.diff(owner, prepend=-1, append=-1)).tolist()
        for start, end in zip(starts, starts[1:], strict=False):
            cv2.fillPoly(self.canvas, outlines[start:end], colour, cv2.LINE_AA, _SUBPIXEL_BITS)
        if kind.name == "building" and self.zoom >= _POINTS_FROM_ZOOM:
            self._lines(outlines, _OUTLINE, 1)

    def _stroke(self, kind: ObjectClass, lines: NDArray, widths_m: NDArray) -> None:
        scale = 0.25 if kind.name == "rail" else 1  # its bed is wide, but it reads best as a line
        widths_px = np.rint(widths_m.clip(0, 24) * scale * self.px_per_m).clip(1).astype(int)
        groups = {int(width): _paths(lines[widths_px == width]) for width in np.unique(widths_px)}
        if kind.name in ("road", "path") and self.zoom >= _PATHS_FROM_ZOOM:
            for width_px, paths in groups.items():
                self._lines(paths, _CASING, width_px + 2)
        for width_px, paths in groups.items():
            self._lines(paths, kind.colour, width_px)

    def _lines(self, paths: list[NDArray], colour: str, width_px: int) -> None:
        cv2.polylines(
            self.canvas, paths, False, _bgr(colour), width_px, cv2.LINE_AA, _SUBPIXEL_BITS
        )


def _fixed_point(uv: NDArray) -> NDArray[np.int32]:
    return np.rint(uv * 2**_SUBPIXEL_BITS).astype(np.int32)


def _paths(lines: NDArray) -> list[NDArray]:
    uv = _fixed_point(shapely.get_coordinates(lines))
    ends = shapely.get_num_coordinates(lines).cumsum().tolist()
    return [uv[start:end] for start, end in zip([0, *ends], ends, strict=False)]
