"""A release's descriptors: building them, and opening them for searches."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields
from functools import partial
from typing import TYPE_CHECKING, NoReturn
from uuid import UUID

from celery.exceptions import SoftTimeLimitExceeded
from django.core.files.storage import default_storage
from django.db import OperationalError as DatabaseGone
from django.db import transaction
from django.db.models import Avg, Sum

from gisdata import locks, stored_files
from gisdata.cleanup import clean_up
from gisdata.errors import GisError
from gisdata.index_keeping import build_lock, prune, stored_folder, sweep
from gisdata.models import District, IndexBuild, Release
from gisdata.outages import Trouble, trouble_of
from gisdata.progress import Progress, silent
from gisdata.stored_files import is_storage_local
from locator.indexes.claiming import call_helpers
from locator.indexes.fetching import open_part, open_whole
from locator.indexes.pieces import (
    PIECES,
    StorageTrouble,
    piece_key,
    pieces_folder,
    telling_trouble,
)
from locator.indexes.split_index import SplitIndex
from locator.matching.index import CityIndex, StaleIndex
from locator.matching.stamps import index_stamp

if TYPE_CHECKING:
    from locator.matching.build import BuildSummary

# Up to about so many, one process is done before a second could be asked.
SHARE_SCENES = int(os.environ.get("GEOLOC_SHARE_SCENES", "2500000"))
_POLL_S = 0.2

logger = logging.getLogger(__name__)


def open_index(release: Release) -> CityIndex:
    """Descriptors that are missing or out of date are rebuilt first."""
    try:
        return built_index(release)
    except StaleIndex as error:
        return _rebuilt(release, release.index_key, error)


def built_index(release: Release) -> CityIndex:
    """The same for callers that cannot wait for a build, and take StaleIndex for an answer."""
    if (key := release.index_key) is None:
        raise StaleIndex(f"{release} has no descriptors.")
    return _opened(key, partial(_rebuilt, release, key))


def build_release(
    release: Release, progress: Progress = silent, *, afresh: bool = False
) -> "BuildSummary | None":
    """Builds beside whatever is in use, or returns None if the release is built already.

    Tiles that an earlier release has in the same state are taken from it, unless `afresh`.
    """
    with locks.changing(release.city.name), _building(release):
        clean_up()
        if not afresh and _is_sound(release):
            return None
        return _build(release, progress, afresh)


def help_with(build: IndexBuild, until_s: float) -> None:
    """For a worker. What it cannot do is left to the process whose build it is."""
    from locator.indexes.districts import QUEUE, Abandoned, build_next

    try:
        with telling_trouble(f"This worker cannot help to build {build.release}"):
            while build.stamp == index_stamp() and build_next(build, lambda: None, is_helper=True):
                if time.monotonic() > until_s:
                    return call_helpers("help_build", build.key, queue=QUEUE)
    except StorageTrouble as error:
        logger.warning("%s", error)
    except (Abandoned, Release.DoesNotExist):
        sweep()


def _opened(key: UUID, rebuilt: Callable[[StaleIndex], CityIndex]) -> CityIndex:
    if (index := open_whole(key)).has_looks:
        return index
    # Mapped anew, or else the process would come to hold every page that its searches had read.
    index = open_part(key, None)
    arrays = {field.name: getattr(index, field.name) for field in fields(index)}
    return SplitIndex(**arrays, key=key, rebuilt=rebuilt)


def _keeps_failing(release: Release, error: StaleIndex) -> NoReturn:
    raise StorageTrouble(f"{error} {release} was just built again, so check the storage.")


def _rebuilt(release: Release, stale_key: UUID | None, error: StaleIndex) -> CityIndex:
    with _building(release):
        if release.index_key in (stale_key, None):
            logger.warning("%s %s is built again.", error, release)
            _build(release, silent, afresh=False)
            return _opened(release.index_key, partial(_keeps_failing, release))
    return open_index(release)  # another process was first


@contextmanager
def _building(release: Release) -> Iterator[None]:
    with locks.held(build_lock(release.pk)):
        release.refresh_from_db()
        yield


def _is_sound(release: Release) -> bool:
    """A bucket's files are only counted. Whoever fetches them finds out the rest."""
    districts = District.objects.filter(build=release.index_key, build__stamp=index_stamp())
    if not is_storage_local():
        if not (keys := {piece_key(one, piece) for one in districts for piece in PIECES}):
            return False
        with telling_trouble(f"{release} cannot be built"):
            return keys <= set(stored_files.keys_under(pieces_folder(release.index_key)))
    try:
        if not built_index(release).has_looks:
            for share in {district.share for district in districts}:
                open_part(release.index_key, share)
    except StaleIndex:
        return False
    return True


