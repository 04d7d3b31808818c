"""Logging in, at a limited rate. Attempts count by login, not by address: a lab shares one, and none is stored."""

import hashlib
from datetime import timedelta
from typing import Any

from django.contrib.auth.forms import AuthenticationForm
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone

from study.models import LoginAttempt

MAX_ATTEMPTS, MINUTES = 5, 5


def attempts(name: str) -> QuerySet[LoginAttempt]:
    return LoginAttempt.objects.filter(login=_digest(name))


class ThrottledLoginForm(AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        name = self.cleaned_data.get("username", "")
        LoginAttempt.objects.filter(made_at__lt=timezone.now() - timedelta(minutes=MINUTES)).delete()
        # Counted before the password is checked, so that attempts made at the same moment cannot all be the fifth.
        attempt = LoginAttempt.objects.create(login=_digest(name))
        if attempts(name).count() > MAX_ATTEMPTS:
            attempt.delete()
            raise ValidationError(f"Too many failed attempts for this login. Try again in {MINUTES} minutes.")
        cleaned = super().clean()
        if self.get_user():
            attempts(name).delete()
        return cleaned


def _digest(name: str) -> str:
    """People type their password into the wrong box."""
    return hashlib.sha256(name.encode()).hexdigest()
