"""Opening a case: checking its photos and storing them, all or nothing."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyvips
from django.contrib.auth.models import User
from django.core.files import File
from django.db import transaction

from gisdata.models import City, Release
from locator.gps_tags import read_gps_tag
from locator.models import Case, Photo
from locator.vision.photos import PhotoError, read_photo

MOST_PHOTOS = 8
MOST_CANDIDATES = 100
THUMBNAIL_PX = 480


def city_to_search(name: str | None) -> City:
    """The named city, or without a name the only one. It must have an active release."""
    if name is None:
        cities = list(City.objects.searchable())
        if len(cities) != 1:
            known = ", ".join(city.name for city in cities) or "none yet, until an admin adds a map"
            raise ValueError(f"Name the city to search. There are: {known}.")
        return cities[0]
    city = City.objects.named(name)
    if city.active_release is None:
        raise ValueError(f"{city} cannot be searched yet. Run build_descriptors for it first.")
    return city


def every_active_release() -> list[Release]:
    """What is searched when the city is not known."""
    releases = [city.active_release for city in City.objects.searchable()]
    if not releases:
        raise ValueError("No city can be searched yet. An admin has to add a map first.")
    return releases


@contextmanager
def new_case(files: Sequence[File], **fields: object) -> Iterator[Case]:
    """A case with these photos. If anything fails, here or in the block, nothing of it is left."""
    case = Case(**fields)
    try:
        with transaction.atomic():
            case.save()
            for position, file in enumerate(files):
                _add_photo(case, position, file)
            yield case
    except BaseException:
        shutil.rmtree(case.folder, ignore_errors=True)
        raise


def copy_example(example: Case, owner: User) -> Case:
    photo = example.photos.get()
    fields = {"city": example.city, "title": example.title, "simulated_at": example.simulated_at}
    with (
        photo.path("original").open("rb") as original,
        new_case([File(original, photo.name)], owner=owner, **fields) as case,
    ):
        detection = photo.detections.get()
        detection.pk, detection.photo = None, case.photos.get()
        detection.save()
    return case


def _add_photo(case: Case, position: int, file: File) -> None:
    photo = Photo(case=case, position=position, name=Path(file.name).name)
    try:
        image = pyvips.Image.new_from_array(read_photo(file), interpretation="srgb")
    except PhotoError as error:
        raise PhotoError(f"{photo.name}: {error}") from error
    case.folder.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256()
    with photo.path("original").open("wb") as original:
        for chunk in file.chunks():
            original.write(chunk)
            digest.update(chunk)
    photo.path("preview").write_bytes(image.jpegsave_buffer(Q=88))
    photo.path("thumbnail").write_bytes(image.thumbnail_image(THUMBNAIL_PX).jpegsave_buffer(Q=80))
    photo.sha256, photo.gps_tag = digest.hexdigest(), read_gps_tag(photo.path("original"))
    photo.save()


def picture_jpeg(photo: Photo, form: str, quarter_turns: int = 0) -> bytes:
    """The "preview" or the "thumbnail", which carry none of the original's metadata."""
    jpeg = photo.path(form).read_bytes()
    if not quarter_turns:
        return jpeg
    return (
        pyvips.Image.new_from_buffer(jpeg, "").rot(f"d{90 * quarter_turns}").jpegsave_buffer(Q=88)
    )
