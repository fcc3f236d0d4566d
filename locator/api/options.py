"""What a search can be told."""

from typing import Any, get_args

from django.db.models import QuerySet
from rest_framework import serializers

from gisdata.models import Release
from locator.api.fields import BoundsField, Number, SketchField, or_refuse
from locator.cases import MOST_CANDIDATES, MOST_PHOTOS
from locator.models import Case, Method, Search
from locator.tasks import enqueue
from locator.vision.calibration import NARROWEST_DEG, WIDEST_PERSPECTIVE_DEG
from locator.vision.camera import Projection
from locator.vision.observation import Label
from locator.witness.parsing import MOST_CHARACTERS, parse_description

MOST_EDITS = 200
LABEL_NAMES = [label.name.lower() for label in Label]


def searchable_releases() -> QuerySet:
    return Release.objects.filter(activated_at__isnull=False).select_related("city")


class StrictSerializer(serializers.Serializer):
    """Refuses an unknown key, as a misspelt option would otherwise be ignored in silence."""

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        values = super().to_internal_value(data)
        for key in set(data) - set(self.fields):
            known = ", ".join(self.fields)
            raise serializers.ValidationError({key: [f"There is no such field, only: {known}."]})
        return values


class CameraOverridesSerializer(StrictSerializer):
    projection = serializers.ChoiceField(get_args(Projection), required=False, allow_null=True)
    hfov_deg = Number(NARROWEST_DEG, 360, required=False, allow_null=True)
    horizon_v = Number(0, 1, required=False, allow_null=True, help_text="0 is the top row.")
    roll_deg = Number(-45, 45, required=False, allow_null=True)
    quarter_turns = serializers.IntegerField(min_value=0, max_value=3, required=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        is_flat = attrs.get("projection") == "perspective"
        if is_flat and (attrs.get("hfov_deg") or 0) > WIDEST_PERSPECTIVE_DEG:
            raise serializers.ValidationError(
                f"An ordinary photo spans at most {WIDEST_PERSPECTIVE_DEG:g}°."
            )
        return attrs


class BoxField(serializers.ListField):
    child = Number(0, 1)

    def to_internal_value(self, data: object) -> list[float]:
        box = super().to_internal_value(data)
        if len(box) != 4 or box[0] >= box[2] or box[1] >= box[3]:
            raise serializers.ValidationError("A box is left, top, right and bottom, from 0 to 1.")
        return box


class EditSerializer(StrictSerializer):
    action = serializers.ChoiceField(["add", "delete", "move", "relabel"])
    label = serializers.ChoiceField(LABEL_NAMES)
    box = BoxField()
    to_label = serializers.ChoiceField(LABEL_NAMES, required=False)
    to_box = BoxField(required=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        for action, key in (("move", "to_box"), ("relabel", "to_label")):
            if (attrs["action"] == action) != (key in attrs):
                raise serializers.ValidationError(f"{key} goes with {action}, and only with it.")
        return attrs


class CorrectionsSerializer(StrictSerializer):
    camera = CameraOverridesSerializer(required=False)
    edits = EditSerializer(many=True, required=False, max_length=MOST_EDITS)


class DescriptionSerializer(StrictSerializer):
    description = serializers.CharField(max_length=MOST_CHARACTERS)


class SearchOptionsSerializer(StrictSerializer):
    release = serializers.PrimaryKeyRelatedField(
        queryset=searchable_releases(),
        required=False,
        allow_null=True,
        help_text="Null is the active one of the case's city or, if it has none, of every city.",
    )
    method = serializers.ChoiceField(Method.choices, required=False)
    top = serializers.IntegerField(min_value=1, max_value=MOST_CANDIDATES, required=False)
    heading_deg = Number(-360, 360, required=False, allow_null=True, help_text="From true north.")
    heading_tolerance_deg = Number(1, 180, required=False)
    within = BoundsField(required=False, allow_null=True, help_text="West, south, east, north.")
    corrections = serializers.ListField(
        child=CorrectionsSerializer(), max_length=MOST_PHOTOS, required=False
    )
    description = serializers.CharField(
        max_length=MOST_CHARACTERS, required=False, allow_blank=True
    )
    sketch = SketchField(required=False, allow_null=True)


def start_search(case: Case, options: dict[str, Any]) -> Search:
    """An option that is left out stays as in the case's latest search."""
    if options.get("description") and not options.get("sketch"):
        sketch = or_refuse(parse_description, options["description"]).sketch
        options = options | {"sketch": sketch.to_json()}
    latest = case.searches.first() or Search()
    kept = {name: getattr(latest, name) for name in SearchOptionsSerializer().fields}
    search = Search(case=case, **kept | options)
    if search.release is None and case.city:
        search.release = case.city.active_release
    if reason := _objection(search, case.photos.count()):
        raise serializers.ValidationError(reason)
    if search.heading_deg is not None:
        search.heading_deg %= 360
    search.save()
    enqueue(search)
    return search


def _objection(search: Search, photo_count: int) -> str | None:
    if search.case.city and search.release.city != search.case.city:
        return f"That release is not one of {search.case.city}."
    if len(search.corrections) > photo_count:
        return f"There are corrections for {len(search.corrections)} photos, of {photo_count}."
    if photo_count:
        has_words = search.sketch or search.description
        return "A case has photos or a description, not both." if has_words else None
    if not search.sketch:
        return "Give a photo, a description or a sketch."
    if not any(item["count"] for item in search.sketch["items"]):
        return "Name something that was there, such as a building, trees or a lamp post."
    return None
