"""An index that is too large for one process to search."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from gisdata.models import District
from locator.indexes.fetching import box_of, open_part
from locator.matching.index import CityIndex, Question
from locator.matching.index_files import Arrays, StaleIndex
from locator.matching.results import Hints
from locator.matching.world import TILE_M

_SLACK_DEG = 1e-4  # a district's edges bend a little


@dataclass(frozen=True, eq=False)
class SplitIndex(CityIndex):
    """It has the whole world and every scene's place. The descriptors and boxes are in shares."""

    key: UUID
    rebuilt: Callable[[StaleIndex], CityIndex]  # for when a share proves damaged

    def ask(self, question: Question, hints: Hints, arrays: Arrays) -> list[Arrays]:
        from locator.indexes.sharing import ask_shares  # with torch

        try:
            return ask_shares(self.key, self._shares_in(hints.within), question, hints, arrays)
        except StaleIndex as error:
            return self.rebuilt(error).ask(question, hints, arrays)

    def parts_with(self, scenes: NDArray[np.int64]) -> Iterator[tuple[CityIndex, NDArray]]:
        first, left = 0, scenes
        try:
            for share, districts in groupby(self._districts(), attrgetter("share")):
                count = sum(district.scene_count for district in districts)
                if len(own := left[left < first + count]):
                    yield open_part(self.key, share), own - first
                first, left = first + count, left[len(own) :]
        except StaleIndex as error:
            yield from self.rebuilt(error).parts_with(left)

    def _districts(self) -> list[District]:
        if districts := list(District.objects.filter(build=self.key, scene_count__gt=0)):
            return districts
        raise StaleIndex("Newer descriptors have replaced these.")

    def _shares_in(self, bounds: tuple[float, float, float, float] | None) -> list[int]:
        districts = self._districts()
        is_wanted = np.ones(len(districts), bool)
        if bounds is not None:
            boxes_m = np.array([box_of(district) for district in districts]) * TILE_M
            corners = self.frame.to_lonlat(boxes_m[:, [[0, 1], [0, 3], [2, 1], [2, 3]]])
            low, high = corners.min(axis=1) - _SLACK_DEG, corners.max(axis=1) + _SLACK_DEG
            is_wanted = ((low <= bounds[2:]) & (high >= bounds[:2])).all(axis=1)
        return sorted({districts[at].share for at in np.flatnonzero(is_wanted)})
