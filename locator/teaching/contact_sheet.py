"""One picture on which a person can see whether the labels sit on what they name."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from locator.teaching.coco import BoxedPanorama
from locator.vision.observation import Label
from locator.vision.padding import FRAME_PX, split_at_seam, to_frame

MOST_PANORAMAS = 24
_SHRINK = 2
_CAPTION_PX = 20
_OTHER_COLOUR = (255, 255, 255)
_COLOURS = {
    "building": (255, 60, 40),
    "tree": (40, 230, 60),
    "water": (0, 110, 255),
    "lamp_post": (255, 220, 0),
    "traffic_sign": (255, 0, 255),
    "sky": (120, 225, 255),
    "road": (90, 60, 140),
    "path": (240, 190, 130),
    "grass": (190, 230, 60),
}
_PALETTE = np.array([_COLOURS.get(label.name.lower(), _OTHER_COLOUR) for label in Label], np.uint8)


def draw_contact_sheet(panoramas: Sequence[BoxedPanorama]) -> Image.Image:
    """A row for each of an even spread of the panoramas: its boxes, and beside them its mask."""
    shown = panoramas[:: -(-len(panoramas) // MOST_PANORAMAS)]
    width_px, row_px = FRAME_PX[0] // _SHRINK, FRAME_PX[1] // _SHRINK + _CAPTION_PX
    sheet = Image.new("RGB", (2 * width_px, _CAPTION_PX + row_px * len(shown)))
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    for at, (name, colour) in enumerate((_COLOURS | {"other": _OTHER_COLOUR}).items()):
        pen.rectangle((6 + 130 * at, 5, 18 + 130 * at, 17), colour)
        pen.text((24 + 130 * at, 2), name.replace("_", " "), font=font)
    for row, panorama in enumerate(shown):
        top_px, rgb = _CAPTION_PX + row * row_px, panorama.read_frame()
        pen.text((6, top_px + 2), panorama.pano_id, font=font)
        with Image.open(panorama.mask_path) as mask:
            pictures = _with_boxes(rgb, panorama), _with_mask(rgb, np.asarray(mask))
        for column, picture in enumerate(pictures):
            sheet.paste(picture.reduce(_SHRINK), (column * width_px, top_px + _CAPTION_PX))
    return sheet


def _with_boxes(rgb: np.ndarray, panorama: BoxedPanorama) -> Image.Image:
    picture = Image.fromarray(rgb)
    pen = ImageDraw.Draw(picture)
    for name, box_px in zip(*split_at_seam(panorama.boxes), strict=True):
        pen.rectangle(box_px.tolist(), outline=_COLOURS.get(name, _OTHER_COLOUR), width=3)
    return picture


def _with_mask(rgb: np.ndarray, mask: np.ndarray) -> Image.Image:
    tint = to_frame(_PALETTE[mask] * (mask != Label.UNKNOWN)[..., None])
    return Image.fromarray(np.where(tint.any(-1, keepdims=True), rgb // 2 + tint // 2, rgb))
