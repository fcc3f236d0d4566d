"""Before the searches: a run's areas, its simulated queries, and what the map holds at each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from django.db import transaction
from numpy.typing import NDArray
from scipy.spatial import KDTree

from gisdata.models import Release
from locator.analysis.models import Query, Run, RunStage
from locator.evaluation.areas import (
    adjoining_road_scenes,
    areas_of,
    hexagons,
    position_keys,
    sample_areas,
)
from locator.evaluation.paper import only_scenes
from locator.matching.index import CityIndex
from locator.matching.pyramid import CLASS_NAMES, class_of
from locator.matching.results import HIT_RADIUS_M
from locator.matching.world import GROUND_MASK, Ground, ground_at
from locator.places import street_at
from locator.positions import point_at

OUTLINE_TOLERANCE_M = 1.0
WANDER_M = 2.0  # no real camera stands exactly on a scene
NEARBY_M = 50.0  # a scene any farther says nothing of a photo's view
SCENES_AT_ONCE = 2_500_000  # so that planning in a larger map takes no more memory


def plan(run: Run, index: CityIndex) -> None:
    kind, names, outlines = _areas(run.release, index)
    gallery, notes = None, list(run.notes)
    if not run.is_simulated:
        queries = _placed_photos(run, index, outlines)
    elif run.paper_protocol:
        gallery = adjoining_road_scenes(index, outlines, run.scenes).tolist()
        if len(gallery) < run.scenes:
            notes.append(f"The roads hold only {len(gallery):,} of the {run.scenes:,} scenes.")
        index = only_scenes(index, np.array(gallery))
        asked = np.sort(position_keys(index.scene_xy_m, run.seed).argsort()[: run.sample])
        queries = _simulated(run, index, asked, names, outlines)
    else:
        scenes = _sample(index, outlines, run.per_area, run.seed)
        queries = _simulated(run, index, scenes, names, outlines)
    if not queries:
        raise ValueError(f"No neighbourhood of {run.release} holds a scene. Check their outlines.")

    mapped = _mapped(index, {query.scene for query in queries} - {None})
    for query in queries:
        query.mapped = mapped.get(query.scene, query.mapped)
    if run.sightline_sample is not None:
        keys = position_keys(positions_m(queries, index), run.seed)  # as for `sample`
        for at in keys.argsort(kind="stable")[run.sightline_sample :]:
            queries[at].is_searched = False
    areas = [_stored_area(index, *area) for area in zip(names, outlines, strict=True)]
    with transaction.atomic():
        run.queries.all().delete()
        Query.objects.bulk_create(queries, batch_size=2000)
        fields = {"area_kind": kind, "areas": areas, "gallery": gallery, "notes": notes}
        run.advance(RunStage.SEARCHING, attempts=0, **fields)


def positions_m(queries: Sequence[Query], index: CityIndex) -> NDArray[np.float64]:
    """Finite even on the far side of the globe, where the projection means nothing."""
    return np.nan_to_num(index.frame.to_xy_m([query.lonlat for query in queries])).clip(-1e8, 1e8)


def _slices(index: CityIndex) -> list[slice]:
    return [slice(at, at + SCENES_AT_ONCE) for at in range(0, index.scene_count, SCENES_AT_ONCE)]


def _sample(
    index: CityIndex, outlines: Sequence[shapely.Geometry], count: int, seed: int
) -> NDArray[np.int64]:
    """The best of each slice's best are the best of all."""

    def among(scenes: slice | NDArray) -> NDArray[np.int64]:
        xy_m, kinds = index.scene_xy_m[scenes], index.scene_kind[scenes]
        return sample_areas(
            replace(index, scene_xy_m=xy_m, scene_kind=kinds), outlines, count, seed
        )

    best = np.sort(np.concatenate([part.start + among(part) for part in _slices(index)]))
    return best[among(best)]


