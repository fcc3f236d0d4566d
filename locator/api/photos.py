"""A case's pictures. They are served only here, where it is checked who asks."""

from django.db.models import QuerySet
from django.http import FileResponse, HttpResponse
from django.urls import reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request

from locator.api.access import CasePartViewSet
from locator.api.fields import PointField
from locator.cases import picture_jpeg
from locator.models import Photo

FORMS = ("original", "preview", "thumbnail")


class PhotoSerializer(serializers.ModelSerializer):
    gps_tag = PointField(allow_null=True, help_text="Untrusted. No search ever uses it.")
    urls = serializers.SerializerMethodField()

    class Meta:
        model = Photo
        fields = ["id", "name", "sha256", "gps_tag", "urls"]

    def get_urls(self, photo: Photo) -> dict[str, str]:
        return {form: reverse("photo-file", args=[photo.pk, form]) for form in FORMS}


class PhotoViewSet(CasePartViewSet):
    queryset = Photo.objects.select_related("case")
    case_path = "case"

    def get_queryset(self) -> QuerySet:
        return super().get_queryset() | self.queryset.filter(case__owner=None)

    @extend_schema(
        parameters=[
            OpenApiParameter("form", str, "path", enum=FORMS),
            OpenApiParameter("turns", int, description="Quarter turns clockwise."),
        ],
        responses={(200, "*/*"): OpenApiTypes.BINARY},
    )
    @action(detail=True, url_path=f"(?P<form>{'|'.join(FORMS)})")
    def file(self, request: Request, pk: str, form: str) -> HttpResponse | FileResponse:
        """The original, byte for byte, or a smaller JPEG without its metadata."""
        photo, headers = self.get_object(), {"Cache-Control": "private, no-cache"}
        if form == "original":
            # Never shown inline: its name is the sender's, and could say that it is a web page.
            return FileResponse(
                photo.open(form),
                as_attachment=True,
                filename=photo.name,
                content_type="application/octet-stream",
                headers=headers,
            )
        turns = serializers.ChoiceField(range(4)).run_validation(request.GET.get("turns", 0))
        return HttpResponse(picture_jpeg(photo, form, turns or 0), "image/jpeg", headers=headers)
