from django.urls import path
from drf_spectacular.views import SpectacularAPIView
from rest_framework.routers import SimpleRouter

from locator.accounts.people import PersonViewSet
from locator.analysis.api import QueryViewSet, RunViewSet
from locator.api.cases import CaseViewSet
from locator.api.photos import PhotoViewSet
from locator.api.schema import SchemaWithRefusals
from locator.api.searches import CandidateViewSet, ClaimViewSet, SearchViewSet
from locator.api.starters import CityViewSet, ExampleViewSet, SketchViewSet

router = SimpleRouter()
router.register("cities", CityViewSet)
router.register("examples", ExampleViewSet, "example")
router.register("sketches", SketchViewSet, "sketch")
router.register("cases", CaseViewSet)
router.register("photos", PhotoViewSet)
router.register("searches", SearchViewSet)
router.register("candidates", CandidateViewSet)
router.register("claims", ClaimViewSet)
router.register("people", PersonViewSet)

analysis_router = SimpleRouter()
analysis_router.register("runs", RunViewSet)
analysis_router.register("runs/(?P<run>[0-9a-f-]+)/queries", QueryViewSet)

urlpatterns = [
    *router.urls,
    *analysis_router.urls,
    path("schema/", SpectacularAPIView.as_view(generator_class=SchemaWithRefusals), name="schema"),
]
