from django.urls import include, path, re_path

from locator import views

urlpatterns = [
    path("", views.home, name="home"),
    path("cases/<uuid:pk>/", views.case, name="case"),
    path("account/", include("locator.accounts.urls")),
    path("analysis/", include("locator.analysis.urls")),
    path("api/", include("locator.api.urls")),
    re_path(r"^api/.*[^/]$", views.add_slash),
]
