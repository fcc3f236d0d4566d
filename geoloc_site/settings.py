"""Django's settings. docs/deploy.md lists the environment variables."""

import os
from urllib.parse import urlsplit

import dj_database_url

from geoloc_site.home import ASSETS_ROOT, Home
from geoloc_site.programs import conda_library
from gisdata.limits import MAX_UPLOAD_FILES

# numpy's products are all small here, and its idle threads spin on the cores that torch needs.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

_home = Home.from_environment()
GEOLOC_HOME = _home.root
GEOLOC_URL = os.environ.get("GEOLOC_URL", "http://127.0.0.1:8000").rstrip("/")

SECRET_KEY = os.environ.get("GEOLOC_SECRET_KEY") or _home.secret_key()
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost", urlsplit(GEOLOC_URL).hostname]
CSRF_TRUSTED_ORIGINS = [GEOLOC_URL]
if GEOLOC_URL.startswith("https:"):  # so a proxy in front ends TLS
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_REDIRECT_EXEMPT = ["^health$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
SILENCED_SYSTEM_CHECKS = [
    "security.W021",  # browsers' preload list is the domain owner's choice
    "gis.W001",  # about the system's GDAL, which never sees a user's file or CRS
]

INSTALLED_APPS = [
    "geoloc_site",
    "locator",
    "locator.analysis",
    "gisdata",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "django.contrib.gis",
    "leaflet",
    "rest_framework",
    "rest_framework.authtoken",
    "rest_framework_gis",
    "drf_spectacular",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "geoloc_site.failures.TroubleMiddleware",
]
ROOT_URLCONF = "geoloc_site.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_ROOT / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
]

DATABASES = {
    "default": dj_database_url.parse(
        os.environ.get("DATABASE_URL") or _home.database_url,
        engine="django.contrib.gis.db.backends.postgis",
    )
}
DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 30)
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
GDAL_LIBRARY_PATH = conda_library("gdal")
GEOS_LIBRARY_PATH = conda_library("geos_c")

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
PASSWORD_RESET_TIMEOUT = 24 * 3600  # also the life of a sign-in link
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "home"
TIME_ZONE = "UTC"

# With no mail server, an admin hands out password links instead.
EMAIL_HOST = os.environ.get("GEOLOC_EMAIL_HOST", "")
EMAIL_PORT = int(os.environ.get("GEOLOC_EMAIL_PORT", "587"))
EMAIL_HOST_USER = os.environ.get("GEOLOC_EMAIL_USER", "")
EMAIL_HOST_PASSWORD = os.environ.get("GEOLOC_EMAIL_PASSWORD", "")
EMAIL_USE_TLS = True
DEFAULT_FROM_EMAIL = os.environ.get("GEOLOC_EMAIL_FROM", EMAIL_HOST_USER)

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "rest_framework.authentication.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
    "PAGE_SIZE": 24,
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "DEFAULT_THROTTLE_RATES": {
        "uploads": os.environ.get("GEOLOC_UPLOAD_RATE", "120/hour"),
        "searches": os.environ.get("GEOLOC_SEARCH_RATE", "600/hour"),
    },
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Geoloc",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_NAME_OVERRIDES": {"LabelEnum": "locator.api.options.LABEL_NAMES"},
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
}
# In the database, so that all web servers count requests together.
CACHES = {
    "default": {"BACKEND": "django.core.cache.backends.db.DatabaseCache", "LOCATION": "rate_limits"}
}

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_ROOT / "static"]
WHITENOISE_USE_FINDERS = True  # so that there is no collectstatic step
MEDIA_ROOT = _home.folder("media")  # never served directly: views check who asks
STORAGES: dict[str, dict] = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if _bucket := os.environ.get("GEOLOC_S3_BUCKET"):  # boto3 reads the AWS_* variables itself
    from botocore.config import Config

    _patience = Config(connect_timeout=5, retries={"mode": "standard"})  # by default 5 minutes
    STORAGES["default"] = {
        "BACKEND": "storages.backends.s3.S3Storage",
        "OPTIONS": {"bucket_name": _bucket, "max_memory_size": 2**24, "client_config": _patience},
    }
DATA_UPLOAD_MAX_NUMBER_FILES = MAX_UPLOAD_FILES
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000  # a preview has about ten for each layer
FILE_UPLOAD_HANDLERS = [
    "geoloc_site.failures.RoomCheckingUploadHandler",
    "django.core.files.uploadhandler.TemporaryFileUploadHandler",
]
FILE_UPLOAD_TEMP_DIR = _home.folder("tmp")

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"console": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}},
}

CELERY_BROKER_URL = os.environ.get("CELERY_BROKER_URL") or _home.broker_url
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_CONCURRENCY = int(os.environ.get("GEOLOC_WORKERS", "2"))
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
# Imports and builds have a queue and a worker of their own, so that searches never wait for them.
# So has the detector, whose worker is the only one that needs a GPU.
CELERY_TASK_QUEUES = {name: {"routing_key": name} for name in ("celery", "maps", "detection")}
CELERY_TASK_ROUTES = {
    "gisdata.*": {"queue": "maps"},
    "locator.analysis.*": {"queue": "maps"},
    "locator.tasks.detect": {"queue": "detection"},
}
# GEOLOC_DETECTOR chooses the detector. locator/vision/choice.py reads it, also without Django.
GEOLOC_DETECTION_WORKERS = int(os.environ.get("GEOLOC_DETECTION_WORKERS", "1"))

# No outside tile server: it would learn where an investigation is looking.
LEAFLET_CONFIG = {"TILES": [], "RESET_VIEW": False, "ATTRIBUTION_PREFIX": ""}
GEOLOC_OUTSIDE_TILES = {
    "url": os.environ.get("GEOLOC_TILE_URL", ""),
    "attribution": os.environ.get("GEOLOC_TILE_ATTRIBUTION", ""),
}

GEOLOC_WORLD_MODEL = os.environ.get("GEOLOC_WORLD_MODEL", "")  # a checkpoint: see docs/world.md

GISDATA_INDEX_ROOT = _home.folder("media/indexes")
GISDATA_UPLOAD_ROOT = _home.folder("uploads")  # only scratch space for reading them
GISDATA_TILE_ROOT = _home.folder("tiles")
# Behind the box of a new city, and only when the admin asks for it.
GISDATA_WORLD_TILES = {
    "url": "https://tile.openstreetmap.org/{z}/{x}/{y}.png",
    "attribution": '© <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a>',
}
GISDATA_RELEASE_BUILDER = "locator.building.build_release"
GISDATA_USER_AGENT = (
    f"Geoloc/0.1 (city map import; {os.environ.get('GEOLOC_CONTACT', 'self-hosted')})"
)
GISDATA_OVERPASS_URL = os.environ.get(
    "GEOLOC_OVERPASS_URL", "https://overpass-api.de/api/interpreter"
)
