"""The worldwide model's say in a search of every city: it orders them, and rules none out."""

import hashlib
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from gisdata.models import Release
from locator.vision.camera import Camera

if TYPE_CHECKING:
    from locator.world.model import WorldModel

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class WorldHint:
    priors: dict[Release, float | None]  # likeliest first; None where no model spoke
    world: dict[str, Any] | None = None  # what the page draws


def hint_cities(
    releases: Sequence[Release], photos: Iterable[tuple[NDArray[np.uint8], Camera]]
) -> WorldHint:
    """`photos` are only read if a model is configured. One that is broken stops no search."""
    unordered: dict[Release, float | None] = dict.fromkeys(releases)
    if not settings.GEOLOC_WORLD_MODEL or not (seen := list(photos)):
        return WorldHint(unordered)
    from locator.world.suggesting import suggest  # with torch, and most sites have no such model

    try:
        path = Path(settings.GEOLOC_WORLD_MODEL).expanduser()
        model, version = _load(path, path.stat().st_mtime_ns)
        suggestion = suggest(model, seen)  # which loads the encoder
    except (OSError, ValueError) as error:
        logger.error("GEOLOC_WORLD_MODEL cannot be used. %s", error)
        reason = (
            "The worldwide model could not be loaded. An admin should check GEOLOC_WORLD_MODEL."
        )
        return WorldHint(unordered, {"error": reason})
    priors = suggestion.prior([np.reshape(one.bounds, (2, 2)).mean(axis=0) for one in releases])
    world = {
        "version": version,
        "model_labelled": not model.scene_names,
        "heat": suggestion.heat(),
        "photos": suggestion.looks,
    }
    return WorldHint({releases[at]: float(priors[at]) for at in np.argsort(-priors)}, world)


@lru_cache(maxsize=1)
def _load(path: Path, _modified_ns: int) -> tuple["WorldModel", str]:
    from locator.world.model import WorldModel

    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return WorldModel.load(path), f"geodecoder-{digest[:8]}"
