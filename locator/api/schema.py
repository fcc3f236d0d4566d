"""What the OpenAPI schema says beyond what drf-spectacular reads from the views."""

from typing import Any

from drf_spectacular.extensions import OpenApiSerializerExtension
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema

from locator.api.options import StrictSerializer

_SENTENCE = {"type": "object", "properties": {"detail": {"type": "string"}}, "required": ["detail"]}
_SENTENCES = {
    "description": "A list of sentences, or an object that has them under each field's name.",
    "oneOf": [{"type": "array", "items": {"type": "string"}}, {"type": "object"}],
}
_REFUSALS = {
    "400": "A bad file or option, or a job that has no result yet. Nothing was stored.",
    "401": "No token, or a revoked one.",
    "403": "A change to what is only shared with you, or a route for another role.",
    "404": "No such thing, or another user's.",
    "503": "A part of the server is down. Retry-After says how long to wait.",
}
_REFUSALS_OF_POSTS = {
    "413": "The upload is too large.",
    "429": "Too many requests. Retry-After says how long to wait.",
    "507": "The server could not write the upload.",
}


class SchemaWithRefusals(SchemaGenerator):
    def get_schema(self, request: Any = None, public: bool = False) -> dict[str, Any]:
        schema = super().get_schema(request, public)
        schema["components"]["responses"] = {
            status: {
                "description": cause,
                "content": {
                    "application/json": {"schema": _SENTENCES if status == "400" else _SENTENCE}
                },
            }
            for status, cause in (_REFUSALS | _REFUSALS_OF_POSTS).items()
        }
        for operations in schema["paths"].values():
            for method, operation in operations.items():
                for status in _REFUSALS | (_REFUSALS_OF_POSTS if method == "post" else {}):
                    operation["responses"][status] = {"$ref": f"#/components/responses/{status}"}
        return schema


class NoOtherFields(OpenApiSerializerExtension):
    target_class = StrictSerializer
    match_subclasses = True

    def map_serializer(self, auto_schema: AutoSchema, direction: Any) -> dict[str, Any]:
        mapped = auto_schema._map_serializer(self.target, direction, bypass_extensions=True)
        if mapped.get("description") == StrictSerializer.__doc__:
            del mapped["description"]
        return mapped | {"additionalProperties": False}
