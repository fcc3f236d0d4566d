"""The analyst's pages. Each is a frame that its script fills from the API."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from gisdata.limits import MAX_UPLOAD_FILES
from gisdata.models import Release
from locator.accounts.roles import may_evaluate
from locator.analysis import starting
from locator.analysis.models import Run, RunStage
from locator.api.cases import MOST_UPLOAD_GB
from locator.evaluation.metrics import LEAST_QUERIES, METRICS
from locator.evaluation.paper import PAPER_SCENES

View = Callable[..., HttpResponse]


def for_analysts(view: View) -> View:
    @login_required
    @wraps(view)
    def checked(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if not may_evaluate(request.user):
            raise PermissionDenied
        return view(request, **arguments)

    return checked


@for_analysts
def runs(request: HttpRequest) -> HttpResponse:
    context = {
        "releases": _built_releases(),
        "per_area": starting.PER_AREA,
        "scenes": PAPER_SCENES,
        "sightline_sample": starting.SIGHTLINE_SAMPLE,
        "most_gb": MOST_UPLOAD_GB,
        "config": {"mostPhotos": MAX_UPLOAD_FILES - 1},
    }
    return render(request, "analysis/runs.html", context)


@for_analysts
def run(request: HttpRequest, pk: UUID) -> HttpResponse:
    found = get_object_or_404(_visible_runs(request), pk=pk)
    alike = {"is_simulated": found.is_simulated, "paper_protocol": found.paper_protocol}
    others = _visible_runs(request).filter(
        release__city=found.release.city, stage=RunStage.DONE, **alike
    )
    context = {
        "run": found,
        "others": others.exclude(pk=pk),
        "releases": _built_releases().filter(city=found.release.city),
        "metrics": METRICS,
        "least_counts": (LEAST_QUERIES, 5, 10, 20, 50),
        "config": {"runId": pk, "metrics": METRICS},
    }
    return render(request, "analysis/run.html", context)


@for_analysts
def query(request: HttpRequest, pk: UUID, number: int) -> HttpResponse:
    found = get_object_or_404(_visible_runs(request), pk=pk)
    context = {
        "run": found,
        "query": get_object_or_404(found.queries, number=number),
        "config": {"runId": pk, "number": number, "outsideTiles": settings.GEOLOC_OUTSIDE_TILES},
    }
    return render(request, "analysis/query.html", context)


def _visible_runs(request: HttpRequest) -> QuerySet:
    runs = Run.objects.visible_to(request.user).select_related("release__city")
    return runs.defer("areas", "report", "gallery", "release__report")


def _built_releases() -> QuerySet:
    return Release.objects.exclude(scene_count=0).select_related("city").defer("report")
