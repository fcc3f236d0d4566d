"""A photo's way through the detector's queue, and what a change of detector does to it."""

import io
import time
from types import SimpleNamespace

import numpy as np
import pytest
from django.contrib.auth.models import User
from django.core.files import File

from gisdata import broker
from gisdata.models import City
from locator import observing, tasks
from locator.cases import new_case
from locator.corrections import Corrections, Edit
from locator.positions import point_at
from locator.vision import detector
from locator.vision.boxes import ImageBox, observe_boxes
from locator.vision.choice import HEAD_PATH, chosen_detector
from locator.vision.seeing import CameraOverrides, see_photo
from locator.vision.sightings import observe_labels
from tests.teaching.street import lonlat_at

BOXES = [ImageBox("building", 0.9, 0.3, 1.1, 0.55, 0.9), ImageBox("tree", 0.4, 0.3, 0.5, 0.5, 0.6)]


@pytest.fixture
def case(street):
    photo = File(io.BytesIO(street.with_name("a.png").read_bytes()), "a.png")
    with new_case(
        [photo], owner=User.objects.create_user("owner"), city=City.objects.get()
    ) as case:
        return case


@pytest.fixture
def choose(monkeypatch, tmp_path):
    """Chooses a detector that always sees BOXES. Returns the versions that have detected."""
    runs = []

    def load(_, version):
        def observe(rgb, camera):
            runs.append(version)
            return observe_boxes(BOXES, camera)

        return SimpleNamespace(version=version, observe=observe)

    def choose(name):
        (tmp_path / name).write_text(name)
        monkeypatch.setenv("GEOLOC_DETECTOR", f"mmdet:{tmp_path / name}")
        return runs

    monkeypatch.setattr(detector, "_load", load)
    return choose


def done(kind, job):
    tasks.run_job(kind, str(job.pk))
    job.refresh_from_db()
    return job


def search(case):
    return case.searches.create(release=case.city.active_release, top=1)


def test_a_new_detector_detects_again_and_each_result_names_its_own(case, choose):
    runs = choose("old.pth")
    first, again = done("search", search(case)), done("search", search(case))
    choose("new.pth")
    claim = done("claim", first.claims.create(point=point_at(*lonlat_at(4)[::-1])))
    assert "The detector has changed" in claim.error
    second = done("search", search(case))
    assert [version[:13] for version in runs] == ["mmdet:old.pth", "mmdet:new.pth"]
    first.refresh_from_db()
    assert [s.model_versions[0] for s in (first, again, second)] == [runs[0], *runs]
    assert second.model_versions[0] == chosen_detector().version


def test_stored_boxes_come_back_as_they_were_until_their_class_is_edited(case, choose):
    choose("boxes.pth")
    photo = case.photos.get()
    seen = observing.observe(photo, Corrections())
    assert seen.sightings == observe_boxes(BOXES, seen.camera).sightings
    edit = Edit("delete", "tree", (0.35, 0.25, 0.55, 0.55))
    assert observing.observe(photo, Corrections(edits=(edit,))).sightings == seen.sightings[:1]


def test_a_photos_straight_edges_outlast_a_corrected_camera(case, monkeypatch):
    def observe(rgb, camera):
        return observe_labels(np.zeros((8, 16), np.uint8), camera)

    loaded = SimpleNamespace(version=chosen_detector().version, observe=observe)
    monkeypatch.setattr(detector, "_load", lambda *_: loaded)
    photo = case.photos.get()
    with photo.open("original") as file:
        edges = see_photo(file).edges
    for camera in (CameraOverrides(), CameraOverrides("perspective", 100.0)):
        stored = observing.observe(photo, Corrections(camera=camera)).edges
        assert len(edges) and np.array_equal(stored, edges)


def test_only_the_first_search_of_a_photo_waits_for_the_detector(
    case, choose, monkeypatch, django_capture_on_commit_callbacks
):
    choose("boxes.pth")
    sent = []
    monkeypatch.setattr(broker, "send", lambda task, *message: sent.append((task, message)))
    with django_capture_on_commit_callbacks(execute=True):
        tasks.enqueue(search(case))
    tasks.detect(*sent[0][1])
    with django_capture_on_commit_callbacks(execute=True):
        tasks.enqueue(search(case))
    assert [task for task, _ in sent] == [tasks.detect.name, *[tasks.run_job.name] * 2]
    assert sent[0][1] == sent[1][1]


@pytest.mark.django_db(transaction=True)
def test_detection_has_its_own_queue_and_a_missing_checkpoint_fails_there(case, start_worker):
    job = search(case)
    tasks.enqueue(job)
    with start_worker("--queues=detection", GEOLOC_DETECTOR=f"head:{HEAD_PATH}.gone"):
        deadline_s = time.monotonic() + 120
        while type(job).objects.unfinished().exists():
            assert time.monotonic() < deadline_s
            time.sleep(0.02)
    job.refresh_from_db()
    assert job.stage == "failed" and "head.safetensors.gone, which is missing" in job.error
