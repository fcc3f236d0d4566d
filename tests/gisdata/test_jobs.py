"""Imports from the browser, and what is left when they fail, are cancelled or are killed."""

import os
import signal

import psycopg
import pytest
from django.contrib.messages import get_messages
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.urls import reverse

from geoloc_site.services import wait_until
from gisdata import broker, jobs, limits, locks
from gisdata.cleanup import clean_up, folder_of
from gisdata.models import City, GisObject, ImportJob, Layer, Release, SceneTile
from locator.building import open_index
from tests.gisdata.files import command, points, write

UPLOAD = "/maps/imports/"


@pytest.fixture
def job(town, tmp_path, transactional_db):
    """More trees for a built town, previewed and confirmed."""
    command("import_gis", town)
    command("build_descriptors")
    trees = write(tmp_path / "trees.gpkg", points(30))
    job = jobs.start("Town", [SimpleUploadedFile(trees.name, trees.read_bytes())])
    jobs.run(str(job.pk))
    jobs.resume(job, confirmed=True)
    return job


@pytest.fixture
def check_untouched(job, settings):
    def rows():
        return [model.objects.count() for model in (Release, Layer, GisObject, SceneTile)]

    before, active = rows(), City.objects.get().active_release

    def check():
        assert rows() == before
        assert City.objects.get().active_release == active
        assert not list(settings.GISDATA_UPLOAD_ROOT.iterdir())
        assert not default_storage.exists(folder_of(job))

    return check


@pytest.mark.parametrize("last_table", ["gisdata_release_layers", "gisdata_scenetile"])
def test_a_killed_worker_leaves_only_the_upload(
    job, check_untouched, start_worker, last_table, monkeypatch
):
    """Holding a table stops the worker at the end of the import, or of the build."""
    address = {key: connection.get_connection_params()[key] for key in ("host", "user", "dbname")}
    with psycopg.connect(**address) as obstacle:
        obstacle.execute(f"LOCK {last_table} IN SHARE MODE")
        waiting = f"SELECT FROM pg_locks WHERE NOT granted AND relation = '{last_table}'::regclass"
        with start_worker() as worker:
            wait_until(lambda: obstacle.execute(waiting).rowcount > 0, "It never got there.")
            clean_up()
            assert ImportJob.objects.get().state == "running"
            assert open_index(City.objects.get().active_release).scene_count
            os.killpg(worker.pid, signal.SIGKILL)
    wait_until(lambda: not locks.is_held(job.pk), "Its lock stayed.")
    monkeypatch.setattr(broker, "may_be_leased", lambda job_id: False)  # as it will be in 15 s
    clean_up()
    assert "worker stopped" in ImportJob.objects.get(state="preview").error
    assert default_storage.exists(f"{folder_of(job)}/trees.gpkg")
    jobs.cancel(job)
    check_untouched()


@pytest.mark.parametrize("stage", ["Reading trees", "Describing scenes", "Storing scenes"])
def test_a_cancelled_job_leaves_nothing(job, check_untouched, monkeypatch, stage):
    def cancel_at_the_stage(watch, name, done, total, report=jobs._Watch.__call__):
        if name == stage:
            jobs.cancel(job)
        report(watch, name, done, total)

    monkeypatch.setattr(jobs._Watch, "__call__", cancel_at_the_stage)
    jobs.run(str(job.pk))
    assert ImportJob.objects.get().state == "cancelled"
    check_untouched()


def test_an_import_that_keeps_stopping_the_database_gives_up(job, monkeypatch):
    def stop_the_database(release, progress):
        connection.cursor().execute("SELECT pg_terminate_backend(pg_backend_pid())")

    monkeypatch.setattr("locator.building.build_release", stop_the_database)
    jobs.run(str(job.pk))
    assert "database stopped 3 times" in ImportJob.objects.get(state="preview").error
    assert Release.objects.count() == 1


def test_a_message_that_comes_twice_makes_one_release_and_activates_nothing(job):
    jobs.run(str(job.pk))
    jobs.run(str(job.pk))
    assert [release.status for release in Release.objects.all()] == ["ready", "active"]


def test_a_refused_import_goes_back_to_its_preview_with_its_files(job):
    ImportJob.objects.update(layer_options={"trees": {"swap_axes": True}})
    jobs.run(str(job.pk))
    job.refresh_from_db()
    assert job.state == "preview" and "km from the rest" in job.error
    assert default_storage.exists(f"{folder_of(job)}/trees.gpkg")


def test_an_upload_past_the_limit_is_refused_unread(admin_client):
    reply = admin_client.post(UPLOAD, {"city": "Town"}, CONTENT_LENGTH=limits.MAX_UPLOAD_BYTES + 1)
    assert [str(message) for message in get_messages(reply.wsgi_request)] == [
        limits.UPLOAD_TOO_LARGE
    ]
    assert not hasattr(reply.wsgi_request, "_files")


def test_an_upload_needs_its_csrf_token(admin_client):
    admin_client.handler.enforce_csrf_checks = True
    assert admin_client.post(UPLOAD, {"city": "Town"}).status_code == 403


def test_only_admins_reach_the_map_pages(job, client, django_user_model):
    client.force_login(django_user_model.objects.create_user("investigator"))
    pages = ["/maps/", UPLOAD, job.get_absolute_url(), Release.objects.get().get_absolute_url()]
    assert {client.post(page, {"step": "delete"}).status_code for page in pages} == {403}


def test_every_model_opens_in_djangos_admin(job, admin_client):
    for model in (City, Release, Layer, GisObject, SceneTile, ImportJob):
        name = f"admin:gisdata_{model._meta.model_name}"
        one = reverse(f"{name}_change", args=[model.objects.first().pk])
        for page in (reverse(f"{name}_changelist"), one):
            assert admin_client.get(page).status_code == 200
