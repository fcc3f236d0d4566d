"""A ranked pose as an investigator reads it: named, and with its evidence on the globe."""

from collections.abc import Sequence
from typing import Any

from django.contrib.gis.db.models.functions import Distance
from django.contrib.gis.geos import Point, Polygon

from gisdata.classes import CLASSES
from gisdata.geometry import CityFrame
from gisdata.models import GisObject, Release
from locator.matching.evidence import Finding, explain_view
from locator.matching.index import CityIndex
from locator.matching.results import Candidate
from locator.positions import box_around, point_at
from locator.vision.observation import Observation
from locator.witness.sketch import Sketch

STREET_CLASSES = ("road", "square", "path", "cycle_route", "park", "bridge")
STREET_REACH_M = 60.0
SKETCH_HFOV_DEG = 120.0


def explain_place(
    index: CityIndex, found: Candidate, observations: Sequence[Observation], sketch: Sketch | None
) -> list[dict[str, Any]]:
    """The evidence for each photo, or for the sketch. It needs no database."""
    xy_m = index.frame.to_xy_m([found.lon, found.lat])
    north_deg = float(index.frame.grid_north_deg(xy_m))
    if sketch is not None:
        from locator.sketch_evidence import explain_sketch  # slow to import

        findings = explain_sketch(index, xy_m, found.heading_deg - north_deg, sketch)
        return [_view(index.frame, found.heading_deg, SKETCH_HFOV_DEG, findings)]
    evidence = []
    for pose, seen in zip(found.views, observations, strict=True):
        grid_heading_deg = pose.heading_deg - north_deg
        findings = explain_view(
            index.world, xy_m, grid_heading_deg, pose.camera, found.camera_height_m, seen
        )
        evidence.append(_view(index.frame, pose.heading_deg, pose.camera.hfov_deg, findings))
    return evidence


def describe_place(
    release: Release, found: Candidate, evidence: list[dict[str, Any]]
) -> dict[str, Any]:
    point = point_at(found.lat, found.lon)
    return {
        "lat": point.y,
        "lon": point.x,
        "heading_deg": float(found.heading_deg),
        "score": float(found.score),
        "street": street_at(release, point),
        "neighbourhood": _neighbourhood_at(release, point),
        "evidence": evidence,
    }


def _view(
    frame: CityFrame, heading_deg: float, hfov_deg: float, findings: list[Finding]
) -> dict[str, Any]:
    rows = [vars(finding).copy() for finding in findings]
    for row in rows:
        row["label"] = CLASSES[row["class_name"]].label
        lines = row.pop("lines_xy_m")
        row["lines_lonlat"] = [frame.to_lonlat(line).round(7).tolist() for line in lines]
    return {"heading_deg": float(heading_deg), "hfov_deg": float(hfov_deg), "findings": rows}


def street_at(release: Release, point: Point) -> str:
    holders = release.layers.filter(counts__has_any_keys=STREET_CLASSES)
    streets = GisObject.objects.filter(
        layer__in=list(holders.values_list("pk", flat=True)),
        object_class__in=STREET_CLASSES,
        geometry__intersects=Polygon.from_bbox(box_around(point, STREET_REACH_M)),
    )
    nearest = streets.exclude(name="").order_by(Distance("geometry", point))
    return nearest.values_list("name", flat=True).first() or ""


def _neighbourhood_at(release: Release, point: Point) -> str:
    around = release.neighbourhoods().filter(geometry__intersects=point).exclude(name="")
    smallest = min(around, key=lambda found: found.geometry.area, default=None)
    return smallest.name if smallest else ""
