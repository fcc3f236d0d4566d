"""Opening a case: checking its photos and storing them, all or nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyvips
from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from gisdata.models import City, Release
from gisdata.stored_files import sha256_of
from locator.gps_tags import read_gps_tag
from locator.loose_folders import filling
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
    with filling(case.folder):
        case.save()
        for position, file in enumerate(files):
            _add_photo(case, position, file)
        yield case


def copy_example(example: Case, owner: User) -> Case:
    photo = example.photos.get()
    fields = {"city": example.city, "title": example.title, "simulated_at": example.simulated_at}
    with (
        photo.open("original") as original,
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
    photo.sha256, photo.gps_tag = sha256_of(file), read_gps_tag(file)
    forms = {
        "original": file,
        "preview": ContentFile(image.jpegsave_buffer(Q=88)),
        "thumbnail": ContentFile(image.thumbnail_image(THUMBNAIL_PX).jpegsave_buffer(Q=80)),
    }
    for form, content in forms.items():
        default_storage.save(photo.key(form), content)
    photo.save()


def picture_jpeg(photo: Photo, form: str, quarter_turns: int = 0) -> bytes:
    """The "preview" or the "thumbnail", which carry none of the original's metadata."""
    with photo.open(form) as file:
        jpeg = file.read()
    if not quarter_turns:
        return jpeg
    return (
        pyvips.Image.new_from_buffer(jpeg, "").rot(f"d{90 * quarter_turns}").jpegsave_buffer(Q=88)
    )
