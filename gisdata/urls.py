from django.urls import path

from gisdata import views

app_name = "gisdata"
urlpatterns = [
    path("", views.cities, name="cities"),
    path("imports/", views.upload, name="upload"),
    path("imports/<uuid:pk>/", views.job, name="job"),
    path("imports/<uuid:pk>/progress/", views.job_progress, name="job-progress"),
    path("releases/<int:pk>/", views.release, name="release"),
    path("releases/<int:pk>/tiles/<int:zoom>/<int:x>/<int:y>.png", views.tile, name="tile"),
]
