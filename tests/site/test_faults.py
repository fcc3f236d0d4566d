"""The fault script's short form, and the rules behind it that need no whole site."""

import socket
import subprocess
import sys
from contextlib import contextmanager
from datetime import timedelta

import psycopg
import pytest
from botocore.exceptions import EndpointConnectionError
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone
from redis import Redis

from geoloc_site.home import PROJECT_ROOT, Home
from geoloc_site.recovery import send_lost_jobs
from gisdata import broker, locks
from gisdata.models import City, ImportJob
from locator import tasks
from locator.analysis.models import Run
from locator.loose_folders import LooseFolder
from locator.models import Case, Claim, Stage
from locator.positions import point_at
from tests.site.test_storage import PHOTO, open_case
from tests.web.conftest import client_of


def test_the_short_form_of_the_fault_script(tmp_path):
    command = [sys.executable, "-m", "benchmarks.faults", "--short", "--log", tmp_path / "log"]
    done = subprocess.run(command, cwd=PROJECT_ROOT, capture_output=True, text=True)
    told = done.stdout + done.stderr + (tmp_path / "log").read_text()[-3000:]
    assert done.returncode == 0 and "storm: holds" in done.stdout, told


@pytest.fixture
def search(transactional_db):
    return Case.objects.create().searches.create()


def attempt(search, work):
    tasks._attempt("search", str(search.pk), work)
    search.refresh_from_db()
    return search.stage, search.attempts


@contextmanager
def another_session():
    address = {key: connection.get_connection_params()[key] for key in ("host", "user", "dbname")}
    with psycopg.connect(**address, autocommit=True) as session:
        yield session


def lose_the_database(_):
    connection.cursor().execute("SELECT pg_terminate_backend(pg_backend_pid())")


def lose_the_bucket(_):
    raise EndpointConnectionError(endpoint_url="the bucket")


@pytest.mark.parametrize("outage", [lose_the_database, lose_the_bucket])
def test_an_outage_costs_no_try_until_the_job_is_old(search, outage):
    assert {attempt(search, outage) for _ in range(5)} == {("queued", 0)}
    search.advance(Stage.QUEUED, created_at=timezone.now() - timedelta(days=1))
    assert [attempt(search, outage)[0] for _ in range(4)][-1] == "failed"


def test_only_a_last_try_has_the_machine_to_itself(search):
    def look(_):
        with another_session() as other:
            ask = "SELECT pg_try_advisory_lock_shared(hashtextextended(%s, 0))"
            others_may_run.extend(
                other.execute(ask, [f"machine {socket.gethostname()}"]).fetchone()
            )

    others_may_run = []
    assert [attempt(search, look)[0] for _ in range(4)] == ["queued"] * 3 + ["failed"]
    assert others_may_run == [True, True, False]


def test_a_second_message_for_a_running_job_does_nothing(search):
    with another_session() as other:
        other.execute("SELECT pg_advisory_lock(hashtextextended(%s, 0))", [str(search.pk)])
        assert attempt(search, pytest.fail) == ("queued", 0)


def test_each_lost_job_is_sent_once_and_no_other(search, settings, monkeypatch):
    redis = Redis(unix_socket_path=str(Home(settings.GEOLOC_HOME).sockets / "redis"))
    monkeypatch.setattr(broker, "LEASE_S", 0)  # however new this Redis is
    running, _ = (search.case.searches.create(stage=stage) for stage in ("ranking", "done"))
    claim = Claim.objects.create(search=search, point=point_at(60, 10))
    job, note = ImportJob.objects.create(), LooseFolder.objects.create(key="cases/gone")
    city = City.objects.create(origin_lon=10, origin_lat=60)
    run = Run.objects.create(release=city.releases.create(number=1, bounds=[]), is_simulated=True)
    redis.flushall()
    with locks.held(running.pk):
        send_lost_jobs()
        send_lost_jobs()
    lost = {str(one.pk) for one in (search, claim, job, note, run)}
    assert broker.waiting() == {"search", "claim", *lost}
    assert (redis.llen("celery"), redis.llen("maps")) == (3, 1 + settings.CELERY_WORKER_CONCURRENCY)
    redis.flushall()


def test_a_bug_and_a_missing_file_are_stated(admin_client, admin_user, monkeypatch):
    photo, api = open_case(PHOTO, owner=admin_user).photos.get(), client_of(admin_user)
    default_storage.delete(photo.key("original"))
    reply = api.get(f"/api/photos/{photo.pk}/original/")
    assert reply.status_code == 404 and "file is missing" in reply.json()["detail"]

    monkeypatch.setattr("gisdata.views.clean_up", lambda: {}["private detail"])
    admin_client.raise_request_exception = False
    reply = admin_client.get("/maps/")
    assert reply.status_code == 500
    assert "Its log has the details" in reply.text and "private detail" not in reply.text


def test_a_failing_bucket_is_named_by_health_pages_and_backups(s3, admin_user, client, tmp_path):
    assert client.get("/health").json()["storage"]
    s3.delete()
    assert not client.get("/health").json()["storage"]
    client.force_login(admin_user)
    reply = client.post(
        "/maps/imports/", {"city": "Town", "files": ContentFile("x,y", "trees.csv")}
    )
    assert reply.status_code == 503 and "file storage failed" in reply.text
    with pytest.raises(CommandError, match="file storage failed.*NoSuchBucket"):
        call_command("backup", tmp_path / "backup.zip")
