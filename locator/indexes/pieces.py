"""What a district's builder leaves in the storage: its world, its scenes' places, their looks."""

import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from tokenize import TokenError
from typing import Literal

import numpy as np
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from numpy.lib.format import read_array, write_array

from gisdata.errors import GisError
from gisdata.index_keeping import stored_folder
from gisdata.models import District
from gisdata.outages import Trouble, check_room, trouble_of
from locator.matching.index_files import Arrays, StaleIndex

Piece = Literal["world", "places", "looks"]
PIECES: tuple[Piece, ...] = ("world", "places", "looks")
# What a zip that is cut short or has changed bytes can raise.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, TokenError)


class StorageTrouble(GisError):
    """No fault of the map or of the photo, so the same work can succeed later."""


def pieces_folder(key: object) -> str:
    return f"{stored_folder(str(key))}/districts"


def piece_key(district: District, piece: Piece) -> str:
    return f"{pieces_folder(district.build_id)}/{district.west}_{district.south}.{piece}.npz"


def save_piece(district: District, piece: Piece, arrays: Arrays) -> None:
    check_room(2 * sum(array.nbytes for array in arrays.values()))
    # A world is mostly ground, which shrinks well. Descriptors hardly shrink.
    method = zipfile.ZIP_DEFLATED if piece == "world" else zipfile.ZIP_STORED
    with tempfile.TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR) as draft:
        with zipfile.ZipFile(draft, "w", method, compresslevel=1) as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                    write_array(file, np.asarray(array), allow_pickle=False)
            archive.comment = str(len(arrays)).encode()
        default_storage.delete(key := piece_key(district, piece))  # a dead builder's
        default_storage.save(key, File(draft))


def load_piece(district: District, piece: Piece) -> Arrays:
    key, arrays = piece_key(district, piece), {}
    try:
        with default_storage.open(key) as stored, zipfile.ZipFile(stored.file) as archive:
            for name in archive.namelist():
                with archive.open(name) as file:
                    arrays[name.removesuffix(".npy")] = read_array(file)
                    file.read()  # the checksum is compared at the end
            if int(archive.comment) != len(arrays):  # nothing else vouches for the zip's list
                raise zipfile.BadZipFile
    except FileNotFoundError as error:
        raise StaleIndex(f"The descriptor file {key} is missing.") from error
    except _DAMAGE as error:
        raise StaleIndex(f"The descriptor file {key} is damaged.") from error
    return arrays


@contextmanager
def telling_trouble(failure: str) -> Iterator[None]:
    """`failure` says what could not be done."""
    try:
        yield
    except Exception as error:
        trouble = trouble_of(error)
        if isinstance(error, GisError) or trouble not in (Trouble.DISK, Trouble.BUCKET):
            raise
        raise StorageTrouble(f"{failure}. {trouble}") from error
