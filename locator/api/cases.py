"""Opening, listing, sharing and deleting cases."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import OuterRef, Prefetch, QuerySet, Subquery
from django.db.models.functions import JSONObject
from django.utils.text import Truncator
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import exceptions, mixins, serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from locator.api.access import CasePartViewSet
from locator.api.fields import Number, PointField, or_refuse
from locator.api.options import SearchOptionsSerializer, start_search
from locator.api.photos import PhotoSerializer
from locator.api.results import JOB_FIELDS, SearchSerializer, SearchSummarySerializer
from locator.cases import MOST_PHOTOS, city_to_search, every_active_release, new_case
from locator.models import Candidate, Case, Search
from locator.vision.calibration import NARROWEST_DEG
from locator.vision.photos import PhotoError

MOST_UPLOAD_GB = 2
TITLE_LENGTH = Case._meta.get_field("title").max_length
WHOLE_CASES = Case.objects.select_related("owner", "city").prefetch_related(
    "photos", "shared_with", Prefetch("searches", Search.objects.only("case", *JOB_FIELDS))
)


class TooLarge(exceptions.APIException):
    status_code = status.HTTP_413_REQUEST_ENTITY_TOO_LARGE
    default_detail = f"An upload may be {MOST_UPLOAD_GB} GB at most."


def refuse_if_too_large(request: Request) -> None:
    if int(request.META.get("CONTENT_LENGTH") or 0) > MOST_UPLOAD_GB * 1e9:
        raise TooLarge


class NotStored(exceptions.APIException):
    status_code = status.HTTP_507_INSUFFICIENT_STORAGE


class ColleagueField(serializers.SlugRelatedField):
    default_error_messages = {
        "does_not_exist": "Nobody has the username {value}. An admin can invite them."
    }

    def to_internal_value(self, data: object) -> User:
        return super().to_internal_value(serializers.CharField().run_validation(data))


class CaseSerializer(serializers.ModelSerializer):
    url = serializers.CharField(source="get_absolute_url", read_only=True)
    owner = serializers.SlugRelatedField("username", read_only=True, allow_null=True)
    city = serializers.SlugRelatedField("name", read_only=True, allow_null=True)
    shared_with = ColleagueField("username", many=True, queryset=User.objects.all(), required=False)
    simulated_at = PointField(allow_null=True, help_text="The true position of a simulated view.")
    photos = PhotoSerializer(many=True, read_only=True)
    searches = SearchSummarySerializer(many=True, read_only=True, help_text="Newest first.")
    best = serializers.JSONField(
        read_only=True, default=None, help_text="The first candidate of the latest search."
    )

    class Meta:
        model = Case
        fields = ["id", "url", "title", "created_at", "owner", "shared_with", "city"]
        fields += ["simulated_at", "photos", "searches", "best"]


class NewCaseSerializer(SearchOptionsSerializer):
    photos = serializers.ListField(
        child=serializers.FileField(max_length=255),
        max_length=MOST_PHOTOS,
        required=False,
        help_text="Several are taken as shots from one spot.",
    )
    city = serializers.CharField(required=False, help_text="May be left out if there is only one.")
    any_city = serializers.BooleanField(default=False, help_text="If the city is not known.")
    title = serializers.CharField(max_length=TITLE_LENGTH, required=False)
    hfov_deg = Number(NARROWEST_DEG, 360, required=False, help_text="Of every photo.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not attrs.pop("any_city"):
            return attrs | {"city": or_refuse(city_to_search, attrs.get("city"))}
        if attrs.get("city") or attrs.get("release"):
            raise serializers.ValidationError("With any_city, leave out city and release.")
        or_refuse(every_active_release)
        return attrs | {"city": None}

    def create(self, validated_data: dict[str, Any]) -> Case:
        options = dict(validated_data)
        files, owner, city = options.pop("photos", []), options.pop("owner"), options.pop("city")
        subject = files[0].name if files else options.get("description") or "Sketch"
        title = options.pop("title", Truncator(" ".join(subject.split())).chars(80))
        if hfov_deg := options.pop("hfov_deg", None):
            options.setdefault("corrections", [{"camera": {"hfov_deg": hfov_deg}}] * len(files))
        try:
            with new_case(files, owner=owner, city=city, title=title) as case:
                start_search(case, options)
        except PhotoError as error:
            raise serializers.ValidationError(str(error)) from error
        except OSError as error:
            raise NotStored(f"The server could not store it: {error.strerror}.") from error
        return case


@extend_schema_view(
    list=extend_schema(parameters=[OpenApiParameter("q", description="In titles.")])
)
class CaseViewSet(
    mixins.ListModelMixin,
    mixins.RetrieveModelMixin,
    mixins.UpdateModelMixin,
    mixins.DestroyModelMixin,
    CasePartViewSet,
):
    """Your cases and those shared with you, newest first."""

    queryset = WHOLE_CASES
    serializer_class = CaseSerializer
    case_path = "pk"
    throttle_scopes = {"create": "uploads", "searches": "searches"}

    def get_queryset(self) -> QuerySet:
        latest = Search.objects.filter(case=OuterRef(OuterRef("pk"))).values("pk")[:1]
        best = Candidate.objects.filter(search=Subquery(latest), rank=1).values(
            json=JSONObject(
                street="street",
                city="release__city__name",
                probability="probability",
                reliable="search__reliable",
            )
        )
        return super().get_queryset().annotate(best=Subquery(best))

    def filter_queryset(self, queryset: QuerySet) -> QuerySet:
        words = serializers.CharField(allow_blank=True).run_validation(
            self.request.GET.get("q", "")
        )
        return queryset.filter(title__icontains=words)

    def paginate_queryset(self, queryset: QuerySet) -> QuerySet:
        """By keys first, or the database finds `best` for every case on the pages before."""
        return queryset.filter(
            pk__in=super().paginate_queryset(queryset.values_list("pk", flat=True))
        )

    @extend_schema(request=NewCaseSerializer, responses={201: CaseSerializer})
    def create(self, request: Request) -> Response:
        """Opens a case from photos, a description or a sketch, and starts its first search."""
        refuse_if_too_large(request)
        given = NewCaseSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        case = given.save(owner=request.user)
        return Response(CaseSerializer(case).data, status.HTTP_201_CREATED)

    @extend_schema(request=SearchOptionsSerializer, responses={201: SearchSerializer})
    @action(detail=True, methods=["post"])
    def searches(self, request: Request, pk: str) -> Response:
        """Ranks again. An option that is left out stays as in the latest search."""
        case, options = self.get_object(), SearchOptionsSerializer(data=request.data)
        options.is_valid(raise_exception=True)
        search = start_search(case, options.validated_data)
        return Response(SearchSerializer(search).data, status.HTTP_201_CREATED)
