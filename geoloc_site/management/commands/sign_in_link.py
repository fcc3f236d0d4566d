from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError

from geoloc_site.sign_in import sign_in_link


class Command(BaseCommand):
    help = "Prints a link that signs a user in once. The first call creates the user admin."
    requires_system_checks: list[str] = []  # they import every view

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username", nargs="?", help="by default the first administrator")
        parser.add_argument(
            "--unless-password", action="store_true", help="print nothing if they have a password"
        )

    def handle(self, username: str | None, unless_password: bool, **_: Any) -> None:
        if not User.objects.filter(is_superuser=True).exists():
            User.objects.create_superuser("admin")
        wanted = {"username": username} if username else {"is_superuser": True}
        user = User.objects.filter(is_active=True, **wanted).order_by("pk").first()
        if user is None:
            raise CommandError(f"There is no active user called {username or 'admin'}.")
        if not (unless_password and user.has_usable_password()):
            self.stdout.write(f"Sign in once as {user.username}: {sign_in_link(user)}")
