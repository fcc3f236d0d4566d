from django.contrib.auth import views as auth_views
from django.urls import path, reverse_lazy

from locator.accounts import views

reset_sent = auth_views.PasswordResetDoneView.as_view(
    template_name="accounts/reset.html", extra_context={"sent": True}
)
set_password = auth_views.PasswordResetConfirmView.as_view(
    template_name="accounts/set_password.html",
    post_reset_login=True,
    success_url=reverse_lazy("home"),
)

urlpatterns = [
    path("", views.account, name="account"),
    path("sign-in/", views.sign_in, name="login"),
    path("sign-out/", auth_views.LogoutView.as_view(next_page="login"), name="logout"),
    path("reset/", views.password_reset, name="password_reset"),
    path("reset/sent/", reset_sent, name="password_reset_done"),
    path("password/<uidb64>/<token>/", set_password, name="password_reset_confirm"),
    path("people/", views.people, name="people"),
]
