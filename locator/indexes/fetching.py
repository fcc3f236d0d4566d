"""Joining stored districts into the folders that this machine's processes map into memory.

An index is one folder. Only if it has several shares, each has a folder inside it with its
descriptors and boxes, and the outer one keeps the world and the scenes' places.
"""

import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from uuid import UUID

from django.conf import settings

from gisdata.index_keeping import sweep_this_machine
from gisdata.models import District, IndexBuild
from gisdata.outages import check_room
from gisdata.stored_files import is_storage_local
from locator.indexes.pieces import load_piece, telling_trouble
from locator.matching.index import CityIndex
from locator.matching.index_files import (
    MANIFEST_NAME,
    Arrays,
    StaleIndex,
    checked_manifest,
    file_state,
    write_index,
)
from locator.matching.joining import blank_world, join_looks, join_places, join_worlds
from locator.matching.stamps import index_stamp
from locator.matching.world import TileBox

logger = logging.getLogger(__name__)


def folder_of(key: UUID | str, share: int | None = None) -> Path:
    folder = settings.GISDATA_INDEX_ROOT / str(key)
    return folder if share is None else folder / f"share-{share}"


def box_of(district: District) -> TileBox:
    return TileBox(district.west, district.south, district.east, district.north)


def is_here(key: UUID, share: int) -> bool:
    """A local storage's folder of an index is also the one that searches map into memory."""
    return is_storage_local() or (folder_of(key, share) / MANIFEST_NAME).exists()


def open_whole(key: UUID) -> CityIndex:
    """Shared within the process, for as long as its files stay as they were."""
    folder = folder_of(key)
    with suppress(StaleIndex, OSError, ValueError, KeyError):
        checked_manifest(folder)
        return _open_unchanged(folder, file_state(folder))
    _open_unchanged.cache_clear()  # a mapped file keeps its room on the disk
    open_part(key, None)
    return _open_unchanged(folder, file_state(folder))


@lru_cache(maxsize=4)
def _open_unchanged(folder: Path, state: str) -> CityIndex:
    return CityIndex.open(folder)


def open_part(key: UUID, share: int | None) -> CityIndex:
    """Fetched first if it is missing or damaged here. StaleIndex if the storage cannot mend it."""
    folder = folder_of(key, share)
    with suppress(StaleIndex):
        return CityIndex.open(folder)
    with telling_trouble("The descriptors cannot be stored"), _alone_in(folder):
        try:
            return CityIndex.open(folder)  # another process was first
        except StaleIndex as error:
            if (folder / MANIFEST_NAME).exists():
                logger.warning("%s", error)
            build = IndexBuild.objects.filter(key=key, stamp=index_stamp()).first()
            if build is None:
                raise
        sweep_this_machine()
        try:
            write_index(folder, build.release.city.frame, map(_with_room, _chunks(build, share)))
        except FileNotFoundError as error:
            raise StaleIndex(f"The descriptors in {folder} were just deleted.") from error
    return CityIndex.open(folder)


def _chunks(build: IndexBuild, share: int | None) -> Iterator[Arrays]:
    districts = list(build.districts.all())
    if not districts:
        raise StaleIndex(f"The descriptors of {build.release} were just deleted.")
    if share is None:
        by_box = {box_of(district): district for district in districts}
        yield from join_worlds(list(by_box), lambda box: load_piece(by_box[box], "world"))
        described = [] if any(district.share for district in districts) else districts
    else:
        yield from blank_world()
        described = districts = [district for district in districts if district.share == share]
    yield from join_places(load_piece(district, "places") for district in districts)
    yield from join_looks(load_piece(district, "looks") for district in described)


def _with_room(chunk: Arrays) -> Arrays:
    check_room(sum(array.nbytes for array in chunk.values()))
    return chunk


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Among the processes that share this disk."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
