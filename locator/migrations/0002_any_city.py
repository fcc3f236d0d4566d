import django.db.models.deletion
from django.db import migrations, models

import locator.models


class Migration(migrations.Migration):
    dependencies = [("gisdata", "0001_initial"), ("locator", "0001_initial")]

    operations = [
        migrations.AlterField(
            model_name="case",
            name="city",
            field=models.ForeignKey(
                help_text="If it is known.",
                null=True,
                on_delete=locator.models.protect_unless_examples,
                related_name="cases",
                to="gisdata.city",
            ),
        ),
        migrations.AlterField(
            model_name="search",
            name="release",
            field=models.ForeignKey(
                help_text="None is every city.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="searches",
                to="gisdata.release",
            ),
        ),
        migrations.AddField(
            model_name="search",
            name="world",
            field=models.JSONField(help_text="What the worldwide model suggested.", null=True),
        ),
        migrations.CreateModel(
            name="SearchedCity",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveSmallIntegerField()),
                (
                    "prior",
                    models.FloatField(
                        help_text="The worldwide model's. It only sets the order.", null=True
                    ),
                ),
                (
                    "probability",
                    models.FloatField(help_text="That one of its places is right.", null=True),
                ),
                ("passed_over", models.TextField(blank=True, help_text="Why it gave no places.")),
                (
                    "release",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="gisdata.release",
                    ),
                ),
                (
                    "search",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="cities",
                        to="locator.search",
                    ),
                ),
            ],
            options={"ordering": ["position"]},
        ),
        migrations.AddField(
            model_name="candidate",
            name="release",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="gisdata.release",
            ),
        ),
        migrations.RunSQL(
            [
                "UPDATE locator_candidate SET release_id = search.release_id"
                " FROM locator_search AS search WHERE search.id = search_id",
                # PostgreSQL alters no table whose foreign keys are still to be checked.
                "SET CONSTRAINTS ALL IMMEDIATE",
            ],
            migrations.RunSQL.noop,
        ),
        migrations.AlterField(
            model_name="candidate",
            name="release",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="gisdata.release"
            ),
        ),
    ]
