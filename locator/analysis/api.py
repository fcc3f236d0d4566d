"""The API of runs, for analysts and admins. A run that is not yours to see is absent: a 404."""

from dataclasses import asdict

from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from kombu.exceptions import OperationalError as QueueGone
from rest_framework import mixins, permissions, serializers, status, throttling, viewsets
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from locator.accounts.roles import may_evaluate
from locator.analysis import exports
from locator.analysis.comparing import Comparison, compare
from locator.analysis.models import Query, Run, RunStage
from locator.analysis.results import area_rows, feature_collection, tables
from locator.analysis.serializers import (
    NewRunSerializer,
    QueryFilterSerializer,
    QuerySerializer,
    RepeatSerializer,
    RunSerializer,
)
from locator.analysis.tasks import enqueue
from locator.api.access import LongPages
from locator.api.answers import FILE_OR_GEOJSON, JsonOrFile
from locator.api.cases import NotStored, refuse_if_too_large
from locator.api.fields import or_refuse

_FILE = r"export/(?P<name>[a-z]+\.[a-z]+)"
_OTHER = "compare/(?P<before>[0-9a-f-]+)"
_NAME, _BEFORE = OpenApiParameter("name", str, "path"), OpenApiParameter("before", str, "path")


class MayEvaluate(permissions.BasePermission):
    message = "Only analysts and admins may use evaluation runs."

    def has_permission(self, request: Request, view: object) -> bool:
        return may_evaluate(request.user)


class RunViewSet(
    JsonOrFile,
    mixins.ListModelMixin,
    mixins.RetrieveModelMixin,
    mixins.UpdateModelMixin,
    mixins.DestroyModelMixin,
    viewsets.GenericViewSet,
):
    """Your runs, those that are shared, and every simulated one. Deleting a run also stops it."""

    queryset = Run.objects.select_related("owner", "release__city").defer("release__report")
    serializer_class = RunSerializer
    permission_classes = [MayEvaluate]
    http_method_names = ["get", "post", "patch", "delete", "head", "options"]
    throttle_scope = "uploads"

    def get_queryset(self) -> QuerySet:
        return self.queryset.visible_to(self.request.user).defer("areas", "report")

    def get_throttles(self) -> list[throttling.BaseThrottle]:
        return [throttling.ScopedRateThrottle()] if self.request.method == "POST" else []

    def check_object_permissions(self, request: Request, run: Run) -> None:
        if request.method in ("PATCH", "DELETE") and not run.may_be_changed_by(request.user):
            self.permission_denied(request, "Only its owner may change this run.")

    def perform_update(self, serializer: RunSerializer) -> None:
        # Not save(), which would undo what a worker has written since the row was read.
        run = serializer.instance
        Run.objects.filter(pk=run.pk).update(**serializer.validated_data)
        run.refresh_from_db(fields=["title", "is_shared"])

    @extend_schema(request=NewRunSerializer, responses={201: RunSerializer})
    def create(self, request: Request) -> Response:
        """Starts a run on a truth table and its photos, or on simulated views."""
        refuse_if_too_large(request)
        given = NewRunSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        try:
            return self._started(or_refuse(given.start_new, request.user))
        except OSError as error:
            raise NotStored(f"The server could not store it: {error.strerror}.") from error

    @extend_schema(request=RepeatSerializer, responses={201: RunSerializer})
    @action(detail=True, methods=["post"])
    def repeat(self, request: Request, pk: str) -> Response:
        """The same queries in a new run. What is left out stays, except the release."""
        earlier, given = self.get_object(), RepeatSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        return self._started(or_refuse(given.start, request.user, earlier))

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def map(self, request: Request, pk: str) -> Response:
        """GeoJSON of its areas with their figures, and the figures of the queries outside them."""
        run = self._finished()
        rest = {name: run.report[name] for name in ("outside", "mapped")}
        return Response(feature_collection(run, area_rows(run)) | rest)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def analyses(self, request: Request, pk: str) -> Response:
        """Its tables, and the titles of its charts."""
        run = self._finished()
        content = {"tables": list(map(asdict, tables(run))), "charts": exports.chart_titles(run)}
        return Response(content)

    @extend_schema(parameters=[_NAME], responses=FILE_OR_GEOJSON)
    @action(detail=True, url_path=_FILE)
    def export(self, request: Request, pk: str, name: str) -> HttpResponse:
        """areas or queries as .csv or .geojson, analyses.csv, or a chart as .svg."""
        run = self._finished()
        return _download(run, exports.files_of(run), name)

    @extend_schema(parameters=[_BEFORE], responses=OpenApiTypes.OBJECT)
    @action(detail=True, url_path=_OTHER)
    def comparison(self, request: Request, pk: str, before: str) -> Response:
        """This run less the other, overall and as GeoJSON of this run's areas."""
        _, after, found = self._compare(before)
        rest = {"overall": found.overall, "differences": found.differences, "notes": found.notes}
        return Response(feature_collection(after, found.areas) | rest)

    @extend_schema(parameters=[_BEFORE, _NAME], responses=FILE_OR_GEOJSON)
    @action(detail=True, url_path=f"{_OTHER}/{_FILE}")
    def export_change(self, request: Request, pk: str, before: str, name: str) -> HttpResponse:
        """change.csv or change.geojson."""
        earlier, after, found = self._compare(before)
        return _download(after, exports.files_of_change(earlier, after, found), name)

    def _compare(self, before: str) -> tuple[Run, Run, Comparison]:
        earlier, after = get_object_or_404(self.get_queryset(), pk=before), self.get_object()
        return earlier, after, or_refuse(compare, earlier, after)

    def _finished(self) -> Run:
        run = self.get_object()
        if run.stage != RunStage.DONE:
            raise serializers.ValidationError(f"This run has no result: it is {run.stage}.")
        return run

    def _started(self, run: Run) -> Response:
        try:
            enqueue(run)
        except QueueGone:
            run.advance(RunStage.FAILED, error="The queue does not answer. Repeat the run later.")
        return Response(self.get_serializer(run).data, status.HTTP_201_CREATED)


