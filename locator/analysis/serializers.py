"""Runs and their queries as JSON, and what a new run can be told."""

import tempfile
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from gisdata.errors import about
from gisdata.models import Release
from locator.analysis import starting
from locator.analysis.models import Query, Run
from locator.analysis.photo_sets import uploaded
from locator.analysis.results import reality_check
from locator.api.options import StrictSerializer
from locator.api.results import ReleaseSerializer
from locator.cases import city_to_search
from locator.evaluation.truth import Truth, read_truth

_SETTINGS = [name for name in starting.OPTIONS if name != "title"]


class RunSerializer(serializers.ModelSerializer):
    url = serializers.CharField(source="get_absolute_url", read_only=True)
    owner = serializers.SlugRelatedField("username", read_only=True, allow_null=True)
    city = serializers.CharField(source="release.city.name", read_only=True)
    release = ReleaseSerializer(read_only=True)
    data = serializers.CharField(read_only=True, help_text='"real" or "simulated".')
    label = serializers.CharField(read_only=True)
    stage = serializers.CharField(read_only=True)
    description = serializers.DictField(source="describe", read_only=True)
    queries = serializers.DictField(
        source="count_queries", read_only=True, help_text='"all", "done" and "failed".'
    )
    beside_real = serializers.SerializerMethodField(help_text="Of a simulated run.")
    may_change = serializers.SerializerMethodField()

    class Meta:
        model = Run
        read_only_fields = ["id", "created_at", "error", *_SETTINGS, "detector", "model", "notes"]
        read_only_fields += ["area_kind", "overall"]
        fields = [*read_only_fields, "title", "is_shared", "url", "owner", "city", "release"]
        fields += ["data", "label", "stage", "description", "queries"]
        fields += ["beside_real", "may_change"]

    def get_beside_real(self, run: Run) -> dict[str, Any] | None:
        return reality_check(run)

    def get_may_change(self, run: Run) -> bool:
        return run.may_be_changed_by(self.context["request"].user)


class QuerySerializer(serializers.ModelSerializer):
    url = serializers.CharField(source="get_absolute_url")
    candidates = serializers.SerializerMethodField(help_text="Only the first, in a list.")

    class Meta:
        model = Query
        fields = ["number", "name", "url", "lat", "lon", "heading_deg", "area", "mapped"]
        fields += ["is_done", "error", "error_m", "rank", "candidates"]

    @extend_schema_field(serializers.ListField(child=serializers.DictField()))
    def get_candidates(self, query: Query) -> list[dict]:
        keys = ("lat", "lon", "heading_deg", "probability", "error_m")
        shown = query.candidates[: 1 if self.parent else None]
        return [{key: candidate[key] for key in keys} for candidate in shown]


class QueryFilterSerializer(serializers.Serializer):
    area = serializers.IntegerField(min_value=-1, max_value=2**30, required=False)
    failed = serializers.BooleanField(required=False)


def _flag() -> serializers.BooleanField:
    # With null, a form that leaves it out does not turn it off.
    return serializers.BooleanField(required=False, allow_null=True)


class RepeatSerializer(StrictSerializer):
    release = serializers.PrimaryKeyRelatedField(
        queryset=Release.objects.all(),
        pk_field=serializers.IntegerField(max_value=2**62),
        required=False,
        help_text="Any that is built. The city's active one by default.",
    )
    title = serializers.CharField(max_length=200, required=False, allow_blank=True)
    method = serializers.CharField(required=False, help_text='"sightline" or "pyramid".')
    paper_protocol = _flag()
    known_heading = _flag()
    known_camera = _flag()
    seed = serializers.IntegerField(required=False)
    per_area = serializers.IntegerField(required=False)
    scenes = serializers.IntegerField(required=False)
    sample = serializers.IntegerField(required=False)
    sightline_sample = serializers.IntegerField(required=False)

    @property
    def options(self) -> dict[str, Any]:
        given = self.validated_data
        return {name: given[name] for name in starting.OPTIONS if given.get(name) not in (None, "")}

    def start(self, owner: User, earlier: Run) -> Run:
        city = earlier.release.city
        release = self.validated_data.get("release") or city.active_release or earlier.release
        return starting.repeat(earlier, release, owner, **self.options)


class NewRunSerializer(RepeatSerializer):
    city = serializers.CharField(required=False, help_text="Needless with a release, or one city.")
    simulate = _flag()
    truth = serializers.FileField(required=False, help_text="A table with file, lat and lon.")
    photos = serializers.ListField(
        child=serializers.FileField(allow_empty_file=True), required=False, help_text="Or zips."
    )

    def start_new(self, owner: User) -> Run:
        given = self.validated_data
        if bool(given.get("simulate")) == ("truth" in given or bool(given.get("photos"))):
            raise ValueError("Give either a truth table with its photos, or simulate.")
        release = given.get("release") or city_to_search(given.get("city")).active_release
        if "city" in given and release.city != city_to_search(given["city"]):
            raise ValueError(f"{release} is not of {given['city']}.")
        if given.get("simulate"):
            return starting.start_simulated(release, owner, **self.options)
        if "truth" not in given:
            raise ValueError("Add the truth table, which says where each photo was taken.")
        truths, photos = _read_upload(given["truth"]), uploaded(given.get("photos", []))
        return starting.start_real(release, owner, truths, photos, **self.options)


def _read_upload(table: UploadedFile) -> list[Truth]:
    with tempfile.NamedTemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR) as copy, about(table.name):
        copy.writelines(table.chunks())
        copy.flush()
        return read_truth(Path(copy.name))
