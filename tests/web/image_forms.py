"""One picture in each of the forms that people's files take."""

import io

import numpy as np
import pillow_heif
import pyvips
from PIL import ExifTags, Image


def encode(image, image_format, **options):
    file = io.BytesIO()
    image.save(file, image_format, **options)
    return file.getvalue()


def jpeg(image, **options):
    return encode(image, "JPEG", quality=95, **options)


def heic(image, **options):
    file = io.BytesIO()
    pillow_heif.from_pillow(image).save(
        file, quality=85, enc_params={"preset": "ultrafast"}, **options
    )
    return file.getvalue()


def on_its_side(image):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return {"image": image.transpose(Image.Transpose.ROTATE_90), "exif": exif.tobytes()}


def sixteen_bit(image, suffix):
    values = np.asarray(image).astype(np.uint16) * 257
    return pyvips.Image.new_from_array(values, interpretation="auto").write_to_buffer(suffix)


def gps_exif(lat, lon):
    """Tags that give a position, a compass heading and a focal length."""
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {
        ExifTags.GPS.GPSLatitudeRef: "N" if lat >= 0 else "S",
        ExifTags.GPS.GPSLatitude: (abs(lat), 0.0, 0.0),
        ExifTags.GPS.GPSLongitudeRef: "E" if lon >= 0 else "W",
        ExifTags.GPS.GPSLongitude: (abs(lon), 0.0, 0.0),
        ExifTags.GPS.GPSImgDirection: 123.0,
    }
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.FocalLengthIn35mmFilm: 200}
    return exif.tobytes()


COLOUR_FORMS = {
    "png": lambda image: encode(image, "PNG", compress_level=1),
    "webp": lambda image: encode(image, "WEBP", quality=90, method=0),
    "heic": heic,
    "tiff": lambda image: encode(image, "TIFF"),
    "rotated jpeg": lambda image: jpeg(**on_its_side(image)),
    "rotated heic": lambda image: heic(**on_its_side(image)),
    "rgba": lambda image: encode(image.convert("RGBA"), "PNG", compress_level=1),
    "cmyk": lambda image: jpeg(image.convert("CMYK")),
    "rotated cmyk": lambda image: jpeg(**on_its_side(image.convert("CMYK"))),
    "16-bit png": lambda image: sixteen_bit(image, ".png[compression=1]"),
    "16-bit tiff": lambda image: sixteen_bit(image, ".tif"),
}
GREY_FORMS = {
    "greyscale": lambda image: jpeg(image.convert("L")),
    "16-bit greyscale": lambda image: sixteen_bit(image.convert("L"), ".png[compression=1]"),
}
