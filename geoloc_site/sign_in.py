"""Links that sign a user in once, so that no installation has a default password."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.models import User
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from geoloc_site.home import COMMAND


class SignInTokens(PasswordResetTokenGenerator):
    key_salt = "geoloc_site.sign_in"

    def _make_hash_value(self, user: User, timestamp: int) -> str:
        # Signing in changes last_login, which spends the link. Django's own drops microseconds.
        return f"{user.pk}{user.password}{user.last_login}{timestamp}"


def sign_in_link(user: User) -> str:
    token = SignInTokens().make_token(user)
    return settings.GEOLOC_URL + reverse("sign-in-once", args=[user.pk, token])


def sign_in_once(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    user = User.objects.filter(pk=user_id, is_active=True).first()
    if SignInTokens().check_token(user, token):
        login(request, user)
    elif not request.user.is_authenticated:
        messages.error(
            request,
            f"That link is used or has expired. {COMMAND} manage sign_in_link prints a new one.",
        )
    return redirect("/")
