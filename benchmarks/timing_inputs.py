"""The small and the large inputs of benchmarks.timings. What a home already has is kept."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection, transaction
from django.db.models import Count, Model

from benchmarks.sites import Visitor
from geoloc_site.sign_in import SignInTokens
from gisdata.models import City
from locator.analysis.models import Run, RunStage
from locator.cases import copy_example
from locator.models import Candidate, Case, Photo, Search

CASES = 10_000
PEOPLE = 500
FIRST_PAGE = 24


@dataclass(frozen=True)
class Inputs:
    visitor: Visitor
    photo: Path
    names: dict[str, Any]  # for the {placeholders} in paths and commands


def small_and_large(admin: Visitor, data: Path) -> tuple[Inputs, Inputs]:
    town = data / "towns" / "amsterdam"
    if not Case.objects.examples().exists():
        call_command("load_demo")
    if not City.objects.searchable().called("Amsterdam"):
        call_command("import_gis", str(town / "map"), city="Amsterdam")
        call_command("build_descriptors", city="Amsterdam")
    small = _inputs(admin, "Helsinki", min((town / "unlocated").iterdir()), top=10)
    large = _inputs(admin, "Amsterdam", town / "full_size_8000x4000.jpg", top=100)
    small.names["map"], large.names["map"] = data / "osm" / "helsinki.osm.pbf", town / "map"
    small.names["run"] = small.names["protocol"] = _run("Helsinki", False, per_area=1)
    large.names["run"] = _run("Amsterdam", False, per_area=3)
    large.names["protocol"] = _run("Amsterdam", True)
    _fill_history(Case.objects.get(pk=large.names["case"]))
    return small, large


def _inputs(admin: Visitor, city: str, photo: Path, top: int) -> Inputs:
    """An admin of their own, with one solved case."""
    user = User.objects.filter(username=city).first() or User.objects.create_superuser(city)
    visitor = Visitor.following(f"{admin.url}/welcome/{user.pk}/{SignInTokens().make_token(user)}/")
    if not user.cases.filter(title=photo.name, searches__stage="done").exists():
        files = {"photos": (photo.name, photo.read_bytes())}
        case = visitor.ask("POST", "/api/cases/", data={"city": city, "top": top}, files=files)
        search = visitor.finished(f"/api/searches/{case.json()['searches'][0]['id']}/")
        for candidate in search["candidates"][1::2]:
            path = f"/api/candidates/{candidate['id']}/verdict/"
            visitor.ask("PUT", path, json={"decision": "rejected"})
    search = Search.objects.filter(case__owner=user, stage="done").earliest("created_at")
    best = search.candidates.first()
    names = {
        "city": city,
        "release": search.release_id,
        "case": search.case_id,
        "photo": search.case.photos.get().pk,
        "search": search.pk,
        "candidate": best.pk,
        "lat": best.point.y,
        "lon": best.point.x,
        "file": photo,
    }
    return Inputs(visitor, photo, names)


def _run(city: str, paper_protocol: bool, **options: int) -> str:
    alike = {"is_simulated": True, "paper_protocol": paper_protocol, "stage": RunStage.DONE}
    runs = Run.objects.filter(release__city__name=city, **alike)
    if not runs.exists():
        call_command("evaluate", simulate=True, city=city, paper_protocol=paper_protocol, **options)
    return str(runs.annotate(size=Count("queries")).order_by("size", "created_at").last().pk)


@transaction.atomic
def _fill_history(solved: Case) -> None:
    """Copies of a case. Only the newest, whose pictures the first page shows, have files."""
    owner = solved.owner
    if owner.cases.count() >= CASES:
        return
    User.objects.bulk_create(User(username=f"person-{number}") for number in range(PEOPLE))
    titles = (f"Case {number}" for number in range(CASES - FIRST_PAGE))
    cases = Case.objects.bulk_create(Case(owner=owner, city=solved.city, title=t) for t in titles)
    Photo.objects.bulk_create(_copies(solved.photos.get(), "case", cases))
    cases += [copy_example(Case.objects.examples().first(), owner) for _ in range(FIRST_PAGE)]
    search = solved.searches.earliest("created_at")
    search.heat = search.views = []
    searches = Search.objects.bulk_create(_copies(search, "case", cases))
    for candidate in search.candidates.all()[:3]:
        candidate.evidence = []
        Candidate.objects.bulk_create(_copies(candidate, "search", searches))
    connection.cursor().execute("ANALYZE")


def _copies(row: Model, field: str, parents: list[Model]) -> Iterator[Model]:
    for parent in parents:
        twin = copy(row)
        twin.pk = uuid4()
        setattr(twin, field, parent)
        yield twin
