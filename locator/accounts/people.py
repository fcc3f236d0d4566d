"""Inviting people and managing their access, for the page and the API alike."""

from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, permissions, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from locator.accounts.roles import Role, role_of, set_role
from locator.api.access import LongPages
from locator.api.answers import JsonOrFile


def password_link(user: User) -> str:
    """Lets its holder choose this user's password, once. It is also the invitation."""
    arguments = [
        urlsafe_base64_encode(str(user.pk).encode()),
        default_token_generator.make_token(user),
    ]
    return settings.GEOLOC_URL + reverse("password_reset_confirm", args=arguments)


class RoleField(serializers.ChoiceField):
    def get_attribute(self, instance: User) -> str:
        return role_of(instance)


class PersonSerializer(serializers.ModelSerializer):
    role = RoleField(Role.choices, default=Role.INVESTIGATOR)
    is_active = serializers.BooleanField(default=True)

    class Meta:
        model = User
        fields = ["id", "username", "email", "role", "is_active", "last_login"]
        read_only_fields = ["last_login"]

    def create(self, validated_data: dict[str, Any]) -> User:
        role = validated_data.pop("role")
        user = User.objects.create_user(**validated_data)
        set_role(user, role)
        return user

    def update(self, instance: User, validated_data: dict[str, Any]) -> User:
        if instance == self.context["request"].user:
            raise serializers.ValidationError("Ask another admin to change your own access.")
        if "role" in validated_data:
            set_role(instance, validated_data.pop("role"))
        return super().update(instance, validated_data)


class PasswordLinkSerializer(serializers.Serializer):
    link = serializers.URLField()


class IsAdmin(permissions.BasePermission):
    message = "Only an admin may manage people."

    def has_permission(self, request: Request, view: object) -> bool:
        return request.user.is_superuser


class PersonViewSet(
    JsonOrFile,
    mixins.ListModelMixin,
    mixins.CreateModelMixin,
    mixins.UpdateModelMixin,
    viewsets.GenericViewSet,
):
    """Accounts and their roles. For admins."""

    queryset = User.objects.order_by("username").prefetch_related("groups")
    pagination_class = LongPages
    serializer_class = PersonSerializer
    permission_classes = [IsAdmin]

    @extend_schema(request=None, responses=PasswordLinkSerializer)
    @action(detail=True, methods=["post"], url_path="password-link")
    def password_link(self, request: Request, pk: str) -> Response:
        """A one-time link at which this person sets a password: an invitation, or a reset."""
        return Response({"link": password_link(self.get_object())})
