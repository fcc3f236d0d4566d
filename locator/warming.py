"""A worker loads its models when it starts, so that the first search does not wait for them."""

import logging
import os
import socket

import numpy as np
from celery import shared_task
from celery.signals import worker_ready
from celery.worker.consumer import Consumer

from gisdata import locks
from locator.models import Case, Search
from locator.tasks import warm_up
from locator.vision.choice import DetectorError

STALE_S = 60  # by then its worker has had real work, or is gone

logger = logging.getLogger(__name__)


@worker_ready.connect
def _send_warm_ups(sender: Consumer, **_: object) -> None:
    if os.environ.get("GEOLOC_WARM_UP") == "0":
        return
    for queue, task in (("detection", warm_detector), ("celery", warm_ranking)):
        if queue in sender.app.amqp.queues.consume_from:
            for _process in range(sender.controller.concurrency):
                task.apply_async(queue=queue, expires=STALE_S)


@shared_task
def warm_detector() -> None:
    from locator.vision.detector import load_detector
    from locator.vision.seeing import NO_OVERRIDES

    rgb = np.random.default_rng(0).integers(256, size=(224, 224, 3), dtype=np.uint8)
    try:
        load_detector().observe(rgb, NO_OVERRIDES.camera_for(rgb))
    except DetectorError as error:
        logger.warning("%s", error)


@shared_task
def warm_ranking() -> None:
    """Only an example gives it something to rank. Without one, it still saves the imports."""
    from locator.searching import Query
    from locator.witness.parsing import parse_description

    example = Case.objects.examples().filter(city__active_release__isnull=False).last()
    if example is None:
        return
    with locks.held(f"warming {socket.gethostname()}"):  # one compiles, and the others read that
        warm_up(example.pk)
        sketch = parse_description("a building on the left, and a tree").sketch
        query = Query(Search(release=example.city.active_release), [], sketch)
        query.describe(query.rank(query.search.hints, top=1).candidates[0])
