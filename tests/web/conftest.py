"""Central Helsinki with a solved case in it: made once, then put back for each test."""

import shutil
import tempfile
from pathlib import Path

import pyogrio
import pytest
from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.core.cache import cache
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection, transaction
from pyproj import Transformer
from rest_framework.authtoken.models import Token
from rest_framework.test import APIClient

from gisdata.models import City
from locator.cases import copy_example
from locator.models import Case
from locator.searching import run_search
from locator.tasks import run_job

PANORAMA_LONLAT = (4.923009, 52.378935)  # of Amsterdam's 10.jpg, a view with no close rival


def _tables():
    models = apps.get_models(include_auto_created=True)
    names = {m._meta.db_table for m in models if m._meta.app_label in ("gisdata", "locator")}
    return [*names, "auth_user"]


def _copy_files(source, target):
    shutil.copytree(source / "media", target / "media", copy_function=_link, dirs_exist_ok=True)


def _link(source, target):
    if not Path(target).exists():
        Path(target).hardlink_to(source)


@pytest.fixture(scope="session")
def saved_helsinki(django_db_setup, django_db_blocker):
    saved = settings.GEOLOC_HOME / "saved"
    if saved.exists():
        return saved
    with django_db_blocker.unblock(), connection.cursor() as cursor:
        call_command("load_demo")
        example = Case.objects.examples().earliest("created_at")
        case = copy_example(example, User.objects.create_user("owner"))
        run_search(case.searches.create(release=case.city.active_release))
        _copy_files(settings.GEOLOC_HOME, saved)
        cursor.execute("CREATE SCHEMA saved")
        for table in _tables():
            cursor.execute(f"CREATE TABLE saved.{table} AS TABLE {table}")
        cursor.execute(f"TRUNCATE {', '.join(_tables())} CASCADE")
    return saved


@pytest.fixture
def helsinki(saved_helsinki, db):
    with transaction.atomic(), connection.cursor() as cursor:
        for table in _tables():
            cursor.execute(f"INSERT INTO {table} TABLE saved.{table}")
    _copy_files(saved_helsinki, settings.GEOLOC_HOME)
    cache.clear()  # of the rate limits
    return City.objects.get()


@pytest.fixture
def case(helsinki):
    """A simulated panorama with one finished search."""
    return Case.objects.get(owner__username="owner")


@pytest.fixture
def search(case):
    return case.searches.get()


def path_of(case, form):
    return default_storage.path(case.photos.get().key(form))


def client_of(user):
    client = APIClient()
    client.credentials(HTTP_AUTHORIZATION=f"Token {Token.objects.get_or_create(user=user)[0].key}")
    return client


@pytest.fixture
def api(case):
    return client_of(case.owner)


@pytest.fixture
def finish(api):
    """Does a worker's part for a queued search or claim, and returns what the API then says."""

    def finish(job, kind="search"):
        assert job.get("stage") == "queued", job
        run_job(kind, job["id"])
        return api.get(f"/api/{'searches' if kind == 'search' else 'claims'}/{job['id']}/").json()

    return finish


def import_surroundings(town, lon, lat):
    """A real town's map, cut to 500 x 500 m around a point that is off its centre."""
    box = (lon - 0.0045, lat - 0.002, lon + 0.003, lat + 0.0025)
    with tempfile.TemporaryDirectory() as folder:
        for name in ("building", "road", "water", "path"):
            source = town / "map" / f"{name}.shp.zip"
            to_source = Transformer.from_crs(4326, pyogrio.read_info(source)["crs"], always_xy=True)
            meta, _, wkb, _ = pyogrio.raw.read(source, bbox=to_source.transform_bounds(*box))
            if len(wkb):
                path = f"{folder}/{name}.geojson"
                pyogrio.raw.write(path, wkb, [], [], crs=meta["crs"], geometry_type="Unknown")
        call_command("import_gis", folder, city=town.name.title())
    call_command("build_descriptors", city=town.name.title())


@pytest.fixture
def amsterdam(shared_data, db):
    """The real map around a real panorama, whose path this returns."""
    town = shared_data / "towns" / "amsterdam"
    import_surroundings(town, *PANORAMA_LONLAT)
    return town / "photos" / "10.jpg"
