import shutil

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import migrations, models


def store_waiting_imports(apps, schema_editor):
    """Their files lay in a folder that only this machine has."""
    for job_id in apps.get_model("gisdata", "ImportJob").objects.values_list("pk", flat=True):
        folder = settings.GISDATA_UPLOAD_ROOT / str(job_id)
        for path in folder.glob("*"):
            key = f"imports/{job_id}/{path.name}"
            default_storage.delete(key)
            with path.open("rb") as file:
                default_storage.save(key, File(file))
        shutil.rmtree(folder, ignore_errors=True)


def create_cache_table(apps, schema_editor):
    call_command("createcachetable", database=schema_editor.connection.alias, verbosity=0)


class Migration(migrations.Migration):
    dependencies = [("locator", "0002_any_city"), ("gisdata", "0002_given_scenes")]

    operations = [
        migrations.CreateModel(
            name="LooseFolder",
            fields=[("key", models.TextField(primary_key=True, serialize=False))],
        ),
        migrations.RunPython(create_cache_table, migrations.RunPython.noop),
        migrations.RunPython(store_waiting_imports, migrations.RunPython.noop),
    ]
