import shutil

import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from rest_framework.test import APIClient

from locator.analysis import observing
from locator.analysis.models import Run
from locator.analysis.tasks import work_a_shift
from locator.api.urls import analysis_router
from tests.analysis.conftest import person
from tests.web.conftest import client_of


@pytest.fixture
def api(release, detector):
    return client_of(person("analyst"))


def finished(api, path, **fields):
    reply = api.post(f"/api/runs/{path}", fields)
    assert reply.status_code == 201, reply.json()
    while Run.objects.unfinished().exists():  # on a slow machine, one shift may not be enough
        work_a_shift(reply.json()["id"])
    assert not Run.objects.exclude(error="").exists()
    return api.get(f"/api/runs/{reply.json()['id']}/").json()


def upload(*paths):
    return [SimpleUploadedFile(path.name, path.read_bytes()) for path in paths]


@pytest.fixture
def run(api, truth_table):
    photos = upload(*truth_table.parent.glob("photos/*"))
    fields = {"method": "pyramid", "known_heading": True}
    return finished(api, "", truth=upload(truth_table), photos=photos, **fields)


def routes_of(run_id):
    """Method and path of all that the router serves for one run, so that none is forgotten."""
    values = dict.fromkeys(("pk", "run", "before"), run_id) | {"number": 1, "rank": 1}
    routes = []
    for route in analysis_router.urls:
        if names := route.pattern.regex.groupindex:
            file = {"name": "change.csv" if "before" in names else "areas.csv"}
            path = reverse(route.name, kwargs={name: (values | file)[name] for name in names})
            routes += [(m, path) for m in route.callback.actions if m not in ("head", "put")]
    assert len(routes) >= 13
    return routes


def statuses(client, routes):
    return {getattr(client, method)(path).status_code for method, path in routes}


def test_photos_are_private_until_shared_and_investigators_see_nothing(api, run, client):
    routes, pages = routes_of(run["id"]), [("get", run["url"]), ("get", f"{run['url']}queries/1/")]
    lists = [("get", "/api/runs/"), ("post", "/api/runs/")]
    colleague, admin, investigator = (
        person("analyst", "other"),
        person("admin"),
        person("investigator"),
    )
    assert statuses(APIClient(), routes + lists) == {401}
    for stranger in (colleague, admin):
        client.force_login(stranger)
        assert statuses(client_of(stranger), routes) == statuses(client, pages) == {404}
        assert client_of(stranger).get("/api/runs/").json()["count"] == 0
        assert b'href="/analysis/"' in client.get("/").content

    api.patch(f"/api/runs/{run['id']}/", {"is_shared": True}, format="json")
    reading = [route for route in routes if route[0] == "get"]
    assert statuses(client_of(colleague), reading) == statuses(client, pages) == {200}
    changing = [route for route in routes if route[0] in ("patch", "delete")]
    assert statuses(client_of(colleague), changing) == statuses(client_of(admin), changing) == {403}
    client.force_login(investigator)
    assert statuses(client_of(investigator), routes + lists) == {403}
    assert statuses(client, [*pages, ("get", "/analysis/")]) == {403}
    assert b'href="/analysis/"' not in client.get("/").content

    Run.objects.update(owner=None, is_shared=False)  # as a command leaves it
    seen = [client_of(user).get("/api/runs/").json()["count"] for user in (admin, colleague)]
    assert seen == [1, 0]


def test_a_querys_evidence_agrees_at_the_truth(api, run):
    path = f"/api/runs/{run['id']}/queries/"
    assert run["queries"] == {"all": 5, "done": 5, "failed": 2}
    assert [query["number"] for query in api.get(f"{path}?failed=true").json()["results"]] == [4, 5]
    assert [api.get(f"{path}?area={area}").json()["count"] for area in (0, 2)] == [0, 5]

    def agreeing(rank):
        findings = api.get(f"{path}1/evidence/{rank}/").json()["evidence"][0]["findings"]
        return sum(finding["status"] == "agrees" for finding in findings) / len(findings)

    assert agreeing(0) > 0.7 > agreeing(10)
    assert api.get(f"{path}1/evidence/11/").status_code == 404
    assert api.get(f"{path}5/evidence/0/").json()[0].startswith("The photo was not found")


def test_a_repeat_on_a_new_release_compares_and_outlives_its_original(
    api, run, add_release, detector, django_capture_on_commit_callbacks
):
    add_release("tree")
    repeat = finished(api, f"{run['id']}/repeat/", known_heading=False)
    assert (repeat["release"]["number"], repeat["method"], len(detector.told)) == (2, "pyramid", 3)
    Run.objects.get(pk=repeat["id"]).queries.filter(number__gt=1).update(error_m=900, rank=None)
    Run.objects.get(pk=repeat["id"]).queries.filter(number=1).update(error_m=0, rank=1)

    change = api.get(f"/api/runs/{repeat['id']}/compare/{run['id']}/").json()
    assert [row["name"] for row in change["differences"]] == ["Map", "Given"]
    east, _, west = (feature["properties"] for feature in change["features"])
    assert (west["paired"], west["p10"]["value"], west["p1000"]["value"]) == (5, 20 - 60, 100 - 60)
    assert (east["known"], east["p10"]["value"]) == (False, None)

    with django_capture_on_commit_callbacks(execute=True):
        assert api.delete(f"/api/runs/{run['id']}/").status_code == 204
    assert [folder.name for folder in (settings.MEDIA_ROOT / "runs").iterdir()] == [repeat["id"]]
    assert api.get(f"/api/runs/{repeat['id']}/queries/1/picture/").status_code == 200


def test_a_forecast_is_labelled_shared_and_never_compared_with_photos(
    api, run, release, monkeypatch
):
    forecast = finished(api, "", simulate=True, per_area=1, method="pyramid")
    assert [row["queries"] for row in forecast["beside_real"]["accuracy"]] == [50, 50]
    assert (forecast["data"], run["data"], run["beside_real"]) == ("simulated", "real", None)
    refusal = api.get(f"/api/runs/{forecast['id']}/compare/{run['id']}/")
    assert refusal.status_code == 400 and "never mixed" in refusal.json()[0]

    colleague = client_of(person("analyst", "other"))
    evidence = f"/api/runs/{forecast['id']}/queries/1/evidence/1/"
    assert colleague.get(evidence).status_code == 200
    monkeypatch.setattr(observing, "checksum", lambda seen: 0)
    assert "no longer draws" in colleague.get(evidence).json()[0]
    shutil.rmtree(release.index_folder)
    assert "out of date" in colleague.get(evidence).json()[0]


def test_bad_uploads_are_refused_and_leave_nothing(api, truth_table):
    photo = truth_table.parent / "photos" / "a.png"
    by_path = truth_table.read_text().replace("photos/", f"{photo.parent}/").encode()
    for fields, cause in [
        ({}, "either a truth table"),
        ({"simulate": True, "sede": 1}, "no such field"),
        ({"simulate": True, "method": "guess"}, "no method 'guess'"),
        ({"photos": upload(photo)}, "Add the truth table"),
        ({"truth": upload(photo), "photos": upload(photo)}, "a.png: "),
        ({"truth": SimpleUploadedFile("t.csv", by_path)}, "None of the table's photos"),
        ({"truth": upload(truth_table), "photos": SimpleUploadedFile("p.zip", b"x")}, "no zip"),
    ]:
        reply = api.post("/api/runs/", fields)
        assert reply.status_code == 400 and cause in str(reply.json())
    assert not Run.objects.exists() and not list(settings.MEDIA_ROOT.glob("runs/*"))
