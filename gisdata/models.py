"""Cities and their releases. Layers and their objects never change, so releases share them."""

import unicodedata
import uuid
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.contrib.gis.db import models
from django.contrib.postgres.indexes import BrinIndex
from django.db.models.functions import Lower, Now
from django.urls import reverse

from gisdata.classes import CLASSES, NEIGHBOURHOOD
from gisdata.errors import GisError
from gisdata.geometry import CityFrame


def name_key(name: str) -> str:
    """The same for names that differ only in letter case, spacing or how accents are encoded."""
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()


class CityQuerySet(models.QuerySet):
    def searchable(self) -> "CityQuerySet":
        return self.filter(active_release__isnull=False).select_related("active_release")

    def called(self, name: str) -> "City | None":
        # Compared here, because a database in the C locale cannot tell that É and é are one.
        return next((city for city in self if name_key(city.name) == name_key(name)), None)

    def named(self, name: str) -> "City":
        """The city of this name in any letter case, or a GisError that lists the cities."""
        city = self.called(name)
        if city is None:
            known = ", ".join(self.values_list("name", flat=True)) or "none"
            raise GisError(f"There is no city called {name} (there are: {known}). Import it first.")
        return city


class City(models.Model):
    name = models.CharField(max_length=100)
    # Fixed at the first import, so that tiles and scenes keep their place between releases.
    origin_lon = models.FloatField(editable=False)
    origin_lat = models.FloatField(editable=False)
    active_release = models.ForeignKey(
        "Release", models.SET_NULL, null=True, editable=False, related_name="+"
    )
    layer_options = models.JSONField(
        default=dict, blank=True, help_text="How each layer was read, kept for the next release."
    )

    objects = CityQuerySet.as_manager()

    class Meta:
        ordering = ["name"]
        verbose_name_plural = "cities"
        constraints = [models.UniqueConstraint(Lower("name"), name="city_name_unique")]

    def __str__(self) -> str:
        return self.name

    @property
    def frame(self) -> CityFrame:
        return CityFrame(self.origin_lon, self.origin_lat)

    def base_release(self) -> "Release | None":
        """What the next import adds to: the newest release, unless the city was rolled back."""
        newest, active = self.releases.first(), self.active_release
        return newest if not active or newest.created_at > active.activated_at else active


class Layer(models.Model):
    city = models.ForeignKey(City, models.CASCADE, related_name="layers")
    name = models.TextField()
    source = models.TextField(help_text="The file that it came from.")
    attribution = models.TextField(blank=True)
    counts = models.JSONField(default=dict, help_text="Objects per class.")
    bounds = models.JSONField(help_text="West, south, east and north, in degrees.")

    class Meta:
        ordering = ["name", "pk"]

    def __str__(self) -> str:
        return self.name


class Release(models.Model):
    city = models.ForeignKey(City, models.CASCADE, related_name="releases")
    number = models.PositiveIntegerField(help_text="Counts from 1 in each city.")
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    layers = models.ManyToManyField(Layer, related_name="releases")
    created_at = models.DateTimeField(auto_now_add=True)
    activated_at = models.DateTimeField(null=True, help_text="When it last went live.")
    counts = models.JSONField(default=dict, help_text="Objects per class, each counted once.")
    bounds = models.JSONField(help_text="West, south, east and north, in degrees.")
    report = models.JSONField(default=dict, help_text="What changed since its parent, and where.")
    index_key = models.UUIDField(null=True, help_text="Names its descriptor folder, once built.")
    index_bytes = models.PositiveBigIntegerField(default=0)
    scene_count = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["city", "-number"]
        constraints = [models.UniqueConstraint("city", "number", name="release_number_unique")]

    def __str__(self) -> str:
        return f"{self.city.name}, release {self.number}"

    def get_absolute_url(self) -> str:
        return reverse("gisdata:release", args=[self.pk])

    @property
    def is_active(self) -> bool:
        return self.city.active_release_id == self.pk

    @property
    def status(self) -> str:
        if not self.scene_count:
            return "not built"
        return "active" if self.is_active else "retired" if self.activated_at else "ready"

    @property
    def index_folder(self) -> Path | None:
        return settings.GISDATA_INDEX_ROOT / str(self.index_key) if self.index_key else None

    @property
    def tile_version(self) -> str:
        """Tiles are kept, and a restored or new database gives the same ids to other maps."""
        return f"{self.pk}-{self.created_at.timestamp():.0f}"

    @property
    def tile_folder(self) -> Path:
        return settings.GISDATA_TILE_ROOT / self.tile_version

    @property
    def tile_url(self) -> str:
        """The base map's address, as Leaflet's {z}/{x}/{y} template."""
        first_tile = reverse("gisdata:tile", args=[self.pk, 0, 0, 0])
        return first_tile.replace("/0/0/0.png", "/{z}/{x}/{y}.png?v=") + self.tile_version

    @property
    def attribution(self) -> str:
        return ", ".join(sorted({layer.attribution for layer in self.layers.all()} - {""}))

    def gis_objects(self) -> models.QuerySet:
        return GisObject.objects.filter(layer__in=list(self.layers.values_list("pk", flat=True)))

    def given_scenes(self) -> models.QuerySet:
        return GivenScene.objects.filter(layer__releases=self).order_by("pk")

    def neighbourhoods(self) -> models.QuerySet:
        layers = self.layers.filter(counts__has_key=NEIGHBOURHOOD).values_list("pk", flat=True)
        return Neighbourhood.objects.filter(layer__in=list(layers))


