"""What a case can start from: a city, an example, or words read into a sketch."""

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.throttling import ScopedRateThrottle

from gisdata.models import City
from locator.api.answers import JsonOrFile
from locator.api.cases import WHOLE_CASES, CaseSerializer
from locator.api.fields import or_refuse
from locator.api.options import DescriptionSerializer, searchable_releases, start_search
from locator.api.results import ReleaseSerializer
from locator.cases import copy_example
from locator.witness.parsing import parse_description
from locator.world.outlines import country_outlines


class CitySerializer(serializers.ModelSerializer):
    releases = serializers.SerializerMethodField(help_text="Newest first.")

    class Meta:
        model = City
        fields = ["name", "releases"]

    @extend_schema_field(ReleaseSerializer(many=True))
    def get_releases(self, city: City) -> list[dict]:
        return ReleaseSerializer(searchable_releases().filter(city=city), many=True).data


class CityViewSet(mixins.ListModelMixin, viewsets.GenericViewSet):
    """The cities that can be searched."""

    queryset = City.objects.searchable()
    serializer_class = CitySerializer

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=False)
    def outlines(self, request: Request) -> Response:
        """The world's countries as a GeoJSON geometry, from Natural Earth."""
        return Response(country_outlines(), headers={"Cache-Control": "private, max-age=86400"})


class ExampleViewSet(mixins.ListModelMixin, viewsets.GenericViewSet):
    """Simulated views that anyone may try."""

    queryset = WHOLE_CASES.examples().filter(city__active_release__isnull=False).reverse()
    serializer_class = CaseSerializer
    throttle_scope = "uploads"

    @extend_schema(request=None, responses={201: CaseSerializer})
    @action(detail=True, methods=["post"], throttle_classes=[ScopedRateThrottle])
    def open(self, request: Request, pk: str) -> Response:
        """Makes a case of your own from the example, and starts its search."""
        case = copy_example(self.get_object(), request.user)
        start_search(case, {})
        return Response(CaseSerializer(case).data, status.HTTP_201_CREATED)


class ReadingSerializer(serializers.Serializer):
    sketch = serializers.JSONField(source="sketch.to_json")
    understood = serializers.ListField(child=serializers.CharField())
    ignored = serializers.ListField(child=serializers.CharField())


class SketchViewSet(JsonOrFile, viewsets.ViewSet):
    @extend_schema(request=DescriptionSerializer, responses={200: ReadingSerializer})
    def create(self, request: Request) -> Response:
        """Reads a description into a sketch. Nothing is stored or searched."""
        given = DescriptionSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        reading = or_refuse(parse_description, given.validated_data["description"])
        return Response(ReadingSerializer(reading).data)
