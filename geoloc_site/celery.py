import os

from celery import Celery
from celery.signals import worker_process_init
from django.conf import settings
from django.core.files.storage import default_storage, storages

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "geoloc_site.settings")

app = Celery("geoloc")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.steps["consumer"].add("geoloc_site.recovery:Recovery")


@worker_process_init.connect
def _renew_storage(**_: object) -> None:
    """Forked processes must not talk to a bucket through their parent's open sockets."""
    default_storage._wrapped = storages.create_storage(settings.STORAGES["default"])
