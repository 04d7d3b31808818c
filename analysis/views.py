"""Report files for the console.

Each is built afresh by another process and piped here. The web process stays free of the scientific stack, and no
copy is left on disk to outlive a participant's withdrawal.
"""

import os
import subprocess
import sys
from pathlib import Path

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET
from filelock import FileLock, Timeout

from analysis.downloads import CONTENT_TYPES
from study.models import Participant, Study

POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
TIMEOUT_SECONDS = 600
RETRY_SECONDS = "5"


@never_cache
@require_GET
def report_file(request: HttpRequest, name: str, filename: str) -> HttpResponse:
    """?pilot and ?no-photos do what the command's options of those names do."""
    study = get_object_or_404(Study, name=name)
    if filename not in CONTENT_TYPES:
        raise Http404
    flags = [flag for flag in ("pilot", "no-photos") if flag in request.GET]
    try:
        # One build at a time over all workers. Queueing for it would take the threads that serve participants.
        with FileLock(settings.XAISTUDY_HOME / "report.lock", timeout=0):
            content = _without_the_withdrawn(study, filename, flags)
    except Timeout:
        response = render(request, "analysis/busy.html", status=503)
        response["Retry-After"] = response["Refresh"] = RETRY_SECONDS
        return response
    headers = {"Content-Security-Policy": POLICY}
    if filename != "report.html":
        saved_as = "-".join([study.name, *flags, filename])
        headers["Content-Disposition"] = str(content_disposition_header(True, saved_as))
    return HttpResponse(content, content_type=CONTENT_TYPES[filename], headers=headers)


def _without_the_withdrawn(study: Study, filename: str, flags: list[str]) -> bytes:
    """Build it again if someone withdrew meanwhile."""
    withdrawn = study.participants.filter(stage=Participant.Stage.WITHDRAWN)
    while True:
        before, content = withdrawn.count(), _build(study, filename, flags)
        if withdrawn.count() == before:
            return content


def _build(study: Study, filename: str, flags: list[str]) -> bytes:
    # -P and PYTHONPATH make the child import this very code, whatever the working directory holds.
    options = [f"--print={filename}", *(f"--{flag}" for flag in flags)]
    command = [sys.executable, "-P", "-m", "xaistudy", "export_report", *options, "--", study.name]
    path = os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path)
    environment = os.environ | {"XAISTUDY_HOME": str(settings.XAISTUDY_HOME), "PYTHONPATH": path}
    done = subprocess.run(command, env=environment, capture_output=True, timeout=TIMEOUT_SECONDS)
    if done.returncode:
        raise RuntimeError(f"export_report failed: {done.stderr.decode(errors='replace')}")
    return done.stdout
