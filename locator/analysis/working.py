"""Moving a run forward. Any number of processes may do so at once, and any of them may die.

The rows are the truth. A process holds a lock on what it is working on, and loses it if it dies.
"""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from django.db import OperationalError as DatabaseGone

from gisdata import locks
from gisdata.outages import BUG, trouble_of
from gisdata.progress import Progress, silent
from locator.analysis.asking import ask
from locator.analysis.models import Query, Run, RunStage
from locator.analysis.planning import plan
from locator.analysis.reporting import report_on
from locator.building import open_index
from locator.evaluation.forecast import matching_version
from locator.evaluation.paper import only_scenes, with_all_boxes
from locator.indexes.claiming import claim
from locator.indexes.pieces import StorageTrouble
from locator.matching.index import CityIndex
from locator.tasks import KEPT_STOPPING, MOST_ATTEMPTS
from locator.vision.detector import load_detector

_RESULTS = ("error", "checksum", "box_codes", "candidates", "error_m", "rank")

logger = logging.getLogger(__name__)


def prepare(run: Run, progress: Progress = silent) -> None:
    """Plans it and records its models, unless that is done."""
    with _turn(run):
        if run.stage in (RunStage.QUEUED, RunStage.PLANNING):
            progress("Choosing the queries", 0, 1)
            _attempt(run, RunStage.PLANNING)
            run.advance(RunStage.PLANNING, **_models(run))
            plan(run, open_index(run.release))


def has_its_models(run: Run) -> bool:
    return _models(run) == {"detector": run.detector, "model": run.model}


def work_on(run: Run, progress: Progress = silent, seconds: float = math.inf) -> bool:
    """Takes a prepared run to its end, or stops after `seconds` and returns that more is left."""
    if run.stage not in (RunStage.SEARCHING, RunStage.ANALYSING):
        return False
    deadline_s = time.monotonic() + seconds
    with _failing(run):
        _check_models(run)
        total, gallery = run.queries.count(), None
        if run.gallery is not None:
            gallery = only_scenes(open_index(run.release), np.array(run.gallery))
        # The second pass waits for the queries that others hold, and takes over if they died.
        for waits in (False, True):
            number = 0
            while query := run.queries.filter(is_done=False, number__gt=number).first():
                number = query.number
                _check_models(run)  # a detector that is swapped or lost is no miss of a photo's
                progress("Searching", number - 1, total)
                with claim(f"query {query.pk}", waits) as is_ours:
                    if is_ours:
                        # Opened for each query, so that a large map does not gather in memory.
                        _ask_once(query, gallery or open_index(run.release))
                if time.monotonic() > deadline_s:
                    return True
        with _turn(run):
            if run.stage in (RunStage.SEARCHING, RunStage.ANALYSING):
                _attempt(run, RunStage.ANALYSING)
                index = gallery or open_index(run.release)
                report_on(run, with_all_boxes(index) if run.paper_protocol else index, progress)
    return False


def _models(run: Run) -> dict[str, str]:
    detector = "" if run.is_simulated else load_detector().version
    return {"detector": detector, "model": matching_version()}


def _check_models(run: Run) -> None:
    if not has_its_models(run):
        raise ValueError("The models changed while this run was under way. Repeat it.")


def _ask_once(query: Query, index: CityIndex) -> None:
    pending = Query.objects.filter(pk=query.pk, is_done=False)
    attempts = pending.values_list("attempts", flat=True).first()
    if attempts is None:
        return
    pending.update(attempts=attempts + 1)
    try:
        if attempts >= MOST_ATTEMPTS:
            raise ValueError(KEPT_STOPPING)
        ask(query, index)
    except Exception as error:
        if trouble_of(error) or isinstance(error, StorageTrouble):  # no miss of this query's
            raise
        query.error = str(error) if isinstance(error, ValueError) else BUG
        if query.error == BUG:
            logger.exception("Query %s of run %s failed", query.number, query.run_id)
    pending.update(is_done=True, **{name: getattr(query, name) for name in _RESULTS})


def _attempt(run: Run, stage: str) -> None:
    if run.attempts >= MOST_ATTEMPTS:
        raise ValueError(KEPT_STOPPING)
    run.advance(stage, attempts=run.attempts + 1)


@contextmanager
def _turn(run: Run) -> Iterator[None]:
    """For the steps that one process does alone. `run` is up to date inside."""
    with locks.held(run.pk), _failing(run):
        try:
            run.refresh_from_db()
        except Run.DoesNotExist:
            run.stage, run.error = RunStage.FAILED, "The run was deleted."
        yield


@contextmanager
def _failing(run: Run) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        run.advance(RunStage.FAILED, error=str(error))
    except DatabaseGone:
        raise
    except Exception as error:
        if Run.objects.filter(pk=run.pk).exists():  # or else it was just deleted
            logger.exception("Run %s failed", run.pk)
        run.advance(RunStage.FAILED, error=trouble_of(error) or BUG)