def _build(release: Release, progress: Progress, afresh: bool) -> "BuildSummary":
    from locator.indexes.districts import plan_build  # with torch, which the web never needs

    progress("Loading the map", 0, 1)
    sweep()
    earlier = [] if afresh else [release, release.parent, release.city.active_release]
    reuse = dict.fromkeys(str(other.index_key) for other in earlier if other and other.index_key)
    build = plan_build(release, list(reuse))
    try:
        with telling_trouble(f"{release} cannot be built"):
            _build_districts(build, progress)
            progress("Storing scenes", 0, 1)
            summary = _finish(build)
    except BaseException as error:
        is_outage = trouble_of(error) in (Trouble.DATABASE, Trouble.BUCKET)
        if not (is_outage or isinstance(error, SoftTimeLimitExceeded)):  # those can be resumed
            _discard(build)
        raise
    release.refresh_from_db()
    prune(release.city)
    sweep()
    return summary


def _discard(build: IndexBuild) -> None:
    with suppress(DatabaseGone):
        IndexBuild.objects.filter(key=build.key).exclude(release__index_key=build.key).delete()
        build.release.scene_tiles.filter(release__scene_count=0).delete()
        sweep()


def _build_districts(build: IndexBuild, progress: Progress) -> None:
    from locator.indexes.districts import build_next

    def watch() -> None:
        percent = build.districts.aggregate(mean=Avg("percent"))["mean"]
        progress("Describing scenes", round(10 * percent), 1000)

    while build.districts.filter(is_built=False).exists():
        if not build_next(build, watch, is_helper=False):
            watch()
            time.sleep(_POLL_S)


def _finish(build: IndexBuild) -> "BuildSummary":
    from locator.matching.build import BuildSummary

    release = build.release
    names = ("scene_count", "tiles", "tiles_reused")
    scenes, tiles, reused = build.districts.aggregate(*map(Sum, names)).values()
    if not scenes:
        raise GisError(
            f"{release} has nowhere for a camera to stand. Import its roads or buildings."
        )
    shares = _deal_shares(list(build.districts.all()), scenes)
    keys = stored_files.keys_under(stored_folder(build.key))
    if is_storage_local():  # the joined folders then take the districts' place
        try:
            for share in [None, *(shares if len(shares) > 1 else [])]:
                open_part(build.key, share)
        except StaleIndex as error:
            raise GisError(f"{release} cannot be built. {error} Try again.") from error
        keys = (key for key in keys if not key.startswith(pieces_folder(build.key)))
    size = sum(map(default_storage.size, keys))
    with transaction.atomic():
        Release.objects.filter(pk=release.pk).update(
            index_key=build.key, index_bytes=size, scene_count=scenes
        )
        release.index_builds.exclude(key=build.key).delete()
    if is_storage_local():
        stored_files.delete_folder(pieces_folder(build.key))
    return BuildSummary(scenes, size, tiles, reused)


def _deal_shares(districts: list[District], scenes: int) -> range:
    """Each share is a run of districts, and they have about the same number of scenes."""
    per_share, before, share, last_part = scenes / math.ceil(scenes / SHARE_SCENES), 0, -1, -1
    for district in districts:
        part = int((before + district.scene_count / 2) / per_share)
        if district.scene_count and part != last_part:
            share, last_part = share + 1, part
        district.share, before = max(share, 0), before + district.scene_count
    District.objects.bulk_update(districts, ["share"])
    return range(share + 1)
