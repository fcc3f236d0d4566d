"""Fields that read what people send, and refuse the rest with a sentence."""

import math
from collections.abc import Callable
from typing import Any

from django.contrib.gis.geos import Point
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from locator.positions import parse_box, parse_position
from locator.witness.sketch import Sketch

_NUMBER = {"type": "number"}


def or_refuse(function: Callable[..., Any], *arguments: object) -> Any:
    """A ValueError carries a sentence for the user, so it becomes a 400."""
    try:
        return function(*arguments)
    except ValueError as error:
        raise serializers.ValidationError(str(error)) from error


class Number(serializers.FloatField):
    def __init__(self, low: float, high: float, **options: Any) -> None:
        super().__init__(min_value=low, max_value=high, **options)

    def to_internal_value(self, data: object) -> float:
        value = super().to_internal_value(data)
        if math.isnan(value):  # it would pass both limits
            self.fail("invalid")
        return value


@extend_schema_field({"type": "array", "items": _NUMBER, "minItems": 4, "maxItems": 4})
class BoundsField(serializers.Field):
    def to_internal_value(self, data: object) -> list[float]:
        return list(or_refuse(parse_box, data))

    def to_representation(self, value: list[float]) -> list[float]:
        return value


@extend_schema_field({"type": "object", "properties": {"lat": _NUMBER, "lon": _NUMBER}})
class PointField(serializers.ReadOnlyField):
    def to_representation(self, value: Point) -> dict[str, float]:
        return {"lat": value.y, "lon": value.x}


class PositionField(serializers.CharField):
    def run_validation(self, data: object) -> Point:
        return or_refuse(parse_position, super().run_validation(data))


class SketchField(serializers.JSONField):
    def to_internal_value(self, data: object) -> dict[str, Any]:
        return or_refuse(Sketch.from_json, super().to_internal_value(data)).to_json()
