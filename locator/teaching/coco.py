"""Boxes in COCO's format, as PanorAMS exports them: in the padded frame, with a pano_id."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from gisdata.errors import GisError, about
from locator.vision.boxes import ImageBox
from locator.vision.class_names import PANORAMS_CLASSES, class_of_panorams
from locator.vision.padding import (
    FRAME_PX,
    SPHERE_HEIGHT_PX,
    TURN_PX,
    merge_at_seam,
    pad,
    split_at_seam,
)

BOXES_NAME = "boxes.json"
CATEGORY_IDS = {name: number for number, name in enumerate(PANORAMS_CLASSES.values(), 1)}


@dataclass(frozen=True)
class BoxedPanorama:
    pano_id: str
    path: Path
    boxes: list[ImageBox]  # one for each object
    lonlat: tuple[float, float] | None = None

    @property
    def mask_path(self) -> Path:
        """Only weak labels have one."""
        return self.path.parent.with_name("masks") / f"{self.path.stem}.png"

    def read_frame(self) -> NDArray[np.uint8]:
        """Its picture in the padded frame, from a file that is padded or not, and cut or not."""
        try:
            with Image.open(self.path) as image:
                width, height = image.size
                if width in (TURN_PX, FRAME_PX[0]) and height in (FRAME_PX[1], SPHERE_HEIGHT_PX):
                    rgb = np.asarray(image.convert("RGB"))[: FRAME_PX[1]]
                    return pad(rgb) if width == TURN_PX else rgb
        except (OSError, Image.DecompressionBombError) as error:
            raise GisError(f"{self.path} is missing or damaged. Get it again.") from error
        raise GisError(f"{self.path} is {width} x {height} pixels, not 1450 x 550 or 1400 x 700.")


def check_pictures(panoramas: Sequence[BoxedPanorama]) -> None:
    """Now, and not hours into a training."""
    if missing := [panorama.path for panorama in panoramas if not panorama.path.is_file()]:
        raise GisError(
            f"{len(missing):,} of {len(panoramas):,} pictures are missing, such as {missing[0]}."
        )


def write_coco(path: Path, panoramas: Iterable[BoxedPanorama]) -> None:
    path.write_text(json.dumps(to_coco(panoramas)))


def to_coco(panoramas: Iterable[BoxedPanorama]) -> dict[str, Any]:
    images: list[dict] = []
    annotations: list[dict] = []
    for number, panorama in enumerate(panoramas, 1):
        images.append(
            {"id": number, "pano_id": panorama.pano_id, "file_name": panorama.path.name}
            | dict(zip(("width", "height"), FRAME_PX, strict=True))
            | dict(zip(("lon", "lat"), panorama.lonlat or (), strict=False))
        )
        for name, box_px in zip(*split_at_seam(panorama.boxes), strict=True):
            row = to_annotation(number, name, box_px)
            annotations.append(row | {"id": len(annotations) + 1, "pano_id": panorama.pano_id})
    categories = [{"id": number, "name": name} for number, name in enumerate(PANORAMS_CLASSES, 1)]
    return {"info": {}, "images": images, "annotations": annotations, "categories": categories}


def to_annotation(image_id: int, class_name: str, box_px: NDArray) -> dict[str, Any]:
    left, top, right, bottom = box_px.tolist()
    return {
        "image_id": image_id,
        "category_id": CATEGORY_IDS[class_name],
        "bbox": [round(side, 1) for side in (left, top, right - left, bottom - top)],
        "area": round((right - left) * (bottom - top), 1),
        "iscrowd": 0,
    }


def read_coco(path: Path, images: Path | None = None) -> list[BoxedPanorama]:
    """`path` is the file, or a folder of weak labels. The pictures are in images/ beside it."""
    path = path / BOXES_NAME if path.is_dir() else path
    with about(str(path)):
        try:
            panoramas = _from_coco(json.loads(path.read_bytes()), images or path.parent / "images")
        except GisError:
            raise
        except KeyError as error:
            raise GisError(f"It lacks {error}, so it is not a whole COCO export.") from error
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise GisError(f"It is not a COCO file of boxes ({error}).") from error
        if not any(panorama.boxes for panorama in panoramas):
            raise GisError("It has no boxes.")
        if len({panorama.pano_id for panorama in panoramas}) < len(panoramas):
            raise GisError("Two of its images have the same pano_id. Keep one.")
    return panoramas


def _from_coco(coco: dict[str, Any], folder: Path) -> list[BoxedPanorama]:
    class_names = {row["id"]: class_of_panorams(row["name"]) for row in coco["categories"]}
    by_image = defaultdict(list)
    for row in coco["annotations"]:
        if row["category_id"] not in class_names:
            raise GisError(f"A box has the category {row['category_id']!r}, which is not listed.")
        by_image[row["image_id"]].append(row)
    panoramas = []
    for image in coco["images"]:
        pano_id, rows = str(image["pano_id"]), by_image.pop(image["id"], [])
        if float(image.get("width", FRAME_PX[0])) != FRAME_PX[0]:
            raise GisError(f"{pano_id} is {image['width']} pixels wide, not the padded 1450.")
        boxes_px = np.array([row["bbox"] for row in rows], float).reshape(len(rows), 4)
        if not np.isfinite(boxes_px).all() or (boxes_px[:, 2:] < 0).any():
            raise GisError(f"{pano_id} has a box that is not left, top, width and height.")
        boxes_px[:, 2:] += boxes_px[:, :2]
        names = [class_names[row["category_id"]] for row in rows]
        # Only the name, so that no file can point outside the folder.
        file = folder / Path(image.get("file_name") or f"{pano_id}.jpg").name
        lonlat = (float(image["lon"]), float(image["lat"])) if "lon" in image else None
        boxes = merge_at_seam(names, boxes_px, [1.0] * len(rows))
        panoramas.append(BoxedPanorama(pano_id, file, boxes, lonlat))
    if by_image:
        raise GisError(f"It has boxes for the image {next(iter(by_image))!r}, which is not listed.")
    return panoramas
