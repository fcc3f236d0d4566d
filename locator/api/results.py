"""Searches, their candidates and the claims weighed against them, as JSON."""

from rest_framework import serializers

from gisdata.models import Release
from locator.api.fields import Number, PositionField
from locator.models import Candidate, Claim, Search, SearchedCity, Verdict

JOB_FIELDS = ["id", "created_at", "stage", "error"]


class ReleaseSerializer(serializers.ModelSerializer):
    attribution = serializers.CharField()
    tile_url = serializers.CharField()
    is_active = serializers.BooleanField()

    class Meta:
        model = Release
        fields = ["id", "number", "created_at", "is_active", "bounds", "attribution", "tile_url"]


class PlacedSerializer(serializers.ModelSerializer):
    lat = serializers.FloatField(source="point.y", read_only=True)
    lon = serializers.FloatField(source="point.x", read_only=True)


class VerdictSerializer(serializers.ModelSerializer):
    class Meta:
        model = Verdict
        fields = ["decision", "note", "updated_at"]


class CandidateSerializer(PlacedSerializer):
    city = serializers.CharField(source="release.city.name")
    chance = serializers.CharField(help_text="The probability in plain words.")
    links = serializers.DictField(child=serializers.URLField())
    verdict = VerdictSerializer(allow_null=True)

    class Meta:
        model = Candidate
        fields = ["id", "rank", "lat", "lon", "heading_deg", "probability", "chance", "score"]
        fields += ["street", "neighbourhood", "city", "release", "links", "verdict"]


class CandidateEvidenceSerializer(CandidateSerializer):
    class Meta(CandidateSerializer.Meta):
        fields = [*CandidateSerializer.Meta.fields, "evidence"]


class ClaimSerializer(PlacedSerializer):
    position = PositionField(
        source="point", write_only=True, max_length=100, help_text="Latitude, then longitude."
    )
    radius_m = Number(10, 1000, required=False)
    outcome = serializers.ChoiceField(
        Claim.Outcome.choices, read_only=True, allow_blank=True, help_text="Blank until it is done."
    )
    summary = serializers.CharField(source="get_outcome_display", read_only=True)
    source_text = serializers.CharField(source="get_source_display", read_only=True)

    class Meta:
        model = Claim
        read_only_fields = [*JOB_FIELDS, "outcome", "near", "elsewhere"]
        fields = [*read_only_fields, "position", "lat", "lon", "radius_m", "source"]
        fields += ["source_text", "summary"]


class SearchedCitySerializer(serializers.ModelSerializer):
    name = serializers.CharField(source="release.city.name")
    release = ReleaseSerializer()

    class Meta:
        model = SearchedCity
        fields = ["name", "release", "prior", "probability", "passed_over"]


class SearchSummarySerializer(serializers.ModelSerializer):
    url = serializers.CharField(source="get_absolute_url")

    class Meta:
        model = Search
        fields = [*JOB_FIELDS, "url"]


class SearchSerializer(SearchSummarySerializer):
    release = ReleaseSerializer(allow_null=True, help_text="Null in a search of every city.")
    cities = SearchedCitySerializer(many=True, help_text="Of such a search, once it is done.")
    corrections_made = serializers.ListField(
        source="describe_corrections", child=serializers.CharField()
    )
    model_versions = serializers.ListField(child=serializers.CharField())
    candidates = CandidateSerializer(many=True)
    claims = ClaimSerializer(many=True)

    class Meta(SearchSummarySerializer.Meta):
        fields = [*SearchSummarySerializer.Meta.fields, "case", "release", "method", "top"]
        fields += ["heading_deg", "heading_tolerance_deg", "within", "corrections"]
        fields += ["corrections_made", "description", "sketch", "views", "reliable", "heat"]
        fields += ["model_versions", "seconds", "candidates", "claims", "cities", "world"]
