from django.urls import path

from locator.analysis import views

app_name = "analysis"
urlpatterns = [
    path("", views.runs, name="runs"),
    path("<uuid:pk>/", views.run, name="run"),
    path("<uuid:pk>/queries/<int:number>/", views.query, name="query"),
]
