"""Releases never change, so Django's admin only shows them. The Maps pages do the rest."""

from django.contrib import admin
from django.http import HttpRequest

from gisdata import models


class Shown(admin.ModelAdmin):
    show_full_result_count = False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False


@admin.register(models.City)
class CityAdmin(Shown):
    list_display = ["name", "active_release"]
    fields = ["name", "active_release", "origin_lon", "origin_lat", "layer_options"]
    readonly_fields = fields[1:]

    def has_change_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return admin.ModelAdmin.has_change_permission(self, request, obj)


admin.site.register(
    models.Release, Shown, list_display=["__str__", "status", "created_at", "scene_count"]
)
admin.site.register(models.Layer, Shown, list_display=["name", "city", "source", "counts"])
admin.site.register(
    [models.GisObject, models.Neighbourhood],
    Shown,
    list_display=["__str__", "object_class", "layer", "height_m"],
    list_filter=["layer__city", "object_class"],
)
admin.site.register(models.SceneTile, Shown, list_display=["__str__", "release"])
admin.site.register(
    models.ImportJob, Shown, list_display=["__str__", "state", "created_at"], exclude=["previews"]
)
