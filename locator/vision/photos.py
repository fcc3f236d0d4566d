"""Users' image files as upright RGB pixels. No metadata leaves this module."""

import os
import threading
from pathlib import Path
from typing import IO

import numpy as np
import pillow_heif
import pyvips
from numpy.typing import NDArray

LONG_SIDE_PX = 3200
MAX_MEGAPIXELS = 250
MIN_SIDE_PX = 32

# libvips streams, so a huge file is never whole in memory. It could also run SVG and other loaders.
pyvips.operation_block_set("VipsForeignLoad", True)
for _format in ("Jpeg", "Png", "Webp", "Tiff"):
    pyvips.operation_block_set(f"VipsForeignLoad{_format}", False)
pyvips.cache_set_max(0)
# HEIC and progressive JPEG do decode whole, so a web server's threads take turns.
_DECODERS = threading.Semaphore(2)


class PhotoError(ValueError):
    """A file that cannot serve as a photo. The message is for its sender."""


def read_photo(path_or_file: str | os.PathLike[str] | IO[bytes]) -> NDArray[np.uint8]:
    """Rows x columns x RGB, turned as its EXIF tag says, at most `LONG_SIDE_PX` a side."""
    if isinstance(path_or_file, str | os.PathLike):
        try:
            with Path(path_or_file).open("rb") as file:
                return read_photo(file)
        except OSError as error:
            raise PhotoError(f"The file cannot be opened: {error.strerror}.") from error
    path_or_file.seek(0)
    shrink = _shrink_heic if pillow_heif.is_supported(path_or_file) else _shrink
    try:
        with _DECODERS:
            return shrink(path_or_file).colourspace("srgb")[:3].numpy()
    except PhotoError:
        raise
    except (pyvips.Error, ValueError, EOFError, SyntaxError, RuntimeError) as error:
        raise PhotoError(
            "The image is truncated or damaged. Get a complete copy of the file."
        ) from error


def vips_source(file: IO[bytes]) -> pyvips.Source:
    source = pyvips.SourceCustom()
    source.on_read(file.read)
    source.on_seek(file.seek)
    return source


def _shrink(file: IO[bytes]) -> pyvips.Image:
    source = vips_source(file)
    try:
        header = pyvips.Image.new_from_source(source, "", access="sequential", fail_on="error")
    except pyvips.Error as error:
        raise PhotoError("The file is not a JPEG, PNG, WebP, HEIC or TIFF image.") from error
    _check_size(header.width, header.height)
    if header.interpretation == "cmyk" and not header.get_typeof("icc-profile-data"):
        # With no profile it was made by plain subtraction; libvips would assume a printing press.
        left = 1 - header / (65535 if header.format == "ushort" else 255)
        rgb = (left[:3] * left[3] * 255).rint().cast("uchar").copy(interpretation="srgb")
        return rgb.thumbnail_image(LONG_SIDE_PX, size="down").copy_memory()
    return pyvips.Image.thumbnail_source(
        source, LONG_SIDE_PX, size="down", option_string="fail_on=error"
    ).copy_memory()


def _shrink_heic(file: IO[bytes]) -> pyvips.Image:
    heic = pillow_heif.open_heif(file)
    _check_size(*heic.size)
    image = pyvips.Image.new_from_array(np.asarray(heic), interpretation="auto")
    return image.thumbnail_image(LONG_SIDE_PX, size="down").copy_memory()


def _check_size(width_px: int, height_px: int) -> None:
    size = f"The image is {width_px} x {height_px} pixels"
    if width_px * height_px > MAX_MEGAPIXELS * 1e6:
        raise PhotoError(f"{size}, over the limit of {MAX_MEGAPIXELS} megapixels. Scale it down.")
    shrinkage = max(1.0, width_px / LONG_SIDE_PX, height_px / LONG_SIDE_PX)
    if min(width_px, height_px) / shrinkage < MIN_SIDE_PX:
        raise PhotoError(f"{size}, too small or too narrow to show a street.")
