"""The position that a file says it was taken at. It is a claim to check, never a hint."""

from typing import IO

import pillow_heif
import pyvips
from django.contrib.gis.geos import Point
from PIL import ExifTags, Image

from locator.positions import point_at
from locator.vision.photos import vips_source


def read_gps_tag(file: IO[bytes]) -> Point | None:
    try:
        tags = _gps_tags(file)
        lat = _degrees(tags[ExifTags.GPS.GPSLatitudeRef], *tags[ExifTags.GPS.GPSLatitude])
        lon = _degrees(tags[ExifTags.GPS.GPSLongitudeRef], *tags[ExifTags.GPS.GPSLongitude])
    except Exception:  # missing or broken tags must not cost anyone their upload
        return None
    # A camera without a fix writes zeros.
    return point_at(lat, lon) if (lat or lon) and abs(lat) <= 90 and abs(lon) <= 180 else None


def _gps_tags(file: IO[bytes]) -> dict:
    """Read from the header alone, so that no pixel is decoded."""
    exif = Image.Exif()
    file.seek(0)
    if pillow_heif.is_supported(file):
        exif.load(pillow_heif.open_heif(file).info["exif"])
    else:
        source = vips_source(file)
        header = pyvips.Image.new_from_source(source, "")
        if header.get("vips-loader").startswith("tiffload"):
            file.seek(0)
            exif.load_from_fp(file)
        else:
            exif.load(header.get("exif-data"))
    return exif.get_ifd(ExifTags.IFD.GPSInfo)


def _degrees(side: str, whole: float, minutes: float, seconds: float) -> float:
    return float(whole + minutes / 60 + seconds / 3600) * (-1 if side in ("S", "W") else 1)
