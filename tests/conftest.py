"""Fixtures for every test. `./run test` gives each run its own PostGIS, Redis and GEOLOC_HOME."""

import os
import uuid
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None
)
hypothesis_settings.load_profile("seeded")

# Playwright runs an event loop in the test's thread, which Django takes for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
os.environ["GEOLOC_WARM_UP"] = "0"  # most workers here live for one task


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the real data in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def start_worker(django_db_setup):
    """`with start_worker() as process:` runs a real Celery worker on the test database.

    It sees only committed rows, so use it with `transactional_db` or `live_server`.
    """
    from django.conf import settings
    from django.db import connection

    from geoloc_site.home import Home
    from geoloc_site.serving import worker

    server = Home(settings.GEOLOC_HOME).database_url.rpartition("/")[0]
    database_url = f"{server}/{connection.settings_dict['NAME']}"
    return lambda *options, **environment: worker(
        *options, **{"DATABASE_URL": database_url, "GEOLOC_WORKERS": "1"} | environment
    )


@pytest.fixture
def worker(start_worker, transactional_db):
    with start_worker() as process:
        yield process


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    from geoloc_site.programs import chromium

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium())


@pytest.fixture
def page(browser):
    """A Chromium page that fails its test on any uncaught script error."""
    errors = []
    with browser.new_context(viewport={"width": 1360, "height": 900}) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


@pytest.fixture(scope="session")
def s3_server():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    yield "http://{}:{}".format(*server.get_host_and_port())
    server.stop()


@pytest.fixture
def s3(s3_server, settings, monkeypatch):
    """Keeps files in a new bucket on loopback, here and in the workers that the test starts."""
    import boto3

    bucket = uuid.uuid4().hex
    for name, value in {
        "GEOLOC_S3_BUCKET": bucket,
        "AWS_ENDPOINT_URL": s3_server,
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(name, value)
    backend = {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": {"bucket_name": bucket}}
    settings.STORAGES = settings.STORAGES | {"default": backend}
    return boto3.Session().resource("s3").create_bucket(Bucket=bucket)
