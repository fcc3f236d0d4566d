import re
from urllib.parse import urlsplit

import pytest
from django.contrib.auth.models import User
from django.core.cache import cache
from django.test import Client
from django.urls import reverse

from tests.web.conftest import client_of

PASSWORD = "seven tall lamp posts"


@pytest.fixture(autouse=True)
def quick_hashing(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


@pytest.fixture
def admin(admin_user):
    cache.clear()
    return client_of(admin_user)


def follow_password_link(link):
    browser = Client()
    form = browser.get(urlsplit(link).path, follow=True)
    fields = {"new_password1": PASSWORD, "new_password2": PASSWORD}
    browser.post(form.request["PATH_INFO"], fields)
    return browser.get("/").status_code == 200


def test_an_invitation_works_once(admin):
    person = admin.post("/api/people/", {"username": "new", "role": "analyst"}).json()
    assert (person["role"], person["is_active"]) == ("analyst", True)
    assert not Client().login(username="new", password="")
    link = admin.post(f"/api/people/{person['id']}/password-link/").json()["link"]
    assert [follow_password_link(link), follow_password_link(link)] == [True, False]
    assert Client().login(username="new", password=PASSWORD)


@pytest.mark.parametrize("role", ["investigator", "analyst"])
def test_only_an_admin_manages_people(admin, client, role):
    user = User.objects.get(
        pk=admin.post("/api/people/", {"username": "u", "role": role}).json()["id"]
    )
    assert client_of(user).patch(f"/api/people/{user.pk}/", {"role": "admin"}).status_code == 403
    client.force_login(user)
    assert client.get(reverse("people")).status_code == 403
    admin.patch(f"/api/people/{user.pk}/", {"role": "admin"}, format="json")
    assert client.get(reverse("people")).status_code == 200
    admin.patch(f"/api/people/{user.pk}/", {"is_active": False}, format="json")
    assert client_of(user).get("/api/cases/").status_code == 401


def test_an_admin_cannot_lock_themselves_out(admin, admin_user):
    assert admin.patch(f"/api/people/{admin_user.pk}/", {"role": "analyst"}).status_code == 400


def test_a_password_is_reset_by_mail_where_there_is_a_mail_server(
    admin_user, client, settings, mailoutbox
):
    assert "sends no mail" in client.get(reverse("password_reset")).text
    settings.EMAIL_HOST = "localhost"
    client.post(reverse("password_reset"), {"email": admin_user.email})
    assert follow_password_link(re.search(r"http\S+", mailoutbox[0].body)[0])


def test_a_token_is_shown_once_and_can_be_revoked(admin_client):
    page = admin_client.post(reverse("account"), {"step": "new-token"}).text
    token = re.search(r"<code>(\w+)</code>", page)[1]
    script = Client(headers={"Authorization": f"Token {token}"})
    assert script.get("/api/cases/").status_code == 200
    assert token not in admin_client.get(reverse("account")).text
    admin_client.post(reverse("account"), {"step": "revoke-token"})
    assert script.get("/api/cases/").status_code == 401


def test_guessing_a_password_is_slowed(admin, client):
    tries = [client.post(reverse("login"), {"username": "x", "password": "y"}) for _ in range(11)]
    assert ["too many tries" in answer.text for answer in tries[-2:]] == [False, True]
