"""How every participant's page is shown, and what follows when it is sent."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.db import InterfaceError, OperationalError
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

from study import enrolment
from study.links import prolific_completion
from study.models import Participant, Study
from study.participant.lab import LabSession
from study.protocol import Protocol
from study.wording import Wording

View = Callable[..., HttpResponse]
INVALID = 422


def participant_view(view: View) -> View:
    """Open to anyone who has the link, never cached, and honest when the database fails."""

    @wraps(view)
    def guarded(request: HttpRequest, **parts: Any) -> HttpResponse:
        try:
            return view(request, **parts)
        except OperationalError, InterfaceError:
            logging.getLogger("django.request").exception("The database failed on %s", request.path)
            token = (
                LabSession.from_request(request).study_token if "lab_session_id" in parts else parts.get("token", "")
            )
            protocol = _protocol_behind(token)
            wording = protocol.wording if protocol else Wording()
            context = {"protocol": protocol, "wording": wording, "sent": list(request.POST.items())}
            return render(request, "participant/not_saved.html", context, status=503)

    # The secret link is the only credential, so another site has nothing to forge, and no cookie can expire mid-study.
    return csrf_exempt(login_not_required(never_cache(guarded)))


def _protocol_behind(token: str) -> Protocol | None:
    """A database on a full disk can still be read, and then the bad news can be in the participant's language."""
    with suppress(OperationalError, InterfaceError):
        study = Study.objects.filter(Q(token=token) | Q(participants__token=token)).first()
        return study.protocol if study else None
    return None


def sent(request: HttpRequest, step: str) -> QueryDict | None:
    """The posted form if it is this step's. A stale page's answers must never count for the page after it."""
    return request.POST if request.POST.get("step") == step else None


def go(request: HttpRequest, address: str) -> HttpResponse:
    """Acknowledge a form. The page's script gets a status that no captive portal or proxy would answer with."""
    return HttpResponseRedirect(address, status=204 if "HTTP_X_SAVE" in request.META else 303)


def show(request: HttpRequest, participant: Participant, template: str, **context: Any) -> HttpResponse:
    """A page. A form that was sent gets one only if it was incomplete, so that reloading never sends anything."""
    invalid = "form" in context and context["form"].is_bound
    if request.method == "POST" and not invalid:
        return go(request, request.get_full_path())
    study = participant.study
    context |= {"study": study, "protocol": study.protocol, "wording": study.protocol.wording}
    context |= {"participant": participant, "again": "again" in request.GET}
    return render(request, f"participant/{template}.html", context, status=INVALID if invalid else 200)


def notice(request: HttpRequest, participant: Participant, name: str, **context: Any) -> HttpResponse:
    """A page that only tells them something: the wording's `name`, under `name`_title."""
    wording = participant.study.protocol.wording
    return show(
        request, participant, "notice", title=getattr(wording, f"{name}_title"), text=getattr(wording, name), **context
    )


def completion(participant: Participant, outcome: str) -> dict[str, str]:
    """The code for an outcome and the link that hands it in, for someone who came from Prolific."""
    codes = participant.study.protocol.prolific
    if not codes or participant.source != Participant.Source.PROLIFIC:
        return {}
    return {"code": getattr(codes, outcome), "prolific": prolific_completion(getattr(codes, outcome))}


def redirect_after_consent(request: HttpRequest, participant: Participant) -> HttpResponse:
    """Redirect someone who has consented. If another tab now refuses consent, say so and offer to withdraw."""
    refused = (data := sent(request, "consent")) and data.get("consent") == "no"
    return go(request, f"{participant.path}withdraw/?again" if refused else participant.path)


def consent_page(request: HttpRequest, participant: Participant, **context: Any) -> HttpResponse:
    """The way in for everyone. `participant` is not saved yet if they came by a shared link."""
    if participant.stage != Participant.Stage.CONSENT:
        return redirect_after_consent(request, participant)
    if reason := enrolment.barrier(participant):
        return notice(request, participant, reason)
    if "declined" in request.GET:
        return notice(request, participant, "declined", **completion(participant, "no_consent"))
    # A page left open during a pilot may show wording that has since been replaced.
    digest = hashlib.sha256(participant.study.protocol.consent.encode()).hexdigest()[:16]
    if (data := sent(request, "consent")) and data.get("wording", digest) == digest:
        if data.get("consent") == "no":
            query = request.GET.copy()
            query["declined"] = "yes"
            return go(request, f"{request.path}?{query.urlencode()}")
        if data.get("consent") == "yes" and (enrolled := enrolment.consent(participant)):
            return go(request, enrolled.path)
    return show(request, participant, "consent", digest=digest, **context)
