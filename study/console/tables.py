"""Django's admin, to look at the raw rows. It changes nothing: an edit would bypass the freeze and the records."""

from typing import Any

from django.contrib import admin
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from study import models


class _Site(admin.AdminSite):
    site_header = site_title = "xaistudy tables"
    site_url = "/console/"

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active

    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        return redirect("login")


class _ReadOnly(admin.ModelAdmin):  # type: ignore[type-arg]
    def get_list_display(self, request: HttpRequest) -> list[Any]:
        hidden = ("token", "identity", "protocol_json", "consent_text", "demographics")
        return [field.attname for field in self.model._meta.fields if field.name not in hidden]

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return request.user.is_active

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    has_add_permission = has_delete_permission = has_change_permission


tables = _Site()
tables.register(
    [
        models.Study,
        models.Condition,
        models.Stimulus,
        models.Participant,
        models.Trial,
        models.Rating,
        models.Exclusion,
    ],
    _ReadOnly,
)