@extend_schema(parameters=[OpenApiParameter("run", OpenApiTypes.UUID, "path")])
class QueryViewSet(JsonOrFile, viewsets.ReadOnlyModelViewSet):
    """The queries of a run."""

    queryset = Query.objects.defer("box_codes")
    serializer_class = QuerySerializer
    permission_classes = [MayEvaluate]
    pagination_class = LongPages
    lookup_field, lookup_value_regex = "number", r"\d{1,9}"

    def get_queryset(self) -> QuerySet:
        runs = Run.objects.visible_to(self.request.user).defer("areas", "report", "gallery")
        return get_object_or_404(runs, pk=self.kwargs["run"]).queries.defer("box_codes")

    @extend_schema(parameters=[QueryFilterSerializer])
    def list(self, request: Request, run: str) -> Response:
        given = QueryFilterSerializer(data=request.query_params)
        given.is_valid(raise_exception=True)
        queries = self.get_queryset()
        if "area" in given.validated_data:
            queries = queries.filter(area=given.validated_data["area"])
        if given.validated_data.get("failed"):
            queries = queries.exclude(error="")
        page = QuerySerializer(self.paginate_queryset(queries), many=True)
        return self.get_paginated_response(page.data)

    @extend_schema(
        parameters=[OpenApiParameter("rank", int, "path")], responses=OpenApiTypes.OBJECT
    )
    @action(detail=True, url_path=r"evidence/(?P<rank>\d{1,3})")
    def evidence(self, request: Request, run: str, number: str, rank: str) -> Response:
        """At the candidate of this rank or, for 0, at the true position."""
        from locator.analysis.evidence import explain  # slow to import

        query = self.get_object()
        if int(rank) > len(query.candidates):
            raise Http404
        return Response(or_refuse(explain, query, int(rank)))

    @extend_schema(responses={(200, "image/jpeg"): OpenApiTypes.BINARY})
    @action(detail=True)
    def picture(self, request: Request, run: str, number: str) -> HttpResponse:
        from locator.analysis.evidence import picture_jpeg

        jpeg = or_refuse(picture_jpeg, self.get_object())
        return HttpResponse(jpeg, "image/jpeg", headers={"Cache-Control": "private, no-cache"})


def _download(run: Run, files: exports.Files, name: str) -> HttpResponse:
    if name not in files:
        raise Http404(f"There is no such file, only: {', '.join(files)}.")
    saved_as = f"{slugify(run.title)[:60] or 'run'}-{run.data}-{name}"
    content_type = exports.CONTENT_TYPES[name.rpartition(".")[2]]
    headers = {"Content-Disposition": content_disposition_header(True, saved_as)}
    if name.endswith(".svg"):  # slow to draw, shown at every visit, and final once the run is
        headers["Cache-Control"] = "private, max-age=86400"
    return HttpResponse(files[name](), f"{content_type}; charset=utf-8", headers=headers)
