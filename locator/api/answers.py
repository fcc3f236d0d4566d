"""The forms in which the API answers."""

from drf_spectacular.types import OpenApiTypes
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request

FILE_OR_GEOJSON = {
    (200, "application/geo+json"): OpenApiTypes.OBJECT,
    (200, "*/*"): OpenApiTypes.BINARY,
}


class _AsciiJson(JSONRenderer):
    ensure_ascii = True  # a refusal may quote half of a surrogate pair, which UTF-8 cannot hold


class JsonOrFile:
    """The address says what comes back, so a client that accepts only text/csv is not refused."""

    def perform_content_negotiation(
        self, request: Request, force: bool = False
    ) -> tuple[JSONRenderer, str]:
        return _AsciiJson(), _AsciiJson.media_type
