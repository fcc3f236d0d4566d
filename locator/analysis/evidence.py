"""Why a query went as it did, in the forms that the investigator's pages draw.

It is worked out when asked for: a run has thousands of queries, and few are ever opened.
"""

from dataclasses import asdict
from typing import Any

import numpy as np
import pyvips

from locator.analysis.models import Query
from locator.analysis.observing import observe_again
from locator.building import built_index
from locator.evaluation.forecast import grid_pose
from locator.example_pictures import draw_picture
from locator.matching.index import CityIndex, StaleIndex
from locator.matching.render import CAMERA_HEIGHT_M
from locator.matching.results import Candidate, ViewPose
from locator.places import describe_place, explain_place
from locator.vision.camera import Camera
from locator.vision.outlines import find_outlines
from locator.vision.photos import read_photo

TRUTH = 0  # in place of a candidate's rank


def explain(query: Query, rank: int) -> dict[str, Any]:
    """The evidence at one candidate or at the true position, and the objects that were seen."""
    index = _index(query)
    seen = observe_again(query, index)
    if rank != TRUTH:
        pose = query.candidates[rank - 1]
    elif query.heading_deg is not None:
        pose = {"lat": query.lat, "lon": query.lon, "heading_deg": query.heading_deg}
    else:
        raise ValueError("The truth table gives this photo no heading, so the map cannot be drawn.")
    camera = Camera(**pose["camera"]) if "camera" in pose else seen.camera
    found = Candidate(
        lat=pose["lat"],
        lon=pose["lon"],
        heading_deg=pose["heading_deg"],
        probability=0.0,
        score=0.0,
        camera_height_m=pose.get("camera_height_m", CAMERA_HEIGHT_M),
        views=(ViewPose(pose["heading_deg"], camera),),
    )
    place = describe_place(query.run.release, found, explain_place(index, found, [seen], None))
    del place["score"]
    outlines = [] if seen.labels is None else find_outlines(seen.labels, seen.camera)
    return place | {"objects": list(map(asdict, outlines))}


def picture_jpeg(query: Query) -> bytes:
    """The photo without its metadata, or the simulated view in colour."""
    if query.run.is_simulated:
        index = _index(query)
        pose = grid_pose(index, query.lonlat, query.heading_deg)
        rgb = draw_picture(index.world, *pose, observe_again(query, index))
    elif query.sha256:
        with query.open_photo() as file:
            rgb = read_photo(file)
    else:
        raise ValueError(query.error)
    image = pyvips.Image.new_from_array(np.ascontiguousarray(rgb), interpretation="srgb")
    return image.jpegsave_buffer(Q=88)


def _index(query: Query) -> CityIndex:
    release = query.run.release
    try:
        return built_index(release)
    except StaleIndex as error:  # open_index would build it again, for minutes, in a web request
        raise ValueError(
            f"The descriptors of {release} are out of date. Repeating the run builds them again."
        ) from error
