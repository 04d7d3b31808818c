"""Sending the two pictures of a stimulus."""

import logging

from django.http import Http404, HttpResponse

from explainer.models import Explanation
from study.queries import TrialPage
from xaistudy.storage.blobs import DamagedFileError, read_file


def picture_response(explanation: Explanation | TrialPage, kind: str) -> HttpResponse:
    digest = {"photo": explanation.photo, "explanation": explanation.overlay}.get(kind)
    if not digest:
        raise Http404
    try:
        content = read_file(digest)
    except DamagedFileError as error:  # a browser would show a truncated JPEG, and the participant would rate it
        logging.getLogger("django.request").error("%s", error)
        return HttpResponse(status=503, headers={"Cache-Control": "no-store"})
    return HttpResponse(content, content_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})
