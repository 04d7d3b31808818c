"""The links that many people share, and the way back to Prolific."""

from urllib.parse import urlencode

from django.conf import settings
from django.urls import reverse

from study.models import Study

PROLIFIC_PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")


def shared_links(study: Study) -> dict[str, str]:
    """Those that the study file switches on, by what to call them."""
    links = {}
    if study.protocol.recruitment.open_link:
        links["Open link"] = reverse("participant:open_link", args=[study.token])
    if study.protocol.prolific:
        placeholders = "&".join(f"{name}={{{{%{name}%}}}}" for name in PROLIFIC_PARAMETERS)
        links["Study URL for Prolific"] = f"{reverse('participant:prolific', args=[study.token])}?{placeholders}"
    return {label: f"{settings.XAISTUDY_URL}{path}" for label, path in links.items()}


def prolific_completion(code: str) -> str:
    return f"https://app.prolific.com/submissions/complete?{urlencode({'cc': code})}"
