"""From posed panoramas and a map to a folder of pictures, boxes and masks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from gisdata.errors import GisError
from gisdata.progress import Progress, silent
from locator.evaluation.truth import Truth
from locator.matching.index import CityIndex
from locator.matching.render import CAMERA_HEIGHT_M
from locator.teaching.coco import BOXES_NAME, BoxedPanorama, write_coco
from locator.teaching.contact_sheet import draw_contact_sheet
from locator.teaching.folders import new_folder
from locator.teaching.projecting import Projector, Viewpoint
from locator.threads import map_on_cores
from locator.vision.padding import SPHERE_HEIGHT_PX, TURN_PX, to_frame
from locator.vision.photos import read_photo
from locator.vision.seeing import CameraOverrides

SHEET_NAME = "contact_sheet.jpg"
_FULL_CIRCLE = CameraOverrides("equirectangular", 360.0)


@dataclass(frozen=True)
class WeakLabels:
    panoramas: list[BoxedPanorama]
    skipped: dict[str, str]  # the reason, by file


def write_weak_labels(
    index: CityIndex,
    poses: Sequence[Truth],
    photos: Path,
    out: Path,
    camera_height_m: float = CAMERA_HEIGHT_M,
    progress: Progress = silent,
) -> WeakLabels:
    """Each pose is named after its file, from the folder `photos`."""
    projector, labels = Projector(index.world), WeakLabels([], {})
    with new_folder(out, "images", "masks") as folder:

        def label(number: int) -> BoxedPanorama | str:
            pose = poses[number]
            try:
                rgb = _read_panorama(pose, photos)
                xy_m = index.frame.to_xy_m((pose.lon, pose.lat))
                projector.check_position(xy_m)
            except ValueError as error:
                return str(error)
            turn_deg = (pose.heading_deg or 0) - float(index.frame.grid_north_deg(xy_m))
            at = Viewpoint(xy_m, turn_deg, _FULL_CIRCLE.camera_for(rgb), camera_height_m)
            # Numbered, since cameras reuse their file names from one drive to the next.
            pano_id = f"{number + 1:06}-{Path(pose.name).stem}"
            path = folder / "images" / f"{pano_id}.jpg"
            panorama = BoxedPanorama(pano_id, path, projector.boxes(at), (pose.lon, pose.lat))
            Image.fromarray(to_frame(rgb)).save(path, quality=92)
            Image.fromarray(projector.mask(at)).save(panorama.mask_path)
            return panorama

        for done, result in enumerate(map_on_cores(label, range(len(poses)))):
            progress("Projecting the map", done, len(poses))
            if isinstance(result, str):
                labels.skipped[poses[done].name] = result
            else:
                labels.panoramas.append(result)
        if not labels.panoramas:
            name, reason = next(iter(labels.skipped.items()))
            raise GisError(f"No panorama could be labelled. The first is {name}: {reason}")
        write_coco(folder / BOXES_NAME, labels.panoramas)
        draw_contact_sheet(labels.panoramas).save(folder / SHEET_NAME, quality=85)
    return labels


def _read_panorama(pose: Truth, photos: Path) -> NDArray[np.uint8]:
    if pose.projection not in ("", "equirectangular"):
        raise ValueError("It is not an equirectangular panorama.")
    if pose.heading_deg is None:
        raise ValueError("It has no heading.")
    rgb = read_photo(photos / pose.name)
    if abs(TURN_PX * rgb.shape[0] / rgb.shape[1] - SPHERE_HEIGHT_PX) > 2:
        raise ValueError("It is not a whole panorama, twice as wide as it is high.")
    return rgb
