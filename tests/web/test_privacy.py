"""Every route that names a row is tried as a stranger, a colleague and nobody."""

import pytest
from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.urls import reverse
from rest_framework.test import APIClient

from gisdata import releases
from gisdata.errors import GisError
from locator.api.photos import FORMS
from locator.api.urls import router
from locator.exports import FORMATS
from locator.models import Case
from tests.web.conftest import client_of

NOT_OF_A_CASE = ("example", "user")


@pytest.fixture
def routes(case, search):
    """Method and path of all that the router serves for one case, so that none is forgotten."""
    claim = search.claims.create(point=case.simulated_at)
    rows = {"case": case, "search": search, "claim": claim, "photo": case.photos.get()}
    rows["candidate"] = search.candidates.first()
    found = []
    for route in router.urls:
        kind, groups = route.name.split("-")[0], route.pattern.regex.groupindex
        if "pk" in groups and kind not in NOT_OF_A_CASE:
            forms = [[form] for form in (FORMS if kind == "photo" else FORMATS)]
            paths = [
                reverse(route.name, args=[rows[kind].pk, *form])
                for form in (forms if "form" in groups else [[]])
            ]
            methods = route.callback.actions.keys() - {"head"}
            found += [(method, path) for method in methods for path in paths]
    assert len(found) >= 19
    return found


def answers(client, routes):
    return {(method, path): getattr(client, method)(path).status_code for method, path in routes}


@pytest.mark.parametrize("is_admin", [False, True])
def test_another_users_case_is_absent_on_every_route(case, routes, client, is_admin):
    stranger = User.objects.create_user("stranger", is_superuser=is_admin)
    assert answers(client_of(stranger), routes) == dict.fromkeys(routes, 404)
    assert client_of(stranger).get("/api/cases/").json()["results"] == []
    client.force_login(stranger)
    assert client.get(case.get_absolute_url()).status_code == 404


def test_every_route_needs_signing_in(case, routes, client):
    lists = [
        ("get", f"/api/{name}/") for name in ("cases", "cities", "examples", "people", "schema")
    ]
    routes += [*lists, ("post", "/api/cases/"), ("post", "/api/sketches/")]
    assert answers(APIClient(), routes) == dict.fromkeys(routes, 401)
    for page in ("/", case.get_absolute_url(), "/account/", "/account/people/"):
        assert client.get(page).url.startswith(reverse("login"))


def test_a_colleague_reads_all_and_changes_nothing_until_unshared(case, api, routes):
    colleague = client_of(User.objects.create_user("colleague"))
    api.patch(f"/api/cases/{case.pk}/", {"shared_with": ["colleague"]}, format="json")
    assert answers(colleague, routes) == {r: 200 if r[0] == "get" else 403 for r in routes}
    assert colleague.get("/api/cases/").json()["count"] == 1
    api.patch(f"/api/cases/{case.pk}/", {"shared_with": []}, format="json")
    assert answers(colleague, routes) == dict.fromkeys(routes, 404)


def test_sharing_with_an_unknown_name_says_so(case, api):
    refusal = api.patch(f"/api/cases/{case.pk}/", {"shared_with": ["absent"]}, format="json")
    assert "Nobody has the username absent" in refusal.json()["shared_with"][0]


@pytest.mark.parametrize("deleted", ["case", "owner"])
def test_deleting_a_case_deletes_its_files(case, api, django_capture_on_commit_callbacks, deleted):
    assert len(default_storage.listdir(case.folder)[1]) == 3
    with django_capture_on_commit_callbacks(execute=True):
        api.delete(f"/api/cases/{case.pk}/") if deleted == "case" else case.owner.delete()
    assert not default_storage.exists(case.folder)


def test_a_case_keeps_its_city_but_examples_do_not(case, search):
    with pytest.raises(GisError, match="saved results"):
        releases.delete(search.release)
    case.delete()
    releases.delete(search.release)
    assert not Case.objects.exists()


def test_a_users_case_cannot_be_opened_as_an_example(case):
    stranger = client_of(User.objects.create_user("stranger"))
    assert stranger.post(f"/api/examples/{case.pk}/open/").status_code == 404
