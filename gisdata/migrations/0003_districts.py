import shutil
import uuid

import django.db.models.deletion
import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models


def move_indexes(apps, schema_editor):
    """They had a folder beside the storage's."""
    for folder in (settings.GEOLOC_HOME / "indexes").glob("*"):
        if not (settings.GISDATA_INDEX_ROOT / folder.name).exists():
            shutil.move(folder, settings.GISDATA_INDEX_ROOT)


class Migration(migrations.Migration):
    dependencies = [
        ("gisdata", "0002_given_scenes"),
    ]

    operations = [
        migrations.RunPython(move_indexes, migrations.RunPython.noop),
        migrations.CreateModel(
            name="SharedQuestion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("index_key", models.UUIDField()),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("name", models.TextField()),
                ("hints", models.JSONField()),
                ("arrays", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="IndexBuild",
            fields=[
                ("key", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("stamp", models.TextField(help_text="Of the model that describes the scenes.")),
                (
                    "reuse",
                    models.JSONField(
                        help_text="The keys of the indexes that it may take tiles from."
                    ),
                ),
                (
                    "follows_ways",
                    models.BooleanField(help_text="Whether the map has roads, in any district."),
                ),
                (
                    "release",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="index_builds",
                        to="gisdata.release",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="District",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("west", models.IntegerField()),
                ("south", models.IntegerField()),
                ("east", models.IntegerField()),
                ("north", models.IntegerField()),
                ("tries", models.PositiveSmallIntegerField(default=0)),
                ("percent", models.PositiveSmallIntegerField(default=0)),
                ("is_built", models.BooleanField(default=False)),
                ("scene_count", models.PositiveIntegerField(default=0)),
                ("tiles", models.PositiveIntegerField(default=0)),
                ("tiles_reused", models.PositiveIntegerField(default=0)),
                (
                    "share",
                    models.PositiveIntegerField(default=0, help_text="A share is searched as one."),
                ),
                (
                    "build",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="districts",
                        to="gisdata.indexbuild",
                    ),
                ),
            ],
            options={
                "ordering": ["south", "west"],
            },
        ),
        migrations.CreateModel(
            name="ShareAnswer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("share", models.PositiveIntegerField()),
                ("arrays", models.BinaryField(null=True)),
                (
                    "question",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="answers",
                        to="gisdata.sharedquestion",
                    ),
                ),
            ],
        ),
    ]
