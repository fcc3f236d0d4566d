"""Ranking a city's places for a sketch. docs/witness.md has the method."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from gisdata.classes import CLASSES
from locator.matching.index import CityIndex
from locator.matching.places import best_first, distinct_places, heat_points
from locator.matching.render import CAMERA_HEIGHT_M
from locator.matching.results import HIT_RADIUS_M, RELIABLE_PROBABILITY, Candidate, Hints, Ranking
from locator.matching.scenes import IN_THE_OPEN
from locator.matching.world import World
from locator.witness.fitting import HEADINGS, fit_among_crowds
from locator.witness.packing import Floats, Items, pack_items
from locator.witness.sketch import Sketch, SketchItem, WitnessError
from locator.witness.surroundings import class_code, is_mapped

MODEL_VERSION = "witness-1"
MOST_CANDIDATES = 200

MISTAKE_CHANCE = 0.17  # that one item is misremembered, or missing from the map
LEAST_USUAL_FIT = 0.002  # bounds what one rare object can prove
EVIDENCE_POWER = 0.9  # things come in clusters, so the items are not independent
ELSEWHERE_ODDS = 0.25
ELSEWHERE_FIT = 0.005  # added to the usual fit: what is rare here may be common elsewhere
OPEN_GROUND_PRIOR = 0.3  # against a scene on a road or a path
SEPARATION_M = 30.0  # words place a witness less exactly than a photo does
SAID_HEADING_TOLERANCE_DEG = 30.0
SCENE_SLACK_M = 2.0
SAMPLE_SCENES = 2000
PASS_SCENES = 150_000  # what one pass over a large city scores
REVISITED_SCENES = 60_000
_PEAK_SCENES = 20_000
_BATCH = 2000


def unmapped_classes(index: CityIndex, sketch: Sketch) -> tuple[str, ...]:
    """The sketch's classes that the map holds none of. They have no effect on the ranking."""
    names = dict.fromkeys(item.class_name for item in sketch.items)
    return tuple(name for name in names if not is_mapped(index.world, class_code(name)))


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

    scorer = _Scorer.prepare(index, items, _grid_headings_deg(index, sketch, hints))
    scores, scored = _score_scenes(scorer, xy_m)
    priors = np.where(index.scene_kind[scenes] == IN_THE_OPEN, OPEN_GROUND_PRIOR, 1.0)
    odds = priors * np.exp(scores - scores.max())
    # The witness may have stood outside the area, or where the map is wrong.
    total = odds.sum() + ELSEWHERE_ODDS * priors.sum() * np.exp(
        scorer.score_elsewhere - scores.max()
    )

    peaks = scored[best_first(scores[scored], _PEAK_SCENES)]
    centres = peaks[: 200 * top]
    around = KDTree(xy_m[peaks]).query_ball_point(xy_m[centres], HIT_RADIUS_M)
    chances = np.array([odds[peaks[near]].sum() for near in around]) / total
    kept = distinct_places(xy_m[centres], chances, top, SEPARATION_M)
    places_m = xy_m[centres[kept]]
    headings_deg = scorer.best_headings_deg(places_m) + index.frame.grid_north_deg(places_m)
    candidates = tuple(
        Candidate(lat, lon, heading_deg % 360, chance, score, CAMERA_HEIGHT_M, views=())
        for (lon, lat), heading_deg, chance, score in zip(
            index.frame.to_lonlat(places_m).tolist(),
            headings_deg.tolist(),
            chances[kept].tolist(),
            scores[centres[kept]].tolist(),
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
    unmapped = unmapped_classes(index, sketch)
    items = [item for item in sketch.items if item.class_name not in unmapped]
    if not any(item.count for item in items):
        labels = " or ".join(CLASSES[name].label for name in unmapped)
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


def _telling_fits(
    world: World, xy_m: Floats, items: Items, headings_deg: Floats, slack_m: float
) -> Floats:
    """A fit tells less in a crowd, where something would fit any sketch by chance."""
    fits, crowds = fit_among_crowds(world, xy_m, items, headings_deg, slack_m)
    fits /= 1 + crowds[:, None, None] * (items.count > 0)[:, None]
    return fits


@dataclass(frozen=True)
class _Scorer:
    world: World
    items: Items
    headings_deg: Floats
    usual_fits: Floats  # of each item, anywhere in the city

    @classmethod
    def prepare(cls, index: CityIndex, items: list[SketchItem], headings_deg: Floats) -> "_Scorer":
        packed = pack_items(items)
        sample = np.linspace(0, index.scene_count - 1, SAMPLE_SCENES).astype(int)
        fits = _telling_fits(
            index.world, index.scene_xy_m[sample], packed, headings_deg, SCENE_SLACK_M
        )
        return cls(index.world, packed, headings_deg, fits.mean((0, 2)).clip(LEAST_USUAL_FIT))

    def odds(self, xy_m: Floats, slack_m: float) -> NDArray[np.float64]:
        """How much likelier the sketch is at each position and heading than just anywhere."""
        fits = _telling_fits(self.world, xy_m, self.items, self.headings_deg, slack_m)
        return self._odds_of(fits)

    @property
    def score_elsewhere(self) -> float:
        fits = self.usual_fits[None, :, None] + np.float32(ELSEWHERE_FIT)
        return EVIDENCE_POWER * float(np.log(self._odds_of(fits).item()))

    def _odds_of(self, fits: Floats) -> NDArray[np.float64]:
        ratios = MISTAKE_CHANCE + fits * ((1 - MISTAKE_CHANCE) / self.usual_fits[:, None])
        return ratios.prod(1, dtype=float)

    def scores(self, xy_m: Floats, slack_m: float = SCENE_SLACK_M) -> NDArray[np.float64]:
        batches = np.array_split(xy_m, len(xy_m) // _BATCH + 1)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            means = pool.map(lambda batch: self.odds(batch, slack_m).mean(1), batches)
            return EVIDENCE_POWER * np.log(np.concatenate(list(means)))

    def best_headings_deg(self, xy_m: Floats) -> Floats:
        return self.headings_deg[self.odds(xy_m, SCENE_SLACK_M).argmax(1)]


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
    # The wider slack flatters every cell, so the rest keep a score that errs towards doubt.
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
