from typing import Any

from celery import shared_task
from celery.signals import worker_ready
from django.db import connection

from gisdata import jobs
from gisdata.cleanup import clean_up


@shared_task  # acknowledged as it starts, so that however long it takes Redis never repeats it
def run_job(job_id: str) -> None:
    jobs.run(job_id)


@worker_ready.connect
def _clean_up(**_: Any) -> None:
    try:
        clean_up()
    finally:
        connection.close()
