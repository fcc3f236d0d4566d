"""Switching between a city's releases, and deleting them."""

import shutil

from django.db import transaction
from django.db.models import ProtectedError
from django.utils import timezone

from gisdata import locks
from gisdata.errors import GisError
from gisdata.index_keeping import sweep
from gisdata.models import City, Release

MUCH_SHARE = 0.2
MUCH_OBJECTS = 5  # fewer are not worth a question, unless they were the whole class


def numbered(city: City, number: int | None) -> Release:
    """The newest release, if no number is given."""
    releases = city.releases.all()
    release = (releases if number is None else releases.filter(number=number)).first()
    if release is None:
        known = ", ".join(str(release.number) for release in releases) or "none"
        raise GisError(f"{city} has no such release (it has: {known}).")
    return release


def losses(release: Release) -> list[str]:
    """The classes that would shrink much if it went live. Going back to one is never questioned."""
    active = City.objects.get(pk=release.city_id).active_release
    if active is None or release.activated_at:
        return []
    return [
        f"{name.replace('_', ' ')} falls from {before:,} to {now:,}"
        for name, before in active.counts.items()
        if (now := release.counts.get(name, 0)) == 0
        or before - now >= max(MUCH_SHARE * before, MUCH_OBJECTS)
    ]


def check_losses(release: Release) -> None:
    if lost := losses(release):
        raise GisError(
            f"{release} loses much of the active map: {'; '.join(lost)}. "
            "Import what is missing, or accept the loss (--accept-loss)."
        )


def activate(release: Release, *, accept_loss: bool = False) -> None:
    with transaction.atomic():
        city = City.objects.select_for_update(no_key=True).get(pk=release.city_id)
        release.refresh_from_db()
        if not release.scene_count:
            raise GisError(f"{release} has no scenes yet. Build it first (build_descriptors).")
        if not accept_loss:
            check_losses(release)
        release.activated_at = timezone.now()
        release.save(update_fields=["activated_at"])
        city.active_release = release
        city.save(update_fields=["active_release"])
    release.city = city


def delete(release: Release) -> None:
    """With the layers that only it holds, and with its city if it was the last."""
    tiles = release.tile_folder
    with locks.changing(release.city.name), transaction.atomic():
        city = City.objects.select_for_update(no_key=True).get(pk=release.city_id)
        is_last = city.releases.count() == 1
        if city.active_release_id == release.pk and not is_last:
            raise GisError(f"{release} is active. Activate another release first.")
        try:
            (city if is_last else release).delete()
        except ProtectedError as error:
            raise GisError(f"{release} has saved results, so it stays.") from error
        if not is_last:
            city.layers.filter(releases=None).delete()
    shutil.rmtree(tiles, ignore_errors=True)
    sweep()
