"""Which indexes are kept. They are a cache: whatever goes is built again when it is searched."""

import logging
import shutil
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db.models import F
from django.utils import timezone

from gisdata import locks, stored_files
from gisdata.models import City, IndexBuild, Release

INDEXES = "indexes"
KEPT_PER_CITY = 3
RESUMABLE_FOR = timedelta(days=1)

logger = logging.getLogger(__name__)


def stored_folder(key: UUID | str) -> str:
    return f"{INDEXES}/{key}"


def build_lock(release_id: int) -> str:
    return f"build {release_id}"


def prune(city: City) -> None:
    """Keeps those of the active and the newest release, then those last live or last built."""
    city.refresh_from_db(fields=["active_release"])
    built_at = dict(IndexBuild.objects.filter(release__city=city).values_list("key", "created_at"))

    def last_used(release: Release) -> float:
        times = release.created_at, release.activated_at, built_at.get(release.index_key)
        return max(time.timestamp() for time in times if time)

    releases = list(city.releases.defer("report"))
    needed = {releases[0].pk, city.active_release_id}
    built = [release for release in releases if release.index_key]
    for release in sorted(built, key=lambda one: (one.pk in needed, last_used(one)))[
        :-KEPT_PER_CITY
    ]:
        Release.objects.filter(pk=release.pk, index_key=release.index_key).exclude(
            city__active_release=F("pk")
        ).update(index_key=None, index_bytes=0)
        IndexBuild.objects.filter(key=release.index_key, release__index_key=None).delete()


def sweep() -> None:
    """Removes the files, stored or fetched, of every index that is neither in use nor under way."""
    old = IndexBuild.objects.filter(created_at__lt=timezone.now() - RESUMABLE_FOR)
    for build in old:
        # A builder takes its lock before it starts and keeps it to the end, so ask in that order.
        if not locks.is_held(build_lock(build.release_id)):
            old.filter(key=build.key).exclude(release__index_key=build.key).delete()
    sweep_this_machine()
    try:
        for name in _unused(stored_files.contents(INDEXES)[0]):
            stored_files.delete_folder(stored_folder(name))
    except (OSError, *stored_files.BUCKET_ERRORS) as error:
        logger.warning("The next build will delete the unused descriptors. %s", error)


def sweep_this_machine() -> None:
    for name in _unused([folder.name for folder in settings.GISDATA_INDEX_ROOT.glob("*")]):
        shutil.rmtree(settings.GISDATA_INDEX_ROOT / name, ignore_errors=True)


def _unused(names: list[str]) -> set[str]:
    """The names must be listed first: a build has its row before it has any file."""
    built = Release.objects.values_list("index_key", flat=True)
    return set(names) - set(map(str, [*IndexBuild.objects.values_list("key", flat=True), *built]))
