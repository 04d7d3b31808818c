"""Lab mode: a signed cookie says which study this browser runs, and who is using it.

Lab pages have URLs of their own, which work only together with the current cookie. The browser's history therefore
holds no credential of an earlier participant, whatever becomes of the cookie.
"""

import hashlib
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse

from study.enrolment import arrival
from study.models import Participant, Study, new_token

COOKIE_NAME = "lab_session"
COOKIE_LIFETIME = timedelta(days=365)


@dataclass(frozen=True)
class LabSession:
    """One participant's use of a lab browser. A new session also starts when the browser is handed over."""

    study_token: str
    key: str

    @classmethod
    def create(cls, study: Study) -> Self:
        return cls(study.token, new_token())

    @classmethod
    def from_request(cls, request: HttpRequest) -> Self:
        """Raise Http404 if the browser is not in lab mode."""
        if not (value := request.get_signed_cookie(COOKIE_NAME, default=None)):
            raise Http404
        return cls(*value.split())

    @property
    def id(self) -> str:
        return hashlib.sha256(self.key.encode()).hexdigest()[:32]

    @property
    def participant_path(self) -> str:
        return reverse("participant:lab_page", args=[self.id])

    @property
    def start_path(self) -> str:
        return reverse("participant:lab_start", args=[self.id])

    def get_participant(self) -> Participant:
        """Return the session's participant, who is unsaved until they consent, with `path` set to the lab URL."""
        participant = arrival(get_object_or_404(Study, token=self.study_token), Participant.Source.LAB, self.key)
        participant.path = self.participant_path
        return participant

    def get_current_path(self) -> str:
        """Return the URL to which every page of an earlier session redirects."""
        return self.participant_path if self.get_participant().pk else self.start_path

    def activate(self, response: HttpResponse) -> HttpResponse:
        """Set the cookie, which closes the pages of the previous session."""
        response.set_signed_cookie(
            COOKIE_NAME,
            f"{self.study_token} {self.key}",
            max_age=COOKIE_LIFETIME,
            path=reverse("participant:lab"),
            secure=settings.SESSION_COOKIE_SECURE,
            httponly=True,
            samesite="Lax",
        )
        return response
