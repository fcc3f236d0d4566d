"""The admin's pages for imports and releases, and the base map's tiles."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import cache_control
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from django.views.decorators.http import require_POST

from gisdata import jobs, limits, overpass, releases, reports
from gisdata.classes import CLASSES
from gisdata.cleanup import clean_up
from gisdata.errors import GisError
from gisdata.forms import LayerForm
from gisdata.models import City, ImportJob, Release, name_key
from gisdata.readers.sources import FORMATS

View = Callable[..., HttpResponse]
State = ImportJob.State


def admin_page(view: View) -> View:
    """For staff only. A refused step comes back as a message on the list of cities."""

    @login_required
    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if not request.user.is_staff:
            raise PermissionDenied
        try:
            return view(request, **arguments)
        except GisError as error:
            messages.error(request, str(error))
            return redirect("gisdata:cities")

    return guarded


@admin_page
def cities(request: HttpRequest) -> HttpResponse:
    clean_up()
    open_jobs = ImportJob.objects.filter(state__in=ImportJob.OPEN).defer("previews")
    context = {
        "cities": City.objects.all(),
        "jobs": open_jobs,
        "formats": FORMATS,
        "most_km2": limits.MAX_OVERPASS_KM2,
        "overpass_host": urlsplit(settings.GISDATA_OVERPASS_URL).hostname,
        "world_host": urlsplit(settings.GISDATA_WORLD_TILES["url"]).hostname,
        "config": {
            "cities": [_base_map(city.active_release) for city in City.objects.searchable()],
            "world": settings.GISDATA_WORLD_TILES,
            "mostBytes": limits.MAX_UPLOAD_BYTES,
            "mostFiles": limits.MAX_UPLOAD_FILES,
            "tooLarge": limits.UPLOAD_TOO_LARGE,
        },
    }
    return render(request, "gisdata/cities.html", context)


@csrf_exempt  # until its size is known, because the check reads the whole body
@require_POST
@admin_page
def upload(request: HttpRequest) -> HttpResponse:
    if int(request.headers.get("Content-Length") or 0) > limits.MAX_UPLOAD_BYTES:
        raise GisError(limits.UPLOAD_TOO_LARGE)
    return _start_import(request)


@csrf_protect
def _start_import(request: HttpRequest) -> HttpResponse:
    city_name = request.POST.get("city", "")
    if "box" in request.POST:
        return redirect(jobs.start(city_name, box=overpass.parse_box(request.POST["box"])))
    return redirect(jobs.start(city_name, request.FILES.getlist("files")))


@admin_page
def job(request: HttpRequest, pk: UUID) -> HttpResponse:
    job = get_object_or_404(ImportJob, pk=pk)
    step = request.POST.get("step")
    if step == "cancel":
        jobs.cancel(job)
        return redirect(job)
    if job.state == State.DONE:
        return redirect(job.builds or job.release or "gisdata:cities")
    if job.state != State.PREVIEW:
        return render(request, "gisdata/job.html", {"job": job})
    forms = [
        LayerForm(layer, number, layer["name"] not in job.skipped_layers, request.POST or None)
        for number, layer in enumerate(job.previews)
    ]
    if step and all(form.is_valid() for form in forms):
        _answer(job, forms, request.POST.getlist("drop"), confirmed=step == "import")
        return redirect(job)
    return render(request, "gisdata/preview.html", _preview_context(job, forms))


def _answer(job: ImportJob, forms: list[LayerForm], dropped: list[str], confirmed: bool) -> None:
    by_name = {form.preview["name"]: form for form in forms}
    jobs.resume(
        job,
        layer_options={
            name: job.layer_options.get(name, {}) | form.corrections()
            for name, form in by_name.items()
        },
        skipped_layers=[name for name, form in by_name.items() if not form.cleaned_data["wanted"]],
        dropped_layers=dropped,
        confirmed=confirmed,
    )


def _preview_context(job: ImportJob, forms: list[LayerForm]) -> dict[str, Any]:
    city = City.objects.called(job.city_name)
    parent = city.base_release() if city else None
    new_names = {name_key(layer["name"]) for layer in job.previews}
    earlier = list(parent.layers.all()) if parent else []
    old_names = {name_key(layer.name) for layer in earlier}
    return {
        "job": job,
        "forms": forms,
        "parent": parent,
        "staying": [layer for layer in earlier if name_key(layer.name) not in new_names],
        "replacing": [new["name"] for new in job.previews if name_key(new["name"]) in old_names],
        "config": {
            "base": parent and _base_map(parent),
            "layers": [
                {key: layer.get(key) for key in ("shapes", "bounds")} for layer in job.previews
            ],
            "colours": {name: kind.colour for name, kind in CLASSES.items()},
        },
    }


@admin_page
def job_progress(request: HttpRequest, pk: UUID) -> HttpResponse:
    clean_up()
    job = get_object_or_404(ImportJob.objects.defer("previews"), pk=pk)
    return JsonResponse({"busy": job.is_busy, "stage": job.stage, "percent": job.percent})


@admin_page
def release(request: HttpRequest, pk: int) -> HttpResponse:
    release = get_object_or_404(Release, pk=pk)
    accept_loss = "accept_loss" in request.POST
    match request.POST.get("step"):
        case "build":
            return redirect(jobs.start_build(release))
        case "activate" if accept_loss or not releases.losses(release):
            releases.activate(release, accept_loss=accept_loss)
            messages.success(request, f"Searches now use {release}.")
            return redirect(release)
        case "delete":
            releases.delete(release)
            messages.success(request, f"Deleted {release}.")
            return redirect("gisdata:cities")
    context = {
        "release": release,
        "losses": releases.losses(release),
        "kinds": reports.KINDS,
        "rows": reports.rows(release),
        "config": {"base": _base_map(release), "places": release.report["places"]},
    }
    return render(request, "gisdata/release.html", context)


def _base_map(release: Release) -> dict[str, Any]:
    return {
        "name": release.city.name,
        "url": release.tile_url,
        "bounds": release.bounds,
        "credit": release.attribution,
    }


@login_required
@cache_control(private=True, max_age=7 * 24 * 3600)
def tile(request: HttpRequest, pk: int, zoom: int, x: int, y: int) -> HttpResponse:
    from gisdata import tiles  # OpenCV is slow to import

    if zoom > tiles.MAX_ZOOM or max(x, y) >= 2**zoom:
        raise Http404
    release = get_object_or_404(Release.objects.defer("report"), pk=pk)
    return HttpResponse(tiles.tile_png(release, zoom, x, y), content_type="image/png")