class GisObject(models.Model):
    # Rows arrive by COPY, where checking a foreign key costs more than storing the row.
    layer = models.ForeignKey(
        Layer, models.CASCADE, db_constraint=False, db_index=False, related_name="gis_objects"
    )
    object_class = models.TextField(choices=[(name, row.label) for name, row in CLASSES.items()])
    name = models.TextField(blank=True)
    geometry = models.GeometryField(spatial_index=False)
    height_m = models.FloatField(null=True, blank=True)
    width_m = models.FloatField(null=True, blank=True)

    class Meta:
        verbose_name = "GIS object"
        # A layer is written once, in spatial order, so block ranges find what a tree would.
        indexes = [BrinIndex(fields=["layer", "geometry"], name="gis_objects", pages_per_range=4)]

    def __str__(self) -> str:
        return self.name or f"{self.get_object_class_display()} {self.pk}"


class NeighbourhoodManager(models.Manager):
    def get_queryset(self) -> models.QuerySet:
        return super().get_queryset().filter(object_class=NEIGHBOURHOOD)


class Neighbourhood(GisObject):
    objects = NeighbourhoodManager()

    class Meta:
        proxy = True


class SceneTile(models.Model):
    """The scenes of one tile, in one row: a city has millions."""

    release = models.ForeignKey(Release, models.CASCADE, related_name="scene_tiles")
    tile_x = models.IntegerField()
    tile_y = models.IntegerField()
    scenes = models.MultiPointField()

    def __str__(self) -> str:
        return f"Tile {self.tile_x}, {self.tile_y}"


class IndexBuild(models.Model):
    """One making of a release's descriptors. It is finished when the release has its key."""

    key = models.UUIDField(primary_key=True, default=uuid.uuid4)
    release = models.ForeignKey(Release, models.CASCADE, related_name="index_builds")
    created_at = models.DateTimeField(auto_now_add=True)
    stamp = models.TextField(help_text="Of the model that describes the scenes.")
    reuse = models.JSONField(help_text="The keys of the indexes that it may take tiles from.")
    follows_ways = models.BooleanField(help_text="Whether the map has roads, in any district.")

    def __str__(self) -> str:
        return f"Descriptors of {self.release}"


class District(models.Model):
    """A box of tiles that one process builds. East and north lie just outside it."""

    build = models.ForeignKey(IndexBuild, models.CASCADE, related_name="districts")
    west = models.IntegerField()
    south = models.IntegerField()
    east = models.IntegerField()
    north = models.IntegerField()
    tries = models.PositiveSmallIntegerField(default=0)
    percent = models.PositiveSmallIntegerField(default=0)
    is_built = models.BooleanField(default=False)
    scene_count = models.PositiveIntegerField(default=0)
    tiles = models.PositiveIntegerField(default=0)
    tiles_reused = models.PositiveIntegerField(default=0)
    share = models.PositiveIntegerField(default=0, help_text="A share is searched as one.")

    class Meta:
        ordering = ["south", "west"]

    def __str__(self) -> str:
        return f"District {self.west}, {self.south}"


class SharedQuestion(models.Model):
    """A step of a search in a large map. It lasts only until each share has answered."""

    LIFE = timedelta(hours=1)  # longer than any search, so its asker was killed

    index_key = models.UUIDField()
    created_at = models.DateTimeField(db_default=Now())  # so workers' clocks need not agree
    name = models.TextField()
    hints = models.JSONField()
    arrays = models.BinaryField()

    def __str__(self) -> str:
        return self.name

    @classmethod
    def forget_old(cls) -> None:
        cls.objects.filter(created_at__lt=Now() - cls.LIFE).delete()


class ShareAnswer(models.Model):
    question = models.ForeignKey(SharedQuestion, models.CASCADE, related_name="answers")
    share = models.PositiveIntegerField()
    arrays = models.BinaryField(null=True)

    def __str__(self) -> str:
        return f"Share {self.share}"


class GivenScene(models.Model):
    """A scene that came with its boxes. A release that has any places no scenes of its own."""

    COUNTED_AS = "given_scene"  # in its layer's counts

    layer = models.ForeignKey(Layer, models.CASCADE, related_name="given_scenes")
    name = models.TextField()
    point = models.PointField(spatial_index=False)
    boxes = models.JSONField(
        help_text="Class, bearing from true north, elevation, width, height and confidence."
    )

    def __str__(self) -> str:
        return self.name


class ImportJob(models.Model):
    """Files on their way from the browser to a built release."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        PREVIEW = "preview"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    OPEN = (State.QUEUED, State.RUNNING, State.PREVIEW)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    city_name = models.CharField(max_length=100)
    created_at = models.DateTimeField(auto_now_add=True)
    osm_bounds = models.JSONField(null=True, help_text="The box to download from OpenStreetMap.")
    layer_options = models.JSONField(default=dict, help_text="The admin's corrections, by layer.")
    skipped_layers = models.JSONField(default=list, help_text="In the files, but not wanted.")
    dropped_layers = models.JSONField(default=list, help_text="Of the earlier release.")
    previews = models.JSONField(default=list)
    confirmed = models.BooleanField(default=False, help_text="To be imported, not only previewed.")
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    stage = models.TextField(blank=True)
    percent = models.PositiveSmallIntegerField(null=True)
    cancel_requested = models.BooleanField(default=False)
    error = models.TextField(blank=True)
    release = models.ForeignKey(
        Release, models.SET_NULL, null=True, related_name="+", help_text="The one that it made."
    )
    builds = models.ForeignKey(
        Release, models.CASCADE, null=True, related_name="+", help_text="One imported earlier."
    )

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"Import for {self.city_name}"

    def get_absolute_url(self) -> str:
        return reverse("gisdata:job", args=[self.pk])

    @property
    def is_busy(self) -> bool:
        return self.state in (self.State.QUEUED, self.State.RUNNING)