def _nearest(index: CityIndex, xy_m: NDArray) -> tuple[NDArray, NDArray]:
    """For each position, how far its nearest scene is, and which."""
    apart_m, scenes = np.full(len(xy_m), np.inf), np.zeros(len(xy_m), np.int64)
    for part in _slices(index):
        tree = KDTree(index.scene_xy_m[part], balanced_tree=False, compact_nodes=False)
        here_m, here = tree.query(xy_m)
        scenes = np.where(here_m < apart_m, part.start + here, scenes)
        apart_m = np.minimum(apart_m, here_m)
    return apart_m, scenes


def _mapped(index: CityIndex, wanted: set[int]) -> dict[int, Counter[str]]:
    """How many boxes of each class these scenes have."""
    scenes, counts = np.array(sorted(wanted), np.int64), []
    for part, numbers in index.parts_with(scenes):
        starts, codes = part.boxes
        for scene in numbers:
            kinds = class_of(codes[starts[scene] : starts[scene + 1]])
            counts.append(Counter(CLASS_NAMES[kind] for kind in kinds.tolist()))
    return dict(zip(scenes.tolist(), counts, strict=True))


def _areas(release: Release, index: CityIndex) -> tuple[str, list[str], list[shapely.Geometry]]:
    rows = [row for row in release.neighbourhoods().order_by("name", "pk") if row.geometry.area]
    if rows:
        outlines = shapely.from_wkb([bytes(row.geometry.wkb) for row in rows])
        outlines = shapely.transform(outlines, index.frame.to_xy_m)
        names = [row.name or f"Neighbourhood {n}" for n, row in enumerate(rows, 1)]
        return "neighbourhood", names, list(shapely.simplify(outlines, OUTLINE_TOLERANCE_M))
    cells, names = hexagons(index.scene_xy_m[:: len(_slices(index))].astype(float)), []
    for number, cell in enumerate(cells, 1):
        lon, lat = index.frame.to_lonlat(cell.centroid.coords[0])
        street = street_at(release, point_at(lat, lon))
        names.append(f"Hexagon {number}, {street}" if street else f"Hexagon {number}")
    return "hexagon", names, cells


def _stored_area(index: CityIndex, name: str, outline: shapely.Geometry) -> dict[str, Any]:
    on_globe = shapely.transform(outline, lambda xy_m: index.frame.to_lonlat(xy_m).round(6))
    return {"name": name, "geometry": shapely.orient_polygons(on_globe).__geo_interface__}


def _placed_photos(run: Run, index: CityIndex, outlines: Sequence[shapely.Geometry]) -> list[Query]:
    queries = list(run.queries.all())
    xy_m = positions_m(queries, index)
    for query, area, apart_m, scene in zip(
        queries, areas_of(outlines, xy_m), *_nearest(index, xy_m), strict=True
    ):
        query.area, query.scene = int(area), int(scene) if apart_m <= NEARBY_M else None
        if run.paper_protocol and apart_m > HIT_RADIUS_M and not query.error:
            query.is_done = True
            query.error = f"No scene stands within {HIT_RADIUS_M:g} m of it."
    return queries


def _simulated(
    run: Run,
    index: CityIndex,
    scenes: NDArray,
    names: Sequence[str],
    outlines: Sequence[shapely.Geometry],
) -> list[Query]:
    queries: list[Query] = []
    scenes_xy_m, in_area = index.scene_xy_m[scenes].astype(float), Counter[int]()
    keys, areas = position_keys(scenes_xy_m, run.seed), areas_of(outlines, scenes_xy_m)
    for scene, xy_m, key, area in zip(scenes, scenes_xy_m, keys, areas.tolist(), strict=True):
        rng = np.random.default_rng(key)
        moved_m = xy_m + rng.uniform(-WANDER_M, WANDER_M, 2)
        is_indoors = ground_at(index.world, *moved_m) & GROUND_MASK == Ground.BUILDING
        lon, lat = index.frame.to_lonlat(xy_m if run.paper_protocol or is_indoors else moved_m)
        in_area[area] += 1
        queries.append(
            Query(
                run=run,
                number=len(queries) + 1,
                name=f"{names[area]}, view {in_area[area]}",
                lat=lat,
                lon=lon,
                heading_deg=rng.uniform(0, 360),
                seed=int(rng.integers(2**31)),
                area=area,
                scene=int(scene),
            )
        )
    return queries
