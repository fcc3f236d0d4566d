"""A run asks one release many queries whose answers are known, and keeps how each one fared."""

import uuid

import numpy as np
from django.contrib.auth.models import User
from django.core.files import File
from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.urls import reverse

from gisdata.models import Release
from gisdata.stored_files import open_stored
from locator.evaluation.metrics import Outcomes
from locator.loose_folders import discard

METHODS = ("sightline", "pyramid")


class RunStage(models.TextChoices):
    QUEUED = "queued"
    PLANNING = "planning"
    SEARCHING = "searching"
    ANALYSING = "analysing"
    DONE = "done"
    FAILED = "failed"


class RunQuerySet(models.QuerySet):
    def unfinished(self) -> "RunQuerySet":
        return self.exclude(stage__in=[RunStage.DONE, RunStage.FAILED])

    def visible_to(self, user: User) -> "RunQuerySet":
        """Photos are private, from admins too. Those of the command line are the admins' own."""
        mine = models.Q(owner=user) | models.Q(is_simulated=True) | models.Q(is_shared=True)
        return self.filter(mine | models.Q(owner=None) if user.is_superuser else mine)


class Run(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    title = models.CharField(max_length=200)
    owner = models.ForeignKey(User, models.CASCADE, null=True, related_name="runs")
    is_shared = models.BooleanField(default=False, help_text="With every analyst and admin.")
    release = models.ForeignKey(Release, models.PROTECT, related_name="runs")
    created_at = models.DateTimeField(auto_now_add=True)

    is_simulated = models.BooleanField()
    paper_protocol = models.BooleanField(default=False)
    method = models.CharField(max_length=10)
    known_heading = models.BooleanField(default=False)
    known_camera = models.BooleanField(default=False)
    seed = models.PositiveIntegerField(default=0)
    per_area = models.PositiveIntegerField(null=True, help_text="Queries of a forecast.")
    scenes = models.PositiveIntegerField(null=True, help_text="To simulate the protocol on.")
    sample = models.PositiveIntegerField(null=True, help_text="Of those scenes, to be queries.")
    sightline_sample = models.PositiveIntegerField(null=True, help_text="Beside the pyramids.")

    detector = models.TextField(blank=True)
    model = models.TextField(blank=True, help_text="The version of the matching weights.")
    calibration = models.JSONField(null=True, help_text="What set a simulation's noise.")
    notes = models.JSONField(default=list)

    stage = models.CharField(max_length=10, choices=RunStage, default=RunStage.QUEUED)
    error = models.TextField(blank=True)
    attempts = models.PositiveSmallIntegerField(default=0, help_text="At the present stage.")

    area_kind = models.CharField(max_length=20, blank=True, help_text="Neighbourhood or hexagon.")
    areas = models.JSONField(default=list, help_text="Each one's name and GeoJSON geometry.")
    gallery = models.JSONField(null=True, help_text="The scenes searched, if not all of them.")
    overall = models.JSONField(null=True, help_text="The figures of all its queries.")
    report = models.JSONField(null=True)

    objects = RunQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("analysis:run", args=[self.pk])

    @property
    def folder(self) -> str:
        return f"runs/{self.pk}"

    @property
    def data(self) -> str:
        return "simulated" if self.is_simulated else "real"

    @property
    def label(self) -> str:
        return "Simulated views" if self.is_simulated else "Real photos"

    def describe(self) -> dict[str, str]:
        """All that its figures depend on."""
        search = "the paper's protocol" if self.paper_protocol else "the whole city"
        given = {"heading": self.known_heading, "camera": self.known_camera}
        source = (
            {"Noise": f"{self.calibration['harshness']:g}"}
            if self.is_simulated
            else {"Detector": self.detector}
        )
        return {
            "Map": str(self.release),
            "Method": self.method,
            "Search": f"{search}, {len(self.gallery):,} scenes" if self.gallery else search,
            "Given": " and ".join(name for name in given if given[name]) or "only the pixels",
            **source,
            "Model": self.model,
            "Seed": str(self.seed),
        }

    def count_queries(self) -> dict[str, int]:
        return self.queries.aggregate(
            all=models.Count("pk"),
            done=models.Count("pk", filter=models.Q(is_done=True)),
            failed=models.Count("pk", filter=~models.Q(error="")),
        )

    def may_be_changed_by(self, user: User) -> bool:
        is_nobodys = self.is_simulated or self.owner_id is None
        return self.owner_id == user.pk or (user.is_superuser and is_nobodys)

    def advance(self, stage: str, **fields: object) -> None:
        # Not save(), which would put back a row that its owner has just deleted.
        Run.objects.filter(pk=self.pk).update(stage=stage, **fields)
        for name, value in (fields | {"stage": stage}).items():
            setattr(self, name, value)


class Query(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="queries", db_index=False)
    number = models.PositiveIntegerField(help_text="From 1, in the order of the truth table.")
    name = models.TextField()
    sha256 = models.CharField(max_length=64, blank=True, db_index=True, help_text="Of its photo.")
    seed = models.PositiveIntegerField(null=True, help_text="Of its simulated view.")
    lat = models.FloatField()
    lon = models.FloatField()
    heading_deg = models.FloatField(null=True)
    projection = models.CharField(max_length=20, blank=True)
    hfov_deg = models.FloatField(null=True)

    area = models.IntegerField(null=True, help_text="A position in the run's areas, or -1.")
    scene = models.PositiveIntegerField(null=True, help_text="The nearest of those searched.")
    mapped = models.JSONField(default=dict, help_text="Objects in view of that scene, by class.")
    is_searched = models.BooleanField(default=True, help_text="Or else left to the pyramids.")

    is_done = models.BooleanField(default=False)
    attempts = models.PositiveSmallIntegerField(default=0)
    error = models.TextField(blank=True)
    checksum = models.PositiveBigIntegerField(null=True, help_text="Of its simulated labels.")
    box_codes = models.BinaryField(null=True, help_text="Its objects, turned to north.")
    candidates = models.JSONField(default=list)
    error_m = models.FloatField(null=True, help_text="Of the first candidate.")
    rank = models.PositiveIntegerField(null=True, help_text="Of the right answer, if listed.")

    class Meta:
        ordering = ["number"]
        verbose_name_plural = "queries"
        constraints = [models.UniqueConstraint("run", "number", name="query_number_unique")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("analysis:query", args=[self.run_id, self.number])

    def open_photo(self) -> File:
        return open_stored(f"{self.run.folder}/{self.sha256}")

    @property
    def lonlat(self) -> tuple[float, float]:
        return self.lon, self.lat


def outcomes_of(queries: list[Query]) -> Outcomes:
    table = np.array([(query.error_m, query.rank) for query in queries], float).reshape(-1, 2)
    return Outcomes(*np.where(np.isnan(table), np.inf, table).T)


class SeenPhoto(models.Model):
    """What a detector saw in a photo, kept for as long as any run holds that photo."""

    sha256 = models.CharField(max_length=64)
    detector = models.TextField()
    known = models.TextField(help_text="What it was told of the camera.")
    camera = models.JSONField()
    sightings = models.JSONField()
    labels_png = models.BinaryField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint("sha256", "detector", "known", name="seen_unique")]


@receiver(post_delete, sender=Run)
def _delete_photos(instance: Run, **_: object) -> None:
    SeenPhoto.objects.exclude(
        models.Exists(Query.objects.filter(sha256=models.OuterRef("sha256")))
    ).delete()
    discard(instance.folder)
