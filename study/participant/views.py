"""One address per participant. It shows the page that they are on, and accepts that page's form and no other."""

import re
from collections.abc import Callable

from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse

from study import flow, privacy
from study.models import Participant, Study
from study.participant.forms import MAX_COMMENT_LENGTH, CommentsForm, ComprehensionForm, DemographicsForm, TrialForm
from study.participant.lab import LabSession
from study.participant.pages import (
    completion,
    consent_page,
    go,
    notice,
    participant_view,
    redirect_after_consent,
    sent,
    show,
)
from study.pictures import picture_response
from study.queries import find_participant, find_trial

Stage = Participant.Stage


@participant_view
def page(request: HttpRequest, **credentials: str) -> HttpResponse:
    if not (participant := _find(request, **credentials)):
        return go(request, LabSession.from_request(request).get_current_path())
    step = request.POST.get("step", "")
    if step == "consent" and participant.consented_at:
        return redirect_after_consent(request, participant)
    # Whoever has rated everything still gets to their completion code.
    stopped = participant.in_progress and participant.stage != Stage.COMMENTS
    if stopped and participant.study.status == Study.Status.CLOSED and participant.kind != Participant.Kind.PREVIEW:
        return notice(request, participant, "closed")
    if trial := re.fullmatch(r"trial-([0-9]{1,6})", step):
        return _trial_sent(request, participant, int(trial[1]))
    response = PAGES[Stage(participant.stage)](request, participant)
    if step and "Location" in response and _differs_from_stored(request, participant, step):
        return go(request, f"{request.path}?again")
    return response


@participant_view
def withdraw(request: HttpRequest, **credentials: str) -> HttpResponse:
    if not (participant := _find(request, **credentials)):
        return go(request, LabSession.from_request(request).get_current_path())
    if participant.consented_at:
        if not sent(request, "withdraw"):
            return show(request, participant, "withdraw")
        privacy.withdraw(participant)
    return go(request, participant.path)


@login_not_required
def picture(request: HttpRequest, position: int, kind: str, **credentials: str) -> HttpResponse:
    participant = _find(request, **credentials)
    if not participant or not (trial := find_trial(participant, position)):
        raise Http404
    return picture_response(trial, kind)


def _find(request: HttpRequest, token: str = "", lab_session_id: str = "") -> Participant | None:
    """Return the participant of a personal link or a lab URL. None means that the lab session has ended."""
    if lab_session_id:
        session = LabSession.from_request(request)
        return session.get_participant() if lab_session_id == session.id else None
    participant = find_participant(token)
    if not participant or (participant.kind == Participant.Kind.PREVIEW and not request.user.is_authenticated):
        raise Http404
    return participant


def _differs_from_stored(request: HttpRequest, participant: Participant, step: str) -> bool:
    """Whether another tab's answers to the form `step` were stored, and not those of this request."""
    stored = Participant.objects.filter(pk=participant.pk).exclude(consented_at=None).first()
    if not stored:
        return False
    protocol = participant.study.protocol
    if step == "demographics" and (demographics := DemographicsForm(protocol, request.POST)).is_valid():
        return bool(demographics.answers() != stored.demographics)
    attempt = re.fullmatch(r"comprehension-([1-9])", step)
    if attempt and (comprehension := ComprehensionForm(protocol, request.POST)).is_valid():
        return comprehension.passed() != (stored.comprehension_failures < int(attempt[1]))
    if step == "comments" and stored.finished_at:
        comments = CommentsForm(protocol.wording, request.POST)
        return not comments.is_valid() or (
            flow.redact_comment(participant, comments.cleaned_data["comment"]) != stored.comment
        )
    return False


def _demographics(request: HttpRequest, participant: Participant) -> HttpResponse:
    form = DemographicsForm(participant.study.protocol, sent(request, "demographics"))
    if not form.is_valid():
        return show(request, participant, "demographics", form=form)
    flow.record_demographics(participant, form.answers())
    return go(request, request.path)


def _instructions(request: HttpRequest, participant: Participant) -> HttpResponse:
    if not sent(request, "instructions"):
        return show(request, participant, "instructions", total=participant.trial_count)
    flow.leave_instructions(participant)
    return go(request, request.path)


def _comprehension(request: HttpRequest, participant: Participant) -> HttpResponse:
    step = f"comprehension-{participant.comprehension_failures + 1}"
    form = ComprehensionForm(participant.study.protocol, sent(request, step))
    if not form.is_valid():
        return show(request, participant, "comprehension", form=form, step=step)
    flow.record_comprehension(participant, form.passed())
    return go(request, request.path)


def _trial(request: HttpRequest, participant: Participant, form: TrialForm | None = None) -> HttpResponse:
    if not (trial := find_trial(participant, participant.answered + 1)):  # they have just withdrawn in another tab
        return go(request, request.path)
    form = form or TrialForm(participant.study.protocol, trial)
    return show(
        request, participant, "trial", form=form, trial=trial, total=participant.trial_count, limit=MAX_COMMENT_LENGTH
    )


def _trial_sent(request: HttpRequest, participant: Participant, position: int) -> HttpResponse:
    """Store the current trial. A different answer to an earlier one is not stored, and they are told so."""
    trial = find_trial(participant, position)
    if not trial or position > participant.answered + (participant.stage == Stage.TRIALS):
        return go(request, request.path)
    form = TrialForm(participant.study.protocol, trial, request.POST)
    if position > participant.answered:
        if not form.is_valid():
            return _trial(request, participant, form)
        if flow.record_trial(participant, trial, form.response()):
            return go(request, request.path)
    same = form.is_valid() and flow.holds(trial, form.response())
    return go(request, request.path if same else f"{request.path}?again")


def _comments(request: HttpRequest, participant: Participant) -> HttpResponse:
    form = CommentsForm(participant.study.protocol.wording, sent(request, "comments"))
    if not form.is_valid():
        return show(request, participant, "comments", form=form, limit=MAX_COMMENT_LENGTH)
    flow.finish(participant, form.cleaned_data["comment"])
    return go(request, request.path)


def _finished(request: HttpRequest, participant: Participant) -> HttpResponse:
    return show(request, participant, "finished", **completion(participant, "finished"))


def _screened_out(request: HttpRequest, participant: Participant) -> HttpResponse:
    return notice(request, participant, "screened_out", **completion(participant, "screened_out"))


def _withdrawn(request: HttpRequest, participant: Participant) -> HttpResponse:
    return notice(request, participant, "withdrawn", **completion(participant, "no_consent"))


PAGES: dict[Stage, Callable[[HttpRequest, Participant], HttpResponse]] = {
    Stage.CONSENT: consent_page,
    Stage.DEMOGRAPHICS: _demographics,
    Stage.INSTRUCTIONS: _instructions,
    Stage.COMPREHENSION: _comprehension,
    Stage.TRIALS: _trial,
    Stage.COMMENTS: _comments,
    Stage.FINISHED: _finished,
    Stage.SCREENED_OUT: _screened_out,
    Stage.WITHDRAWN: _withdrawn,
}
