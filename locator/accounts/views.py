"""The account pages that Django does not bring."""

from hashlib import sha256

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, SetPasswordForm
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from rest_framework.authtoken.models import Token
from rest_framework.throttling import SimpleRateThrottle

from locator.accounts.roles import Role, role_of


class GuessThrottle(SimpleRateThrottle):
    rate = "10/minute"

    def get_cache_key(self, request: HttpRequest, username: str) -> str:
        return f"sign-in-{sha256(username.encode()).hexdigest()}"


class SignInForm(AuthenticationForm):
    def clean(self) -> dict:
        if not GuessThrottle().allow_request(self.request, self.cleaned_data.get("username", "")):
            raise ValidationError("There were too many tries for this username. Wait a minute.")
        return super().clean()


sign_in = auth_views.LoginView.as_view(template_name="accounts/sign_in.html", form_class=SignInForm)


@login_required
@never_cache
def account(request: HttpRequest) -> HttpResponse:
    user, step = request.user, request.POST.get("step")
    # Whoever came by a one-time sign-in link has no old password to give.
    form_class = PasswordChangeForm if user.has_usable_password() else SetPasswordForm
    form = form_class(user, request.POST if step == "password" else None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is set.")
        return redirect("account")
    tokens = Token.objects.filter(user=user)
    if step in ("new-token", "revoke-token"):
        tokens.delete()
    new_token = Token.objects.create(user=user) if step == "new-token" else None
    context = {
        "form": form,
        "role": Role(role_of(user)),
        "token": tokens.first(),
        "new_token": new_token,
    }
    return render(request, "accounts/account.html", context)


@login_required
def people(request: HttpRequest) -> HttpResponse:
    if role_of(request.user) != Role.ADMIN:
        raise PermissionDenied
    return render(request, "accounts/people.html", {"roles": Role.choices})


def password_reset(request: HttpRequest) -> HttpResponse:
    if not settings.EMAIL_HOST:
        return render(request, "accounts/reset.html")
    return auth_views.PasswordResetView.as_view(template_name="accounts/reset.html")(request)
