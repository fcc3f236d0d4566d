from typing import Any

from celery import shared_task
from celery.signals import worker_ready
from django.db import connection

from gisdata import jobs
from gisdata.cleanup import clean_up
from gisdata.models import ImportJob


@shared_task
def run_job(job_id: str) -> None:
    jobs.run(job_id)


@worker_ready.connect
def recover(**_: Any) -> None:
    """The database knows what is queued, even if the broker has lost it."""
    clean_up()
    for job in ImportJob.objects.filter(state=ImportJob.State.QUEUED):
        jobs.send(job)
    connection.close()
