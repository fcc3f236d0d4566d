import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "geoloc_site.settings")

app = Celery("geoloc")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
