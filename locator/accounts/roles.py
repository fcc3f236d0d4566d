"""What a person may do. Cases are private under every role."""

from django.contrib.auth.models import Group, User
from django.db.models import TextChoices


class Role(TextChoices):
    INVESTIGATOR = "investigator"
    ANALYST = "analyst"
    ADMIN = "admin"


def role_of(user: User) -> str:
    if user.is_superuser:
        return Role.ADMIN
    is_analyst = any(group.name == Role.ANALYST for group in user.groups.all())
    return Role.ANALYST if is_analyst else Role.INVESTIGATOR


def may_evaluate(user: User) -> bool:
    return user.is_authenticated and role_of(user) in (Role.ANALYST, Role.ADMIN)


def set_role(user: User, role: str) -> None:
    user.is_staff = user.is_superuser = role == Role.ADMIN
    user.save()
    user.groups.remove(*Group.objects.filter(name__in=Role.values))
    user.groups.add(Group.objects.get_or_create(name=role)[0])
