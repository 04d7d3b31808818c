"""An address for monitors to ask whether a trial could be shown and saved now."""

import shutil

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from study.models import Study

MIN_FREE_BYTES = 20 * 2**20


@login_not_required
@never_cache
def health(request: HttpRequest) -> HttpResponse:
    problem = _problem()
    return HttpResponse(f"{problem or 'ok'}\n", content_type="text/plain", status=503 if problem else 200)


def _problem() -> str | None:
    try:
        running = Study.objects.exclude(status__in=[Study.Status.DRAFT, Study.Status.CLOSED])
        if any(study.find_damaged_pictures() for study in running):
            return "a picture is missing or damaged"
    except Error:
        return "the database does not answer"
    return "the disk is nearly full" if shutil.disk_usage(settings.XAISTUDY_HOME).free < MIN_FREE_BYTES else None
