"""Reading a search, exporting it, judging its candidates and checking claims against it."""

from django.db.models import Prefetch
from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from locator.api.access import CasePartViewSet
from locator.api.answers import FILE_OR_GEOJSON
from locator.api.results import (
    CandidateEvidenceSerializer,
    ClaimSerializer,
    SearchSerializer,
    VerdictSerializer,
)
from locator.exports import FORMATS
from locator.models import Candidate, Claim, Search, Stage
from locator.tasks import enqueue


class SearchViewSet(mixins.RetrieveModelMixin, CasePartViewSet):
    """A search, with its stage and, once that is "done", its candidates."""

    queryset = Search.objects.select_related("case", "release__city").prefetch_related(
        Prefetch("candidates", Candidate.objects.defer("evidence")),
        "candidates__release__city",
        "candidates__release__layers",
        "cities__release__city",
        "cities__release__layers",
        "case__verdicts",
    )
    serializer_class = SearchSerializer
    case_path = "case"
    throttle_scopes = {"claims": "searches"}

    @extend_schema(request=ClaimSerializer, responses={201: ClaimSerializer})
    @action(detail=True, methods=["post"])
    def claims(self, request: Request, pk: str) -> Response:
        """Weighs a claimed position. The search and its ranking stay as they are."""
        search, claim = self._finished_search(), ClaimSerializer(data=request.data)
        claim.is_valid(raise_exception=True)
        enqueue(claim.save(search=search))
        return Response(claim.data, status.HTTP_201_CREATED)

    @extend_schema(
        parameters=[OpenApiParameter("form", str, "path", enum=list(FORMATS))],
        responses=FILE_OR_GEOJSON,
    )
    @action(detail=True, url_path=f"export/(?P<form>{'|'.join(FORMATS)})")
    def export(self, request: Request, pk: str, form: str) -> HttpResponse:
        """The candidates as a file; "html" is the printable report."""
        search = self._finished_search()
        content_type, write = FORMATS[form]
        name = f"{slugify(search.case.title)[:60] or 'case'}.{form}"
        headers = {"Content-Disposition": content_disposition_header(form != "html", name)}
        return HttpResponse(write(search), f"{content_type}; charset=utf-8", headers=headers)

    def _finished_search(self) -> Search:
        search = self.get_object()
        if search.stage != Stage.DONE:
            raise serializers.ValidationError(f"This search has no result: it is {search.stage}.")
        return search


class CandidateViewSet(mixins.RetrieveModelMixin, CasePartViewSet):
    """A candidate with its evidence."""

    queryset = Candidate.objects.all()
    serializer_class = CandidateEvidenceSerializer
    case_path = "search__case"

    @extend_schema(request=VerdictSerializer, responses=VerdictSerializer)
    @action(detail=True, methods=["put"])
    def verdict(self, request: Request, pk: str) -> Response:
        """Confirms or rejects this place, in every search of the case."""
        candidate = self.get_object()
        verdict = VerdictSerializer(candidate.verdict, data=request.data)
        verdict.is_valid(raise_exception=True)
        verdict.save(case=candidate.search.case, point=candidate.point)
        return Response(verdict.data)

    @extend_schema(responses={204: None})
    @verdict.mapping.delete
    def withdraw_verdict(self, request: Request, pk: str) -> Response:
        if verdict := self.get_object().verdict:
            verdict.delete()
        return Response(status=status.HTTP_204_NO_CONTENT)


class ClaimViewSet(mixins.RetrieveModelMixin, mixins.DestroyModelMixin, CasePartViewSet):
    """A claimed position and, once its stage is "done", how well it fits."""

    queryset = Claim.objects.all()
    serializer_class = ClaimSerializer
    case_path = "search__case"
