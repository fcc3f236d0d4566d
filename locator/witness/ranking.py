"""Ranking a city's places for a sketch. docs/witness.md has the method."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from gisdata.classes import CLASSES
from locator.matching.index import CityIndex
from locator.matching.places import best_first, heat_points
from locator.matching.ranking import MOST_CANDIDATES
from locator.matching.render import CAMERA_HEIGHT_M
from locator.matching.results import HIT_RADIUS_M, RELIABLE_PROBABILITY, Candidate, Hints, Ranking
from locator.matching.scenes import IN_THE_OPEN
from locator.matching.world import World
from locator.threads import map_on_cores
from locator.witness.covering import covering_places
from locator.witness.fitting import HEADINGS, fit_items
from locator.witness.packing import Items, pack_items
from locator.witness.sketch import Sketch, SketchItem, WitnessError
from locator.witness.surroundings import Floats, class_code, is_mapped, look_around

MODEL_VERSION = "witness-2"

MISTAKE_CHANCE = 0.1  # that one item is misremembered, or missing from the map
FLAWLESS_SHARE = 0.3  # of what that chance implies: few descriptions are wholly right
EVIDENCE_POWER = 0.9  # things come in clusters, so the items are not independent
ELSEWHERE_ODDS = 0.25
ELSEWHERE_FIT = 0.2  # added to the usual fit: what is rare here may be common elsewhere
OPEN_GROUND_PRIOR = 0.2  # against a scene on a road or a path
SAID_HEADING_TOLERANCE_DEG = 30.0
SAMPLE_SCENES = 1000
PASS_SCENES = 150_000  # what one pass over a large city scores
REVISITED_SCENES = 60_000
_PEAK_SCENES = 20_000
_BATCH = 1000


def unmapped_classes(index: CityIndex, sketch: Sketch) -> tuple[str, ...]:
    """The sketch's classes that the map holds none of. They have no effect on the ranking."""
    names = dict.fromkeys(item.class_name for item in sketch.items)
    return tuple(name for name in names if not is_mapped(index.world, class_code(name)))


def mapped_items(index: CityIndex, sketch: Sketch) -> list[SketchItem]:
    unmapped = unmapped_classes(index, sketch)
    return [item for item in sketch.items if item.class_name not in unmapped]


def rank_sketch(
    index: CityIndex, sketch: Sketch, hints: Hints | None = None, top: int = 10
) -> Ranking:
    hints = hints or Hints()
    if not 1 <= top <= MOST_CANDIDATES:
        raise WitnessError(f"Ask for 1 to {MOST_CANDIDATES} places, not {top}.")
    items = _usable_items(index, sketch)
    scenes = index.scenes_within(hints.within)
    xy_m = index.scene_xy_m[scenes]
    if not len(xy_m):
        raise WitnessError("The search area holds no part of this city's map. Move or widen it.")

    scorer = _Scorer(index.world, pack_items(items), _grid_headings_deg(index, sketch, hints))
    scores, scored = _score_scenes(scorer, xy_m)
    priors = np.where(index.scene_kind[scenes] == IN_THE_OPEN, OPEN_GROUND_PRIOR, 1.0)
    odds = priors * np.exp(scores - scores.max())
    # The witness may have stood outside the area, or where the map is wrong.
    elsewhere = np.exp(scorer.score_elsewhere(index.scene_xy_m) - scores.max())
    chances = odds / (odds.sum() + ELSEWHERE_ODDS * priors.sum() * elsewhere)

    peaks = scored[best_first(chances[scored], _PEAK_SCENES)]
    kept, probabilities = covering_places(xy_m[peaks], chances[peaks], top)
    places_m = xy_m[peaks[kept]]
    # A place lies in the middle of what it covers, so its score is that of its best pose.
    beside = KDTree(xy_m[peaks]).query_ball_point(places_m, HIT_RADIUS_M)
    headings_deg = scorer.best_headings_deg(places_m) + index.frame.grid_north_deg(places_m)
    candidates = tuple(
        Candidate(lat, lon, heading_deg % 360, chance, score, CAMERA_HEIGHT_M, views=())
        for (lon, lat), heading_deg, chance, score in zip(
            index.frame.to_lonlat(places_m).tolist(),
            headings_deg.tolist(),
            probabilities.tolist(),
            [float(scores[peaks[near]].max()) for near in beside],
            strict=True,
        )
    )
    return Ranking(
        candidates,
        heat_points(index.frame, xy_m[peaks], scores[peaks]),
        candidates[0].probability >= RELIABLE_PROBABILITY,
        MODEL_VERSION,
    )


