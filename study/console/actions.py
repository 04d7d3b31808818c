"""What the console's buttons do."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth import logout
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from study import enrolment, exclusions, lifecycle
from study.models import Exclusion, Study
from study.participant.lab import LabSession
from xaistudy.errors import UserError

CHANGES = {
    "pilot": lifecycle.pilot_study,
    "open": lifecycle.open_study,
    "pause": lifecycle.pause_study,
    "close": lifecycle.close_study,
}


def action(act: Callable[..., HttpResponse | None]) -> Callable[..., HttpResponse]:
    """A view for a form about one study. Unless `act` answers, it returns to the form's page, with any refusal."""

    @require_POST
    @wraps(act)
    def view(request: HttpRequest, name: str, **parts: Any) -> HttpResponse:
        back = request.POST.get("back", "")
        try:
            if response := act(request, get_object_or_404(Study, name=name), **parts):
                return response
        except UserError as error:
            messages.error(request, str(error))
            back = back.partition("#")[0]  # the message is at the top
        if back.startswith("/") and url_has_allowed_host_and_scheme(back, None):
            return redirect(back)
        return redirect("console:study", name)

    return view


@action
def change_status(request: HttpRequest, study: Study, change: str) -> None:
    CHANGES[change](study)


@action
def invite(request: HttpRequest, study: Study) -> None:
    made = lifecycle.invite(study, _number(request, "count"), pilot="pilot" in request.POST)
    messages.success(request, f"Made links for {made[0]} to {made[-1]}." if made[1:] else f"Made a link for {made[0]}.")


@action
def preview(request: HttpRequest, study: Study) -> HttpResponse:
    if (group := _number(request, "group")) >= len(study.protocol.conditions):
        raise Http404
    return redirect(enrolment.preview(study, group).path)


@action
def start_lab(request: HttpRequest, study: Study) -> HttpResponse:
    if study.status not in (Study.Status.OPEN, Study.Status.PILOT):
        raise UserError(f"open {study.name} or start its pilot first")
    logout(request)
    response = redirect("participant:lab")
    response["Clear-Site-Data"] = '"cache"'  # the gallery's pictures
    return LabSession.create(study).activate(response)


@action
def exclude_participant(request: HttpRequest, study: Study, number: int) -> None:
    participant = get_object_or_404(study.participants, number=number)
    exclusions.exclude_participant(participant, **_read_exclusion_form(request))


@action
def exclude_item(request: HttpRequest, study: Study, pk: int) -> None:
    entry = get_object_or_404(study.dataset.entries, pk=pk)
    exclusions.exclude_item(study, entry, **_read_exclusion_form(request))


@action
def lift(request: HttpRequest, study: Study, pk: int) -> None:
    exclusions.lift(get_object_or_404(study.exclusions, pk=pk), request.user.get_username())


def _read_exclusion_form(request: HttpRequest) -> dict[str, str]:
    category = request.POST.get("category", Exclusion.Category.UNSPECIFIED)
    return {"reason": request.POST.get("reason", ""), "by": request.user.get_username(), "category": category}


def _number(request: HttpRequest, name: str) -> int:
    value = request.POST.get(name, "").strip()
    if not value.isdecimal() or len(value) > 9:
        raise UserError(f"the {name} must be a whole number")
    return int(value)
