"""Whether a stored detection is that of today's detector. Light enough for the web server."""

from locator.models import Claim, Detection, Photo, Search
from locator.vision.choice import DetectorError, chosen_detector
from locator.vision.seeing import CameraOverrides


def current_detection(photo: Photo, overrides: CameraOverrides) -> Detection | None:
    stored = photo.detections.filter(quarter_turns=overrides.quarter_turns).first()
    came_with_labels = photo.case.is_simulated and not overrides.quarter_turns
    is_current = stored and (came_with_labels or stored.version == chosen_detector().version)
    return stored if is_current else None


def awaits_detector(search: Search) -> bool:
    try:
        return not all(
            current_detection(photo, search.corrections_of(photo).camera)
            for photo in search.case.photos.all()
        )
    except DetectorError:  # which the detector's own worker will state
        return True


def check_same_detector(claim: Claim) -> None:
    """A claim is reported under its search's detector, so no other may weigh it."""
    search = claim.search
    for photo, view in zip(search.case.photos.all(), search.views, strict=False):
        stored = current_detection(photo, search.corrections_of(photo).camera)
        if stored is None or stored.version != view["detector_version"]:
            raise ValueError(
                "The detector has changed since this search. Search again, then check the claim."
            )
