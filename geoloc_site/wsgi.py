import gc
import os
from importlib import import_module

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from geoloc_site.home import Home

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "geoloc_site.settings")

gc.disable()  # imports make no garbage, and collecting takes a fifth of their time
application = get_wsgi_application()
# A new connection costs more than most requests. Workers keep none: closing frees their locks.
settings.DATABASES["default"].update(CONN_MAX_AGE=600, CONN_HEALTH_CHECKS=True)
import_module(settings.ROOT_URLCONF)  # or each process's first visitor waits for the views
gc.freeze()  # or every full collection walks all of that again, in the middle of a request
gc.enable()
Home(settings.GEOLOC_HOME).remember_url(settings.GEOLOC_URL)