def _usable_items(index: CityIndex, sketch: Sketch) -> list[SketchItem]:
    if not any(item.count for item in sketch.items):
        raise WitnessError(
            "Nothing was named that a map holds. Name at least one thing that was there, "
            "such as a building, a tree, a lamp post or a bridge."
        )
    items = mapped_items(index, sketch)
    if not any(item.count for item in items):
        labels = " or ".join(CLASSES[name].label for name in unmapped_classes(index, sketch))
        raise WitnessError(f"This city's map holds no {labels}. Add other things that were there.")
    return items


def _grid_headings_deg(index: CityIndex, sketch: Sketch, hints: Hints) -> Floats:
    """The ways that the witness may have faced. The user's hint outranks the witness's word."""
    if hints.heading_deg is not None:
        middle_deg, reach_deg = hints.heading_deg, hints.heading_tolerance_deg
    elif sketch.heading_deg is not None:
        middle_deg, reach_deg = sketch.heading_deg, SAID_HEADING_TOLERANCE_DEG
    else:
        middle_deg, reach_deg = 0.0, 180.0
    turns_deg = min(reach_deg, 180) * (2 * np.arange(HEADINGS) + 1 - HEADINGS) / HEADINGS
    north_deg = index.frame.grid_north_deg(index.scene_xy_m[index.scene_count // 2])
    return (middle_deg - north_deg + turns_deg).astype(np.float32)


@dataclass(frozen=True)
class _Scorer:
    world: World
    items: Items
    headings_deg: Floats

    def scores(self, xy_m: Floats, blur_m: float = 0.0) -> NDArray[np.float64]:
        batches = np.array_split(xy_m, len(xy_m) // _BATCH + 1)
        scores = map_on_cores(lambda batch: _score(self._fits(batch, blur_m)), batches)
        return np.concatenate(list(scores))

    def score_elsewhere(self, city_xy_m: Floats) -> float:
        sample = np.linspace(0, len(city_xy_m) - 1, SAMPLE_SCENES).astype(int)
        usual_fits = self._fits(city_xy_m[sample]).mean((0, 2), keepdims=True)
        return float(_score(usual_fits + np.float32(ELSEWHERE_FIT)).item())

    def best_headings_deg(self, xy_m: Floats) -> Floats:
        return self.headings_deg[_odds(self._fits(xy_m)).argmax(1)]

    def _fits(self, xy_m: Floats, blur_m: float = 0.0) -> Floats:
        around = look_around(self.world, xy_m, self.items.reach_m)
        return fit_items(around, self.items, self.headings_deg, blur_m)[0]


def _odds(fits: Floats) -> NDArray[np.float64]:
    """How much likelier the sketch is at each position and heading than by chance."""
    right = (1 - MISTAKE_CHANCE) * fits
    flawless = right.prod(1, dtype=float)
    return (right + MISTAKE_CHANCE).prod(1, dtype=float) - (1 - FLAWLESS_SHARE) * flawless


def _score(fits: Floats) -> NDArray[np.float64]:
    return EVIDENCE_POWER * np.log(_odds(fits).mean(1))


def _score_scenes(scorer: _Scorer, xy_m: Floats) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Every scene's score, and the scenes whose score is their own and not their cell's."""
    if len(xy_m) <= PASS_SCENES:
        return scorer.scores(xy_m), np.arange(len(xy_m))
    cell_m, cell, delegates = _cells(xy_m)
    rough = scorer.scores(xy_m[delegates], cell_m / 3)
    order = np.argsort(-rough)
    is_promising = np.zeros(len(delegates), bool)
    is_promising[order[np.bincount(cell)[order].cumsum() <= REVISITED_SCENES]] = True
    scored = np.flatnonzero(is_promising[cell])
    scores = rough[cell]
    scores[scored] = scorer.scores(xy_m[scored])
    return scores, scored


def _cells(xy_m: Floats) -> tuple[float, NDArray[np.intp], NDArray[np.intp]]:
    """The side of a grid with about PASS_SCENES cells, each scene's cell, and each cell's scene."""
    cell_m = float(np.sqrt(len(xy_m) / PASS_SCENES)) * 7  # a scene stands for about 7 by 7 m
    grid, offset = np.divmod(xy_m / cell_m, 1)
    keys = grid[:, 0].astype(np.int64) * 2**32 + grid[:, 1].astype(np.int64)
    # The scene nearest to the middle speaks for its cell.
    order = np.argsort(keys * 16 + (np.hypot(*(offset - 0.5).T) * 16).astype(np.int64))
    is_first = np.diff(keys[order], prepend=keys.min() - 1) != 0
    cell = np.empty(len(xy_m), np.intp)
    cell[order] = is_first.cumsum() - 1
    return cell_m, cell, order[is_first]
