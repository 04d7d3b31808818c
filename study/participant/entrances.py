"""The links that people share. Each recognises who comes back, and hands them on to their personal link."""

import re
from datetime import timedelta

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse

from study.enrolment import VISITOR_KEY, arrival, is_same_submission
from study.links import PROLIFIC_PARAMETERS
from study.models import Participant, Study, new_token
from study.participant.lab import LabSession
from study.participant.pages import consent_page, go, notice, participant_view, sent, show

Source = Participant.Source


@participant_view
def open_link(request: HttpRequest, token: str) -> HttpResponse:
    study = get_object_or_404(Study, token=token)
    if not study.protocol.recruitment.open_link:
        raise Http404
    if "PROLIFIC_PID" in _read_parameters(request):  # Prolific appends its ids to whichever link it is given
        return _enter_from_prolific(request, study)
    key = _get_visitor_key(request)
    return _set_visitor_cookie(consent_page(request, arrival(study, Source.OPEN_LINK, key), visitor=key), study, key)


@participant_view
def prolific(request: HttpRequest, token: str) -> HttpResponse:
    study = get_object_or_404(Study, token=token)
    if not study.protocol.prolific:
        raise Http404
    return _enter_from_prolific(request, study)


@participant_view
def lab(request: HttpRequest) -> HttpResponse:
    return go(request, LabSession.from_request(request).start_path)


@participant_view
def lab_start(request: HttpRequest, lab_session_id: str) -> HttpResponse:
    """The page between two participants."""
    session = LabSession.from_request(request)
    if lab_session_id != session.id:
        return go(request, session.get_current_path())
    participant = session.get_participant()
    next_session = LabSession.create(participant.study)
    if sent(request, "lab"):
        return next_session.activate(go(request, next_session.participant_path))
    if participant.pk and not participant.in_progress:  # handing over closes their pages at once
        return next_session.activate(go(request, next_session.start_path))
    return show(request, Participant(study=participant.study), "lab", unfinished=participant.pk and participant)


def _enter_from_prolific(request: HttpRequest, study: Study) -> HttpResponse:
    parameters = _read_parameters(request)
    ids = {name: _plain(parameters.get(name)) for name in PROLIFIC_PARAMETERS}
    if not ids["PROLIFIC_PID"]:
        return notice(request, Participant(study=study), "no_id")
    # Every researcher whom a person has worked for knows their PROLIFIC_PID, so it is no credential.
    key = "" if ids["SESSION_ID"] else _get_visitor_key(request)
    if key:
        ids[VISITOR_KEY] = key
    participant = arrival(study, Source.PROLIFIC, ids["PROLIFIC_PID"].lower(), ids)
    if not is_same_submission(participant, ids):
        return notice(request, Participant(study=study), "other_submission")
    response = consent_page(request, participant, visitor=key)
    return _set_visitor_cookie(response, study, key) if key else response


def _read_parameters(request: HttpRequest) -> dict[str, str]:
    return {name.upper(): str(value) for name, value in request.GET.items()}


def _get_visitor_key(request: HttpRequest) -> str:
    """The cookie makes two tabs one person. The form's copy does that for a double click where cookies are off."""
    return _plain(request.COOKIES.get(VISITOR_KEY)) or _plain(request.POST.get(VISITOR_KEY)) or new_token()


def _set_visitor_cookie(response: HttpResponse, study: Study, key: str) -> HttpResponse:
    path, secure = reverse("participant:open_link", args=[study.token]), settings.SESSION_COOKIE_SECURE
    response.set_cookie(VISITOR_KEY, key, timedelta(days=365), path=path, secure=secure, httponly=True, samesite="Lax")
    return response


def _plain(value: str | None) -> str:
    """An id, or nothing for anything else, such as a {{%PLACEHOLDER%}} that Prolific did not fill in."""
    value = (value or "").strip()
    return value if re.fullmatch(r"\w[\w-]{0,63}", value, re.ASCII) else ""
