"""A real worker, with a folder of its own and only the bucket in common."""

import os
import signal
from contextlib import ExitStack

import numpy as np
import psycopg
import pytest
from django.conf import settings
from django.db import connection

from geoloc_site.services import wait_until
from gisdata import locks
from gisdata.models import District
from locator import building
from locator.indexes import districts, sharing
from locator.matching.ranking import rank
from locator.witness.parsing import parse_description
from locator.witness.ranking import rank_sketch
from tests.indexes.conftest import places

pytestmark = pytest.mark.django_db(transaction=True)


def test_a_worker_helps_and_its_work_is_taken_over_when_it_dies(
    s3, release, whole, view, start_worker, tmp_path, monkeypatch
):
    """Holding the table of scenes stops the worker at the end of a district."""
    address = {key: connection.get_connection_params()[key] for key in ("host", "user", "dbname")}
    waiting = "SELECT FROM pg_locks WHERE NOT granted AND relation = 'gisdata_scenetile'::regclass"
    built_here, real = [], districts._build_district

    def build_after_the_worker(district, watch):
        if not built_here:
            wait_until(lambda: District.objects.filter(is_built=True).exists(), "It never helped.")
        built_here.append(district)
        real(district, watch)

    far = {"GEOLOC_HOME": str(tmp_path / "far"), "CELERY_BROKER_URL": settings.CELERY_BROKER_URL}
    with start_worker(**far) as worker, ExitStack() as stack:
        monkeypatch.setattr(districts, "_build_district", build_after_the_worker)
        assert building.build_release(release).scenes == whole.scene_count > 0
        assert 0 < len(built_here) < 4

        # Where this process may fetch nothing, the worker answers for every share.
        expected = places(rank(whole, view, method="pyramid", top=3))
        sketch = parse_description("two trees on the left and a building on the right").sketch
        from_words = places(rank_sketch(whole, sketch))
        index = building.open_index(release)
        with monkeypatch.context() as patch:
            patch.setattr(sharing, "_fetch_one", lambda waiting: False)
            patch.setattr(sharing, "PATIENCE_S", 1.0)
            assert np.array_equal(places(rank(index, view, method="pyramid", top=3)), expected)
            assert places(rank_sketch(index, sketch)) == pytest.approx(from_words)
        assert not list(release.index_folder.glob("share-*"))
        assert len(list((tmp_path / "far").rglob("share-*"))) == 4

        def kill_the_worker_first(district, watch):
            if worker.poll() is None:
                wait_until(lambda: obstacle.execute(waiting).rowcount > 0, "It never got there.")
                others = District.objects.filter(is_built=False).exclude(pk=district.pk)
                assert any(locks.is_held(f"district {other.pk}") for other in others)
                os.killpg(worker.pid, signal.SIGKILL)
                worker.wait()
                obstacle.rollback()
            real(district, watch)

        obstacle = stack.enter_context(psycopg.connect(**address))
        obstacle.execute("LOCK gisdata_scenetile IN SHARE MODE")
        monkeypatch.setattr(districts, "_build_district", kill_the_worker_first)
        assert building.build_release(release, afresh=True).scenes == whole.scene_count
    assert sorted(District.objects.values_list("tries", flat=True)) == [1, 1, 1, 2]
    found = rank(building.open_index(release), view, method="pyramid", top=3)
    assert np.array_equal(places(found), expected)
