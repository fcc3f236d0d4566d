from django.contrib import admin
from django.urls import include, path

from geoloc_site.health import health
from geoloc_site.sign_in import sign_in_once

handler404 = "locator.views.not_found"
urlpatterns = [
    path("admin/", admin.site.urls),
    path("welcome/<int:user_id>/<token>/", sign_in_once, name="sign-in-once"),
    path("health", health),
    path("maps/", include("gisdata.urls")),
    path("", include("locator.urls")),
]
handler500 = "geoloc_site.failures.server_error"
