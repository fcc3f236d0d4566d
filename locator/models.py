"""A case is one spot to find. Each search of it is kept, with what it was told and found."""

import uuid
from typing import Any

from django.contrib.auth.models import User
from django.contrib.gis.db import models
from django.core.files import File
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.urls import reverse

from gisdata.models import City, Release
from gisdata.stored_files import open_stored
from locator.corrections import Corrections
from locator.loose_folders import discard
from locator.matching.results import HIT_RADIUS_M, Hints
from locator.positions import distance_m, imagery_links
from locator.wording import chance_in_words, percent


def protect_unless_examples(collector: Any, field: Any, cases: models.QuerySet, using: str) -> None:
    """People's cases keep their city from being deleted. Its examples go with it."""
    rule = models.PROTECT if cases.exclude(owner=None).exists() else models.CASCADE
    rule(collector, field, cases, using)


class CaseQuerySet(models.QuerySet):
    def visible_to(self, user: User) -> "CaseQuerySet":
        return self.filter(models.Q(owner=user) | models.Q(pk__in=user.shared_cases.all()))

    def examples(self) -> "CaseQuerySet":
        return self.filter(owner=None)


class Case(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(
        User, models.CASCADE, null=True, related_name="cases", help_text="An example has none."
    )
    shared_with = models.ManyToManyField(User, related_name="shared_cases")
    city = models.ForeignKey(
        City, protect_unless_examples, null=True, related_name="cases", help_text="If it is known."
    )
    title = models.CharField(max_length=200)
    created_at = models.DateTimeField(auto_now_add=True)
    simulated_at = models.PointField(
        null=True, spatial_index=False, help_text="Where a simulated view was drawn from."
    )

    objects = CaseQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("case", args=[self.pk])

    @property
    def folder(self) -> str:
        return f"cases/{self.pk}"

    @property
    def is_simulated(self) -> bool:
        return self.simulated_at is not None


@receiver(post_delete, sender=Case)
def _delete_files(instance: Case, **_: object) -> None:
    discard(instance.folder)


class Photo(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    case = models.ForeignKey(Case, models.CASCADE, related_name="photos")
    position = models.PositiveSmallIntegerField()
    name = models.CharField(max_length=255)
    sha256 = models.CharField(max_length=64, help_text="Of the original file.")
    gps_tag = models.PointField(
        null=True, spatial_index=False, help_text="Untrusted: offered only as a claim to check."
    )

    class Meta:
        ordering = ["position"]

    def __str__(self) -> str:
        return self.name

    def key(self, form: str) -> str:
        """Where the storage has the "original", the "preview" or the "thumbnail"."""
        return f"{self.case.folder}/{self.position}-{form}"

    def open(self, form: str) -> File:
        return open_stored(self.key(form))


class Detection(models.Model):
    """A photo's labels before any edit, kept so that no correction waits for the detector."""

    photo = models.ForeignKey(Photo, models.CASCADE, related_name="detections")
    quarter_turns = models.PositiveSmallIntegerField(default=0)
    labels_png = models.BinaryField()
    overrides = models.JSONField(help_text="What the user had said of the camera.")
    camera = models.JSONField(help_text="As estimated under those overrides.")
    version = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint("photo", "quarter_turns", name="detection_unique")]


class Stage(models.TextChoices):
    QUEUED = "queued"
    DETECTING = "detecting"
    RANKING = "ranking"
    DONE = "done"
    FAILED = "failed"


class JobQuerySet(models.QuerySet):
    def unfinished(self) -> "JobQuerySet":
        return self.exclude(stage__in=[Stage.DONE, Stage.FAILED])


class Job(models.Model):
    """Work that a worker does while a page watches."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    stage = models.CharField(max_length=10, choices=Stage, default=Stage.QUEUED)
    error = models.TextField(blank=True)
    attempts = models.PositiveSmallIntegerField(default=0)

    objects = JobQuerySet.as_manager()

    class Meta:
        abstract = True
        ordering = ["-created_at"]

    def advance(self, stage: str, **fields: object) -> None:
        # Not save(), which would put back a row that its owner has just deleted.
        type(self).objects.filter(pk=self.pk).update(stage=stage, **fields)


class Method(models.TextChoices):
    SIGHTLINE = "sightline"
    PYRAMID = "pyramid"


class Search(Job):
    case = models.ForeignKey(Case, models.CASCADE, related_name="searches")
    release = models.ForeignKey(
        Release, models.PROTECT, null=True, related_name="searches", help_text="None is every city."
    )
    method = models.CharField(max_length=10, choices=Method, default=Method.SIGHTLINE)
    top = models.PositiveSmallIntegerField(default=10, help_text="How many candidates to list.")
    heading_deg = models.FloatField(null=True)
    heading_tolerance_deg = models.FloatField(default=Hints.heading_tolerance_deg)
    within = models.JSONField(null=True)
    corrections = models.JSONField(default=list, help_text="One per photo, in order.")
    description = models.TextField(blank=True, help_text="A witness's words.")
    sketch = models.JSONField(null=True, help_text="What is searched for in place of a photo.")

    views = models.JSONField(default=list, help_text="Each photo's camera and objects, as ranked.")
    reliable = models.BooleanField(default=False, help_text="If false, no candidate is an answer.")
    heat = models.JSONField(default=list, help_text="Latitude, longitude and weight.")
    world = models.JSONField(null=True, help_text="What the worldwide model suggested.")
    model_version = models.TextField(blank=True)
    seconds = models.JSONField(default=dict)

    class Meta(Job.Meta):
        verbose_name_plural = "searches"

    def get_absolute_url(self) -> str:
        return f"{self.case.get_absolute_url()}?search={self.pk}"

    @property
    def hints(self) -> Hints:
        within = tuple(self.within) if self.within else None
        return Hints(self.heading_deg, self.heading_tolerance_deg, within)

    @property
    def releases(self) -> list[Release]:
        """Those of a search of every city are known once it is done."""
        return [self.release] if self.release else [city.release for city in self.cities.all()]

    @property
    def model_versions(self) -> list[str]:
        versions = [*(view["detector_version"] for view in self.views), self.model_version]
        return list(dict.fromkeys(versions))

    def describe_corrections(self) -> list[str]:
        """All that the investigator told this search, for the record."""
        photos = self.case.photos.all()
        lines = [
            f"{photo.name}: {line}" if len(photos) > 1 else line
            for photo in photos
            for line in self.corrections_of(photo).describe()
        ]
        if self.heading_deg is not None:
            lines.append(f"Heading set to {self.heading_deg:g}° ± {self.heading_tolerance_deg:g}°")
        if self.within:
            box = ", ".join(f"{edge:.5f}" for edge in self.within)
            lines.append(f"Search area set to {box} (west, south, east, north)")
        return lines

    def corrections_of(self, photo: Photo) -> Corrections:
        given = photo.position < len(self.corrections)
        return Corrections.from_json(self.corrections[photo.position] if given else {})


class SearchedCity(models.Model):
    """One city's part in a search of every city."""

    search = models.ForeignKey(Search, models.CASCADE, related_name="cities")
    release = models.ForeignKey(Release, models.PROTECT, related_name="+")
    position = models.PositiveSmallIntegerField()
    prior = models.FloatField(null=True, help_text="The worldwide model's. It only sets the order.")
    probability = models.FloatField(null=True, help_text="That one of its places is right.")
    passed_over = models.TextField(blank=True, help_text="Why it gave no places.")

    class Meta:
        ordering = ["position"]

    @property
    def outcome(self) -> str:
        return self.passed_over or f"{percent(self.probability)} for its best places together"


class Candidate(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    search = models.ForeignKey(Search, models.CASCADE, related_name="candidates")
    release = models.ForeignKey(Release, models.PROTECT, related_name="+")
    rank = models.PositiveSmallIntegerField()
    point = models.PointField(spatial_index=False)
    heading_deg = models.FloatField()
    probability = models.FloatField(help_text="That the camera stood within 10 m.")
    score = models.FloatField()
    street = models.TextField(blank=True)
    neighbourhood = models.TextField(blank=True)
    # Stored, so that a result opens as it was whatever becomes of its release's descriptors.
    evidence = models.JSONField(default=list, help_text="One view per photo.")

    class Meta:
        ordering = ["rank"]

    @property
    def chance(self) -> str:
        return chance_in_words(self.probability)

    @property
    def links(self) -> dict[str, str]:
        return imagery_links(self.point.y, self.point.x, self.heading_deg)

    @property
    def verdict(self) -> "Verdict | None":
        """The owner's word on this place, from whichever search of the case it was given in."""
        verdicts = self.search.case.verdicts.all()
        return next((v for v in verdicts if distance_m(v.point, self.point) < HIT_RADIUS_M), None)


class Verdict(models.Model):
    class Decision(models.TextChoices):
        CONFIRMED = "confirmed"
        REJECTED = "rejected"

    case = models.ForeignKey(Case, models.CASCADE, related_name="verdicts")
    point = models.PointField(spatial_index=False)
    decision = models.CharField(max_length=10, choices=Decision)
    note = models.TextField(blank=True, max_length=2000)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["-updated_at"]


class Claim(Job):
    """A position that somebody says is right, weighed after the search and apart from it."""

    class Source(models.TextChoices):
        TYPED = "typed", "typed"
        CLICKED = "clicked", "clicked on the map"
        GPS_TAG = "gps_tag", "the file's own GPS tag (untrusted)"

    class Outcome(models.TextChoices):
        SUPPORTED = "supported", "Supported: the reliable match is at the claimed position."
        CONTRADICTED = "contradicted", "Not supported: there is a reliable match somewhere else."
        BEST_FIT = "best_fit", "Undecided: no other place fits better, but the match is weak."
        UNDECIDED = "undecided", "Undecided: other places fit better, but none of them reliably."

    search = models.ForeignKey(Search, models.CASCADE, related_name="claims")
    point = models.PointField(spatial_index=False)
    radius_m = models.FloatField(default=30)
    source = models.CharField(max_length=10, choices=Source, default=Source.TYPED)

    outcome = models.CharField(max_length=12, choices=Outcome, blank=True)
    near = models.JSONField(null=True, help_text="The best pose near the claim.")
    elsewhere = models.JSONField(null=True, help_text="The best pose away from it.")
