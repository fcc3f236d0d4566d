"""A release's descriptors: building them, and opening them for searches."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import transaction

from gisdata import locks
from gisdata.cleanup import clean_up
from gisdata.errors import GisError
from gisdata.models import Release
from gisdata.progress import Progress, silent
from gisdata.storage import load_city_map, save_scenes
from locator.matching.given_scenes import GivenScenes
from locator.matching.index import CityIndex, StaleIndex
from locator.vision.observation import Sighting

if TYPE_CHECKING:
    from locator.matching.build import BuildSummary

_open_folder = lru_cache(maxsize=4)(CityIndex.open)


def open_index(release: Release) -> CityIndex:
    """Shared within the process. Descriptors that are missing or out of date are rebuilt first."""
    if (index := _usable(release)) is None:
        with _building(release):
            if _usable(release) is None:  # or else another process was first
                _build(release, silent, reuse=None)
        index = _open_folder(release.index_folder)
    return index


def build_release(
    release: Release, progress: Progress = silent, *, afresh: bool = False
) -> "BuildSummary | None":
    """Builds beside whatever is in use, or returns None if the release is built already.

    Tiles that an earlier release has in the same state are taken from it, unless `afresh`.
    """
    with locks.changing(release.city.name), _building(release):
        clean_up()
        if not afresh and _usable(release) is not None:
            return None
        earlier = filter(None, (release.parent, release.city.active_release))
        folders = (other.index_folder for other in earlier if _usable(other) is not None)
        return _build(release, progress, reuse=None if afresh else next(folders, None))


@contextmanager
def _building(release: Release) -> Iterator[None]:
    with locks.held(f"build {release.pk}"):
        release.refresh_from_db()
        yield


def _usable(release: Release) -> CityIndex | None:
    try:
        return _open_folder(release.index_folder) if release.index_folder else None
    except StaleIndex:
        return None


def _given_scenes(release: Release) -> GivenScenes | None:
    scenes = [
        (scene.point.coords, [Sighting(*box) for box in scene.boxes])
        for scene in release.given_scenes()
    ]
    return GivenScenes.of(release.city.frame, scenes) if scenes else None


def _build(release: Release, progress: Progress, reuse: Path | None) -> "BuildSummary":
    from locator.matching.build import build_index  # with torch, which the web server never needs

    outdated = release.index_folder
    progress("Loading the map", 0, 1)
    city_map = load_city_map(release)
    with locks.new_folder(settings.GISDATA_INDEX_ROOT) as folder:
        try:
            summary = build_index(
                city_map,
                folder,
                reuse=reuse,
                given=_given_scenes(release),
                progress=lambda done, total: progress("Describing scenes", done, total),
            )
        except ValueError as error:
            raise GisError(f"{release} cannot be built. {error}") from error
        if not summary.scenes:
            raise GisError(
                f"{release} has nowhere for a camera to stand. Import its roads or buildings."
            )
        progress("Storing scenes", 0, 1)
        with transaction.atomic():
            save_scenes(release, CityIndex.open(folder).tiles())
            Release.objects.filter(pk=release.pk).update(
                index_key=folder.name, index_bytes=summary.bytes, scene_count=summary.scenes
            )
    release.refresh_from_db()
    if outdated:
        shutil.rmtree(outdated, ignore_errors=True)
    return summary
