"""Who may reach what. Another user's case is not refused but absent: a 404."""

from django.db.models import Model, QuerySet
from rest_framework import pagination, permissions, throttling, viewsets
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request

from locator.api.answers import JsonOrFile
from locator.models import Case


class LongPages(pagination.PageNumberPagination):
    """For a list that its page shows whole."""

    page_size = 1000


class CasePartViewSet(JsonOrFile, viewsets.GenericViewSet):
    """Rows that belong to a case: seen by those it is shared with, changed by its owner alone."""

    case_path: str  # the lookup from a row to its case
    throttle_scopes: dict[str, str] = {}  # by action

    def get_queryset(self) -> QuerySet:
        cases = Case.objects.visible_to(self.request.user)
        return super().get_queryset().filter(**{f"{self.case_path}__in": cases})

    def check_object_permissions(self, request: Request, obj: Model) -> None:
        owned = {f"{self.case_path}__in": request.user.cases.all(), "pk": obj.pk}
        is_reading = request.method in permissions.SAFE_METHODS
        if not is_reading and not type(obj).objects.filter(**owned).exists():
            raise PermissionDenied("This case is shared with you to read, not to change.")

    def get_throttles(self) -> list[throttling.BaseThrottle]:
        self.throttle_scope = self.throttle_scopes.get(self.action)
        return [throttling.ScopedRateThrottle()]
