"""The two pages. Each is a frame that its script fills from the API."""

from uuid import UUID

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.csrf import csrf_exempt
from django.views.defaults import page_not_found

from gisdata.classes import CLASSES
from gisdata.models import City
from locator.cases import MOST_CANDIDATES, MOST_PHOTOS
from locator.models import Case
from locator.vision.outlines import OBJECT_LABELS
from locator.vision.photos import MAX_MEGAPIXELS
from locator.witness.sketch import SKETCH_CLASSES

_SKETCH_COLOURS = {name: CLASSES[name].colour for name in sorted(SKETCH_CLASSES)}


@login_required
def home(request: HttpRequest) -> HttpResponse:
    context = {
        "cities": City.objects.searchable(),
        "most_photos": MOST_PHOTOS,
        "most_megapixels": MAX_MEGAPIXELS,
        "config": {"colours": _SKETCH_COLOURS},
    }
    return render(request, "locator/home.html", context)


@login_required
def case(request: HttpRequest, pk: UUID) -> HttpResponse:
    found = get_object_or_404(Case.objects.visible_to(request.user), pk=pk)
    context = {
        "case": found,
        "has_photos": found.photos.exists(),
        "is_owner": found.owner == request.user,
        "labels": sorted(["sky", "road", *(label.name.lower() for label in OBJECT_LABELS)]),
    }
    context["config"] = {
        "caseId": found.pk,
        "isOwner": context["is_owner"],
        "colours": _SKETCH_COLOURS,
        "mostCandidates": MOST_CANDIDATES,
        "outsideTiles": settings.GEOLOC_OUTSIDE_TILES,
    }
    return render(request, "locator/case.html", context)


@csrf_exempt
def add_slash(request: HttpRequest) -> HttpResponse:
    """Django's own redirect is silent in curl, and turns a POST into a GET."""
    headers = {"Location": request.get_full_path(force_append_slash=True)}
    return JsonResponse({"detail": "Every route ends with a slash."}, status=308, headers=headers)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": "There is no such route. See /api/schema/."}, status=404)
    return page_not_found(request, exception)
