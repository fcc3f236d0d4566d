from importlib import import_module

from django.apps import AppConfig


class SiteConfig(AppConfig):
    name = "geoloc_site"

    def ready(self) -> None:
        import_module("geoloc_site.celery").app.set_default()  # for the tasks of every thread
        import_module("locator.indexes.tasks")  # which Celery would not look for
        import_module("locator.warming")  # which listens for the start of a worker
