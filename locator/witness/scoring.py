"""Scoring many scenes for a sketch: coarsely and at a glance, then the best with every habit."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from locator.matching.places import best_first
from locator.matching.world import SIGHT_RANGE_M, World
from locator.threads import map_on_cores
from locator.witness.fitting import fit_items
from locator.witness.habits import MIDDLING, Habit, fitted_habits
from locator.witness.likeness import tabulate_likeness
from locator.witness.packing import Items
from locator.witness.surroundings import Floats, look_around

STUDIED_SCENES = 3000
MOST_CELLS, MOST_REVISITED = 75_000, 150_000
_SCENES_PER_CELL, _REVISITED_SHARE = 4, 1 / 6
SCENE_BLUR_M = 2.0  # between a witness and the nearest scene
_HASTY_BLUR_M = 6.0  # beyond this, far things and fine detail add little
_BATCH = 1000


@dataclass(frozen=True)
class Scorer:
    """A score is the log of the sketch's likelihood, up to a constant."""

    world: World
    items: Items
    headings_deg: Floats

    def glance(self, xy_m: Floats, blur_m: float = SCENE_BLUR_M) -> NDArray[np.float64]:
        """With one habit, and no farther than need be."""
        said_m = self.items.distance_m[self.items.side == 0].max(initial=0)
        most_m, stride = (45.0, 3) if blur_m > _HASTY_BLUR_M else (60.0, 2)
        habits = [fitted_habits()[MIDDLING]]
        batches = self._odds(xy_m, habits, blur_m, max(most_m, 1.5 * said_m), stride)
        return np.log(np.concatenate([odds.mean(1) for odds in batches]))

    def study(self, xy_m: Floats) -> NDArray[np.float64]:
        """The odds as [position, heading]."""
        habits = list(fitted_habits().values())
        return np.concatenate(list(self._odds(xy_m, habits, SCENE_BLUR_M, SIGHT_RANGE_M, stride=1)))

    def best_headings_deg(self, xy_m: Floats) -> NDArray[np.float64]:
        """The middle of the best stretch, as rough directions fit several headings alike."""
        odds = self.study(xy_m)
        best_deg = self.headings_deg[odds.argmax(1)]
        turns_deg = (self.headings_deg - best_deg[:, None] + 180) % 360 - 180
        return best_deg + np.average(turns_deg, 1, odds * (abs(turns_deg) < 65))

    def _odds(
        self, xy_m: Floats, habits: list[Habit], blur_m: float, most_m: float, stride: int
    ) -> Iterator[NDArray[np.float64]]:
        likenesses = [tabulate_likeness(self.items, habit, blur_m) for habit in habits]
        reach_m = np.max([likeness.reach_m for likeness in likenesses], 0).clip(0, float(most_m))

        def of_batch(batch_m: Floats) -> NDArray[np.float64]:
            around = look_around(self.world, batch_m, reach_m, stride)
            odds = np.zeros((len(batch_m), len(self.headings_deg)))
            for habit, likeness in zip(habits, likenesses, strict=True):
                fits = fit_items(around, self.items, habit, likeness, self.headings_deg, blur_m)[0]
                odds += habit.share * fits
            return odds

        return map_on_cores(of_batch, np.array_split(xy_m, len(xy_m) // _BATCH + 1))


def score_scenes(scorer: Scorer, xy_m: Floats) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Every scene's score, and the scenes whose score is their own and not their cell's."""
    scores, glanced = _glance_at_scenes(scorer, xy_m)
    studied = glanced[best_first(scores[glanced], STUDIED_SCENES)]
    own = np.log(scorer.study(xy_m[studied]).mean(1))
    # The poorer half of those that were studied shows what a glance is worth for the rest.
    half = len(studied) // 2
    scores += logsumexp(own[half:]) - logsumexp(scores[studied[half:]])
    scores[studied] = own
    return scores, glanced


def _glance_at_scenes(scorer: Scorer, xy_m: Floats) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """One scene of each grid cell, then the same for the best cells, down to single scenes."""
    revisited = np.clip(len(xy_m) * _REVISITED_SHARE, 2 * STUDIED_SCENES, MOST_REVISITED)
    if len(xy_m) <= 2 * revisited:
        return scorer.glance(xy_m), np.arange(len(xy_m))
    cell_m, cell, delegates = _cells(xy_m)
    rough = scorer.glance(xy_m[delegates], cell_m / 3)
    order = np.argsort(-rough)
    is_promising = np.zeros(len(delegates), bool)
    is_promising[order[np.bincount(cell)[order].cumsum() <= revisited]] = True
    promising = np.flatnonzero(is_promising[cell])
    scores = rough[cell]
    scores[promising], glanced = _glance_at_scenes(scorer, xy_m[promising])
    return scores, promising[glanced]


def _cells(xy_m: Floats) -> tuple[float, NDArray[np.intp], NDArray[np.intp]]:
    """The side of a grid's cells, each scene's cell, and each cell's scene."""
    cell_m = 7 * max(len(xy_m) / MOST_CELLS, _SCENES_PER_CELL) ** 0.5  # a scene has about 7 by 7 m
    grid, offset = np.divmod(xy_m / cell_m, 1)
    keys = grid[:, 0].astype(np.int64) * 2**32 + grid[:, 1].astype(np.int64)
    # The scene nearest to the middle speaks for its cell.
    order = np.argsort(keys * 16 + (np.hypot(*(offset - 0.5).T) * 16).astype(np.int64))
    is_first = np.diff(keys[order], prepend=keys.min() - 1) != 0
    cell = np.empty(len(xy_m), np.intp)
    cell[order] = is_first.cumsum() - 1
    return cell_m, cell, order[is_first]
